package facet

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"github.com/polder/polder/audit/citymodel"
	"gonum.org/v1/gonum/spatial/r3"
)

// onEdge is how far, in metres, rounding to millimetres can move a vertex off the edge that it lies on.
const onEdge = 0.002

// face is a face of the model, or several that have been merged.
type face struct {
	Facet
	part, surface int
	triangle      bool
}

func toMillimetres(v r3.Vec) r3.Vec {
	return r3.Vec{X: math.Round(v.X*1000) / 1000, Y: math.Round(v.Y*1000) / 1000, Z: math.Round(v.Z*1000) / 1000}
}

func compareVertices(a, b r3.Vec) int {
	return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y), cmp.Compare(a.Z, b.Z))
}

// weld numbers the distinct vertices in order of position, and returns each distinct face once.
func (m *Mesh) weld(stored []citymodel.Face) []face {
	numbers := map[r3.Vec]int32{}
	for _, f := range stored {
		for _, ring := range f.Rings {
			for _, v := range ring {
				v = toMillimetres(v)
				if _, known := numbers[v]; !known {
					numbers[v], m.Vertices = 0, append(m.Vertices, v)
				}
			}
		}
	}
	slices.SortFunc(m.Vertices, compareVertices)
	for i, v := range m.Vertices {
		numbers[v] = int32(i)
		if i == 0 {
			m.Bounds = r3.Box{Min: v, Max: v}
		}
		low, high := m.Bounds.Min, m.Bounds.Max
		m.Bounds.Min = r3.Vec{X: low.X, Y: min(low.Y, v.Y), Z: min(low.Z, v.Z)}
		m.Bounds.Max = r3.Vec{X: v.X, Y: max(high.Y, v.Y), Z: max(high.Z, v.Z)}
	}
	var faces []face
	seen := make(map[string]bool, len(stored))
	var key []byte
	for _, f := range stored {
		edges := m.boundary(f.Rings, numbers)
		slices.SortFunc(edges, compareEdges)
		key = binary.AppendVarint(key[:0], int64(f.Part))
		for _, e := range edges {
			key = binary.LittleEndian.AppendUint64(key, uint64(e[0])<<32|uint64(e[1]))
		}
		if len(edges) >= 3 && !seen[string(key)] {
			seen[string(key)] = true
			faces = append(faces, face{Facet{Edges: edges}, f.Part, f.Surface, len(edges) == 3})
		}
	}
	return faces
}

// boundary returns the edges of a face, with its holes running against its outer ring.
func (m *Mesh) boundary(rings [][]r3.Vec, numbers map[r3.Vec]int32) (all []Edge) {
	for r, ring := range rings {
		edges := make([]Edge, 0, len(ring))
		for i, v := range ring {
			if e := (Edge{numbers[toMillimetres(v)], numbers[toMillimetres(ring[(i+1)%len(ring)])]}); e[0] != e[1] {
				edges = append(edges, e)
			}
		}
		if r > 0 && r3.Dot(m.measure(edges).Normal, m.measure(all).Normal) > 0 {
			for i := range edges {
				slices.Reverse(edges[i][:])
			}
		}
		all = append(all, edges...)
	}
	return all
}

type partEdge struct {
	part int
	edge Edge
}

// openEdges returns the edges that an odd number of a part's faces use.
func openEdges(faces []face) map[partEdge]bool {
	open := map[partEdge]bool{}
	for _, f := range faces {
		for _, e := range f.Edges {
			if key := (partEdge{f.part, e.undirected()}); open[key] {
				delete(open, key)
			} else {
				open[key] = true
			}
		}
	}
	return open
}

// splitAtJunctions splits open edges where other faces' vertices lie on them, so that faces which touch share
// edges. It reports whether every edge is then closed.
func (m *Mesh) splitAtJunctions(faces []face) bool {
	open := openEdges(faces)
	if len(open) == 0 {
		return true
	}
	for i, f := range faces {
		faces[i].Edges = nil
		for _, e := range f.Edges {
			from := e[0]
			if open[partEdge{f.part, e.undirected()}] {
				for _, junction := range VerticesOn(m.Vertices, m.Vertices[e[0]], m.Vertices[e[1]], onEdge) {
					faces[i].Edges, from = append(faces[i].Edges, Edge{from, junction}), junction
				}
			}
			faces[i].Edges = append(faces[i].Edges, Edge{from, e[1]})
		}
	}
	return len(openEdges(faces)) == 0
}

// VerticesOn returns the vertices that lie within tolerance of the segment from a to b and strictly between its
// ends, in order from a. The vertices must be sorted by X.
func VerticesOn(vertices []r3.Vec, a, b r3.Vec, tolerance float64) (on []int32) {
	direction := r3.Sub(b, a)
	along := func(i int32) float64 { return r3.Dot(r3.Sub(vertices[i], a), direction) / r3.Norm2(direction) }
	first := sort.Search(len(vertices), func(i int) bool { return vertices[i].X >= min(a.X, b.X)-tolerance })
	for i := int32(first); int(i) < len(vertices) && vertices[i].X <= max(a.X, b.X)+tolerance; i++ {
		t := along(i)
		if t > 1e-9 && t < 1-1e-9 && r3.Norm2(r3.Sub(r3.Sub(vertices[i], a), r3.Scale(t, direction))) < tolerance*tolerance {
			on = append(on, i)
		}
	}
	slices.SortFunc(on, func(i, j int32) int { return cmp.Compare(along(i), along(j)) })
	return on
}
