package inject

import (
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/plan"
	"gonum.org/v1/gonum/spatial/r2"
)

// minPartyWall is the shortest shared wall, in metres, across which two buildings are joined.
const minPartyWall = 3

// join makes one building of two that share a wall (BUS). Roofs that nearly continue across it become one.
func join(a, b plan.Plan) (plan.Plan, bool) {
	both := plan.Plan{Roofs: slices.Concat(a.Roofs, b.Roofs), Floor: min(a.Floor, b.Floor)}.Stitched()
	outlineA, outlineB := a.Outline(), b.Outline()
	if outlineA.Length()+outlineB.Length()-both.Outline().Length() < 2*minPartyWall {
		return a, false
	}
	return withoutSplitFacets(fuseAlike(both, 10, 0.5, func(border plan.Border) bool {
		s := border.Segments[0]
		across := r2.Scale(0.05, s.Outward())
		return outlineA.Contains(r2.Add(s.At(0.5), across)) != outlineA.Contains(r2.Sub(s.At(0.5), across))
	})), true
}

func splitRoofs(p plan.Plan, direction r2.Vec, level float64) (below, above plan.Plan) {
	below.Floor, above.Floor = p.Floor, p.Floor
	for _, roof := range p.Roofs {
		low, high := roof.Region.Split(direction, level)
		below.Roofs = append(below.Roofs, plan.Roof{Region: low, Plane: roof.Plane})
		above.Roofs = append(above.Roofs, plan.Roof{Region: high, Plane: roof.Plane})
	}
	return below.Stitched(), above.Stitched()
}

// across draws a line at right angles to one of a region's sides, with at least depth metres on both sides of it.
func (c chance) across(region plan.Region, depth float64) (direction r2.Vec, level float64, ok bool) {
	side, ok := c.side(region.Sides(), 2*depth)
	if !ok {
		return direction, 0, false
	}
	direction = r2.Unit(r2.Sub(side[1], side[0]))
	low, high := region.Span(direction)
	return direction, c.between(low+max(depth, 0.25*(high-low)), high-max(depth, 0.25*(high-low))), true
}

// divide makes two buildings of one (BOS).
func (c chance) divide(p plan.Plan) ([]plan.Plan, bool) {
	const minArea, minDepth = 15, 4 // with a shallower piece cut off, the rest would have BIB
	for range attempts {
		if direction, level, ok := c.across(p.Outline(), minDepth); ok {
			a, b := splitRoofs(p, direction, level)
			if min(a.Outline().Area(), b.Outline().Area()) >= minArea {
				return []plan.Plan{a, b}, true
			}
		}
	}
	return []plan.Plan{p}, false
}

// misplaceSide moves one side by 1 to 2.5 m (BIB).
func misplaceSide(c chance, p *plan.Plan) bool { return moveSide(c, p, c.eitherWay(1, 2.5)) }

func shift(p *plan.Plan, offset r2.Vec) {
	move := func(v r2.Vec) r2.Vec { return r2.Add(v, plan.Snap(offset)) }
	for i, roof := range p.Roofs {
		p.Roofs[i].Region, p.Roofs[i].At = roof.Region.Mapped(move), move(roof.At)
	}
}

// liesOn reports whether a segment is part of a side.
func liesOn(side, s plan.Segment) bool {
	near := func(v r2.Vec) bool {
		return r2.Norm(r2.Sub(v, side[0]))+r2.Norm(r2.Sub(v, side[1])) < side.Length()+0.05
	}
	return near(s[0]) && near(s[1]) && r2.Dot(s.Outward(), side.Outward()) > 0.5
}

// strip returns the area that a segment sweeps when it moves outwards.
func strip(s plan.Segment, offset r2.Vec) plan.Region {
	return plan.Polygon(s[1], s[0], r2.Add(s[0], offset), r2.Add(s[1], offset))
}

