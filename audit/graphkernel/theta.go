package graphkernel

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"
)

const (
	maxSubset  = 8
	thetaWidth = 0.5 // of the Gaussian that compares two subsets' weights
	// At the least ρ allowed, the weights of a symmetric graph are not unique,
	// and would depend on the order of its nodes.
	rhoMargin = 1.05
)

// thetaWeights solves the one-class SVM of SVM-ϑ by coordinate ascent: maximise
// 2Σα − αᵀ(I + A/ρ)α over α ≥ 0. Each weight is at most 1.
func thetaWeights(a adjacency) []float64 {
	coupling := 1 / (rhoMargin * max(-lowestEigenvalue(a), 1)) // 1/ρ
	alpha := make([]float64, len(a))
	for change := 1.0; change > 1e-10*float64(len(a)); {
		change = 0
		for node := range a {
			const overshoot = 1.25 // converges in fewer sweeps
			next := alpha[node] + overshoot*(1-alpha[node]-a.sumAround(node, alpha)*coupling)
			if next < 0 {
				next = 0
			}
			change, alpha[node] = change+math.Abs(next-alpha[node]), next
		}
	}
	return alpha
}

// lowestEigenvalue runs Lanczos's iteration on the adjacency matrix.
func lowestEigenvalue(a adjacency) float64 {
	random := rand.New(rand.NewPCG(1, 1))
	previous, current, next := make([]float64, len(a)), make([]float64, len(a)), make([]float64, len(a))
	for i := range current {
		current[i] = random.Float64() - 0.5
	}
	normalise(current)
	var diagonal, beside []float64
	length := 0.0
	for range min(len(a)+4, 100) {
		a.multiply(next, current)
		floats.AddScaled(next, -length, previous)
		along := floats.Dot(next, current)
		floats.AddScaled(next, -along, current)
		length = floats.Norm(next, 2)
		if diagonal, beside = append(diagonal, along), append(beside, length); length < 1e-9 {
			break
		}
		floats.Scale(1/length, next)
		previous, current, next = current, next, previous
	}
	gonum.Implementation{}.Dsterf(len(diagonal), diagonal, beside)
	return floats.Min(diagonal)
}

// thetaVector maps weights to the space of the SVM-ϑ kernel: over sizes d, the
// sum of the mean Gaussian between the weights of two d-node subsets.
//
// No subsets are sampled. The Gaussian is a sum over a few frequencies ω, and
// the mean of exp(iω Σα) over all subsets of each size follows by adding the
// nodes one at a time.
func thetaVector(alpha []float64) []float64 {
	const (
		// The sum over frequencies repeats with a period far beyond any gap in weight.
		spacing     = 2 * math.Pi / (maxSubset + 6*thetaWidth)
		frequencies = 20
	)
	sizes := min(len(alpha), maxSubset)
	var means [maxSubset + 1][frequencies]complex128
	for f := range frequencies {
		means[0][f] = 1
	}
	for i, weight := range alpha {
		turn, phases := cmplx.Rect(1, spacing*weight), [frequencies]complex128{1}
		for f := 1; f < frequencies; f++ {
			phases[f] = phases[f-1] * turn
		}
		for size := min(i+1, sizes); size > 0; size-- {
			// This share of the subsets holds the new node.
			share, smaller, mean := float64(size)/float64(i+1), &means[size-1], &means[size]
			for f, phase := range &phases {
				gap := phase*smaller[f] - mean[f]
				mean[f] += complex(share*real(gap), share*imag(gap))
			}
		}
	}
	vector := make([]float64, 2*frequencies*sizes)
	for f := range frequencies {
		omega := spacing * float64(f) * thetaWidth
		amplitude := math.Sqrt(float64(min(f+1, 2)) * math.Exp(-omega*omega/2)) // ω and −ω count together
		for size := range sizes {
			at, mean := 2*(size*frequencies+f), means[size+1][f]
			vector[at], vector[at+1] = amplitude*real(mean), amplitude*imag(mean)
		}
	}
	return normalise(vector)
}
