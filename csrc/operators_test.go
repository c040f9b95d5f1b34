package csrc_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/oracle"
)

func randomGraph(random *rand.Rand, rows int) csrc.Graph {
	graph := csrc.Graph{K: 1 + random.IntN(csrc.MaxNeighbours)}
	for range rows * graph.K {
		graph.Neighbours = append(graph.Neighbours, random.Int32N(int32(rows)))
	}
	return graph
}

func TestEveryInstructionSetPassesTheSuite(t *testing.T) {
	eachInstructionSet(t, func(t *testing.T, device *csrc.Device) {
		if cases, err := device.RunSuite(3); err != nil || cases < 100 {
			t.Errorf("%d cases: %v", cases, err)
		}
	})
}

func TestEdgeConvMatchesItsDefinition(t *testing.T) {
	session := newSession(t, openCPU(t), 2)
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 3))
		rows, dim := 1+random.IntN(60), 1+random.IntN(40)
		features, graph, inputs := normals(random, rows*dim), randomGraph(random, rows), 2*dim
		var layers []csrc.EdgeLayer
		for range 1 + seed%2 {
			layer := csrc.EdgeLayer{Width: 1 + random.IntN(80)}
			if layer.Weights = normals(random, inputs*layer.Width); seed%3 > 0 {
				layer.Bias = normals(random, layer.Width)
			}
			layers, inputs = append(layers, layer), layer.Width
		}
		var want []float64
		for row := range rows {
			want = append(want, oracle.EdgeConv(features, dim, graph, layers, row)...)
		}
		got := make([]float32, rows*inputs)
		check(t, session.EdgeConv(t.Context(), features, dim, graph, layers, got))
		wantClose(t, "EdgeConv", got, want, logitTolerance)

		graph.Neighbours[0] = int32(rows)
		wantError(t, session.EdgeConv(t.Context(), features, dim, graph, layers, got), "Neighbours[0]")
	}
}

// Edge features are linear in the points, so their backward pass must be their adjoint.
func TestEdgeFeaturesAndTheirAdjoint(t *testing.T) {
	session, random := newSession(t, openCPU(t), 2), rand.New(rand.NewPCG(1, 4))
	const rows, dim = 300, 5
	graph, features := randomGraph(random, rows), normals(random, rows*dim)
	edges, back := make([]float32, rows*graph.K*2*dim), make([]float32, rows*dim)
	gradient := normals(random, len(edges))
	check(t, session.EdgeFeatures(t.Context(), features, dim, graph, edges))
	check(t, session.EdgeFeaturesBackward(t.Context(), gradient, dim, graph, back))

	var forward, backward float64
	for i, got := range edges {
		edge, c := i/(2*dim), i%(2*dim)
		want := features[edge/graph.K*dim+c%dim]
		if c < dim {
			want = features[int(graph.Neighbours[edge])*dim+c] - want
		}
		if got != want {
			t.Fatalf("edge %d has %v in column %d, want %v", edge, got, c, want)
		}
		forward += float64(got) * float64(gradient[i])
	}
	for i := range back {
		backward += float64(back[i]) * float64(features[i])
	}
	if !(math.Abs(forward-backward) <= 1e-5*math.Sqrt(float64(len(edges)))) {
		t.Errorf("the inner products are %v and %v", forward, backward)
	}
}