// moveSide moves a side of the footprint outwards by a distance, or inwards if that is negative.
func moveSide(c chance, p *plan.Plan, distance float64) bool {
	outline := p.Outline()
	side, ok := c.side(outline.Sides(), 3)
	if !ok {
		return false
	}
	if distance < 0 {
		kept, lost := splitRoofs(*p, side.Outward(), r2.Dot(side[0], side.Outward())+distance)
		*p = kept
		return lost.Outline().Area() < min(-1.5*distance*side.Length(), 0.4*outline.Area())
	}
	offset := r2.Scale(distance, side.Outward())
	for i, roof := range p.Roofs {
		for _, s := range roof.Region {
			if !liesOn(side, s) || !slices.Contains(outline, s) {
				continue
			}
			added := strip(s, offset)
			if slices.ContainsFunc(outline, func(o plan.Segment) bool { return slices.ContainsFunc(added, o.Crosses) }) ||
				outline.Contains(added.Centroid()) {
				return false
			}
			p.Roofs[i].Region = plan.Union(p.Roofs[i].Region, added)
		}
	}
	return true
}

// changeCourtyard roofs over a courtyard or, in a building that has none, cuts one (BIT).
func changeCourtyard(c chance, p *plan.Plan) bool {
	holes := p.Outline().Holes()
	if i, ok := pick(c, holes, func(hole plan.Region) float64 { return atLeast(minChange, -hole.Area()) }); ok {
		courtyard := holes[i].Reversed()
		i, ok = pick(c, p.Roofs, func(r plan.Roof) float64 { return r.Region.Shared(courtyard).Length() })
		p.Roofs[i].Region = plan.Union(p.Roofs[i].Region, courtyard)
		return ok
	}
	return cutCourtyard(c, p)
}

func cutCourtyard(c chance, p *plan.Plan) bool {
	i, ok := c.roof(*p, 15)
	if !ok {
		return false
	}
	courtyard, ok := c.inscribe(p.Roofs[i].Region, 2, 5, 0.4)
	p.Roofs[i].Region = plan.Union(p.Roofs[i].Region, courtyard.Reversed())
	return ok
}

// flatten turns a building into an LoD1 block, at a height between the 40th and the 80th percentile of its roof.
func flatten(c chance, p *plan.Plan) bool {
	if c.happens(0.5) && !slices.ContainsFunc(p.Roofs, func(r plan.Roof) bool { return r2.Norm(r.Slope) > 0.05 }) {
		return true // flat roofs on several levels are LoD1.3 as they stand
	}
	outline := p.Outline()
	view := p.View(plan.GridOver(outline.Bounds(0), 0.5, r2.Vec{}))
	var heights []float64
	for i, z := range view.Height {
		if view.Roof[i] != plan.Outside {
			heights = append(heights, z)
		}
	}
	if len(heights) == 0 {
		return false
	}
	slices.Sort(heights)
	p.Roofs = []plan.Roof{{Region: outline, Plane: plan.Plane{Z: heights[int(c.between(0.4, 0.8)*float64(len(heights)))]}}}
	return true
}

// changeHeight raises or lowers all roofs by 1.2 to 4 m (BIG).
func changeHeight(c chance, p *plan.Plan) bool {
	raise(p, c.eitherWay(1.2, 4))
	return true
}

func raise(p *plan.Plan, height float64) {
	for i := range p.Roofs {
		p.Roofs[i].Z += height
	}
}

// tilted turns a roof's plane about the roof's centre, by an angle towards a direction.
func tilted(roof plan.Roof, degrees float64, direction r2.Vec) plan.Plane {
	centre, along := roof.Region.Centroid(), r2.Dot(roof.Slope, direction)
	const steepest = 70 * math.Pi / 180
	angle := max(-steepest, min(steepest, math.Atan(along)+degrees*math.Pi/180))
	return plan.Plane{At: centre, Z: roof.Height(centre), Slope: r2.Add(roof.Slope, r2.Scale(math.Tan(angle)-along, direction))}
}
