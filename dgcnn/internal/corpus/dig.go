package main

import (
	"math"
	"slices"

	"github.com/polder/polder/cloud"
)

// Nearly all real water in the training data is one open lake, so ditches and ponds are dug into real land: one in
// each plot, shaped and lit as the few real ones are.
const plotMetres = 50

// basin is a bent strip with round ends. Lengths are in metres.
type basin struct {
	x, y, cos, sin, bend  float64
	halfLength, halfWidth float64
	bank, depth           float64
	dry                   bool    // a dry ditch stays ground, so that shape alone does not make water
	answered              float64 // the share of pulses that the water returns
	brightness, glitter   float64 // the median intensity over the ground's, and the spread of its logarithm
	ripple                float64
	wetness               float64 // the foot of the bank is darker too, by this factor
}

func drawBasin(d dice, at cloud.Square) basin {
	b := basin{
		x: (float64(at.X) + 0.3 + 0.4*d.Float64()) * plotMetres, y: (float64(at.Y) + 0.3 + 0.4*d.Float64()) * plotMetres,
		bend: 0.01 * d.NormFloat64(), halfLength: 40, halfWidth: d.between(0.5, 4), depth: d.between(0.15, 1.4),
		answered: d.between(0.15, 1), brightness: d.between(0.1, 0.5), glitter: d.between(0.4, 1.2), ripple: d.between(0.008, 0.035),
	}
	b.sin, b.cos = math.Sincos(2 * math.Pi * d.Float64())
	b.wetness = d.between(0.25, 1)
	b.bank = b.depth * d.between(0.4, 5)
	switch kind := d.Float64(); {
	case kind < 0.35:
		b.dry, b.halfWidth = true, d.between(0.1, 1)
	case kind < 0.65:
		b.halfLength, b.halfWidth, b.depth, b.answered = d.between(2, 15), d.between(4, 14), d.between(0.03, 0.8), d.between(0.02, 0.9)
	}
	return b
}

// shore is about the distance to the shore, and negative on the water.
func (b *basin) shore(x, y float64) float64 {
	along, across := (x-b.x)*b.cos+(y-b.y)*b.sin, (y-b.y)*b.cos-(x-b.x)*b.sin
	wobble := 0.05 * b.halfWidth * (math.Sin(along*0.9) + math.Sin(across*0.7+along*0.31))
	return math.Hypot(max(0, math.Abs(along)-b.halfLength), across-b.bend*along*along) - b.halfWidth + wobble
}

// flood digs a basin, unless the ground there slopes or holds anything but ground and growth.
func (s *scene) flood(b *basin, plot []int, d dice) {
	var heights, intensities []float64
	for _, i := range plot {
		if b.shore(s.X[i], s.Y[i]) >= b.bank {
			continue
		}
		if s.codes[i] > 5 {
			return
		}
		if s.codes[i] == groundCode {
			heights, intensities = append(heights, s.Z[i]), append(intensities, float64(s.Intensity[i]))
		}
	}
	slices.Sort(heights)
	slices.Sort(intensities)
	n := len(heights)
	if n < 100 || heights[n*9/10]-heights[n/10] > 1.2 {
		return
	}
	level := heights[n/20] - b.depth
	for _, i := range plot {
		distance := b.shore(s.X[i], s.Y[i])
		switch overhangs := s.codes[i] != groundCode && s.Z[i] > heights[n/2]+2; {
		case distance >= b.bank || overhangs:
		case b.dry || distance >= 0:
			rise := max(distance, 0) / b.bank
			s.Z[i] -= (heights[n/2] - level) * (1 - rise) * (1 - rise/2)
			s.Z[i] = max(s.Z[i], level+0.02+b.ripple*d.NormFloat64())
			s.scaleIntensity(i, b.wetness+(1-b.wetness)*min(1, 2*rise))
		case s.codes[i] != groundCode || d.Float64() > b.answered*(1+math.Exp(distance)):
			s.codes[i] = virtualCode
		default:
			glitter := b.glitter * d.NormFloat64()
			if d.Float64() < 0.03 {
				glitter += 3 // a glint
			}
			s.Z[i], s.codes[i] = level+b.ripple*d.NormFloat64(), waterCode
			s.Intensity[i] = uint16(intensities[n/2])
			s.scaleIntensity(i, b.brightness*math.Exp(glitter))
			if s.Return[i] > 1 && d.Float64() < 0.7 {
				s.Return[i], s.Returns[i] = 1, 1
			}
		}
	}
}
