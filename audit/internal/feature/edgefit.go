package feature

import (
	"math"

	"github.com/polder/polder/audit/internal/plan"
	"gonum.org/v1/gonum/spatial/r2"
)

// depths is the number of distances from an edge, half a metre apart, at which the surface model is sampled.
const depths = 7

func depth(k int) float64 { return 0.5 * float64(k+1) }

// sample returns the pixel at a distance from a point, or -1 where there is no data.
func (h *Heights) sample(v, direction r2.Vec, distance float64) int {
	if pixel := plan.PixelAt(h.Grid, offset(v, direction, distance)); pixel >= 0 && !missing(h.dsm[pixel]) {
		return pixel
	}
	return -1
}

// claim describes the strip of a roof, along an inner edge, that really lies in the plane across the edge.
type claim struct {
	length, roofArea float64
	claimed          [depths]share
	kept             share // of the pixels that are not claimed, those that fit their own roof
	enclosed         bool
}

func (c claim) area() (area float64) {
	for _, claimed := range c.claimed {
		area += claimed.sum * pixelArea
	}
	return area
}

func (c claim) values() []float64 {
	return []float64{
		c.length, c.area() / max(1, c.length), c.area() / max(1, c.roofArea), c.kept.or(0), indicator(c.enclosed),
		c.claimed[0].or(0), c.claimed[1].or(0), c.claimed[3].or(0), c.claimed[5].or(0),
	}
}

func (h *Heights) borderHighlights(s *Subject) []float64 {
	var claims []claim
	for _, border := range s.borders {
		inner, _, enclosed := s.Plan.Encloses(border)
		a, b := h.claim(border.A, border.B, border.Segments), h.claim(border.B, border.A, border.Segments.Reversed())
		a.enclosed, b.enclosed = enclosed && inner == border.A, enclosed && inner == border.B
		claims = append(claims, a, b)
	}
	return highlights(claims,
		func(c claim) float64 { return c.area() * indicator(!c.enclosed) * c.kept.or(0) },
		func(c claim) float64 { return c.claimed[0].or(0) * min(c.claimed[0].count, 8) * indicator(!c.enclosed) },
		func(c claim) float64 { return c.claimed[0].or(0) * indicator(c.enclosed) },
	)
}

func (h *Heights) claim(own, other int, edges plan.Region) claim {
	c := claim{length: edges.Length(), roofArea: h.roofs[own].Region.Area()}
	for _, edge := range edges {
		outward := edge.Outward()
		walk(edge, 0, func(v r2.Vec) {
			for k := range depths {
				pixel := h.sample(v, outward, -depth(k))
				if pixel < 0 || int(h.Roof[pixel]) != own {
					continue
				}
				misses := h.misses(pixel)
				claimed := misses && h.fits(h.roofs[other].Plane, pixel)
				if c.claimed[k].add(claimed); !claimed {
					c.kept.add(!misses)
				}
			}
		})
	}
	return c
}

// sideFit describes the surface model on both sides of one side of the footprint.
type sideFit struct {
	length, ofWidth float64
	continues       [depths]share // outside: the roof's plane goes on
	misses          [depths]share // inside: the roof is not there
	drops           share         // inside: the surface is a storey lower
	// step is the typical jump in the residual across the side. Between two houses of a terrace it is small, but
	// within one roof it is nothing.
	step float64
}

func (f sideFit) values() []float64 {
	return []float64{
		f.length, f.ofWidth, f.step, f.drops.or(0),
		f.continues[0].or(0), f.continues[1].or(0), f.continues[2].or(0), f.continues[4].or(0), f.continues[6].or(0),
		f.misses[0].or(0), f.misses[1].or(0), f.misses[3].or(0), f.misses[6].or(0),
	}
}

// sideFits describes each long side of the footprint.
func (s *Subject) sideFits() []sideFit {
	if s.Heights.sides == nil {
		for _, side := range s.longSides {
			f := s.Heights.fitSide(side)
			f.ofWidth = f.length / s.width(side)
			s.Heights.sides = append(s.Heights.sides, f)
		}
	}
	return s.Heights.sides
}

func sideHighlights(s *Subject) []float64 {
	return highlights(s.sideFits(),
		func(f sideFit) float64 { // the roof goes on for a metre or two
			return min(f.length, 6) * (f.continues[0].or(0) + f.continues[1].or(0) - 2*f.continues[6].or(1))
		},
		func(f sideFit) float64 { // it ends before the side
			return min(f.length, 6) * (f.misses[0].or(0) + f.misses[1].or(0) - 2*f.misses[6].or(0))
		},
		func(f sideFit) float64 { // it goes on as if there were no side
			return min(f.length, 4) * f.continues[0].or(0) * f.continues[3].or(0) / (1 + 20*f.step)
		},
	)
}

func (h *Heights) fitSide(side plan.Segment) sideFit {
	f, outward := sideFit{length: side.Length(), step: 1}, side.Outward()
	var steps []float64
	walk(side, 0.3, func(v r2.Vec) {
		roof := h.RoofAt(offset(v, outward, -0.5))
		if roof == plan.Outside {
			return
		}
		plane := h.roofs[roof].Plane
		for k := range depths {
			inside, outside := h.sample(v, outward, -depth(k)), h.sample(v, outward, depth(k))
			hasInside, hasOutside := inside >= 0 && h.Roof[inside] != plan.Outside, outside >= 0 && h.Roof[outside] == plan.Outside
			if hasInside {
				f.misses[k].add(h.misses(inside))
			}
			if hasOutside {
				f.continues[k].add(h.fits(plane, outside))
			}
			if hasInside && k == 0 {
				f.drops.add(h.residual(inside) < -1.5)
			}
			if hasInside && hasOutside && k < 3 {
				steps = append(steps, h.above(plane, outside)-h.residual(inside))
			}
		}
	})
	if len(steps) > 0 {
		f.step = min(1, math.Abs(quantile(steps, 0.5)))
	}
	return f
}
