package simd

import "math"

// Strip is how many lines Combine works on together.
const Strip = 4

// Tap is one term of a linear combination: a complex weight on the element at Index.
type Tap struct {
	Index  int32
	Re, Im float32
}

// Lines picks Strip lines out of an image, along its rows or its columns:
// element i of line l is Data[i·Step + l·Next].
type Lines struct {
	Data       []Complex
	Step, Next int
}

// Matrix is a sparse matrix: at least one row, each of Terms taps.
type Matrix struct {
	Taps  []Tap
	Terms int
	Real  bool // promises that every tap's Im is 0, which halves the work
}

// Rows returns how many elements the matrix gives.
func (m *Matrix) Rows() int { return len(m.Taps) / m.Terms }

// Combine sets each line of dst to m times the same line of src, which it must not overlap.
func Combine(dst, src *Lines, m *Matrix) {
	if fast {
		combineFast(dst, src, m)
		return
	}
	for i := range m.Rows() {
		for line := range Strip {
			var sum Complex
			for _, tap := range m.Taps[i*m.Terms:][:m.Terms] {
				v := &src.Data[int(tap.Index)*src.Step+line*src.Next]
				for lane := range Lanes {
					sum.Re[lane] += tap.Re*v.Re[lane] - tap.Im*v.Im[lane]
					sum.Im[lane] += tap.Re*v.Im[lane] + tap.Im*v.Re[lane]
				}
			}
			dst.Data[i*dst.Step+line*dst.Next] = sum
		}
	}
}

// AddProduct adds to each dst[i] the eight real gains filters[i] times one lane
// of signal[i]. Dst must not be empty, nor longer than the others.
func AddProduct(dst, signal []Complex, lane int, filters []Vector) {
	if fast {
		addProductFast(dst, signal, lane, filters)
		return
	}
	for i := range dst {
		sum, re, im := &dst[i], signal[i].Re[lane], signal[i].Im[lane]
		for l, gain := range &filters[i] {
			sum.Re[l] += gain * re
			sum.Im[l] += gain * im
		}
	}
}

// Modulus replaces each value by its modulus. Values must not be empty.
func Modulus(values []Complex) {
	if fast {
		modulusFast(values)
		return
	}
	for i := range values {
		v := &values[i]
		for l, im := range &v.Im {
			v.Re[l] = float32(math.Sqrt(float64(v.Re[l]*v.Re[l] + im*im)))
		}
		v.Im = Vector{}
	}
}
