package main

import (
	"math"
	"slices"
)

// Nearly all real water in the training data is one open lake, so ditches, ponds, canals and lakes are dug into real
// land, one in each plot.

// basin is a bent strip with round ends. Lengths are in metres.
type basin struct {
	x, y, cos, sin, bend  float64
	halfLength, halfWidth float64
	depth                 float64 // below the lowest ground
	run                   float64 // of the bank, for each metre that it rises
	dry                   bool    // a dry basin stays ground, so that shape alone does not make water
	puddle                bool    // which looks like water, and which AHN calls ground
	wetness               float64 // the foot of the bank is darker, by this factor
}

func drawBasin(d dice, p plot) basin {
	b := basin{
		bend: 0.5 / p.size * d.NormFloat64(), halfLength: 0.8 * p.size, halfWidth: d.between(0.5, 4),
		depth: d.between(0.15, 1.4), run: d.between(0.5, 5), wetness: d.between(0.25, 1),
	}
	b.x, b.y = p.draw(d, 0.3)
	b.sin, b.cos = math.Sincos(2 * math.Pi * d.Float64())
	switch kind := d.Float64(); {
	case p.size > smallPlot: // a lake or river, behind a quay, a dike or a beach
		b.halfLength, b.halfWidth, b.run = p.size*d.between(0.02, 0.3), p.size*d.between(0.15, 0.35), d.between(0.1, 25)
	case kind < 0.35:
		b.dry, b.halfWidth = true, d.between(0.1, 1.5)
	case kind < 0.42: // a hollow
		b.dry, b.halfLength, b.halfWidth, b.run = true, d.between(2, 15), d.between(2, 10), d.between(2, 10)
	case kind < 0.6: // a pond
		b.halfLength, b.halfWidth, b.depth = d.between(2, 15), d.between(4, 14), d.between(0.15, 0.8)
	case kind < 0.7: // a canal
		b.halfWidth, b.depth, b.run = d.between(2, 8), d.between(0.3, 1.8), d.between(0.03, 0.5)
	case kind < 0.78:
		b.puddle, b.halfLength, b.halfWidth, b.depth, b.run = true, d.between(1, 6), d.between(1.5, 5), d.between(0.005, 0.08), d.between(8, 30)
	}
	return b
}

// shore is about the distance to the shore, and negative on the water.
func (b *basin) shore(x, y float64) float64 {
	along, across := (x-b.x)*b.cos+(y-b.y)*b.sin, (y-b.y)*b.cos-(x-b.x)*b.sin
	wobble := 0.05 * min(b.halfWidth, 14) * min(b.run, 1) * (math.Sin(along*0.9) + math.Sin(across*0.7+along*0.31))
	return math.Hypot(max(0, math.Abs(along)-b.halfLength), across-b.bend*along*along) - b.halfWidth + wobble
}

// survey returns the sorted heights of the ground in and beside a basin, and its median intensity. There are no
// heights where the place holds anything but ground and growth.
func (s *scene) survey(b *basin, p plot) (heights []float64, intensity uint16) {
	var intensities []uint16
	for _, i := range p.points {
		if b.shore(s.X[i], s.Y[i]) >= b.depth*b.run {
			continue
		}
		if s.codes[i] == groundCode {
			heights, intensities = append(heights, s.Z[i]), append(intensities, s.Intensity[i])
		} else if s.codes[i] > vegetationCode && s.codes[i] != waterCode {
			return nil, 0
		}
	}
	slices.Sort(heights)
	return heights, median(intensities)
}

// dig makes a basin, unless the ground there is steep or built on.
func (s *scene) dig(b basin, p plot, d dice) {
	heights, intensity := s.survey(&b, p)
	n := len(heights)
	if n < 100 || heights[n*9/10]-heights[n/10] > 0.03*p.size {
		return
	}
	w := drawWater(d, b.x, b.y, 2*b.halfWidth)
	w.level = heights[n/20] - b.depth
	if b.puddle {
		w.answered = d.between(0.6, 1)
	}
	drop := heights[n/2] - w.level
	bank := min(drop*b.run, 0.15*p.size)
	for _, i := range p.points {
		distance := b.shore(s.X[i], s.Y[i])
		switch overhangs := s.codes[i] != groundCode && s.Z[i] > heights[n*9/10]+2 && distance > -5; {
		case distance >= bank || overhangs:
		case s.codes[i] == waterCode:
			s.codes[i] = virtualCode
		case b.dry || distance >= 0:
			rise := max(distance, 0) / bank
			sunk := (1 - rise) * (1 - rise/2)
			if p.size > smallPlot && s.codes[i] == groundCode { // so wide a place is not level
				s.Z[i] -= (s.Z[i] - w.level) * sunk
			} else {
				s.Z[i] -= drop * sunk
			}
			s.Z[i] = max(s.Z[i], w.level+0.02+w.ripple*d.NormFloat64())
			s.scaleIntensity(i, b.wetness+(1-b.wetness)*min(1, 2*rise))
		case s.codes[i] != groundCode:
			s.codes[i] = virtualCode
		default:
			if s.submerge(i, &w, intensity, -distance, d); b.puddle && s.codes[i] == waterCode {
				s.codes[i] = groundCode
			}
		}
	}
}

// submerge turns a point into the water's echo, or removes it where there is none.
func (s *scene) submerge(i int, w *water, groundIntensity uint16, fromShore float64, d dice) {
	z, gain, answered := w.echo(d, s.X[i], s.Y[i], fromShore)
	if !answered {
		s.codes[i] = virtualCode
		return
	}
	s.Z[i], s.codes[i], s.Intensity[i] = z, waterCode, groundIntensity
	s.scaleIntensity(i, gain)
	if d.Float64() < 0.7 {
		s.Return[i], s.Returns[i] = 1, 1
	}
}
