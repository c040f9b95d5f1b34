package scattering

import (
	"math"
	"math/cmplx"
	"slices"
	"sync"

	"github.com/polder/polder/audit/internal/simd"
)

const (
	baseWidth     = 0.8             // of the finest wavelet's envelope, in pixels
	baseFrequency = 3 * math.Pi / 4 // of the finest wavelet, in radians a pixel
	slant         = 4.0 / orientations
	reach         = 6 // in deviations; a Gaussian is below float32 rounding beyond it
	// Kymatio normalises its filters with this value of π.
	kymatioPi = 3.1415
)

// morlet turns an envelope and its wave's phases into a wavelet of zero mean.
func morlet(envelope, phases []float64) []complex128 {
	var mean complex128
	total := 0.0
	for i, e := range envelope {
		mean, total = mean+cmplx.Rect(e, phases[i]), total+e
	}
	wavelet := make([]complex128, len(envelope))
	for i, e := range envelope {
		wavelet[i] = cmplx.Rect(e, phases[i]) - mean*complex(e/total, 0)
	}
	return wavelet
}

// spatialWavelets has the wavelets of each scale, centred in a square.
var spatialWavelets = sync.OnceValue(func() (wavelets [scales]plane) {
	for scale := range wavelets {
		sigma, xi := math.Ldexp(baseWidth, scale), math.Ldexp(baseFrequency, -scale)
		radius := int(math.Ceil(reach * sigma / slant))
		side := 2*radius + 1
		square := wavelets[scale].resize(side, side)
		envelope, phases := make([]float64, side*side), make([]float64, side*side)
		for lane := range orientations {
			sin, cos := math.Sincos(float64(orientations/2-1-lane) * math.Pi / orientations)
			for i := range envelope {
				y, x := float64(i/side-radius), float64(i%side-radius)
				along, across := y*cos+x*sin, slant*(x*cos-y*sin)
				envelope[i] = math.Exp(-(along*along+across*across)/(2*sigma*sigma)) * slant / (2 * kymatioPi * sigma * sigma)
				phases[i] = xi * along
			}
			for i, v := range morlet(envelope, phases) {
				square.pixels[i].Re[lane], square.pixels[i].Im[lane] = float32(real(v)), float32(imag(v))
			}
		}
	}
	return wavelets
})

func wrap(i, n int) int { return (i%n + n) % n }

// smoothing is the low-pass filter on a subsampled line, evaluated only at the
// output's pixels. As in Kymatio, subsampling crops the filter's spectrum.
func smoothing(length, level int) operator {
	const sigma = baseWidth * (1 << (scales - 1))
	n := length >> level
	// Cropping leaves the filter a small imaginary part, which cannot reach the real result.
	weights := make([]float64, n)
	for k := -n / 2; k < n/2; k++ {
		omega := 2 * math.Pi * float64(k) / float64(length)
		gain := math.Exp(-sigma*sigma*omega*omega/2) * math.Sqrt(math.Pi/kymatioPi) / float64(n)
		for i := 0; i < n && gain > 1e-14; i++ {
			weights[i] += gain * math.Cos(2*math.Pi*float64(k*i)/float64(n))
		}
	}
	s, largest := simd.Matrix{Real: true}, slices.Max(weights)
	for centre := stride; centre < length-stride; centre += stride {
		s.Terms = 0
		for i, weight := range weights {
			if math.Abs(weight) > 1e-6*largest {
				s.Taps = append(s.Taps, simd.Tap{Index: int32(wrap(centre>>level-i, n)), Re: float32(weight)})
				s.Terms++
			}
		}
	}
	return operator{s}
}
