package dgcnn

import (
	"testing"

	"github.com/polder/polder/internal/synth"
)

func BenchmarkPredict(b *testing.B) {
	for _, c := range []struct {
		name string
		town synth.Town
	}{
		{"usual", synth.Town{Width: 200, Density: 10}},
		{"dense", synth.Town{Width: 100, Density: 80}},
		{"sparse", synth.Town{Width: 600, Density: 0.3}},
		{"tiny", synth.Town{Width: 5, Density: 4}},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.town.Seed = 3
			points := &c.town.Scan().Points
			p := newPredictor(b, must(Bundled()), PredictorOptions{Threads: 1})
			for b.Loop() {
				predict(b, p, Region{Points: points})
			}
			b.ReportMetric(float64(b.N*points.Len())/b.Elapsed().Seconds(), "points/s")
		})
	}
}
