package simd

import "gonum.org/v1/gonum/floats"

// Dot returns the dot product of a and b, as far as the shorter reaches.
func Dot(a, b []float64) (sum float64) {
	n, done := min(len(a), len(b)), 0
	if fast && n >= 16 {
		done = n &^ 15
		sum = dotFast(a[:done], b)
	}
	return sum + floats.Dot(a[done:n], b[done:n])
}
