package classify

// Files as users bring them, from file to file with the bundled model.

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/synth"
	"github.com/polder/polder/las"
	"github.com/polder/polder/metrics"
)

// saveAs writes plain LAS in a point format, with coordinates in the given metres per unit. edit may be nil.
func saveAs(t *testing.T, scan *synth.Scan, header *las.Header, units [3]float64, edit func(int, las.Record)) string {
	t.Helper()
	header.Encoding = las.LAS
	header.Offset = [3]float64{math.Round(scan.X[0] / units[0]), math.Round(scan.Y[0] / units[1]), 0}
	records := must(header.NewRecords(scan.Len()))
	for i := range scan.X {
		steps := func(axis int, v float64) int32 {
			return int32(math.Round((v/units[axis] - header.Offset[axis]) / header.Scale[axis]))
		}
		r := records.At(i)
		r.SetXYZ(steps(0, scan.X[i]), steps(1, scan.Y[i]), steps(2, scan.Z[i]))
		r.SetIntensity(scan.Intensity[i])
		r.SetReturns(scan.Return[i], scan.Returns[i])
		if check(t, r.SetClass(scan.Codes[i])); edit != nil {
			edit(i, r)
		}
	}
	file := must(os.Create(tempFile(t, "in.las")))
	writer := must(las.NewWriter(t.Context(), file, header, las.WriteOptions{}))
	check(t, errors.Join(writer.Write(records), writer.Close(), file.Close()))
	return file.Name()
}

var inMetres = [3]float64{1, 1, 1}

func recordsOf(t *testing.T, path string) las.Records {
	reader := must(las.Open(path))
	defer reader.Close()
	return must(reader.ReadAll(t.Context(), las.ReadOptions{}))
}

// checkOnlyClassesChanged compares every byte of every point.
func checkOnlyClassesChanged(t *testing.T, input, output string) {
	t.Helper()
	before, after := recordsOf(t, input), recordsOf(t, output)
	for i := range min(before.Len(), after.Len()) {
		check(t, after.At(i).SetClass(before.At(i).Class()))
	}
	if !bytes.Equal(before.Bytes(), after.Bytes()) {
		t.Errorf("%s: more than the classes changed", input)
	}
}

func TestOddBlocksGetALabelForEachPoint(t *testing.T) {
	c := newClassifier(t, Options{})
	shapes := map[string]*synth.Scan{"no points": {}, "identical": {}, "wall": {}, "stray": town(15, 4)}
	for _, count := range []int{1, 2, 19, 20, 49} {
		scan := &synth.Scan{}
		for i := range count {
			addPoint(scan, townX+1.5*float64(i%7), townY+1.5*float64(i/7), float64(i%3), 0)
		}
		shapes[fmt.Sprint(count, " points")] = scan
	}
	for range 500 {
		addPoint(shapes["identical"], townX, townY, 3, 0)
	}
	for i := range 60_000 {
		addPoint(shapes["wall"], townX+float64(i%100)/10, townY, float64(i/100)/5, 0)
	}
	addPoint(shapes["stray"], townX+900_000, townY-400_000, 0, 0)
	for name, scan := range shapes {
		got := labelFile(t, c, save(t, tempFile(t, "in.laz"), scan), withProbabilities)
		if len(got.Codes) != scan.Len() {
			t.Fatalf("%s: %d of %d points came out", name, len(got.Codes), scan.Len())
		}
		for i, code := range got.Codes {
			p := got.Probabilities[4*i:]
			if sum := p[0] + p[1] + p[2] + p[3]; !(sum > 0.999 && sum < 1.001) || !slices.Contains([]uint8{1, 2, 6, 9}, code) {
				t.Fatalf("%s: point %d has code %d and probabilities %v", name, i, code, p[:4])
			}
		}
	}
}

