// Package plan holds a building as seen from above: a set of polygons, each under one roof plane.
package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/facet"
	"gonum.org/v1/gonum/spatial/r2"
)

// Segment is a directed piece of a boundary, with the inside on its left. Its ends are whole millimetres, so
// that they compare exactly.
type Segment [2]r2.Vec

// Snap rounds a point to millimetres.
func Snap(v r2.Vec) r2.Vec {
	return r2.Vec{X: math.Round(v.X*1000) / 1000, Y: math.Round(v.Y*1000) / 1000}
}

// Length returns the length in metres.
func (s Segment) Length() float64 { return r2.Norm(r2.Sub(s[1], s[0])) }

// At returns the point a share t of the way along.
func (s Segment) At(t float64) r2.Vec { return r2.Add(s[0], r2.Scale(t, r2.Sub(s[1], s[0]))) }

// Outward returns the unit normal that points to the outside.
func (s Segment) Outward() r2.Vec { return r2.Unit(r2.Vec{X: s[1].Y - s[0].Y, Y: s[0].X - s[1].X}) }

// Beyond returns how far a point lies outside the segment's line.
func (s Segment) Beyond(v r2.Vec) float64 { return r2.Dot(r2.Sub(v, s[0]), s.Outward()) }

// Reversed returns the segment that runs the other way.
func (s Segment) Reversed() Segment { return Segment{s[1], s[0]} }

// Crosses reports whether each segment has its ends clearly on both sides of the other.
func (s Segment) Crosses(o Segment) bool {
	straddles := func(a, b Segment) bool {
		p, q := a.Beyond(b[0]), a.Beyond(b[1])
		return min(p, q) < -onSegment && max(p, q) > onSegment
	}
	return straddles(s, o) && straddles(o, s)
}

// Region is an area given by its boundary, in any order. It may have holes and several pieces.
type Region []Segment

// Polygon returns the region inside anticlockwise corners.
func Polygon(corners ...r2.Vec) (r Region) {
	for i, corner := range corners {
		r = r.with(Snap(corner), Snap(corners[(i+1)%len(corners)]))
	}
	return r
}

// Rectangle returns a rectangle whose length runs along the unit vector axis.
func Rectangle(centre, axis r2.Vec, length, width float64) Region {
	u, v := r2.Scale(length/2, axis), r2.Scale(width/2, r2.Vec{X: -axis.Y, Y: axis.X})
	back, front := r2.Sub(centre, u), r2.Add(centre, u)
	return Polygon(r2.Sub(back, v), r2.Sub(front, v), r2.Add(front, v), r2.Add(back, v))
}

func (r Region) with(from, to r2.Vec) Region {
	if from == to {
		return r
	}
	return append(r, Segment{from, to})
}

// Union joins regions that do not overlap. A reversed region within another is cut out of it.
func Union(regions ...Region) Region { return facet.WithoutOpposites(slices.Concat(regions...)) }

// Reversed returns the boundary with the inside and the outside swapped.
func (r Region) Reversed() Region {
	reversed := make(Region, len(r))
	for i, s := range r {
		reversed[i] = s.Reversed()
	}
	return reversed
}

// Mapped returns the region with each corner moved.
func (r Region) Mapped(move func(r2.Vec) r2.Vec) (mapped Region) {
	for _, s := range r {
		mapped = mapped.with(Snap(move(s[0])), Snap(move(s[1])))
	}
	return mapped
}

// Area returns the area, which is negative for the ring of a hole.
func (r Region) Area() (area float64) {
	for _, s := range r {
		area += r2.Cross(r2.Sub(s[0], r[0][0]), r2.Sub(s[1], r[0][0])) / 2
	}
	return area
}

// Length returns the total length of the segments.
func (r Region) Length() (length float64) {
	for _, s := range r {
		length += s.Length()
	}
	return length
}

// Centroid returns the centre of the area, which must not be zero.
func (r Region) Centroid() r2.Vec {
	var moment r2.Vec
	for _, s := range r {
		a, b := r2.Sub(s[0], r[0][0]), r2.Sub(s[1], r[0][0])
		moment = r2.Add(moment, r2.Scale(r2.Cross(a, b), r2.Add(a, b)))
	}
	return r2.Add(r[0][0], r2.Scale(1/(6*r.Area()), moment))
}

// Span returns the range that the region covers along a unit vector.
func (r Region) Span(direction r2.Vec) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, s := range r {
		along := r2.Dot(s[0], direction)
		low, high = min(low, along), max(high, along)
	}
	return low, high
}

// Bounds returns the bounding box, grown by a margin.
func (r Region) Bounds(margin float64) (box r2.Box) {
	box.Min.X, box.Max.X = r.Span(r2.Vec{X: 1})
	box.Min.Y, box.Max.Y = r.Span(r2.Vec{Y: 1})
	return r2.NewBox(box.Min.X-margin, box.Min.Y-margin, box.Max.X+margin, box.Max.Y+margin)
}

// Contains reports whether a point is inside.
func (r Region) Contains(v r2.Vec) (inside bool) {
	for _, s := range r {
		if (s[0].Y > v.Y) != (s[1].Y > v.Y) && s.At((v.Y-s[0].Y)/(s[1].Y-s[0].Y)).X > v.X {
			inside = !inside
		}
	}
	return inside
}

// Shared returns the segments of r along which it touches other.
func (r Region) Shared(other Region) (shared Region) {
	for _, s := range r {
		if slices.Contains(other, s.Reversed()) {
			shared = append(shared, s)
		}
	}
	return shared
}

// Split cuts the region along the line of points v with v·direction = level.
func (r Region) Split(direction r2.Vec, level float64) (below, above Region) {
	var exits, entries []r2.Vec
	for _, s := range r {
		from, to := r2.Dot(s[0], direction)-level, r2.Dot(s[1], direction)-level
		switch {
		case from < 0 && to < 0:
			below = append(below, s)
		case from >= 0 && to >= 0:
			above = append(above, s)
		case from < 0:
			crossing := Snap(s.At(from / (from - to)))
			below, above, exits = below.with(s[0], crossing), above.with(crossing, s[1]), append(exits, crossing)
		default:
			// Always measured from the lower end, so that the regions on both sides of a segment agree.
			crossing := Snap(s.Reversed().At(to / (to - from)))
			above, below, entries = above.with(s[0], crossing), below.with(crossing, s[1]), append(entries, crossing)
		}
	}
	alongLine := func(a, b r2.Vec) int { return cmp.Compare(r2.Cross(direction, a), r2.Cross(direction, b)) }
	slices.SortFunc(exits, alongLine)
	slices.SortFunc(entries, alongLine)
	for i := range min(len(exits), len(entries)) {
		below, above = below.with(exits[i], entries[i]), above.with(entries[i], exits[i])
	}
	return below, above
}
