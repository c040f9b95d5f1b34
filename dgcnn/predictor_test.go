package dgcnn

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/synth"
)

// variants returns a model for each way through the predictor.
func variants() map[string]*Model {
	blended := small(DefaultRecipe()).Config
	blended.Preparation.Blend, blended.Preparation.Samplings, blended.Preparation.Thinning = 2, 2, cloud.OctreeThinning
	blended.Network.Embedding = 16
	return map[string]*Model{"bundled": must(Bundled()), "blended": must(New(blended, 1)), "thesis": must(New(small(ThesisRecipe()).Config, 1))}
}

func TestResultsIgnoreCutsOrderThreadsBatchesAndShifts(t *testing.T) {
	points := &synth.Town{Seed: 2, X: -80, Y: 400_030, Width: 220, Depth: 40, Density: 2, Relief: 3}.Scan().Points
	for name, m := range variants() {
		t.Run(name, func(t *testing.T) {
			classes, tile := len(m.Config.Classes), points.Extent()
			want := predict(t, newPredictor(t, m, PredictorOptions{Threads: 1}), Region{Points: points})
			p := newPredictor(t, m, PredictorOptions{Threads: 3})
			p.batchPoints = 5000
			check := func(what string, order []int, got Prediction) {
				for row, i := range got.Index {
					if !slices.Equal(got.Probabilities[row*classes:][:classes], want.Probabilities[order[i]*classes:][:classes]) {
						t.Errorf("%s changed point %d", what, order[i])
						return
					}
				}
			}
			shuffled := rand.New(rand.NewPCG(1, 1)).Perm(points.Len())
			moved := pick(points, shuffled)
			for i := range moved.X {
				moved.X[i] += 70_001 * m.Config.Preparation.BlockSize
				moved.Y[i] -= 9003 * m.Config.Preparation.BlockSize
			}
			check("shuffling and shifting", shuffled, predict(t, p, Region{Points: moved}))

			cuts := []float64{-1e4, -37.3, 2 * m.Config.Preparation.BlockSize, 1e4}
			labelled := make([]int, len(cuts)-1)
			var calls sync.WaitGroup
			for c := range labelled {
				calls.Go(func() {
					inner := cloud.Rect{MinX: cuts[c], MaxX: cuts[c+1], MaxY: 1e6}
					needed := slices.DeleteFunc(slices.Clone(shuffled), func(i int) bool { return !m.Needs(inner).Contains(points.X[i], points.Y[i]) })
					got := must(p.Predict(t.Context(), Region{Points: pick(points, needed), Inner: inner, Tile: tile}, func(n int) { labelled[c] += n }))
					check("cutting", needed, got)
					if len(got.Index) != labelled[c] {
						t.Errorf("progress counted %d of %d points", labelled[c], len(got.Index))
					}
				})
			}
			calls.Wait()
			if total := labelled[0] + labelled[1] + labelled[2]; total != points.Len() {
				t.Errorf("the parts labelled %d of %d points", total, points.Len())
			}
		})
	}
}

func generated(n int, at func(i float64) (x, y, z float64)) *cloud.Points {
	p := &cloud.Points{X: make([]float64, n), Y: make([]float64, n), Z: make([]float64, n)}
	for i := range n {
		p.X[i], p.Y[i], p.Z[i] = at(float64(i))
	}
	return p
}

func TestOddCloudsGetProbabilities(t *testing.T) {
	line := func(i float64) (x, y, z float64) { return i / 3, 1, math.Sin(i) }
	clouds := map[string]*cloud.Points{
		"none": generated(0, line), "1": generated(1, line), "2": generated(2, line), "19": generated(19, line), "49": generated(49, line),
		"identical": generated(500, func(float64) (x, y, z float64) { return 5e6, 5e6, 3 }),
		"wall":      generated(20_000, func(i float64) (x, y, z float64) { return 7, math.Mod(i, 10), i / 100 }),
		"strays":    generated(40, func(i float64) (x, y, z float64) { return i * i * i * 1e6, -i * 3e3, i * i * 1e5 }),
		"mast":      generated(40, func(i float64) (x, y, z float64) { return i / 9, 1, (i - 20) * 1e9 }),
	}
	for name, m := range variants() {
		p, classes := newPredictor(t, m, PredictorOptions{}), len(m.Config.Classes)
		for kind, points := range clouds {
			got := predict(t, p, Region{Points: points})
			if len(got.Index) != points.Len() || len(got.Probabilities) != classes*points.Len() {
				t.Fatalf("%s, %s: %d rows for %d points", name, kind, len(got.Index), points.Len())
			}
			for row := range slices.Chunk(got.Probabilities, classes) {
				sum := float32(0)
				for _, v := range row {
					sum += v
				}
				if isOne := sum > 0.999 && sum < 1.001; !isOne {
					t.Fatalf("%s, %s: probabilities %v", name, kind, row)
				}
			}
		}
	}
}

func TestACrowdedBlockIsLabelledInParts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	points := generated(maxQueries+1000, func(float64) (x, y, z float64) {
		return 15 * random.Float64(), 15 * random.Float64(), random.Float64()
	})
	p := newPredictor(t, must(New(small(DefaultRecipe()).Config, 1)), PredictorOptions{})
	all, wanted := predict(t, p, Region{Points: points}), make([]bool, points.Len())
	wanted[0], wanted[len(wanted)-1] = true, true
	ends := predict(t, p, Region{Points: points, Wanted: wanted})
	if !slices.Equal(ends.Probabilities, slices.Concat(all.Probabilities[:3], all.Probabilities[len(all.Probabilities)-3:])) || all.Area != 256 {
		t.Errorf("the first and last points differ when asked for alone, or the area %v is not 256", all.Area)
	}
}

func TestMisuseGivesErrors(t *testing.T) {
	m := must(Bundled())
	p := newPredictor(t, m, PredictorOptions{})
	points := generated(3, func(i float64) (x, y, z float64) { return i, i, i })
	for text, region := range map[string]Region{
		"nil":    {},
		"corner": {Points: points, Inner: cloud.Rect{MinX: math.NaN(), MaxX: 9, MaxY: 9}},
		"Wanted": {Points: points, Wanted: []bool{true}},
		"finite": {Points: generated(1, func(float64) (x, y, z float64) { return 0, math.NaN(), 0 })},
	} {
		_, err := p.Predict(t.Context(), region, nil)
		wantError(t, err, text)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Predict(cancelled, Region{Points: points}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
	predict(t, p, Region{Points: points})
	p.Close()
	_, err := p.Predict(t.Context(), Region{Points: points}, nil)
	wantError(t, err, "closed")

	cpu := must(csrc.OpenCPU())
	defer cpu.Close()
	_, err = m.NewPredictor(nil, PredictorOptions{})
	wantError(t, err, "nil")
	_, err = m.NewPredictor(cpu, PredictorOptions{Samplings: 99})
	wantError(t, err, "samplings")
	_, err = (&Model{Config: m.Config}).NewPredictor(cpu, PredictorOptions{})
	wantError(t, err, "weights")
}
