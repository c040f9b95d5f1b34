//go:build !amd64

package simd

// Without assembly, fast stays false and these are never called.
var (
	fast           bool
	bridgeFast     func(sums *[3]Vector, node []float32, blocks []Vector, stride int)
	combineFast    func(dst, src *Lines, m *Matrix)
	addProductFast func(dst, signal []Complex, lane int, filters []Vector)
	dotFast        func(a, b []float64) float64
	modulusFast    func(values []Complex)
)
