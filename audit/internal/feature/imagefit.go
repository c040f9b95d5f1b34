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

// roofLook describes how even the image is within one roof.
type roofLook struct {
	area   float64
	spread r3.Vec
	median r3.Vec
	flat   bool
}

func (r roofLook) values() []float64 { return []float64{r.area, r.spread.X, hue(r.spread)} }

// hueDifferences returns how far in hue the other large roofs lie from the largest flat and the largest pitched one.
func hueDifferences(roofs []roofLook) []float64 {
	var overSmall, overLarge, covers float64
	for _, flat := range []bool{false, true} {
		largest, _ := best(roofs, func(r roofLook) float64 { return r.area * indicator(r.flat == flat) })
		covers += indicator(largest.area > 12)
		for _, r := range roofs {
			difference := hue(r3.Sub(r.median, largest.median)) * indicator(r.flat == flat)
			overSmall, overLarge = max(overSmall, difference*indicator(r.area > 4)), max(overLarge, difference*indicator(r.area > 12))
		}
	}
	return []float64{overSmall, overLarge, covers}
}

// imageFit describes edges of the model that the image lacks, and edges in the image that the model lacks.
func imageFit(s *Subject) []float64 {
	m := s.Image
	var sides, borders []edgeLook
	for _, side := range s.sides {
		if side.Length() >= 2 {
			look := m.look(plan.Region{side})
			look.ofWidth = look.length / s.width(side)
			sides = append(sides, look)
		}
	}
	for _, border := range s.borders {
		if border.Segments.Length() >= 2 {
			borders = append(borders, m.look(border.Segments))
		}
	}
	within := make([]tones, len(s.Plan.Roofs))
	var byCover [2][]int // flat roofs and pitched roofs are covered with different things
	for i, roof := range m.Roof {
		if m.has(i) && interior(&m.View, i, func(j int) bool { return m.Roof[j] == roof }) {
			within[roof].add(m.tones[i])
			cover := int(indicator(isFlat(s.Plan.Roofs[roof].Plane)))
			byCover[cover] = append(byCover[cover], i)
		}
	}
	var roofs []roofLook
	for i, t := range within {
		roofs = append(roofs, roofLook{float64(len(t[0])) * ImagePixel * ImagePixel, r3.Sub(t.quantile(0.85), t.quantile(0.15)), t.quantile(0.5), isFlat(s.Plan.Roofs[i].Plane)})
	}
	var divides []divide
	for _, axis := range s.axes() {
		divides = slices.Concat(divides, m.divides(byCover[0], axis), m.divides(byCover[1], axis))
	}
	return slices.Concat(hueDifferences(roofs),
		highlights(sides,
			func(e edgeLook) float64 { return e.unseen() / (1 + 20*strength(e.far)) },
			func(e edgeLook) float64 { return e.unseen() * min(e.outside, 0.3) },
			func(e edgeLook) float64 { return e.unseen() * min(e.inside, 0.3) }),
		highlights(borders, func(e edgeLook) float64 { return e.unseen() * (0.02 + max(e.outside, e.inside)) }),
		highlights(roofs, func(r roofLook) float64 { return min(r.area, 10) * hue(r.spread) }),
		highlights(divides,
			func(d divide) float64 { return d.explained * min(d.smaller, 15) },
			func(d divide) float64 { return d.explained * min(d.smaller, 15) * hue(d.change) * d.balance }),
	)
}

// divide is a straight line that parts the roof into two colours, as a party wall does.
type divide struct {
	explained float64 // the share of the variance of hue
	smaller   float64 // the area on one side, in m²
	balance   float64 // that area's share
	change    r3.Vec
}

func (d divide) values() []float64 {
	return []float64{d.explained, d.smaller, d.balance, math.Abs(d.change.X), hue(d.change)}
}

// divides returns the lines at right angles to an axis, half a metre apart.
func (m *Image) divides(pixels []int, axis r2.Vec) (found []divide) {
	type slab struct {
		sum   r3.Vec
		count float64
	}
	reach := m.Width + m.Grid.Height
	slabs, all, squares := make([]slab, reach), slab{}, 0.0
	for _, i := range pixels {
		along := r2.Dot(r2.Vec{X: float64(i % m.Width), Y: -float64(i / m.Width)}, axis)
		s := &slabs[(reach+int(math.Floor(along)))/2]
		s.sum, s.count = r3.Add(s.sum, m.tones[i]), s.count+1
		all.sum, all.count = r3.Add(all.sum, m.tones[i]), all.count+1
		squares += m.tones[i].Y*m.tones[i].Y + m.tones[i].Z*m.tones[i].Z
	}
	variation := squares - hue(all.sum)*hue(all.sum)/all.count
	var before slab
	for _, s := range slabs {
		before.sum, before.count = r3.Add(before.sum, s.sum), before.count+s.count
		after := all.count - before.count
		if s.count == 0 || after == 0 {
			continue
		}
		change := r3.Sub(r3.Scale(1/after, r3.Sub(all.sum, before.sum)), r3.Scale(1/before.count, before.sum))
		between, smaller := hue(change)*hue(change)*before.count*after/all.count, min(before.count, after)
		found = append(found, divide{between / (variation + 1e-6), smaller * ImagePixel * ImagePixel, smaller / all.count, change})
	}
	return found
}
