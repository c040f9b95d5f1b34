package scattering

import (
	"context"
	"math"
	"math/cmplx"
	"sync"

	"github.com/polder/polder/audit/internal/simd"
)

// Roto-translation scattering, after Sifre and Mallat (2013). The first order
// is a function of position and angle. The second convolves it along both, with
// the spatial wavelet turned by that angle, and the result is averaged over both.
const (
	angles         = 2 * orientations // a full turn
	angularFilters = 3                // a low-pass filter, and wavelets of two scales
)

// angular has the filters along the angle, by their offset.
var angular = sync.OnceValue(func() (filters [angularFilters][angles]complex128) {
	for f := range filters {
		// The low-pass filter is as wide as the coarser wavelet.
		scale := [...]int{1, 0, 1}[f]
		sigma, xi := math.Ldexp(baseWidth, scale), math.Ldexp(baseFrequency, -scale)
		var envelope, phases []float64
		for offset := -float64(angles); offset <= angles; offset++ {
			envelope = append(envelope, math.Exp(-offset*offset/(2*sigma*sigma))/(sigma*math.Sqrt(2*math.Pi)))
			phases = append(phases, xi*offset)
		}
		for i, v := range morlet(envelope, phases) {
			if f == 0 {
				v = complex(envelope[i], 0)
			}
			filters[f][i%angles] += v
		}
	}
	return filters
})

// emitFirstInvariants filters the first order's maps along the angle.
func (c *cascade) emitFirstInvariants() {
	for _, filter := range angular() {
		c.values = c.values[:0]
		for i := range c.maps.pixels {
			mean := 0.0
			for angle := range orientations { // a modulus repeats after half a turn
				var sum complex128
				for offset, weight := range &filter {
					sum += weight * complex(float64(c.maps.pixels[i].Re[(angle-offset+angles)%orientations]), 0)
				}
				mean += cmplx.Abs(sum) / orientations
			}
			c.values = append(c.values, float32(mean))
		}
		c.emit(c.values)
	}
}

func (c *cascade) emitSecondInvariants(ctx context.Context, level int) error {
	for scale := level + 1; scale < scales; scale++ {
		for lane := range orientations {
			if err := ctx.Err(); err != nil {
				return err
			}
			c.convolve(&c.second[lane], &c.first[level], lane, level, scale)
		}
		c.averageOverAngles()
		for f := range c.means {
			c.smooth(&c.means[f], scale)
			c.emitLanes(&c.maps, orientations)
		}
	}
	return nil
}

// angularStages has the convolution by all angular filters, and then the mean of each over the turn.
var angularStages = sync.OnceValues(func() (convolution, mean *simd.Matrix) {
	convolution, mean = &simd.Matrix{Terms: angles}, &simd.Matrix{Terms: angles, Real: true}
	for f, filter := range angular() {
		for angle := range angles {
			for offset, weight := range filter {
				tap := simd.Tap{Index: int32(wrap(angle-offset, angles)), Re: float32(real(weight)), Im: float32(imag(weight))}
				convolution.Taps = append(convolution.Taps, tap)
			}
			mean.Taps = append(mean.Taps, simd.Tap{Index: int32(f*angles + angle), Re: 1.0 / angles})
		}
	}
	return convolution, mean
})

// averageOverAngles turns c.second into c.means, whose lanes are the second
// wavelet's orientation relative to the first's.
func (c *cascade) averageOverAngles() {
	var turned [angles * simd.Strip]simd.Complex
	var filtered [angularFilters * angles * simd.Strip]simd.Complex
	var means [angularFilters * simd.Strip]simd.Complex
	strip := func(data []simd.Complex) *simd.Lines { return &simd.Lines{Data: data, Step: simd.Strip, Next: 1} }
	convolution, mean := angularStages()
	for f := range c.means {
		c.means[f].resize(c.second[0].width, c.second[0].height)
	}
	// Both sides of a plane are even, so its pixels fill whole strips.
	for start := 0; start < len(c.second[0].pixels); start += simd.Strip {
		for angle := range orientations {
			for i := range simd.Strip {
				v, near, far := &c.second[angle].pixels[start+i], &turned[angle*simd.Strip+i], &turned[(angle+orientations)*simd.Strip+i]
				// Half a turn conjugates a wavelet, and so its response to a real image.
				for lane := range orientations {
					re, im := v.Re[(angle+lane)%orientations], v.Im[(angle+lane)%orientations]
					if angle+lane >= orientations {
						im = -im
					}
					near.Re[lane], near.Im[lane], far.Im[lane] = re, im, -im
				}
				far.Re = near.Re
			}
		}
		simd.Combine(strip(filtered[:]), strip(turned[:]), convolution)
		simd.Modulus(filtered[:])
		simd.Combine(strip(means[:]), strip(filtered[:]), mean)
		for f := range c.means {
			copy(c.means[f].pixels[start:], means[f*simd.Strip:][:simd.Strip])
		}
	}
}
