package graphkernel

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	propagationSteps = 5
	binWidth         = 4
)

// hashes holds an L1 locality-sensitive hash for each step and coordinate.
type hashes [propagationSteps][3]struct{ slope, offset float64 }

func newHashes(seed uint64) (h hashes) {
	random := rand.New(rand.NewPCG(seed, 1))
	for step := range h {
		for axis := range h[step] {
			h[step][axis].slope = math.Tan(math.Pi * (random.Float64() - 0.5)) // Cauchy
			h[step][axis].offset = binWidth * random.Float64()
		}
	}
	return h
}

// key names the bin of a node's attributes at one step. Two bins share a key
// by a chance of about 2⁻⁶⁴.
func (h *hashes) key(step int, x [3]float64) uint64 {
	key := uint64(step + 1)
	for axis, hash := range h[step] {
		bin := math.Floor((x[axis]*hash.slope + hash.offset) / binWidth)
		key = (key*0x9e3779b97f4a7c15 ^ math.Float64bits(bin)) * 0xbf58476d1ce4e5b9
		key ^= key >> 32
	}
	return key
}

// histogram is a sparse vector of unit length, ordered by key.
type histogram struct {
	keys   []uint64
	counts []float64
}

// propagate counts the nodes in each bin, while at each step every node takes
// the mean attributes of its neighbours.
func (h *hashes) propagate(a adjacency, attributes [][3]float64) histogram {
	current, next := slices.Clone(attributes), make([][3]float64, len(a))
	keys := make([]uint64, 0, propagationSteps*len(a))
	for step := range propagationSteps {
		for node, neighbours := range a {
			keys = append(keys, h.key(step, current[node]))
			if next[node] = current[node]; len(neighbours) == 0 {
				continue
			}
			var x, y, z float64
			for _, neighbour := range neighbours {
				v := &current[neighbour]
				x, y, z = x+v[0], y+v[1], z+v[2]
			}
			share := 1 / float64(len(neighbours))
			next[node] = [3]float64{x * share, y * share, z * share}
		}
		current, next = next, current
	}
	slices.Sort(keys)
	var bins histogram
	for i, key := range keys {
		if i == 0 || key != keys[i-1] {
			bins.keys, bins.counts = append(bins.keys, key), append(bins.counts, 0)
		}
		bins.counts[len(bins.counts)-1]++
	}
	normalise(bins.counts)
	return bins
}

// binIndex lists the training graphs that have nodes in each bin, in ascending
// order, so that a comparison costs only as much as two graphs have in common.
type binIndex map[uint64][]binEntry

type binEntry struct {
	graph int
	count float64
}

func (index binIndex) add(graph int, h histogram) {
	for i, key := range h.keys {
		index[key] = append(index[key], binEntry{graph, h.counts[i]})
	}
}

// addDots adds to dots the dot product of h with each of the leading training graphs.
func (index binIndex) addDots(dots []float64, h histogram) {
	for i, key := range h.keys {
		count := h.counts[i]
		for _, entry := range index[key] {
			if entry.graph >= len(dots) {
				break
			}
			dots[entry.graph] += count * entry.count
		}
	}
}
