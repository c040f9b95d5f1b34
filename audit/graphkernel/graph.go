package graphkernel

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// MaxNodes is the most facets that a graph may have.
const MaxNodes = 20_000

const (
	attributeSets = 3
	maxAttribute  = 1e12
)

// Node is a facet with its three attribute sets.
type Node struct {
	Normal   [3]float64 `json:"normal"`
	Centroid [3]float64 `json:"centroid"` // in metres, from any origin
	Shape    [3]float64 `json:"shape"`    // degree, area and perimeter
}

// Graph is a building: its facets, and the pairs of them that share an edge.
// Edges are undirected; loops and repeats are ignored.
type Graph struct {
	Nodes []Node   `json:"nodes"`
	Edges [][2]int `json:"edges"`
}

// Validate reports why the kernels would refuse the graph.
func (g Graph) Validate() error {
	if len(g.Nodes) == 0 {
		return errors.New("it has no facets")
	}
	if len(g.Nodes) > MaxNodes {
		return fmt.Errorf("it has %d facets; graph kernels take at most %d", len(g.Nodes), MaxNodes)
	}
	for i, node := range g.Nodes {
		for _, set := range node.sets() {
			if !(max(math.Abs(set[0]), math.Abs(set[1]), math.Abs(set[2])) <= maxAttribute) {
				return fmt.Errorf("facet %d has the impossible attributes %v", i, set)
			}
		}
	}
	for _, edge := range g.Edges {
		if min(edge[0], edge[1]) < 0 || max(edge[0], edge[1]) >= len(g.Nodes) {
			return fmt.Errorf("the edge %v names a missing facet", edge)
		}
	}
	return nil
}

func (n Node) sets() [attributeSets][3]float64 {
	return [attributeSets][3]float64{n.Normal, n.Centroid, n.Shape}
}

// adjacency lists each node's neighbours, in ascending order.
type adjacency [][]int32

// prepared is a valid graph as the kernels use it.
type prepared struct {
	adjacency
	attributes [attributeSets][][3]float64
}

func prepare(g Graph) *prepared {
	p := &prepared{adjacency: make(adjacency, len(g.Nodes))}
	for _, edge := range g.Edges {
		if a, b := edge[0], edge[1]; a != b {
			p.adjacency[a], p.adjacency[b] = append(p.adjacency[a], int32(b)), append(p.adjacency[b], int32(a))
		}
	}
	// Map coordinates would make every building unlike every other, so centre them.
	var centre [3]float64
	for _, node := range g.Nodes {
		for axis, v := range node.Centroid {
			centre[axis] += v / float64(len(g.Nodes))
		}
	}
	for i, node := range g.Nodes {
		slices.Sort(p.adjacency[i])
		p.adjacency[i] = slices.Compact(p.adjacency[i])
		for axis := range centre {
			node.Centroid[axis] -= centre[axis]
		}
		for set, values := range node.sets() {
			p.attributes[set] = append(p.attributes[set], values)
		}
	}
	return p
}

// sumAround adds up x over a node's neighbours.
func (a adjacency) sumAround(node int, x []float64) (sum float64) {
	for _, neighbour := range a[node] {
		sum += x[neighbour]
	}
	return sum
}

// multiply sets dst to A·x.
func (a adjacency) multiply(dst, x []float64) {
	for node := range a {
		dst[node] = a.sumAround(node, x)
	}
}

// search is a breadth-first search whose buffers serve many sources.
type search struct {
	adjacency
	order    []int32 // the nodes reached, nearest first
	distance []int32 // per node; -1 if not reached
}

func newSearch(a adjacency) *search {
	return &search{adjacency: a, distance: slices.Repeat([]int32{-1}, len(a))}
}

// run reaches whole rings around source, up to a radius and while they hold at most limit nodes.
func (s *search) run(source, radius, limit int) {
	s.truncate(0)
	s.order, s.distance[source] = append(s.order, int32(source)), 0
	for ring, start := 1, 0; ring <= radius && start < len(s.order); ring++ {
		end := len(s.order)
		for _, node := range s.order[start:end] {
			for _, next := range s.adjacency[node] {
				if s.distance[next] >= 0 {
					continue
				}
				if len(s.order) == limit {
					s.truncate(end)
					return
				}
				s.order, s.distance[next] = append(s.order, next), int32(ring)
			}
		}
		start = end
	}
}

func (s *search) truncate(keep int) {
	for _, node := range s.order[keep:] {
		s.distance[node] = -1
	}
	s.order = s.order[:keep]
}
