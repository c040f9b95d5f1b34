package classify

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/synth"
)

func TestInputClassesOnlyDecideWhatIsKept(t *testing.T) {
	c, scan := small(t), town(40, 2)
	want := labelPoints(t, c, scan)
	for i := range scan.Codes {
		scan.Codes[i] = []uint8{0, 5, 9, 200}[i%4]
	}
	input := save(t, tempFile(t, "in.laz"), scan)
	for _, test := range []struct{ preserve, only, kept []uint8 }{
		{},
		{preserve: []uint8{9, 200}, kept: []uint8{9, 200}},
		{only: []uint8{0}, kept: []uint8{5, 9, 200}},
	} {
		result := must(c.File(t.Context(), input, tempFile(t, "out.laz"), FileOptions{Probabilities: true, Preserve: test.preserve, Only: test.only}))
		expected, kept := Labels{slices.Clone(want.Codes), slices.Clone(want.Probabilities)}, int64(0)
		for i, code := range scan.Codes {
			if slices.Contains(test.kept, code) {
				expected.Codes[i] = code
				clear(expected.Probabilities[4*i:][:4])
				kept++
			}
		}
		if !load(t, result.Output).equal(expected) || result.Kept != kept || result.Points != int64(scan.Len()) {
			t.Errorf("%+v gave other labels, or the wrong counts: %+v", test, result.Counts)
		}
		fused := tempFile(t, "fused.laz")
		if counts := must(Fuse(t.Context(), []string{result.Output, result.Output}, fused, FuseOptions{})); counts.Kept != kept || !load(t, fused).equal(expected) {
			t.Errorf("%+v: fusing changed the points that were kept", test)
		}
	}
	for _, opts := range []FileOptions{{Only: []uint8{7}}, {Only: []uint8{2}, Preserve: []uint8{2}}} {
		if _, err := c.File(t.Context(), input, tempFile(t, "out.laz"), opts); err == nil {
			t.Errorf("%+v was accepted", opts)
		}
	}
}

func TestEntropyIsThatOfTheProbabilities(t *testing.T) {
	result := must(small(t).File(t.Context(), save(t, tempFile(t, "in.laz"), town(20, 2)), tempFile(t, "out.laz"), withProbabilities))
	points := must(cloudio.ReadAll(t.Context(), result.Output, cloudio.Options{}, "prob_1_other", "prob_2_ground", "prob_6_building", "prob_9_water", "entropy"))
	for i, got := range points.Extra[4] {
		var want float64
		for _, p := range points.Extra[:4] {
			want -= float64(p[i]) * math.Log(float64(p[i])+1e-30)
		}
		if !(math.Abs(float64(got)-want) < 1e-4) {
			t.Fatalf("point %d has an entropy of %g, want %g", i, got, want)
		}
	}
}

func TestFuseRefusesFilesThatDoNotMatch(t *testing.T) {
	c, scan := small(t), town(20, 2)
	labelled := func(scan *synth.Scan, opts FileOptions) string {
		return must(c.File(t.Context(), save(t, tempFile(t, "in.laz"), scan), tempFile(t, "out.laz"), opts)).Output
	}
	first, bare, fewer := labelled(scan, withProbabilities), labelled(scan, FileOptions{}), labelled(town(10, 2), withProbabilities)
	scan.Z[17]++
	for want, second := range map[string]string{"--probabilities": bare, "the first has": fewer, "point 18 has z": labelled(scan, withProbabilities)} {
		output := tempFile(t, "fused.laz")
		if _, err := Fuse(t.Context(), []string{first, second}, output, FuseOptions{}); err == nil || !strings.Contains(err.Error(), want) || exists(output) {
			t.Errorf("got %v, want %q and no output", err, want)
		}
	}
}

func TestAnUnfamiliarDensityIsWarnedOf(t *testing.T) {
	model := smallModel(1)
	model.Training.MinDensity, model.Training.MaxDensity = 3, 5
	c := newClassifier(t, Options{Models: []*dgcnn.Model{model}})
	for step, want := range map[float64]string{1: "1.0 points/m²", 0.5: "[]", 0.25: "16.0 points/m²"} {
		scan := &synth.Scan{}
		for x := -10.0; x < 10; x += step {
			for y := -10.0; y < 10; y += step {
				addPoint(scan, x, y, 0, 0)
			}
		}
		result := must(c.File(t.Context(), save(t, tempFile(t, "in.las"), scan), tempFile(t, "out.las"), FileOptions{}))
		if !strings.Contains(fmt.Sprint(result.Warnings), want) {
			t.Errorf("points %g m apart gave %q, want %s", step, result.Warnings, want)
		}
	}
}
