package scattering

import (
	"math"

	"github.com/polder/polder/audit/internal/simd"
)

// roots holds the n-th roots of unity, as taps with no index.
type roots []simd.Tap

func newRoots(n int, sign float64) roots {
	r := make(roots, n)
	for i := range r {
		sin, cos := math.Sincos(sign * 2 * math.Pi * float64(i) / float64(n))
		r[i] = simd.Tap{Re: float32(cos), Im: float32(sin)}
	}
	return r
}

// fourierOperator returns the discrete Fourier transform of any length, unscaled,
// as Stockham's stages. The sign is -1 for the forward transform and 1 for the inverse.
//
// After each stage, element k·count + s is frequency k of the samples s, s + count, ….
func fourierOperator(n int, sign float64) (o operator) {
	r, count := newRoots(n, sign), n
	prime := n
	for smallestFactor(prime) < prime {
		prime /= smallestFactor(prime)
	}
	if prime >= 11 { // below it, the two extra stages cost more than they save
		o, count = r.primeStages(prime), n/prime
	}
	for count > 1 {
		radix, done := smallestFactor(count), n/count
		if count%4 == 0 { // as much arithmetic as two stages of 2, but half the stores
			radix = 4
		}
		count /= radix
		stage := simd.Matrix{Taps: make([]simd.Tap, 0, n*radix), Terms: radix}
		for k := range done * radix {
			for s := range count {
				for j := range radix {
					tap := r[j*k*count%n]
					tap.Index = int32((k%done*radix+j)*count + s)
					stage.Taps = append(stage.Taps, tap)
				}
			}
		}
		o = append(o, stage)
	}
	return o
}

// primeStages does the work of a first stage of an odd radix in about a quarter
// of the time. Samples j and −j enter as their sum and difference, which need
// only cosines and sines; frequencies k and −k then share the two results.
func (r roots) primeStages(radix int) operator {
	half, count := radix/2, len(r)/radix
	fold, waves, unfold := simd.Matrix{Terms: 2, Real: true}, simd.Matrix{Terms: half + 1, Real: true}, simd.Matrix{Terms: 2}
	for k := range radix {
		for s := range count {
			tap := func(j int, re, im float32) simd.Tap { return simd.Tap{Index: int32(j%radix*count + s), Re: re, Im: im} }
			// Sums and cosine parts lie in the first half; differences and sine parts, mirrored, in the second.
			low, side := k, float32(min(k, 1))
			if k > half {
				low, side = radix-k, -1
			}
			fold.Taps = append(fold.Taps, tap(low, 1, 0), tap(radix-low, side, 0))
			for j := range half + 1 {
				if root := r[j*low*count%len(r)]; k <= half {
					waves.Taps = append(waves.Taps, tap(j, root.Re, 0))
				} else {
					waves.Taps = append(waves.Taps, tap(radix-j, root.Im, 0))
				}
			}
			unfold.Taps = append(unfold.Taps, tap(low, 1, 0), tap(radix-low, 0, side))
		}
	}
	return operator{fold, waves, unfold}
}

func smallestFactor(n int) int {
	factor := 2
	for n%factor != 0 {
		factor++
	}
	return factor
}
