package dgcnn

import (
	"strings"
	"testing"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/fusion"
	"github.com/polder/polder/internal/synth"
	"github.com/polder/polder/metrics"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func newPredictor(t testing.TB, m *Model, options PredictorOptions) *Predictor {
	t.Helper()
	cpu := must(csrc.OpenCPU())
	t.Cleanup(func() { cpu.Close() })
	p := must(m.NewPredictor(cpu, options))
	t.Cleanup(func() { p.Close() })
	return p
}

func predict(t testing.TB, p *Predictor, region Region) Prediction {
	t.Helper()
	prediction, err := p.Predict(t.Context(), region, nil)
	if err != nil {
		t.Fatal(err)
	}
	return prediction
}

func labelsOf(t testing.TB, p *Predictor, points *cloud.Points) []int8 {
	return must(fusion.Labels(predict(t, p, Region{Points: points}).Probabilities, len(p.config.Classes)))
}

func accuracy(labels []int8, codes []uint8) float64 {
	lookup, right := metrics.AHN().Lookup(), 0
	for i, code := range codes {
		if lookup[code] == labels[i] {
			right++
		}
	}
	return float64(right) / float64(len(codes))
}

// pick returns some of the points, in a new order.
func pick(p *cloud.Points, order []int) *cloud.Points {
	var q cloud.Points
	for _, i := range order {
		q.X, q.Y, q.Z = append(q.X, p.X[i]), append(q.Y, p.Y[i]), append(q.Z, p.Z[i])
		q.Intensity, q.Return, q.Returns = append(q.Intensity, p.Intensity[i]), append(q.Return, p.Return[i]), append(q.Returns, p.Returns[i])
	}
	return &q
}

// small shrinks a recipe to one that trains in a moment.
func small(r Recipe) Recipe {
	n := &r.Config.Network
	n.K, n.EdgeConvs, n.StaticGraphs, n.Head, n.Embedding = 6, [][]int{{16}, {16}}, min(n.StaticGraphs, 1), []int{16}, min(n.Embedding, 16)
	if n.PointHead != nil {
		n.PointHead = []int{16}
	}
	r.Config.Preparation.BlockSize, r.Config.Preparation.Context = 16, min(r.Config.Preparation.Context, 16)
	r.Config.SetClasses(must(metrics.ParseClasses("other=1; ground=2,26; building=6")))
	r.Epochs, r.StepsPerEpoch, r.Batch, r.Points = 2, 10, 2, 256
	return r
}

func source(town synth.Town) []Source {
	scan := town.Scan()
	return []Source{{Points: &scan.Points, Codes: scan.Codes}}
}

func smallJob(r Recipe) Job {
	return Job{
		Recipe: small(r),
		Train:  source(synth.Town{Seed: 3, Width: 100, Depth: 100, Density: 3}),
		Val:    source(synth.Town{Seed: 3, X: 1000, Width: 50, Depth: 50, Density: 3}),
	}
}
