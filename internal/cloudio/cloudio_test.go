package cloudio

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/las"
)

var names = []string{"a.las", "tégel 7.LAZ", "a.ply", "a.csv", "a.xyz"}

func TestEveryFormatRewritesToEveryOther(t *testing.T) {
	for _, n := range []int{0, 3000} {
		want := scene(n)
		for _, from := range names {
			in := saved(t, from, scene(n))
			for _, to := range names {
				out, err := relabelled(t, in, Options{}, to, "p", "q")
				must(t, err)
				out, err = relabelled(t, out, Options{}, to, "q")
				must(t, err)
				got, err := ReadAll(t.Context(), out, Options{}, "q")
				must(t, err)
				if got.Len() != n || n > 0 && (!reflect.DeepEqual(got.Points, want.Points) || !slices.Equal(got.Withheld, want.Withheld)) {
					t.Fatalf("%s to %s: the %d points differ", from, to, n)
				}
				for i := range n {
					if got.Class[i] != uint8(6+i%100) || got.Extra[0][i] != float32(i)+0.5 {
						t.Fatalf("%s to %s: point %d has class %d and %v", from, to, i, got.Class[i], got.Extra[0][i])
					}
				}
			}
		}
	}
}

func TestScansAreOrderedDescribedAndCancellable(t *testing.T) {
	b := scene(60_000)
	for _, name := range names {
		f, err := Open(t.Context(), saved(t, name, b), Options{})
		must(t, err)
		defer f.Close()
		if f.Count != 60_000 || f.Min != [3]float64{500_000, 5_800_000, -10} || f.Max[0] != b.X[59_999] || !f.HasClass || f.Units != "metres (assumed)" {
			t.Errorf("%s: %+v", name, f.Info)
		}
		batches := 0
		must(t, f.Scan(t.Context(), func(got *Batch) error {
			if batches++; !slices.Equal(got.X, b.X[got.First:][:got.Len()]) || !slices.Equal(got.Class, b.Class[got.First:][:got.Len()]) {
				t.Errorf("%s: the batch at %d differs", name, got.First)
			}
			return nil
		}))
		ctx, cancel := context.WithCancel(t.Context())
		out := filepath.Join(t.TempDir(), name)
		err = f.Rewrite(ctx, out, atomicfile.Options{}, Edit{Fill: func(int64, []uint8, [][]float32) error {
			cancel()
			return nil
		}})
		if left, _ := os.ReadDir(filepath.Dir(out)); batches < 2 || !errors.Is(err, context.Canceled) || len(left) > 0 {
			t.Errorf("%s: %d batches; cancelling gave %v and left %v", name, batches, err, left)
		}
		wantError(t, f.Scan(t.Context(), nil, "absent"), name, `"absent"`)
	}
}

// lasAt writes two points, at low and high, with the WKT if there is one.
func lasAt(t *testing.T, wkt string, low, high [3]float64) string {
	h, err := las.NewHeader(1)
	must(t, err)
	h.Offset, h.Scale = low, [3]float64{high[0] - low[0], high[1] - low[1], high[2] - low[2]}
	h.VLRs = []las.VLR{{UserID: "LASF_Projection", RecordID: 2112, Data: []byte(wkt)}}
	records, _ := h.NewRecords(2)
	records.At(1).SetXYZ(1, 1, 1)
	f, err := os.Create(filepath.Join(t.TempDir(), "compressed.las"))
	must(t, err)
	defer f.Close()
	w, err := las.NewWriter(t.Context(), f, h, las.WriteOptions{})
	must(t, err)
	must(t, errors.Join(w.Write(records), w.Close()))
	return f.Name()
}

func TestUnitsAreConvertedApart(t *testing.T) {
	const feet, foot, usFoot = `PROJCS["P",UNIT["foot",0.3048]]`, 0.3048, 1200.0 / 3937
	for _, c := range []struct {
		wkt, option, units   string
		horizontal, vertical float64
	}{
		{"", "", "metres (assumed)", 1, 1},
		{feet, "", "feet", foot, foot},
		{`PROJCS["P",UNIT["US survey foot",0.304800609601219]]`, "", "US survey feet", usFoot, usFoot},
		{`COMPD_CS["C",` + feet + `,VERT_CS["V",UNIT["metre",1]]]`, "", "feet, heights in metres", foot, 1},
		{feet, "M, us-ft", "metres (from --units), heights in US survey feet", 1, usFoot},
		{`GEOGCS["G"]`, "ft", "feet (from --units)", foot, foot},
		{`GEOCCS["mislabelled",UNIT["metre",1]]`, "", "metres", 1, 1},
	} {
		f, err := Open(t.Context(), lasAt(t, c.wkt, [3]float64{}, [3]float64{1e6, 2e6, 1e3}), Options{Units: c.option})
		must(t, err)
		b, err := f.ReadAll(t.Context())
		must(t, err)
		if f.Units != c.units || math.Abs(b.Y[1]-2e6*c.horizontal) > 1e-6 || math.Abs(b.Z[1]-1e3*c.vertical) > 1e-6 || f.Max[1] != b.Y[1] {
			t.Errorf("%+v: %s, %v", c, f.Units, b.Points)
		}
		f.Close()
	}
	_, err := Open(t.Context(), "any.las", Options{Units: "yards"})
	wantError(t, err, "--units", "yards")
}

