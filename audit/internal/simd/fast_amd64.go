package simd

import "golang.org/x/sys/cpu"

var fast = cpu.X86.HasAVX2 && cpu.X86.HasFMA

//go:noescape
func bridgeFast(sums *[3]Vector, node []float32, blocks []Vector, stride int)

//go:noescape
func combineFast(dst, src *Lines, m *Matrix)

//go:noescape
func addProductFast(dst, signal []Complex, lane int, filters []Vector)

//go:noescape
func modulusFast(values []Complex)

//go:noescape
func dotFast(a, b []float64) float64
