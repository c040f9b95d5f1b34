package dgcnn

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/synth"
	"github.com/polder/polder/metrics"
)

func TestTheBundledModelCopesWithOtherSurveys(t *testing.T) {
	p := newPredictor(t, must(Bundled()), PredictorOptions{})
	random := rand.New(rand.NewPCG(5, 5))
	for name, change := range map[string]func(*cloud.Points){
		"as scanned":   func(*cloud.Points) {},
		"no intensity": func(p *cloud.Points) { p.Intensity = nil },
		"only xyz":     func(p *cloud.Points) { p.Intensity, p.Return, p.Returns = nil, nil, nil },
		"on a slope": func(p *cloud.Points) {
			for i, x := range p.X {
				p.Z[i] += 1500 + 0.15*x
			}
		},
		"with noise": func(p *cloud.Points) {
			p.Intensity, p.Return, p.Returns = append(p.Intensity, make([]uint16, 100)...), append(p.Return, make([]uint8, 100)...), append(p.Returns, make([]uint8, 100)...)
			for range 100 {
				p.X, p.Y, p.Z = append(p.X, 100*random.Float64()), append(p.Y, 100*random.Float64()), append(p.Z, 100*random.NormFloat64())
			}
		},
	} {
		scan := synth.Town{Seed: 4, Width: 100, Depth: 100, Density: 6}.Scan()
		change(&scan.Points)
		if got := accuracy(labelsOf(t, p, &scan.Points), scan.Codes); got < 0.96 {
			t.Errorf("%s: accuracy %.4f", name, got)
		}
	}
}

func TestTheBundledModelWarnsOfOtherDensities(t *testing.T) {
	m := must(Bundled())
	for density, warns := range map[float64]bool{0.1: true, 1: false, 60: false, 500: true} {
		if text := m.Unfamiliar(density); (text != "") != warns {
			t.Errorf("at %v points/m²: %q", density, text)
		}
	}
}

func TestTheBundledModelOnTheValidationData(t *testing.T) {
	data := os.Getenv("POLDER_DATA")
	if data == "" {
		t.Skip("set POLDER_DATA to the folder that holds lidar/val")
	}
	m := must(Bundled())
	p, lookup := newPredictor(t, m, PredictorOptions{}), m.Config.Classes.Lookup()
	atEdges, inside := metrics.NewConfusion(m.Config.Classes.Names()), metrics.NewConfusion(m.Config.Classes.Names())
	for _, path := range must(cloudio.Expand(filepath.Join(data, "lidar", "val"))) {
		batch := must(cloudio.ReadAll(t.Context(), path, cloudio.Options{}))
		for i, label := range labelsOf(t, p, &batch.Points) {
			confusion, size := inside, m.Config.Preparation.BlockSize
			if fromEdge := func(v float64) float64 { return math.Abs(v - size*math.Round(v/size)) }; min(fromEdge(batch.X[i]), fromEdge(batch.Y[i])) < 2 {
				confusion = atEdges
			}
			confusion.Counts[lookup[batch.Class[i]]][label]++
		}
	}
	ratio := (1 - atEdges.Scores().OverallAccuracy) / (1 - inside.Scores().OverallAccuracy)
	if ratio > 1.1 {
		t.Errorf("errors within 2 m of a block's edge are %.3f times as common as elsewhere", ratio)
	}
	if err := inside.Merge(atEdges); err != nil {
		t.Fatal(err)
	}
	s := inside.Scores()
	t.Logf("edge ratio %.3f, %+v", ratio, s)
	if s.OverallAccuracy < 0.981 || s.Classes[0].IoU < 0.90 || s.Classes[1].IoU < 0.982 || s.Classes[2].IoU < 0.94 {
		t.Error("the scores are below 98.1% overall, or an IoU is below 90, 98.2 and 94")
	}
	if stored := m.Training.Validation.OverallAccuracy; math.Abs(float64(stored-s.OverallAccuracy)) > 1e-4 {
		t.Errorf("the model says that it scored %v, so its inputs have changed since it was trained", stored)
	}
}
