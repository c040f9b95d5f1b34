package graphkernel

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polder/polder/audit/internal/parallel"
)

// Options chooses the kernels.
type Options struct {
	Seed    uint64
	Kernels []Kernel // the matrices to give, in order; nil means All
	// Progress, if set, is called as each stage of Fit, Gram or Compare works
	// through its graphs, one call at a time.
	Progress func(done, total int64)
}

// Bank holds training graphs, ready to be compared. It is safe for concurrent use.
type Bank struct {
	options   Options
	wanted    [kernelCount]bool // by the first kernel of each kind
	hashes    hashes
	sets      []int // the attribute sets of the Laplacian kernels
	landmarks *landmarkTable
	training  []*summary
	bins      [attributeSets]binIndex
}

// summary is all that the kernels need of one graph.
type summary struct {
	vectors  [kernelCount][]float64 // of the kernels that are dot products; zeros follow their ends
	bins     [attributeSets]histogram
	gaussian [attributeSets]gaussian
	bridge   *bridge
}

// Fit prepares the training graphs, and picks the Laplacian kernels' landmarks among them.
func Fit(ctx context.Context, training []Graph, options Options) (*Bank, error) {
	if options.Kernels = slices.Clone(options.Kernels); len(options.Kernels) == 0 {
		options.Kernels = All()
	}
	graphs, err := prepareAll(training)
	if err != nil {
		return nil, err
	}
	b := &Bank{options: options, hashes: newHashes(options.Seed)}
	for _, k := range options.Kernels {
		if !k.valid() {
			return nil, fmt.Errorf("graphkernel: there is no kernel number %d", int(k))
		}
		first, set := k.kind()
		b.wanted[first] = true
		if k.Fitted() && !slices.Contains(b.sets, set) {
			b.sets = append(b.sets, set)
		}
	}
	if b.wanted[LaplacianNormal] {
		if b.landmarks, err = fitLandmarks(ctx, graphs, b.sets, options.Seed); err != nil {
			return nil, err
		}
	}
	if b.training, err = b.summariseAll(ctx, graphs); err != nil {
		return nil, err
	}
	for set := range b.bins {
		b.bins[set] = binIndex{}
		for graph, s := range b.training {
			b.bins[set].add(graph, s.bins[set])
		}
	}
	return b, nil
}

func prepareAll(graphs []Graph) ([]*prepared, error) {
	if len(graphs) == 0 {
		return nil, errors.New("graphkernel: there are no graphs")
	}
	all := make([]*prepared, len(graphs))
	for i, g := range graphs {
		if err := g.Validate(); err != nil {
			return nil, fmt.Errorf("graphkernel: graph %d: %w", i, err)
		}
		all[i] = prepare(g)
	}
	return all, nil
}

func (b *Bank) summariseAll(ctx context.Context, graphs []*prepared) ([]*summary, error) {
	summaries := make([]*summary, len(graphs))
	err := parallel.For(ctx, len(graphs), b.options.Progress, func(i int) error {
		summaries[i] = b.summarise(ctx, graphs[i])
		return ctx.Err()
	})
	return summaries, err
}

// summarise gives up early, with a useless result, when the context ends.
func (b *Bank) summarise(ctx context.Context, g *prepared) *summary {
	s := &summary{}
	if b.wanted[RandomWalk] {
		s.vectors[RandomWalk] = walkVector(g.adjacency)
	}
	if b.wanted[SVMTheta] {
		s.vectors[SVMTheta] = thetaVector(thetaWeights(g.adjacency))
	}
	var paths pathCounts
	if b.wanted[HopperLinearNormal] || b.wanted[HopperBridgeNormal] {
		paths = countPaths(ctx, g.adjacency)
	}
	if b.wanted[HopperBridgeNormal] {
		s.bridge = newBridge(paths, g)
	}
	for set, attributes := range g.attributes {
		if b.wanted[HopperLinearNormal] {
			s.vectors[HopperLinearNormal+Kernel(set)] = paths.linearVector(attributes)
		}
		if b.wanted[PropagationNormal] {
			s.bins[set] = b.hashes.propagate(g.adjacency, attributes)
		}
	}
	if b.wanted[LaplacianNormal] {
		s.gaussian = describeGraph(ctx, g, b.landmarks, b.sets)
	}
	return s
}

// normalise scales v to unit length, in place.
func normalise(v []float64) []float64 {
	floats.Scale(1/floats.Norm(v, 2), v)
	return v
}
