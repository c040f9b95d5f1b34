package graphkernel

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/polder/polder/audit/internal/parallel"
)

// The multiscale Laplacian kernel, in Kondor and Pan's fast form. A node starts
// with its attributes as features. At each level, the ball around it, one ring
// wider than before, is described by a gaussian, whose overlaps with landmark
// balls from the training graphs give the node's next features. The last
// features describe the whole graph.
const (
	levels        = 3
	landmarkCount = 50
	// A floor touches every wall, so without a limit most balls of a large
	// building would be nearly all of it.
	maxBall = 64
)

// landmarks maps balls to features, by kernel PCA on a sample of them.
type landmarks struct {
	balls   []gaussian
	project []features // per ball
}

type landmarkTable [attributeSets][levels]*landmarks

func (l *landmarks) features(ball *gaussian) (u features) {
	for i := range l.balls {
		overlap := ball.overlap(&l.balls[i])
		for k, weight := range &l.project[i] {
			u[k] += overlap * weight
		}
	}
	return u
}

func featureCount(level int) int {
	if level == 0 {
		return 3
	}
	return dimensions
}

func attributeFeatures(attributes [][3]float64) []features {
	u := make([]features, len(attributes))
	for node := range u {
		copy(u[node][:], attributes[node][:])
	}
	return u
}

// balls works out node features for one graph, as far as they are asked for.
type balls struct {
	*search
	elimination elimination
	landmarks   *landmarkTable
	sets        []int
	// features[level][set] is per node, and valid where known[level] says so.
	features [levels + 1][attributeSets][]features
	known    [levels + 1][]bool
	// Wide balls of different nodes are often the same; this finds the first centre of each.
	centres [levels]map[[maxBall]int16]int32
}

func newBalls(g *prepared, marks *landmarkTable, sets []int) *balls {
	b := &balls{search: newSearch(g.adjacency), landmarks: marks, sets: sets}
	n := len(g.adjacency)
	b.known[0] = slices.Repeat([]bool{true}, n)
	for _, set := range sets {
		b.features[0][set] = attributeFeatures(g.attributes[set])
	}
	for level := range levels {
		b.known[level+1], b.centres[level] = make([]bool, n), map[[maxBall]int16]int32{}
		for _, set := range sets {
			b.features[level+1][set] = make([]features, n)
		}
	}
	return b
}

// around returns the nodes of a level's ball, in ascending order.
func (b *balls) around(centre int32, level int) []int32 {
	b.run(int(centre), level+1, maxBall)
	nodes := slices.Clone(b.order)
	slices.Sort(nodes)
	return nodes
}

// describe gives the gaussians of a subgraph, on its nodes' features at a level.
func (b *balls) describe(nodes []int32, level int) (g [attributeSets]gaussian) {
	for _, node := range nodes {
		b.require(node, level)
	}
	b.elimination.plan(b.adjacency, nodes)
	for _, set := range b.sets {
		g[set] = b.elimination.gaussian(b.features[level][set], featureCount(level))
	}
	return g
}

// require makes a node's features at a level known.
func (b *balls) require(node int32, level int) {
	if b.known[level][node] {
		return
	}
	b.known[level][node] = true
	nodes := b.around(node, level-1)
	var key [maxBall]int16
	for i, member := range nodes {
		key[i] = int16(member + 1)
	}
	if twin, seen := b.centres[level-1][key]; seen {
		for _, set := range b.sets {
			b.features[level][set][node] = b.features[level][set][twin]
		}
		return
	}
	b.centres[level-1][key] = node
	ball := b.describe(nodes, level-1)
	for _, set := range b.sets {
		b.features[level][set][node] = b.landmarks[set][level-1].features(&ball[set])
	}
}

// describeGraph gives the gaussians by which the kernel compares whole graphs.
func describeGraph(ctx context.Context, g *prepared, marks *landmarkTable, sets []int) (whole [attributeSets]gaussian) {
	b := newBalls(g, marks, sets)
	nodes := make([]int32, len(g.adjacency))
	for node := range nodes {
		if ctx.Err() != nil {
			return whole
		}
		nodes[node] = int32(node)
		b.require(int32(node), levels)
	}
	if len(nodes) <= maxBall {
		return b.describe(nodes, levels)
	}
	for _, set := range sets {
		whole[set] = wholeGaussian(g.adjacency, b.features[levels][set])
	}
	return whole
}

// site is a node of a training graph.
type site struct {
	graph int
	node  int32
}

// landmarkSites draws the graph first, so that one huge building cannot supply most landmarks.
func landmarkSites(graphs []*prepared, level int, seed uint64) []site {
	random := rand.New(rand.NewPCG(seed, uint64(2+level)))
	sites := make([]site, landmarkCount)
	for i := range sites {
		graph := random.IntN(len(graphs))
		sites[i] = site{graph, int32(random.IntN(len(graphs[graph].adjacency)))}
	}
	return sites
}

func fitLandmarks(ctx context.Context, graphs []*prepared, sets []int, seed uint64) (*landmarkTable, error) {
	marks := new(landmarkTable)
	for level := range levels {
		sites := landmarkSites(graphs, level, seed)
		for _, set := range sets {
			marks[set][level] = &landmarks{balls: make([]gaussian, len(sites))}
		}
		err := parallel.For(ctx, len(sites), nil, func(i int) error {
			b := newBalls(graphs[sites[i].graph], marks, sets)
			ball := b.describe(b.around(sites[i].node, level), level)
			for _, set := range sets {
				marks[set][level].balls[i] = ball[set]
			}
			return nil
		})
		for _, set := range sets {
			if err == nil {
				err = marks[set][level].findAxes()
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return marks, nil
}

// findAxes takes the leading eigenvectors of the landmarks' own overlaps.
func (l *landmarks) findAxes() error {
	n := len(l.balls)
	overlaps := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i + 1 {
			overlaps.SetSym(i, j, l.balls[i].overlap(&l.balls[j]))
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(overlaps, true) {
		return errors.New("graphkernel: the landmarks' eigenvectors do not converge; try another seed")
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	values := eigen.Values(nil) // ascending
	l.project = make([]features, n)
	for k := 0; k < dimensions && values[n-1-k] > 1e-6; k++ {
		for i := range n {
			l.project[i][k] = vectors.At(i, n-1-k) / math.Sqrt(values[n-1-k])
		}
	}
	return nil
}
