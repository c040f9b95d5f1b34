package learn

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// draw is a sample in a tree's bootstrap.
type draw struct {
	sample int32
	class  uint8
	weight float32
}

// tally sums draws: their weight by class, and their number.
type tally struct {
	weight [2]float64
	count  int
}

func (t *tally) add(d draw) {
	t.weight[d.class&1] += float64(d.weight)
	t.count++
}

// purity grows as the weighted Gini impurity falls.
func purity(negative, positive float64) float64 {
	return (negative*negative + positive*positive) / (negative + positive)
}

// grower grows one tree.
type grower struct {
	table     *Table
	config    ForestConfig
	random    *rand.Rand
	features  []int // a permutation, whose head is reshuffled at each node
	histogram [maxCuts + 1]tally
	tree      tree
}

func (g *grower) grow(draws []draw, depth int) {
	var total tally
	for _, d := range draws {
		total.add(d)
	}
	at := len(g.tree)
	share := total.weight[1] / (total.weight[0] + total.weight[1])
	g.tree = append(g.tree, leaf(at, float32(math.Round(share*voteSteps))))
	if depth == g.config.MaxDepth || share == 0 || share == 1 || len(draws) < 2*g.config.MinLeaf {
		return
	}
	feature, bin := g.bestSplit(draws, total)
	if feature < 0 {
		return
	}
	left, column := 0, g.table.bins[feature]
	for i, d := range draws {
		if column[d.sample] <= bin {
			draws[i], draws[left] = draws[left], d
			left++
		}
	}
	g.grow(draws[:left], depth+1)
	g.tree[at] = node{next: [2]int32{int32(at + 1), int32(len(g.tree))}, feature: int32(feature), value: g.table.cuts[feature][bin], bin: bin}
	g.grow(draws[left:], depth+1)
}

// bestSplit tries random features until enough of them could split the node.
// The feature is -1 if none could.
func (g *grower) bestSplit(draws []draw, total tally) (feature int, bin uint8) {
	feature = -1
	best, tried := 0.0, 0
	for i := 0; i < len(g.features) && tried < g.config.Tries; i++ {
		j := i + g.random.IntN(len(g.features)-i)
		g.features[i], g.features[j] = g.features[j], g.features[i]
		score, cut := g.bestCut(g.table.bins[g.features[i]], draws, total)
		if score > 0 {
			tried++
		}
		if score > best {
			best, feature, bin = score, g.features[i], cut
		}
	}
	return feature, bin
}

// bestCut scores one feature's best cut, or gives 0 if it has none. It visits
// only the bins in use, since most nodes of a deep tree hold few samples.
func (g *grower) bestCut(column []uint8, draws []draw, total tally) (best float64, cut uint8) {
	var used [(maxCuts + 1) / 64]uint64
	if len(draws) > 2*maxCuts {
		for _, d := range draws {
			g.histogram[column[d.sample]].add(d)
		}
		for bin := range g.histogram {
			used[bin/64] |= uint64(min(g.histogram[bin].count, 1)) << (bin % 64)
		}
	} else {
		for _, d := range draws {
			bin := column[d.sample]
			g.histogram[bin].add(d)
			used[bin/64] |= 1 << (bin % 64)
		}
	}
	var negative, positive float64
	count, previous := 0, 0
	for word, mask := range used {
		for ; mask != 0; mask &= mask - 1 {
			bin := word*64 + bits.TrailingZeros64(mask)
			if count >= g.config.MinLeaf && total.count-count >= g.config.MinLeaf {
				score := purity(negative, positive) + purity(total.weight[0]-negative, total.weight[1]-positive)
				if score > best {
					best, cut = score, uint8((previous+bin-1)/2) // the middle of the gap
				}
			}
			in := &g.histogram[bin]
			negative, positive, count = negative+in.weight[0], positive+in.weight[1], count+in.count
			*in, previous = tally{}, bin
		}
	}
	return best, cut
}
