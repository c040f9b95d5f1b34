package feature

import (
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/plan"
	"github.com/polder/polder/audit/raster"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"
)

// Image compares a model with an orthophoto.
type Image struct {
	plan.View
	bands [][]float32 // red, green and blue, from 0 to 255
	// tones are the logarithms of brightness (X), red over green (Y) and blue over green (Z). Exposure shifts only
	// the first, and sunlight and shade hardly touch the others.
	tones []r3.Vec
	sides []edgeLook
	// Coverage is the share of the roof for which the orthophoto has data.
	Coverage float64
}

// SetImage adds a three-band orthophoto with pixels of ImagePixel, which reaches Margin past the outline.
func (s *Subject) SetImage(ortho *raster.Image) {
	m := &Image{View: s.Plan.View(ortho.Grid), bands: ortho.Bands, tones: make([]r3.Vec, len(ortho.Bands[0]))}
	m.Coverage = coverage(&m.View, m.bands[0])
	for i := range m.tones {
		const darkest = 8 // keeps the noise of black pixels from ruling the ratios
		level := func(band int) float64 { return darkest + max(0, float64(m.bands[band][i])) }
		r, g, b := level(0), level(1), level(2)
		m.tones[i] = r3.Vec{X: math.Log(r + g + b), Y: math.Log(r / g), Z: math.Log(b / g)}
	}
	s.Image = m
}

func (m *Image) has(pixel int) bool { return pixel >= 0 && !math.IsNaN(m.tones[pixel].X) }

// tones collects samples, to take robust statistics of each of their three components.
type tones [3][]float64

func (t *tones) add(tone r3.Vec) {
	t[0], t[1], t[2] = append(t[0], tone.X), append(t[1], tone.Y), append(t[2], tone.Z)
}

func (t *tones) quantile(q float64) r3.Vec {
	return r3.Vec{X: quantile(t[0], q), Y: quantile(t[1], q), Z: quantile(t[2], q)}
}

func hue(tone r3.Vec) float64 { return math.Hypot(tone.Y, tone.Z) }

// strength weighs a change of hue above one of brightness, which also comes of wear and shade.
func strength(change r3.Vec) float64 { return math.Hypot(change.X/2, 2*hue(change)) }

// contrast returns the typical change of tone from one distance outside the edges to another.
func (m *Image) contrast(edges plan.Region, from, to float64) r3.Vec {
	var changes tones
	for _, edge := range edges {
		outward := edge.Outward()
		walk(edge, 0, func(v r2.Vec) {
			if i, j := plan.PixelAt(m.Grid, offset(v, outward, from)), plan.PixelAt(m.Grid, offset(v, outward, to)); m.has(i) && m.has(j) {
				changes.add(r3.Sub(m.tones[j], m.tones[i]))
			}
		})
	}
	return changes.quantile(0.5)
}

// edgeLook describes the image along an edge of the model.
type edgeLook struct {
	length, ofWidth float64
	// The contrast across the edge itself, and the strongest across lines up to 3 m outside and inside it.
	at, outside, inside float64
	wide                r3.Vec // from 1 m inside to 1 m outside
	far                 r3.Vec // from 1 m inside to 3 m outside
}

func (e edgeLook) values() []float64 {
	return []float64{e.length, e.ofWidth, e.at, e.outside, e.inside, math.Abs(e.wide.X), hue(e.wide), strength(e.far), hue(e.far)}
}

func (m *Image) look(edges plan.Region) edgeLook {
	e := edgeLook{length: edges.Length(), at: strength(m.contrast(edges, -0.6, 0.6))}
	e.wide, e.far = m.contrast(edges, -1, 1), m.contrast(edges, -1, 3.2)
	for distance := 0.6; distance < 2.7; distance += 0.5 {
		e.outside = max(e.outside, strength(m.contrast(edges, distance, distance+0.7)))
		e.inside = max(e.inside, strength(m.contrast(edges, -distance, -distance-0.7)))
	}
	return e
}

// unseen is high for a long edge of the model that the image does not show.
func (e edgeLook) unseen() float64 { return min(e.length, 5) / (1 + 40*(e.at+strength(e.wide))) }

// sideLooks describes each long side of the footprint.
func (s *Subject) sideLooks() []edgeLook {
	if s.Image.sides == nil {
		for _, side := range s.longSides {
			look := s.Image.look(plan.Region{side})
			look.ofWidth = look.length / s.width(side)
			s.Image.sides = append(s.Image.sides, look)
		}
	}
	return s.Image.sides
}

// imageFit describes edges of the model that the image lacks, and changes of cover that the model lacks.
func imageFit(s *Subject) []float64 {
	var borders, courtyards []edgeLook
	for _, border := range s.borders {
		if border.Segments.Length() >= minEdge {
			borders = append(borders, s.Image.look(border.Segments))
		}
	}
	for _, hole := range s.Outline.Holes() {
		courtyards = append(courtyards, edgeLook{length: hole.Length(), at: strength(s.Image.contrast(hole, -0.6, 0.6))})
	}
	courtyard, _ := best(courtyards, edgeLook.unseen)
	return slices.Concat([]float64{courtyard.unseen()}, s.covers(func(r2.Vec) bool { return true }),
		highlights(s.sideLooks(),
			func(e edgeLook) float64 { return e.unseen() / (1 + 20*strength(e.far)) },
			func(e edgeLook) float64 { return e.unseen() * min(e.outside, 0.3) },
			func(e edgeLook) float64 { return e.unseen() * min(e.inside, 0.3) }),
		highlights(borders, func(e edgeLook) float64 { return e.unseen() * (0.02 + max(e.outside, e.inside)) }),
	)
}

// sideEvidence is what both rasters show at one side.
type sideEvidence struct {
	sideFit
	look edgeLook
}

func (e sideEvidence) values() []float64 { return append(e.sideFit.values(), e.look.values()[2:]...) }

// jointFit asks what neither raster can answer alone. A roof that goes on past a side is the neighbour's unless
// its colour goes on too; two colours mean two buildings only where the model's roof is really there.
func jointFit(s *Subject) []float64 {
	h, looks := s.Heights, s.sideLooks()
	sides := make([]sideEvidence, len(looks))
	for i, fit := range s.sideFits() {
		sides[i] = sideEvidence{fit, looks[i]}
	}
	onRoof := func(v r2.Vec) bool {
		pixel := plan.PixelAt(h.Grid, v)
		return h.Roof[pixel] != plan.Outside && !missing(h.dsm[pixel]) && !h.misses(pixel)
	}
	goesOn := func(e sideEvidence) float64 { return e.look.unseen() * (e.continues[0].or(0) + e.continues[1].or(0)) }
	return append(s.covers(onRoof), highlights(sides,
		func(e sideEvidence) float64 { return goesOn(e) * (0.2 + e.continues[5].or(0)) / (1 + 10*e.step) },
		func(e sideEvidence) float64 { return goesOn(e) * min(e.look.outside, 0.2) },
	)...)
}