func TestAShiftIntoTheMillionsChangesNothing(t *testing.T) {
	c, scan := newClassifier(t, Options{}), town(40, 4)
	want := labelPoints(t, c, scan)
	block := c.opts.Models[0].Config.Preparation.BlockSize
	for i := range scan.X {
		scan.X[i], scan.Y[i] = scan.X[i]+10_000*block, scan.Y[i]+110_000*block
	}
	input := save(t, tempFile(t, "in.laz"), scan)
	output := must(c.File(t.Context(), input, tempFile(t, "out.laz"), FileOptions{})).Output
	if checkOnlyClassesChanged(t, input, output); !slices.Equal(load(t, output).Codes, want.Codes) {
		t.Error("the labels changed")
	}
}

func TestFlagsSurviveAndWithheldPointsAndNoiseAreLeftOut(t *testing.T) {
	c, scan := newClassifier(t, Options{}), town(20, 4)
	want, clean := labelPoints(t, c, scan).Codes, scan.Len()
	for i, code := range []uint8{7, 18, 5} {
		addPoint(scan, townX+5, townY+5+float64(i), []float64{-4, 60, -2}[i], code)
	}
	for format := range uint8(11) {
		input := saveAs(t, scan, must(las.NewHeader(format)), inMetres, func(i int, r las.Record) {
			if format < 6 {
				r.Bytes()[15] |= uint8(i%4) << 5 // synthetic and key-point
			}
			r.SetWithheld(i == clean+2)
		})
		output := must(c.File(t.Context(), input, tempFile(t, "out.laz"), FileOptions{})).Output
		if checkOnlyClassesChanged(t, input, output); !slices.Equal(load(t, output).Codes, append(want, 7, 18, 5)) {
			t.Errorf("format %d: the labels are not those of the clean scene", format)
		}
	}
}

func TestCodesOver31NeedFormat6(t *testing.T) {
	model := smallModel(1, func(c *dgcnn.Config) { c.SetClasses(must(metrics.ParseClasses("wire=64; mast=200"))) })
	c, scan, output := newClassifier(t, Options{Models: []*dgcnn.Model{model}}), town(10, 2), tempFile(t, "out.laz")
	_, err := c.File(t.Context(), saveAs(t, scan, must(las.NewHeader(3)), inMetres, nil), output, FileOptions{})
	if err == nil || !strings.Contains(err.Error(), "format 6") || exists(output) {
		t.Errorf("format 3 gave %v", err)
	}
	if codes := labelFile(t, c, saveAs(t, scan, must(las.NewHeader(6)), inMetres, nil), FileOptions{}).Codes; slices.Min(codes) < 64 {
		t.Errorf("format 6 holds code %d", slices.Min(codes))
	}
}

func TestFeetAreConvertedAndDegreesRefused(t *testing.T) {
	const foot, surveyFoot = 0.3048, 1200.0 / 3937
	c, scan := newClassifier(t, Options{}), town(40, 4)
	want := labelPoints(t, c, scan).Codes
	withWKT := func(wkt string) *las.Header {
		header := must(las.NewHeader(6))
		header.VLRs = []las.VLR{{UserID: "LASF_Projection", RecordID: 2112, Extended: true, Data: []byte(wkt + "\x00")}}
		return header
	}
	const geographic = `GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],UNIT["degree",0.0174532925199433]]`
	projected := func(metres float64) string {
		return fmt.Sprintf(`PROJCS["Grid",%s,UNIT["unit",%.15g]]`, geographic, metres)
	}
	for _, test := range []struct {
		header *las.Header
		units  [3]float64
		option string
	}{
		{withWKT(projected(foot)), [3]float64{foot, foot, foot}, ""},
		{withWKT(projected(surveyFoot)), [3]float64{surveyFoot, surveyFoot, surveyFoot}, ""},
		{withWKT(`COMPD_CS["Both",` + projected(1) + `,VERT_CS["Height",VERT_DATUM["Sea",2005],UNIT["foot",0.3048]]]`), [3]float64{1, 1, foot}, ""},
		{must(las.NewHeader(1)), [3]float64{foot, foot, 1}, "ft,m"},
	} {
		got := labelFile(t, c, saveAs(t, scan, test.header, test.units, nil), FileOptions{Units: test.option})
		if share := agreement(got.Codes, want); share < 0.999 {
			t.Errorf("units of %v m agree on %.4f", test.units, share)
		}
	}
	_, err := c.File(t.Context(), saveAs(t, scan, withWKT(geographic), [3]float64{1e4, 1e4, 1}, nil), tempFile(t, "out.laz"), FileOptions{})
	if err == nil || !strings.Contains(err.Error(), "reproject") {
		t.Errorf("degrees gave %v", err)
	}
}

