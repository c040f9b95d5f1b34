// Package simd holds the audit's few inner loops that work on several lanes
// at once. Each is written in Go, and again in assembly for processors
// with AVX2 and FMA. Callers guarantee the sizes, which the assembly does not check.
package simd

// Lanes is how many values a Vector holds.
const Lanes = 8

// Vector holds one value for each lane.
type Vector [Lanes]float32

// Complex holds one complex value for each lane.
type Complex struct{ Re, Im Vector }