func TestCoordinatesOffTheMapAreRefusedButDescribed(t *testing.T) {
	low, high := [3]float64{4.35, 52, 0}, [3]float64{4.36, 52.01, 30}
	for path, word := range map[string]string{
		lasAt(t, `GEOGCS["G"]`, low, [3]float64{6, 53, 1}): "degrees",
		lasAt(t, "", low, high):                            "degrees",
		lasAt(t, `GEOCCS["G"]`, [3]float64{3.92e6, 3e5, 5e6}, [3]float64{3.93e6, 4e5, 5.1e6}): "geocentric",
		fileWith(t, "a.csv", "lat,lon,alt\n52,4,1\n"):                                         "degrees",
	} {
		_, err := Open(t.Context(), path, Options{})
		wantError(t, err, path, word, "reproject", "pdal translate")
		if info, err := Describe(t.Context(), path, Options{}); err != nil || info.Count == 0 {
			t.Errorf("%+v, %v", info, err)
		}
	}
}

func TestBadFilesAreNamedAndLeaveNoOutput(t *testing.T) {
	for _, name := range names {
		_, err := Open(t.Context(), fileWith(t, name, ""), Options{})
		wantError(t, err, name, "empty")
		_, err = Open(t.Context(), fileWith(t, name, "<html>Not found</html>"), Options{})
		wantError(t, err, name)
	}
	whole := []byte(contentOf(t, saved(t, "a.laz", scene(2000))))
	clear(whole[1000:1100])
	out, err := relabelled(t, fileWith(t, "bad.laz", string(whole)), Options{}, "out.laz")
	wantError(t, err, "bad.laz", "chunk 1 of 1")
	if left, _ := os.ReadDir(filepath.Dir(out)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestOutputsAreCheckedFirst(t *testing.T) {
	in := saved(t, "in.laz", scene(1))
	f, err := Open(t.Context(), in, Options{})
	must(t, err)
	defer f.Close()
	wantError(t, f.Rewrite(t.Context(), in, atomicfile.Options{Overwrite: true}, Edit{}), "is the input")
	wantError(t, f.CheckOutput(in+".copc.laz", atomicfile.Options{}), "COPC input")
	wantError(t, f.CheckOutput(in+".e57", atomicfile.Options{}), ".laz")
	for word, points := range map[string]cloud.Points{
		"NaN":     {X: []float64{math.NaN()}, Y: []float64{0}, Z: []float64{0}},
		"length":  {X: []float64{0}},
		"too far": {X: []float64{0, 1e9}, Y: []float64{0, 0}, Z: []float64{0, 0}},
	} {
		wantError(t, Write(t.Context(), in+".las", &points, nil, atomicfile.Options{}), word)
	}
}

func TestExpand(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"a/2.LAZ", "a/1.las", "a/readme.txt", "a/._1.las", "a/deep.laz/3.laz", "b/4.xyz", "b/4.lax", "[x].laz", "c/notes.md"} {
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, nil, 0o600))
	}
	got, err := Expand("b/*", "a/", "./a/1.las", "[x].laz", "b")
	if want := []string{"[x].laz", "a/1.las", "a/2.LAZ", "b/4.xyz"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, arg := range []string{"c", "missing.laz", "a/*.ply"} {
		_, err := Expand("a", arg)
		wantError(t, err, arg)
	}
}

func BenchmarkOpenAndScan(b *testing.B) {
	benchmarkFormats(b, func(path string) error {
		_, err := ReadAll(b.Context(), path, Options{})
		return err
	})
}

func BenchmarkOpenAndRewrite(b *testing.B) {
	benchmarkFormats(b, func(path string) error {
		out, err := relabelled(b, path, Options{}, filepath.Base(path))
		return errors.Join(err, os.Remove(out))
	})
}

func benchmarkFormats(b *testing.B, job func(path string) error) {
	points := scene(1_000_000)
	for _, suffix := range []string{"las", "laz", "ply", "csv"} {
		b.Run(suffix, func(b *testing.B) {
			path := saved(b, "a."+suffix, points)
			for b.Loop() {
				must(b, job(path))
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "Mpoints/s")
		})
	}
}
