package adam

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestStepsFollowTheDefinition(t *testing.T) {
	const count = 3*leastPerWorker + 5
	for _, settings := range []Settings{{1e-3, 0.1, false}, {1e-2, 0.1, true}} {
		random := rand.New(rand.NewPCG(1, 1))
		state, parameters, gradient := New(count), make([]float32, count), make([]float32, count)
		want, m, v := make([]float64, count), make([]float64, count), make([]float64, count)
		for i := range parameters {
			parameters[i] = random.Float32()
			want[i] = float64(parameters[i])
		}
		for step := 1.0; step <= 5; step++ {
			for i := range gradient {
				gradient[i] = (0.5 + random.Float32()) * float32(1-2*random.IntN(2))
				g := float64(gradient[i])
				if settings.Decoupled {
					want[i] *= 1 - settings.Rate*settings.WeightDecay
				} else {
					g += settings.WeightDecay * want[i]
				}
				m[i], v[i] = 0.9*m[i]+0.1*g, 0.999*v[i]+0.001*g*g
				want[i] -= settings.Rate * m[i] / (1 - math.Pow(0.9, step)) / (math.Sqrt(v[i]/(1-math.Pow(0.999, step))) + 1e-8)
			}
			state.Step(parameters, gradient, settings)
		}
		for i := range want {
			if !(math.Abs(float64(parameters[i])-want[i]) < 1e-6) {
				t.Fatalf("%+v: parameter %d is %v, want %v", settings, i, parameters[i], want[i])
			}
		}
	}
}
