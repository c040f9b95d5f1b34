package facet

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r3"
)

const (
	// inPlane is how far, in metres, a triangle's vertex may lie from the plane of the facet that it joins.
	inPlane     = 0.004
	sliverWidth = 0.004
	// Walls within half a degree of each other are one wall.
	sameWallCosine = 0.99996
	// A triangle that folds by more than about 25° starts a new facet, however near the plane it stays.
	foldCosine = 0.9
)

// merge joins coplanar triangles, then coplanar walls, never across parts or semantic surfaces. Roof polygons are
// left as the model has them. Walls cannot be: models break them at every footprint vertex, and their
// triangulated twins no longer show where.
func (m *Mesh) merge(faces []face) []face {
	faces = m.group(faces, func(f face) bool { return f.triangle }, m.growSlivers)
	faces = m.group(faces, func(f face) bool { return f.triangle }, m.growTriangles)
	return m.group(faces, func(f face) bool { return math.Abs(f.Normal.Z) < 0.02 }, growWall)
}

// A grower returns a test of whether face next, which touches the member from, joins the facet that starts at seed.
type grower func(seed *face) func(from, next *face) bool

// group floods the faces from the largest down, and returns one face for each flooded region. Only
// candidates can be joined.
func (m *Mesh) group(faces []face, candidate func(face) bool, grow grower) (merged []face) {
	slices.SortFunc(faces, func(a, b face) int {
		if order := cmp.Compare(b.Area, a.Area); order != 0 {
			return order
		}
		return slices.CompareFunc(a.Edges, b.Edges, compareEdges)
	})
	users := map[partEdge][]int{}
	for i, f := range faces {
		if !candidate(f) {
			continue
		}
		for _, e := range f.Edges {
			users[partEdge{f.part, e}] = append(users[partEdge{f.part, e}], i)
		}
	}
	taken := make([]bool, len(faces))
	for s, seed := range faces {
		if taken[s] {
			continue
		}
		if taken[s] = true; !candidate(seed) {
			merged = append(merged, seed)
			continue
		}
		joins, members := grow(&seed), []int{s}
		var edges []Edge
		for i := 0; i < len(members); i++ {
			from := &faces[members[i]]
			edges = append(edges, from.Edges...)
			for _, e := range from.Edges {
				for _, next := range users[partEdge{seed.part, Edge{e[1], e[0]}}] {
					if !taken[next] && faces[next].surface == seed.surface && joins(from, &faces[next]) {
						taken[next], members = true, append(members, next)
					}
				}
			}
		}
		if len(members) > 1 {
			seed.Facet = m.measure(WithoutOpposites(edges))
		}
		merged = append(merged, seed)
	}
	return merged
}

// growSlivers deals with triangles so thin that rounding decides their normals. They lie in the planes on both
// sides, but a triangulator cuts them off the polygon across their longest edge.
func (m *Mesh) growSlivers(*face) func(from, next *face) bool {
	length := func(e Edge) float64 { return r3.Norm(r3.Sub(m.Vertices[e[0]], m.Vertices[e[1]])) }
	hangsOn := func(sliver, other *face) bool {
		longest := slices.MaxFunc(sliver.Edges, func(a, b Edge) int { return cmp.Compare(length(a), length(b)) })
		return 4*sliver.Area < sliverWidth*sliver.Perimeter && slices.Contains(other.Edges, Edge{longest[1], longest[0]})
	}
	return func(from, next *face) bool {
		// Two slivers that hang on each other come from the polygons on either side of a ridge.
		return hangsOn(next, from) != hangsOn(from, next)
	}
}

func (f *face) isWall() bool { return f.Area > 0 && math.Abs(f.Normal.Z) < 1e-6 }

// growTriangles refits the plane as the facet grows, since one triangle's plane is too inexact to carry far.
func (m *Mesh) growTriangles(seed *face) func(from, next *face) bool {
	sum := r3.Scale(seed.Area, seed.Normal)
	return func(_, next *face) bool {
		if seed.isWall() || seed.Area < minArea {
			return false
		}
		normal := r3.Unit(sum)
		if next.isWall() || r3.Dot(normal, next.Normal) < foldCosine {
			return false
		}
		// The plane's error grows with the distance from the part that is known.
		for _, e := range next.Edges {
			offset := r3.Sub(m.Vertices[e[0]], seed.Centroid)
			if math.Abs(r3.Dot(normal, offset)) > inPlane*max(1, r3.Norm(offset)/math.Sqrt(4*r3.Norm(sum))) {
				return false
			}
		}
		sum = r3.Add(sum, r3.Scale(next.Area, next.Normal))
		return true
	}
}

func growWall(*face) func(from, next *face) bool {
	return func(from, next *face) bool {
		return math.Abs(from.Normal.Z) < 0.01 && r3.Dot(from.Normal, next.Normal) > sameWallCosine
	}
}

// WithoutOpposites drops each pair of opposite edges, which leaves the boundary of a union of regions.
func WithoutOpposites[E ~[2]V, V comparable](edges []E) (kept []E) {
	count := make(map[E]int, len(edges))
	for _, e := range edges {
		count[e]++
		count[E{e[1], e[0]}]--
	}
	for _, e := range edges {
		if count[e] > 0 {
			count[e]--
			kept = append(kept, e)
		}
	}
	return kept
}
