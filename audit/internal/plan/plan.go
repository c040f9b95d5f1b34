package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/facet"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"
)

// onSegment is how far, in metres, rounding can move a point off the segment that it lies on.
const onSegment = 0.003

// Plane is a roof plane, by its height at one point and its rise per metre.
type Plane struct {
	At    r2.Vec
	Z     float64
	Slope r2.Vec
}

// Height returns the plane's height above a point.
func (p Plane) Height(v r2.Vec) float64 { return p.Z + p.Slope.X*(v.X-p.At.X) + p.Slope.Y*(v.Y-p.At.Y) }

// Normal returns the upward unit normal.
func (p Plane) Normal() r3.Vec { return r3.Unit(r3.Vec{X: -p.Slope.X, Y: -p.Slope.Y, Z: 1}) }

// Degrees returns the angle between two planes.
func (p Plane) Degrees(other Plane) float64 {
	return math.Acos(min(1, r3.Dot(p.Normal(), other.Normal()))) * 180 / math.Pi
}

// Roof is one roof facet.
type Roof struct {
	Region Region
	Plane
}

// Gap returns the mean height difference between two roofs along the segments that they share.
func (r Roof) Gap(other Roof, shared Region) (gap float64) {
	for _, s := range shared {
		gap += s.Length() * (math.Abs(r.Height(s[0])-other.Height(s[0])) + math.Abs(r.Height(s[1])-other.Height(s[1]))) / 2
	}
	return gap / shared.Length()
}

// Plan is a building's roofs above a level floor. Roofs that touch share segments.
type Plan struct {
	Roofs []Roof
	Floor float64
}

// New returns the plan of a mesh.
func New(m *facet.Mesh) Plan {
	p := Plan{Floor: m.Bounds.Min.Z}
	flat := func(v r3.Vec) r2.Vec { return r2.Vec{X: v.X, Y: v.Y} }
	for _, f := range m.Facets {
		if !f.Roof {
			continue
		}
		roof := Roof{Plane: Plane{flat(f.Centroid), f.Centroid.Z, r2.Scale(-1/f.Normal.Z, flat(f.Normal))}}
		for _, e := range f.Edges {
			roof.Region = roof.Region.with(flat(m.Vertices[e[0]]), flat(m.Vertices[e[1]]))
		}
		p.Roofs = append(p.Roofs, roof)
	}
	return p.Stitched()
}

// Stitched returns a copy in which segments are split wherever another roof has a corner on them, and in which
// each connected piece is a roof of its own.
func (p Plan) Stitched() Plan {
	var corners []r3.Vec
	for _, roof := range p.Roofs {
		for _, s := range roof.Region {
			corners = append(corners, lift(s[0], 0))
		}
	}
	slices.SortFunc(corners, func(a, b r3.Vec) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y)) })
	corners = slices.Compact(corners)
	stitched := Plan{Floor: p.Floor}
	for _, roof := range p.Roofs {
		var region Region
		for _, s := range roof.Region {
			from := s[0]
			for _, i := range facet.VerticesOn(corners, lift(s[0], 0), lift(s[1], 0), onSegment) {
				corner := r2.Vec{X: corners[i].X, Y: corners[i].Y}
				region, from = region.with(from, corner), corner
			}
			region = region.with(from, s[1])
		}
		for _, rings := range Union(region).Pieces() {
			stitched.Roofs = append(stitched.Roofs, Roof{slices.Concat(rings...), roof.Plane})
		}
	}
	return stitched
}

func lift(v r2.Vec, z float64) r3.Vec { return r3.Vec{X: v.X, Y: v.Y, Z: z} }

// Outline returns the region that all the roofs cover.
func (p Plan) Outline() Region {
	regions := make([]Region, len(p.Roofs))
	for i, roof := range p.Roofs {
		regions[i] = roof.Region
	}
	return Union(regions...)
}

// owners maps each segment to the roof on its left.
func (p Plan) owners() map[Segment]int {
	owners := map[Segment]int{}
	for i, roof := range p.Roofs {
		for _, s := range roof.Region {
			owners[s] = i
		}
	}
	return owners
}

// Border is where two roofs touch. Its segments have roof A on their left, and A is less than B.
type Border struct {
	A, B     int
	Segments Region
}

// Borders returns every pair of roofs that touch.
func (p Plan) Borders() (borders []Border) {
	owners, place := p.owners(), map[[2]int]int{}
	for a, roof := range p.Roofs {
		for _, s := range roof.Region {
			b, touches := owners[s.Reversed()]
			if !touches || b <= a {
				continue
			}
			if _, known := place[[2]int{a, b}]; !known {
				place[[2]int{a, b}], borders = len(borders), append(borders, Border{A: a, B: b})
			}
			border := &borders[place[[2]int{a, b}]]
			border.Segments = append(border.Segments, s)
		}
	}
	return borders
}

// Encloses reports whether one roof of a border lies wholly within the other, and which it is.
func (p Plan) Encloses(border Border) (inner, outer int, ok bool) {
	if len(border.Segments) == len(p.Roofs[border.A].Region) {
		return border.A, border.B, true
	}
	return border.B, border.A, len(border.Segments) == len(p.Roofs[border.B].Region)
}
