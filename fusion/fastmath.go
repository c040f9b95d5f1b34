package fusion

import "math"

// The two functions here work to float32 precision only, on a known range, and are small enough to inline. That
// makes them several times as fast as package math's.

// expNegative returns e^x for x ≤ 0, and about 1e-35 for any x below -80.
func expNegative(x float32) float32 {
	const shift = 3 << 22 // adding it rounds to a whole number, which then sits in the low bits
	power := max(x, -80) * math.Log2E
	whole := power + shift
	r := (power - (whole - shift)) * math.Ln2
	series := 1 + r*(1+r*(1.0/2+r*(1.0/6+r*(1.0/24+r*(1.0/120+r*(1.0/720))))))
	return series * math.Float32frombits((math.Float32bits(whole)+127)<<23)
}

// logProbability returns ln p, where a p below 1e-12 counts as that, so that the result is finite.
func logProbability(p float32) float32 {
	const rootHalf = 0x3f3504f3 // splitting here leaves a mantissa from √½ to √2, where the series is quickest
	bits := math.Float32bits(max(p, 1e-12)) - rootHalf
	mantissa := math.Float32frombits(bits&(1<<23-1) + rootHalf)
	s := (mantissa - 1) / (mantissa + 1)
	q := s * s
	return float32(int32(bits)>>23)*math.Ln2 + s*(2+q*(2.0/3+q*(2.0/5+q*(2.0/7))))
}
