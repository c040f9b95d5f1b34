// Package facet turns a building's faces into its planar facets and their adjacency, however the faces were
// triangulated or ordered.
package facet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/polder/polder/audit/citymodel"
	"gonum.org/v1/gonum/spatial/r3"
)

// MaxExtent is the widest building in metres. It bounds the size of the rasters made of one building.
const MaxExtent = 1000

const (
	minArea = 1e-4 // m²; anything smaller has no meaningful normal at millimetre precision
	// steepest is the vertical component of the normal of the steepest roof, about 81°.
	steepest = 0.15
)

// Edge joins two vertices, by their numbers.
type Edge [2]int32

func (e Edge) undirected() Edge { return Edge{min(e[0], e[1]), max(e[0], e[1])} }

func compareEdges(a, b Edge) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) }

// Facet is a connected planar piece of a building's surface.
type Facet struct {
	Edges            []Edge // the boundary, holes included, with the facet on the left
	Normal, Centroid r3.Vec
	Area, Perimeter  float64
	Neighbours       []int // the facets that share an edge with this one, in rising order
	// Roof is set for the facets that can be seen from above: neither walls nor floors.
	Roof bool
}

// Mesh is a building as facets.
type Mesh struct {
	Vertices []r3.Vec
	Facets   []Facet
	Bounds   r3.Box
	// Watertight is set when no part of the building has an open edge.
	Watertight bool
}

// New returns the facets of a building.
func New(b *citymodel.Building) (*Mesh, error) {
	if err := b.Validate(); err != nil {
		return nil, err
	}
	m := new(Mesh)
	faces := m.weld(b.Faces)
	if size := m.Bounds.Size(); max(size.X, size.Y) > MaxExtent {
		return nil, fmt.Errorf("it is %.0f m wide, and the limit for one building is %d m", max(size.X, size.Y), MaxExtent)
	}
	m.Watertight = m.splitAtJunctions(faces)
	for i := range faces {
		faces[i].Facet = m.measure(faces[i].Edges)
	}
	for _, f := range m.merge(faces) {
		if f.Area >= minArea {
			m.Facets = append(m.Facets, f.Facet)
		}
	}
	if len(m.Facets) == 0 {
		return nil, errors.New("none of its faces has an area")
	}
	m.findRoofs()
	slices.SortFunc(m.Facets, func(a, b Facet) int { return slices.CompareFunc(a.Edges, b.Edges, compareEdges) })
	m.link()
	return m, nil
}

// measure returns the facet that the edges bound. Sorting them makes the sums independent of the triangulation.
func (m *Mesh) measure(edges []Edge) Facet {
	slices.SortFunc(edges, compareEdges)
	f := Facet{Edges: edges}
	if len(edges) == 0 {
		return f
	}
	origin := m.Vertices[edges[0][0]]
	ends := func(e Edge) (a, b r3.Vec) { return r3.Sub(m.Vertices[e[0]], origin), r3.Sub(m.Vertices[e[1]], origin) }
	var twiceArea, moment r3.Vec
	for _, e := range edges {
		a, b := ends(e)
		twiceArea = r3.Add(twiceArea, r3.Cross(a, b))
		f.Perimeter += r3.Norm(r3.Sub(b, a))
	}
	f.Area, f.Centroid = r3.Norm(twiceArea)/2, origin
	if f.Area < 1e-10 {
		return f
	}
	f.Normal = r3.Unit(twiceArea)
	for _, e := range edges {
		a, b := ends(e)
		moment = r3.Add(moment, r3.Scale(r3.Dot(r3.Cross(a, b), f.Normal), r3.Add(a, b)))
	}
	f.Centroid = r3.Add(origin, r3.Scale(1/(6*f.Area), moment))
	return f
}

// findRoofs marks the facets that face up, after turning round a model whose faces all point inwards.
func (m *Mesh) findRoofs() {
	// Over a floor at the lowest vertex, this is the volume of open and closed models alike.
	volume := 0.0
	for _, f := range m.Facets {
		volume += f.Area * f.Normal.Z * (f.Centroid.Z - m.Bounds.Min.Z)
	}
	for i := range m.Facets {
		f := &m.Facets[i]
		if volume < 0 {
			for j := range f.Edges {
				slices.Reverse(f.Edges[j][:])
			}
			*f = m.measure(f.Edges)
		}
		isFloor := f.Centroid.Z-m.Bounds.Min.Z < 0.1 && math.Abs(volume) > 0
		f.Roof = f.Normal.Z > steepest && !isFloor
	}
}

func (m *Mesh) link() {
	users := map[Edge][]int{}
	for i, f := range m.Facets {
		for _, e := range f.Edges {
			users[e.undirected()] = append(users[e.undirected()], i)
		}
	}
	for i := range m.Facets {
		f := &m.Facets[i]
		for _, e := range f.Edges {
			f.Neighbours = append(f.Neighbours, users[e.undirected()]...)
		}
		slices.Sort(f.Neighbours)
		f.Neighbours = slices.DeleteFunc(slices.Compact(f.Neighbours), func(j int) bool { return j == i })
	}
}
