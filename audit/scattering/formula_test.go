package scattering

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
)

// field is a periodic image in double precision, for working the transform out from its definition.
type field struct {
	width, height int
	values        []complex128
}

func fieldOf(width, height int, value func(x, y int) complex128) field {
	f := field{width, height, make([]complex128, width*height)}
	for i := range f.values {
		f.values[i] = value(i%width, i/width)
	}
	return f
}

func (f field) at(x, y int) complex128 { return f.values[wrap(y, f.height)*f.width+wrap(x, f.width)] }

func (f field) transform(direction func(*fourier.CmplxFFT, []complex128, []complex128) []complex128) field {
	for range 2 {
		f = fieldOf(f.height, f.width, func(x, y int) complex128 { return f.at(y, x) })
		plan := fourier.NewCmplxFFT(f.width)
		for row := range slices.Chunk(f.values, f.width) {
			direction(plan, row, row)
		}
	}
	return f
}

// filtered convolves with a filter's full-size spectrum, and keeps every step-th pixel.
func (f field) filtered(filter field, step int) field {
	spectrum := f.transform((*fourier.CmplxFFT).Coefficients)
	full := fieldOf(f.width, f.height, func(x, y int) complex128 {
		gain := filter.at(x-x/(f.width/2)*f.width, y-y/(f.height/2)*f.height)
		return spectrum.at(x, y) * gain / complex(float64(len(f.values)), 0)
	}).transform((*fourier.CmplxFFT).Sequence)
	return fieldOf(f.width/step, f.height/step, func(x, y int) complex128 { return full.at(x*step, y*step) })
}

func gabor(width, height int, sigma, xi, angle, slant float64) field {
	sin, cos := math.Sincos(angle)
	return fieldOf(width, height, func(x, y int) (sum complex128) {
		for u := float64(y - 2*height); u < float64(2*height); u += float64(height) {
			for v := float64(x - 2*width); v < float64(2*width); v += float64(width) {
				along, across := u*cos+v*sin, slant*(v*cos-u*sin)
				sum += cmplx.Exp(complex(-(along*along+across*across)/(2*sigma*sigma), xi*along))
			}
		}
		return sum * complex(slant/(2*kymatioPi*sigma*sigma), 0)
	}).transform((*fourier.CmplxFFT).Coefficients)
}

// meanModulus is the mean over the angle of |filter ⊛ fields|.
func meanModulus(fields []field, filter [angles]complex128) field {
	return fieldOf(fields[0].width, fields[0].height, func(x, y int) (mean complex128) {
		for angle := range angles {
			var sum complex128
			for other, f := range fields {
				sum += filter[wrap(angle-other, angles)] * f.at(x, y)
			}
			mean += complex(cmplx.Abs(sum)/angles, 0)
		}
		return mean
	})
}

func (f field) modulus() field {
	return fieldOf(f.width, f.height, func(x, y int) complex128 { return complex(cmplx.Abs(f.at(x, y)), 0) })
}

func (f field) realPart() field {
	return fieldOf(f.width, f.height, func(x, y int) complex128 { return complex(real(f.at(x, y)), 0) })
}

func TestMapsFollowTheirDefinitions(t *testing.T) {
	const width, height, paddedWidth, paddedHeight = 19, 26, 32, 40
	pixels := noise(width*height, 2)
	reflect := func(i, n int) int { return min(max(i, -i), 2*n-2-i) }
	image := fieldOf(paddedWidth, paddedHeight, func(x, y int) complex128 {
		return complex(float64(pixels[reflect(y-7, height)*width+reflect(x-6, width)]), 0)
	})
	lowPass := gabor(paddedWidth, paddedHeight, 3.2, 0, 0, 1)
	smooth := func(f field) field { return f.filtered(lowPass, stride*f.width/paddedWidth).realPart() }
	inner := func(f field) (values []float64) {
		for _, v := range fieldOf(f.width-2, f.height-2, func(x, y int) complex128 { return f.at(x+1, y+1) }).values {
			values = append(values, real(v))
		}
		return values
	}
	plain := [][]float64{inner(smooth(image))}
	invariant := slices.Clone(plain)
	var wavelets, first [scales][angles]field // over a full turn
	for j := range scales {
		var smoothed []field
		for a := range angles {
			sigma, angle := math.Ldexp(0.8, j), float64(3-a)*math.Pi/8
			wave, envelope := gabor(paddedWidth, paddedHeight, sigma, math.Ldexp(0.75*math.Pi, -j), angle, 0.5), gabor(paddedWidth, paddedHeight, sigma, 0, angle, 0.5)
			wavelets[j][a] = fieldOf(paddedWidth, paddedHeight, func(x, y int) complex128 {
				return wave.at(x, y) - wave.at(0, 0)/envelope.at(0, 0)*envelope.at(x, y)
			})
			first[j][a] = image.filtered(wavelets[j][a], 1<<j).modulus()
			if smoothed = append(smoothed, smooth(first[j][a])); a < orientations {
				plain = append(plain, inner(smoothed[a]))
			}
		}
		for _, filter := range angular() {
			invariant = append(invariant, inner(meanModulus(smoothed, filter)))
		}
	}
	for j1 := range scales {
		for a1 := range orientations {
			for j2 := j1 + 1; j2 < scales; j2++ {
				for a2 := range orientations {
					plain = append(plain, inner(smooth(first[j1][a1].filtered(wavelets[j2][a2], 1<<(j2-j1)).modulus())))
				}
			}
		}
		for j2 := j1 + 1; j2 < scales; j2++ {
			for _, filter := range angular() {
				for relative := range orientations {
					var second []field
					for a := range angles {
						// Cropping a spectrum keeps one of its two Nyquist frequencies. Past half
						// a turn it must be the other, which taking the conjugate does.
						turn := (a + relative) % angles
						response := first[j1][a].filtered(wavelets[j2][turn%orientations], 1<<(j2-j1))
						for i := 0; i < len(response.values) && turn >= orientations; i++ {
							response.values[i] = cmplx.Conj(response.values[i])
						}
						second = append(second, response)
					}
					invariant = append(invariant, inner(smooth(meanModulus(second, filter))))
				}
			}
		}
	}
	t.Run("Translation", func(t *testing.T) { requireMaps(t, mapsOf(t, pixels, width, height, Translation), plain) })
	t.Run("RotoTranslation", func(t *testing.T) { requireMaps(t, mapsOf(t, pixels, width, height, RotoTranslation), invariant) })
}
