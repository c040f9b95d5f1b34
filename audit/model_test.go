package audit

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/internal/allocation"
	"github.com/polder/polder/audit/internal/plan"
	"github.com/polder/polder/audit/raster"
)

var houses = Area{Models: []string{"testdata/house.obj"}}

// surveyedHouses has rasters from a formula, which no change to the injector's rendering can reach. The true roofs
// are steeper than the models', and have an annex.
func surveyedHouses(t testing.TB) Area {
	write := func(name string, bands int, pixel float64, value func(x, y float64, band int) float64) []string {
		file := must(os.Create(filepath.Join(t.TempDir(), name)))
		grid := raster.Grid{Width: int(50 / pixel), Height: int(30 / pixel), Left: -10, Top: 20, PixelWidth: pixel, PixelHeight: pixel}
		if err := errors.Join(raster.Write(file, raster.Layout{Grid: grid, Bands: bands, Bytes: bands == 3}, func(tile *raster.Image) error {
			for band, samples := range tile.Bands {
				for i := range samples {
					v := plan.Centre(tile.Grid, i)
					samples[i] = float32(value(v.X, v.Y, band))
				}
			}
			return nil
		}), file.Close()); err != nil {
			t.Fatal(err)
		}
		return []string{file.Name()}
	}
	height := func(x, y float64, _ int) float64 {
		if x < 0 || x > 32 || x > 10 && x < 20 || math.Abs(y-4) > 4 {
			return 0
		}
		return 8 - (0.75+x/200)*math.Abs(y-4) + 0.05*math.Sin(7*x*y)
	}
	colour := func(x, y float64, band int) float64 { return 100 + float64(3+5*band)*height(x, y, 0) }
	return Area{Models: houses.Models, DSM: write("dsm.tif", 1, 0.5, height), Ortho: write("ortho.tif", 3, 0.25, colour)}
}

// Stored models must give these numbers in every later release, so the features behind them may never change.
func TestFormat1StillReads(t *testing.T) {
	area := surveyedHouses(t)
	for name, want := range map[string][2]float64{"format1-svm.model": {0.8808, 0.9496}, "format1-forest.model": {0.2258, 0.7517}} {
		model := must(ReadModel(bytes.NewReader(must(os.ReadFile(filepath.Join("testdata", name))))))
		for i, r := range checkAll(t, model, area) {
			if !(math.Abs(r.Any-want[i]) < 1e-3) {
				t.Errorf("%s, %s: got %.4f, want %v", name, r.ID, r.Any, want[i])
			}
		}
	}
}

func TestDamagedModelsAreRefused(t *testing.T) {
	stored := must(os.ReadFile("testdata/format1-forest.model"))
	flipped := slices.Clone(stored)
	flipped[len(flipped)-6] ^= 1
	for want, data := range map[string][]byte{
		"not an audit model": stored[1:], "damaged (unexpected EOF": stored[:len(stored)/2], "checksum": flipped,
		"upgrade Polder": bytes.Replace(stored, []byte("format 1"), []byte("format 2"), 1),
	} {
		_, err := ReadModel(bytes.NewReader(data))
		wantError(t, err, want)
	}
}

// FuzzReadModel changes what lies within the compression, whose checksum would otherwise turn away every change.
func FuzzReadModel(f *testing.F) {
	header, area := fmt.Sprintf(modelHeader, modelVersion), surveyedHouses(f)
	for _, name := range must(filepath.Glob("testdata/*.model")) {
		f.Add(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(name))[len(header):]))))))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		stored := bytes.NewBufferString(header)
		compressed := must(gzip.NewWriterLevel(stored, gzip.NoCompression))
		if _, err := compressed.Write(content); errors.Join(err, compressed.Close()) != nil {
			t.Fatal(err)
		}
		var model *Model
		allocation.Require(t, 64<<20+1000*len(content), func() { model, _ = ReadModel(stored) })
		if model == nil {
			return
		}
		results, _ := check(t.Context(), model, area)
		for _, r := range results {
			if r.Status == Checked && !(r.Any >= 0 && r.Any <= 1) {
				t.Errorf("an accepted model gives the probability %v", r.Any)
			}
		}
	})
}

func TestOneModelServesSeveralChecksAtOnce(t *testing.T) {
	area := surveyedHouses(t)
	model := must(ReadModel(bytes.NewReader(must(os.ReadFile("testdata/format1-svm.model")))))
	var checks sync.WaitGroup
	got := make([]float64, 4)
	for i := range got {
		checks.Go(func() { got[i] = checkAll(t, model, area)[0].Any })
	}
	if checks.Wait(); len(slices.Compact(got)) != 1 {
		t.Errorf("got %v", got)
	}
}

func TestBadArgumentsAreErrors(t *testing.T) {
	ctx, ignore := t.Context(), func(*Result) error { return nil }
	closed := must(NewWriter(io.Discard, "a.geojson", must(Bundled())))
	if closed.Write(nil) == nil || closed.Write(&Result{}) == nil || errors.Join(closed.Close(), closed.Close()) != nil {
		t.Error("a writer must refuse empty results, and may be closed twice")
	}
	data := must(Load(ctx, injectedTown(t, 0, InjectOptions{}), LoadOptions{Limit: 20}))
	for name, err := range map[string]error{
		"no model":          Check(ctx, nil, houses, ignore),
		"no function":       Check(ctx, must(Bundled()), houses, nil),
		"empty model":       new(Model).Write(io.Discard),
		"writer, no model":  second(NewWriter(io.Discard, "a.csv", nil)),
		"write after close": closed.Write(&Result{Building: &citymodel.Building{}}),
		"no labels":         second(Load(ctx, houses, LoadOptions{})),
		"no dataset":        second(Train(ctx, Config{}, nil, nil)),
		"empty dataset":     second(Train(ctx, Config{}, nil, new(Dataset))),
		"endless forest":    second(Train(ctx, Config{Trees: math.MaxInt32}, nil, data)),
		"NaN prevalence":    second(Train(ctx, Config{Prevalence: math.NaN()}, nil, data)),
		"NaN cost":          second(Train(ctx, Config{Learner: SVM, C: math.NaN()}, nil, data)),
		"negative folds":    second(CrossValidate(ctx, Study{Folds: -1}, data)),
		"nothing to test":   second(Transfer(ctx, Study{}, data)),
		"negative copies":   second(Inject(ctx, houses.Models[0], t.TempDir(), InjectOptions{Copies: -1})),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func second[T any](_ T, err error) error { return err }

func TestChecksLeaveNothingBehind(t *testing.T) {
	area, stop := surveyedHouses(t), errors.New("stop")
	area.Ortho = nil
	openFiles := func() int {
		files, _ := os.ReadDir("/dev/fd")
		return len(files)
	}
	goroutines, files := runtime.NumGoroutine(), openFiles()
	for i := range 50 {
		want := []error{nil, stop}[i%2]
		if err := Check(t.Context(), must(Bundled()), area, func(*Result) error { return want }); !errors.Is(err, want) {
			t.Fatal(err)
		}
	}
	// The last check's goroutines may still be on their way out.
	if runtime.NumGoroutine() > goroutines+10 || openFiles() > files {
		t.Errorf("%d goroutines and %d files became %d and %d", goroutines, files, runtime.NumGoroutine(), openFiles())
	}
}
