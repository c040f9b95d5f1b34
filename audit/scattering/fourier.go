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
	fold, waves := simd.Matrix{Terms: 2, Real: true}, simd.Matrix{Terms: half + 1, Real: true}
	unfold := simd.Matrix{Terms: 2, Taps: make([]simd.Tap, 2*len(r))}
	for s := range count {
		sample := func(j int, re float32) simd.Tap { return simd.Tap{Index: int32(j%radix*count + s), Re: re} }
		// Between the stages, the elements for one s lie together, so that they stay in the nearest cache.
		// Sums and cosine parts come first; differences and sine parts follow, mirrored.
		part := func(j int, re, im float32) simd.Tap { return simd.Tap{Index: int32(s*radix + j%radix), Re: re, Im: im} }
		for k := range radix {
			low, side := k, float32(min(k, 1))
			if k > half {
				low, side = radix-k, -1
			}
			fold.Taps = append(fold.Taps, sample(low, 1), sample(radix-low, side))
			for j := range half + 1 {
				if root := r[j*low*count%len(r)]; k <= half {
					waves.Taps = append(waves.Taps, part(j, root.Re, 0))
				} else {
					waves.Taps = append(waves.Taps, part(radix-j, root.Im, 0))
				}
			}
			copy(unfold.Taps[2*(k*count+s):], []simd.Tap{part(low, 1, 0), part(radix-low, 0, side)})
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
