package main

import (
	"math"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/prepare"
)

// The canals of Delft and Amsterdam returned almost nothing. Other surveys of such canals do, so they are filled in.

// canalLevel is the height of the real water points in both cities.
const canalLevel = -0.46

// canals returns the square metres of one tile that hold no ground, roof or boat, and are part of a wide such area.
func (s *scene) canals() map[prepare.Square]bool {
	const radius = 3
	solid, canal := map[prepare.Square]bool{}, map[prepare.Square]bool{}
	for i, code := range s.codes {
		if code != waterCode && (code != otherCode || s.Z[i] < canalLevel+4) {
			solid[s.square(i, 1000)] = true
		}
	}
	e := s.Extent()
	for y := int64(e.Min[1]) + radius; y < int64(e.Max[1])-radius; y++ {
		for x := int64(e.Min[0]) + radius; x < int64(e.Max[0])-radius; x++ {
			var disc []prepare.Square
			empty := true
			for i := int64(0); i < (2*radius+1)*(2*radius+1) && empty; i++ {
				if dx, dy := i%(2*radius+1)-radius, i/(2*radius+1)-radius; dx*dx+dy*dy <= radius*radius {
					at := prepare.Square{X: x + dx, Y: y + dy}
					disc, empty = append(disc, at), !solid[at]
				}
			}
			for i := 0; empty && i < len(disc); i++ {
				canal[disc[i]] = true
			}
		}
	}
	return canal
}

// fillCanals scans the canals of one tile again, with other water in each plot.
func (s *scene) fillCanals(d dice) {
	canal, e := s.canals(), s.Extent()
	spacing := math.Sqrt((e.Max[0] - e.Min[0]) * (e.Max[1] - e.Min[1]) / float64(s.Len()))
	for _, p := range s.plots(smallPlot) {
		var intensities []uint16
		for _, i := range p.points {
			intensities = append(intensities, s.Intensity[i])
		}
		x, y := p.draw(d, 0.2)
		w, intensity := drawWater(d, x, y, 12), median(intensities)
		w.level = canalLevel
		for y := p.y; y < p.y+p.size; y += spacing {
			for x := p.x; x < p.x+p.size; x += spacing {
				x, y := x+0.2*spacing*d.NormFloat64(), y+0.2*spacing*d.NormFloat64()
				if canal[prepare.Square{X: int64(x), Y: int64(y)}] {
					prepare.Append(&s.Points, prepare.Packed{Echo: 0x11}, cloud.Millimetres(x), cloud.Millimetres(y))
					s.codes = append(s.codes, waterCode)
					s.submerge(s.Len()-1, &w, intensity, 5, d)
				}
			}
		}
	}
}
