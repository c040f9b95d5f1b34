// Package adam is the Adam optimiser over one flat slice, with PyTorch's arithmetic and default betas.
package adam

import (
	"math"
	"runtime"
	"sync"
)

const (
	beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	// Starting a goroutine pays only for about this many parameters.
	leastPerWorker = 1 << 15
	// Moments that decay below this become 0, since denormal arithmetic is many times slower.
	negligible = 1e-30
)

// State is all that Adam remembers between steps.
type State struct {
	Steps           int64
	Mean, Magnitude []float32 // running means of the gradient and of its square
}

// New returns the state before the first step.
func New(parameters int) *State {
	return &State{Mean: make([]float32, parameters), Magnitude: make([]float32, parameters)}
}

// Settings are one step's hyperparameters.
type Settings struct {
	Rate        float64
	WeightDecay float64
	Decoupled   bool // shrinks the parameters themselves, as AdamW does, in place of adding to the gradient
}

// Step updates the parameters in place. The result does not depend on the number of threads.
func (s *State) Step(parameters, gradient []float32, settings Settings) {
	s.Steps++
	u := update{
		rate:       float32(settings.Rate / (1 - math.Pow(beta1, float64(s.Steps)))),
		correction: float32(1 / math.Sqrt(1-math.Pow(beta2, float64(s.Steps)))),
		penalty:    float32(settings.WeightDecay),
		kept:       1,
	}
	if settings.Decoupled {
		u.penalty, u.kept = 0, float32(1-settings.Rate*settings.WeightDecay)
	}
	var workers sync.WaitGroup
	share := max(leastPerWorker, len(parameters)/runtime.GOMAXPROCS(0)+1)
	for first := 0; first < len(parameters); first += share {
		end := min(first+share, len(parameters))
		workers.Go(func() { u.apply(parameters[first:end], gradient[first:end], s.Mean[first:end], s.Magnitude[first:end]) })
	}
	workers.Wait()
}

type update struct{ rate, correction, penalty, kept float32 }

func (u update) apply(parameters, gradient, mean, magnitude []float32) {
	gradient, mean, magnitude = gradient[:len(parameters)], mean[:len(parameters)], magnitude[:len(parameters)]
	for i, p := range parameters {
		g := gradient[i] + u.penalty*p
		m, v := beta1*mean[i]+(1-beta1)*g, beta2*magnitude[i]+(1-beta2)*g*g
		if v < negligible {
			m, v = 0, 0
		}
		mean[i], magnitude[i] = m, v
		parameters[i] = u.kept*p - u.rate*m/(float32(math.Sqrt(float64(v)))*u.correction+epsilon)
	}
}
