package graphkernel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	walkDecay = 0.001
	// The uncapped series diverges for large buildings. For ordinary ones, the
	// terms past this length are below rounding.
	maxWalkLength = 16
)

// walkVector maps a graph to the space of the geometric random-walk kernel.
// Walks on a product graph are pairs of walks, so the kernel is Σ λˡ wₗ w′ₗ,
// where wₗ counts a graph's own walks of length l.
func walkVector(a adjacency) []float64 {
	ending, next := slices.Repeat([]float64{1}, len(a)), make([]float64, len(a))
	vector := make([]float64, maxWalkLength+1)
	for length := range vector {
		vector[length] = floats.Sum(ending) * math.Pow(walkDecay, float64(length)/2)
		a.multiply(next, ending)
		ending, next = next, ending
	}
	return normalise(vector)
}
