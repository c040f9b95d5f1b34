package feature

import (
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/plan"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"
)

// covers describes how far the roofs are of one colour, over the pixels that count.
func (s *Subject) covers(counts func(r2.Vec) bool) []float64 {
	m := s.Image
	within := make([]tones, len(s.Plan.Roofs))
	var byCover [2][]int // flat roofs and pitched roofs are covered with different things
	for i, roof := range m.Roof {
		if m.has(i) && interior(&m.View, i, func(j int) bool { return m.Roof[j] == roof }) && counts(plan.Centre(m.Grid, i)) {
			cover := int(indicator(isFlat(s.Plan.Roofs[roof].Plane)))
			byCover[cover] = append(byCover[cover], i)
			if (i%m.Width+i/m.Width*2)%3 == 0 { // a third of the pixels is enough for quantiles
				within[roof].add(m.tones[i])
			}
		}
	}
	var roofs []roofLook
	for i, t := range within {
		area := 3 * float64(len(t[0])) * ImagePixel * ImagePixel
		roofs = append(roofs, roofLook{area, r3.Sub(t.quantile(0.85), t.quantile(0.15)), t.quantile(0.5), isFlat(s.Plan.Roofs[i].Plane)})
	}
	var divides []divide
	for _, axis := range s.axes() {
		divides = slices.Concat(divides, m.divides(byCover[0], axis), m.divides(byCover[1], axis))
	}
	return slices.Concat(hueDifferences(roofs),
		highlights(roofs, func(r roofLook) float64 { return min(r.area, 10) * hue(r.spread) }),
		highlights(divides, func(d divide) float64 { return d.explained * min(d.smaller, 5) * math.Sqrt(d.balance) }),
	)
}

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