func TestTheScaleOfIntensitiesChangesNoLabel(t *testing.T) {
	c, scan := newClassifier(t, Options{}), town(30, 4)
	for i := range scan.Intensity {
		scan.Intensity[i] = min(scan.Intensity[i], 4000)
	}
	want := labelPoints(t, c, scan).Codes
	for i := range scan.Intensity {
		scan.Intensity[i] *= 16
	}
	if share := agreement(want, labelPoints(t, c, scan).Codes); share < 0.999 {
		t.Errorf("only %.4f of the labels are the same", share)
	}
}

func TestLabelsAreSoundWithOtherSensorsAndUnmarkedNoise(t *testing.T) {
	c, truth := newClassifier(t, Options{}), town(60, 6).Codes
	clean := agreement(truth, labelPoints(t, c, town(60, 6)).Codes)
	for name, test := range map[string]struct {
		change   func(*synth.Scan)
		mostLost float64
	}{
		"no intensity": {func(s *synth.Scan) { s.Intensity = nil }, 0.03},
		"no returns":   {func(s *synth.Scan) { s.Return, s.Returns = nil, nil }, 0.03},
		"spikes of intensity": {func(s *synth.Scan) {
			for i := 0; i < s.Len(); i += 500 {
				s.Intensity[i] = 65534
			}
		}, 0.01},
		"noise far below and above": {func(s *synth.Scan) {
			for i := range 8 {
				addPoint(s, townX+5+7*float64(i), townY+55-6*float64(i), []float64{-80, 600}[i%2], 0)
			}
		}, 0.01},
	} {
		scan := town(60, 6)
		test.change(scan)
		accuracy := agreement(truth, labelFile(t, c, save(t, tempFile(t, "in.las"), scan), FileOptions{}).Codes)
		if accuracy < clean-test.mostLost {
			t.Errorf("%s: the accuracy falls from %.4f to %.4f", name, clean, accuracy)
		}
	}
}

func TestNamesAndHeadersThatMislead(t *testing.T) {
	c, scan, folder, output := newClassifier(t, Options{}), town(20, 4), t.TempDir(), t.TempDir()
	want := labelPoints(t, c, scan).Codes
	sound := must(os.ReadFile(save(t, tempFile(t, "in.laz"), scan)))
	unbounded := slices.Clone(sound)
	clear(unbounded[179:227])
	files := map[string][]byte{"CAPITALS.LAZ": sound, "compressed.las": sound, "Fryslân [1] 's.laz": sound, "no bounds.laz": unbounded}
	for name, data := range files {
		check(t, os.WriteFile(filepath.Join(folder, name), data, 0o666))
	}
	must(c.Tiles(t.Context(), []string{folder}, output, TilesOptions{}))
	for name := range files {
		if !slices.Equal(load(t, filepath.Join(output, name)).Codes, want) {
			t.Errorf("%s has other labels", name)
		}
	}
}

func TestTextAndPLYGetTheLabelsOfLAS(t *testing.T) {
	c, scan := newClassifier(t, Options{}), town(20, 4)
	want := labelPoints(t, c, scan).Codes
	for _, name := range []string{"in.csv", "in.ply"} {
		input := save(t, tempFile(t, name), scan)
		for _, output := range []string{"out" + filepath.Ext(name), "out.laz"} {
			if result := must(c.File(t.Context(), input, tempFile(t, output), withProbabilities)); !slices.Equal(load(t, result.Output).Codes, want) {
				t.Errorf("%s to %s has other labels", name, output)
			}
		}
	}
}
