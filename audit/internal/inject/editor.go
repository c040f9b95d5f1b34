package inject

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/polder/polder/audit/internal/plan"
	"gonum.org/v1/gonum/spatial/r2"
)

// chance draws the sizes and places of edits and of the scenery.
type chance struct{ *rand.Rand }

func newChance(seed, stream uint64) chance { return chance{rand.New(rand.NewPCG(seed, stream))} }

func (c chance) happens(probability float64) bool  { return c.Float64() < probability }
func (c chance) between(low, high float64) float64 { return low + (high-low)*c.Float64() }

func (c chance) eitherWay(low, high float64) float64 {
	return c.between(low, high) * float64(2*c.IntN(2)-1)
}

func (c chance) direction() r2.Vec {
	y, x := math.Sincos(c.between(0, 2*math.Pi))
	return r2.Vec{X: x, Y: y}
}

func (c chance) within(box r2.Box) r2.Vec {
	return r2.Vec{X: c.between(box.Min.X, box.Max.X), Y: c.between(box.Min.Y, box.Max.Y)}
}

// pick draws one of the items in proportion to its weight.
func pick[T any](c chance, items []T, weight func(T) float64) (index int, ok bool) {
	total := 0.0
	for i, item := range items {
		if w := weight(item); w > 0 {
			if total += w; c.happens(w / total) {
				index, ok = i, true
			}
		}
	}
	return index, ok
}

// atLeast keeps a weight that reaches a minimum.
func atLeast(minimum, weight float64) float64 {
	if weight < minimum {
		return 0
	}
	return weight
}

func (c chance) roof(p plan.Plan, minArea float64) (int, bool) {
	return pick(c, p.Roofs, func(r plan.Roof) float64 { return atLeast(minArea, r.Region.Area()) })
}

func (c chance) side(sides []plan.Segment, minLength float64) (plan.Segment, bool) {
	if i, ok := pick(c, sides, func(s plan.Segment) float64 { return atLeast(minLength, s.Length()) }); ok {
		return sides[i], true
	}
	return plan.Segment{}, false
}

// An edit changes its own copy of a plan's roofs, and reports whether it found a place to do so.
type edit func(c chance, p *plan.Plan) bool

const (
	attempts = 6
	// headroom is the least height, in metres, that an edit may leave under a roof.
	headroom = 1.0
)

// try makes the edit until the result is a possible building that differs from p over at least minChange m².
func (c chance) try(p plan.Plan, change edit, minChange float64) (plan.Plan, bool) {
	eaves, _ := heightRange(p)
	for range attempts {
		edited := plan.Plan{Roofs: slices.Clone(p.Roofs), Floor: p.Floor}
		if !change(c, &edited) {
			continue
		}
		edited = edited.Stitched()
		if low, _ := heightRange(edited); len(edited.Roofs) == 0 || low < min(p.Floor+headroom, eaves) {
			continue
		}
		if minChange == 0 || compare(p, edited).changed >= minChange {
			return edited, true
		}
	}
	return p, false
}

func heightRange(p plan.Plan) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, roof := range p.Roofs {
		for _, s := range roof.Region {
			low, high = min(low, roof.Height(s[0])), max(high, roof.Height(s[0]))
		}
	}
	return low, high
}

type difference struct {
	changed float64 // the area in m² over which the height differs by more than visibleHeight
	rms     float64 // of the height difference, where both have a roof
}

// visibleHeight is the least height difference, in metres, that counts towards an error.
const visibleHeight = 0.3

func compare(a, b plan.Plan) (d difference) {
	const pixel = 0.5
	grid := plan.GridOver(slices.Concat(a.Outline(), b.Outline()).Bounds(0), pixel, r2.Vec{})
	viewA, viewB := a.View(grid), b.View(grid)
	common := 0.0
	for i := range viewA.Height {
		step := viewA.Height[i] - viewB.Height[i]
		if math.Abs(step) > visibleHeight {
			d.changed += pixel * pixel
		}
		if viewA.Roof[i] != plan.Outside && viewB.Roof[i] != plan.Outside {
			common, d.rms = common+1, d.rms+step*step
		}
	}
	d.rms = math.Sqrt(d.rms / max(1, common))
	return d
}

// fuse makes one roof of a border's two, under the given plane.
func fuse(p *plan.Plan, border plan.Border, plane plan.Plane) {
	p.Roofs[border.A] = plan.Roof{Region: plan.Union(p.Roofs[border.A].Region, p.Roofs[border.B].Region), Plane: plane}
	p.Roofs = slices.Delete(p.Roofs, border.B, border.B+1)
}

// meanPlane returns the plane with the roofs' mean height and slope, by area.
func meanPlane(roofs ...plan.Roof) (mean plan.Plane) {
	total := 0.0
	for _, roof := range roofs {
		area, centre := roof.Region.Area(), roof.Region.Centroid()
		total += area
		towards := func(from, to r2.Vec) r2.Vec { return r2.Add(from, r2.Scale(area/total, r2.Sub(to, from))) }
		mean.At, mean.Slope = towards(mean.At, centre), towards(mean.Slope, roof.Slope)
		mean.Z += area / total * (roof.Height(centre) - mean.Z)
	}
	return mean
}

// fuseAlike fuses touching roofs whose planes are within an angle and a step of each other, if allowed.
func fuseAlike(p plan.Plan, degrees, step float64, allowed func(plan.Border) bool) plan.Plan {
	p.Roofs = slices.Clone(p.Roofs)
	for {
		borders := p.Borders()
		i := slices.IndexFunc(borders, func(border plan.Border) bool {
			a, b := p.Roofs[border.A], p.Roofs[border.B]
			return a.Degrees(b.Plane) < degrees && a.Gap(b, border.Segments) < step && allowed(border)
		})
		if i < 0 {
			return p
		}
		fuse(&p, borders[i], meanPlane(p.Roofs[borders[i].A], p.Roofs[borders[i].B]))
	}
}

// withoutSplitFacets removes the FOS errors that a real model has of its own, so that the labels hold.
func withoutSplitFacets(p plan.Plan) plan.Plan {
	return fuseAlike(p, 2, 0.12, func(plan.Border) bool { return true })
}

// inscribe returns a rectangle of about the given sides that fits in the region with room to spare.
func (c chance) inscribe(region plan.Region, shortest, longest, room float64) (plan.Region, bool) {
	side, ok := c.side(region.Sides(), 1)
	for i := 0; ok && i < attempts; i++ {
		centre, length, width := c.within(region.Bounds(0)), c.between(shortest, longest), c.between(shortest, longest)
		padded := plan.Rectangle(centre, side.Outward(), length+2*room, width+2*room)
		if region.Contains(centre) && !slices.ContainsFunc(region, func(s plan.Segment) bool {
			return padded.Contains(s[0]) || slices.ContainsFunc(padded, s.Crosses)
		}) {
			return plan.Rectangle(centre, side.Outward(), length, width), true
		}
	}
	return nil, false
}
