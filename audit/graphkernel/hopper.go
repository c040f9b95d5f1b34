package graphkernel

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/polder/polder/audit/internal/simd"
)

const (
	// maxPathNodes keeps a long chain of facets from costing the square of its length per node.
	maxPathNodes = 32
	bridgeWidth  = 4
)

// pathCounts holds GraphHopper's matrix M for each node: how often the node
// stands at each place of the shortest paths of each length. The kernel is
// Σ ⟨M(v), M(v′)⟩ k(v, v′) over all pairs of nodes.
//
// Paths run both ways, so only the first half of the places is kept, weighted
// to stand for both. Shorter paths come first, and all rows have one length.
type pathCounts [][]float64

// slot places the count for a node that has so many nodes before and after it; before ≤ after.
func slot(before, after int) int {
	nodes := before + after + 1
	return nodes*nodes/4 + before
}

func countPaths(ctx context.Context, a adjacency) pathCounts {
	counts := make(pathCounts, len(a))
	s := newSearch(a)
	arriving := make([]float64, len(a))              // shortest paths from the source to each node
	leaving := make([][maxPathNodes]float64, len(a)) // their ways onward from it, by length
	longest := 0
	for source := range a {
		if ctx.Err() != nil {
			break
		}
		s.run(source, maxPathNodes-1, len(a))
		for _, node := range s.order {
			arriving[node] = 0
		}
		arriving[source] = 1
		for _, node := range s.order {
			for _, next := range a[node] {
				if s.distance[next] > s.distance[node] {
					arriving[next] += arriving[node]
				}
			}
		}
		far := int(s.distance[s.order[len(s.order)-1]])
		longest = max(longest, far)
		for i := len(s.order) - 1; i >= 0; i-- {
			node := s.order[i]
			before := int(s.distance[node])
			onward := leaving[node][:far-before+1]
			clear(onward)
			onward[0] = 1
			for _, next := range a[node] {
				if int(s.distance[next]) > before {
					for after, ways := range leaving[next][:far-before] {
						onward[after+1] += ways
					}
				}
			}
			counts[node] = padded(counts[node], slot(0, far+1))
			for after := before; after < len(onward); after++ {
				weight := math.Sqrt2
				if after == before {
					weight = 1
				}
				counts[node][slot(before, after)] += weight * arriving[node] * onward[after]
			}
		}
	}
	for node := range counts {
		counts[node] = padded(counts[node], slot(0, longest+1))
	}
	return counts
}

func padded(row []float64, length int) []float64 {
	if len(row) >= length {
		return row
	}
	return append(row, make([]float64, length-len(row))...)
}

// linearVector maps a graph to the space of GraphHopper with the linear base
// kernel: Σ M(v) ⊗ x(v).
//
// The normals and centred centroids of a box cancel, and rounding would choose
// the direction of what is left. Such graphs share the first axis instead.
func (p pathCounts) linearVector(attributes [][3]float64) []float64 {
	vector := make([]float64, 1+3*len(p[0]))
	uncancelled := 0.0
	for node, counts := range p {
		x := attributes[node]
		for i, count := range counts {
			v := vector[1+3*i:][:3]
			v[0], v[1], v[2] = v[0]+count*x[0], v[1]+count*x[1], v[2]+count*x[2]
			uncancelled += count * (math.Abs(x[0]) + math.Abs(x[1]) + math.Abs(x[2]))
		}
	}
	if floats.Norm(vector, 2) <= 1e-7*uncancelled {
		return []float64{1}
	}
	return normalise(vector)
}

// bridge is a graph laid out for GraphHopper with the Brownian-bridge base
// kernel, Π max(0, 1 − |x − x′|/4), on all three attribute sets at once.
type bridge struct {
	stride int           // values per node: its coordinates, then its path counts
	nodes  []float32     // node by node
	blocks []simd.Vector // the same, eight nodes side by side
	scale  [attributeSets]float64
}

func newBridge(p pathCounts, g *prepared) *bridge {
	b := &bridge{stride: simd.Coordinates + len(p[0])}
	// Counts can outgrow float32, and the normalised kernel does not see their scale.
	largest := 1.0
	for _, counts := range p {
		largest = max(largest, floats.Max(counts))
	}
	b.nodes = make([]float32, 0, len(p)*b.stride)
	b.blocks = make([]simd.Vector, (len(p)+simd.Lanes-1)/simd.Lanes*b.stride)
	for node, counts := range p {
		for _, set := range &g.attributes {
			for _, v := range set[node] {
				b.nodes = append(b.nodes, float32(v/bridgeWidth))
			}
		}
		for _, count := range counts {
			b.nodes = append(b.nodes, float32(count/largest))
		}
		for i, v := range b.nodes[node*b.stride:] {
			b.blocks[node/simd.Lanes*b.stride+i][node%simd.Lanes] = v
		}
	}
	for set, own := range b.sums(b) {
		b.scale[set] = 1 / math.Sqrt(own)
	}
	return b
}

func (b *bridge) sums(other *bridge) (totals [attributeSets]float64) {
	if len(b.nodes)*other.stride > len(other.nodes)*b.stride {
		b, other = other, b // the larger graph fills the lanes better
	}
	var lanes [attributeSets]simd.Vector
	for at, shared := 0, min(b.stride, other.stride); at < len(b.nodes); at += b.stride {
		simd.Bridge(&lanes, b.nodes[at:at+shared], other.blocks, other.stride)
		for set := range lanes {
			v := &lanes[set]
			totals[set] += float64((v[0] + v[1] + (v[2] + v[3])) + (v[4] + v[5] + (v[6] + v[7])))
		}
	}
	return totals
}

func (b *bridge) similarities(other *bridge) [attributeSets]float64 {
	values := b.sums(other)
	for set := range values {
		values[set] *= b.scale[set] * other.scale[set]
	}
	return values
}
