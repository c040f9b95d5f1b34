package graphkernel

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// randomGraph has about two edges a node, loops and repeats among them, and may fall apart.
func randomGraph(nodes int, seed uint64) Graph {
	random := rand.New(rand.NewPCG(seed, 9))
	draw := func(scale float64) [3]float64 {
		return [3]float64{scale * random.Float64(), scale * random.Float64(), scale * random.Float64()}
	}
	var g Graph
	for range nodes {
		g.Nodes = append(g.Nodes, Node{Normal: draw(1), Centroid: draw(8), Shape: draw(12)})
		for range 2 {
			g.Edges = append(g.Edges, [2]int{random.IntN(nodes), random.IntN(nodes)})
		}
	}
	return g
}

func randomGraphs(sizes ...int) (graphs []Graph) {
	for i, size := range sizes {
		graphs = append(graphs, randomGraph(size, uint64(100*size+i)))
	}
	return graphs
}

// prism is a flat-roofed block on a regular polygon.
func prism(walls int) Graph {
	g := Graph{Nodes: []Node{
		{[3]float64{0, 0, -1}, [3]float64{0, 0, 0}, [3]float64{float64(walls), 100, 40}},
		{[3]float64{0, 0, 1}, [3]float64{0, 0, 6}, [3]float64{float64(walls), 100, 40}},
	}}
	for i := range walls {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(walls))
		g.Nodes = append(g.Nodes, Node{[3]float64{cos, sin, 0}, [3]float64{5 * cos, 5 * sin, 3}, [3]float64{4, 60, 32}})
		g.Edges = append(g.Edges, [2]int{0, 2 + i}, [2]int{1, 2 + i}, [2]int{2 + i, 2 + (i+1)%walls})
	}
	return g
}

func chain(nodes int) Graph {
	g := Graph{Nodes: randomGraph(nodes, 1).Nodes}
	for i := 1; i < nodes; i++ {
		g.Edges = append(g.Edges, [2]int{i - 1, i})
	}
	return g
}

// awkwardGraphs has a lone node, no edges, symmetry, a diverging walk series and over-long paths.
func awkwardGraphs() []Graph {
	return append(randomGraphs(1, 2, 5, 9, 17, 30, 90), Graph{Nodes: make([]Node, 3)}, prism(4), prism(6), prism(600), chain(80))
}

// RequireProperKernels checks that each matrix is finite, normalised and positive semi-definite.
func RequireProperKernels(t *testing.T, matrices []*mat.Dense) {
	t.Helper()
	for k, m := range matrices {
		n, _ := m.Dims()
		shifted := mat.NewSymDense(n, slices.Clone(m.RawMatrix().Data))
		for i := range n {
			if !(math.Abs(m.At(i, i)-1) < 1e-9) {
				t.Fatalf("%v: graph %d has the similarity %g with itself", Kernel(k), i, m.At(i, i))
			}
			shifted.SetSym(i, i, 1+1e-5) // room for the bridge kernels' float32
		}
		if floats.HasNaN(m.RawMatrix().Data) || !mat.Equal(m, m.T()) || !new(mat.Cholesky).Factorize(shifted) {
			t.Errorf("%v is not finite, symmetric and positive semi-definite", Kernel(k))
		}
	}
}

func TestKernelsAreProperOnAwkwardGraphs(t *testing.T) {
	RequireProperKernels(t, must(must(Fit(t.Context(), awkwardGraphs(), Options{})).Gram(t.Context())))
	RequireProperKernels(t, must(must(Fit(t.Context(), []Graph{prism(4), prism(4)}, Options{})).Gram(t.Context())))
}

func TestLaterGraphsAreComparedAsTrainingOnesWhateverTheirOrderAndPlace(t *testing.T) {
	graphs := append(awkwardGraphs(), randomGraphs(slices.Repeat([]int{8}, 2*band)...)...)
	bank := must(Fit(t.Context(), graphs, Options{Seed: 3}))
	var moved []Graph
	for i, g := range graphs {
		order := rand.New(rand.NewPCG(uint64(i), 0)).Perm(len(g.Nodes))
		twin := Graph{Nodes: make([]Node, len(g.Nodes))}
		for from, node := range g.Nodes {
			node.Centroid[0], node.Centroid[1] = node.Centroid[0]+85000, node.Centroid[1]+447000
			twin.Nodes[order[from]] = node
		}
		for _, edge := range g.Edges {
			twin.Edges = append(twin.Edges, [2]int{order[edge[1]], order[edge[0]]})
		}
		moved = append(moved, twin)
	}
	gram := must(bank.Gram(t.Context()))
	for k, got := range must(bank.Compare(t.Context(), moved)) {
		if !mat.EqualApprox(got, gram[k], 1e-5) {
			t.Errorf("%v differs", Kernel(k))
		}
	}
}

func TestOnlyFittedKernelsDependOnTheOtherGraphs(t *testing.T) {
	graphs := randomGraphs(6, 8, 10, 12, 14)
	all := must(must(Fit(t.Context(), graphs, Options{})).Gram(t.Context()))
	for _, k := range All() {
		alone := must(must(Fit(t.Context(), graphs, Options{Kernels: []Kernel{k}})).Gram(t.Context()))[0]
		pair := must(must(Fit(t.Context(), graphs[:2], Options{Kernels: []Kernel{k}})).Gram(t.Context()))[0]
		if !mat.Equal(alone, all[k]) || (pair.At(0, 1) != alone.At(0, 1)) != k.Fitted() {
			t.Errorf("%v: %g among all kernels, %g alone, %g for the pair", k, all[k].At(0, 1), alone.At(0, 1), pair.At(0, 1))
		}
	}
}

// Model files hold graphs and a seed, so the values that these give must never change.
func TestValuesAreThoseOfStoredModels(t *testing.T) {
	want := []float64{
		2.9995313, 2.9073868, 0.0158611, 0.0208867, 0.0247329, 2.7533029, 2.6313054,
		1.9583502, 2.5905531, 1.1182769, 2.6115029, 2.5868653, 1.5422652, 0.7132114,
	}
	bank := must(Fit(t.Context(), randomGraphs(12, 20, 70), Options{Seed: 1}))
	var got []float64
	for _, m := range must(bank.Compare(t.Context(), randomGraphs(15))) {
		got = append(got, mat.Sum(m))
	}
	if !floats.EqualApprox(got, want, 1e-6) {
		t.Errorf("got %.7f", got)
	}
}

func TestBadArgumentsAreErrors(t *testing.T) {
	for name, graphs := range map[string][]Graph{
		"no graphs":    nil,
		"no nodes":     {{}},
		"NaN":          {{Nodes: []Node{{Shape: [3]float64{1, math.NaN(), 1}}}}},
		"missing node": {{Nodes: make([]Node, 2), Edges: [][2]int{{0, 2}}}},
		"too large":    {{Nodes: make([]Node, MaxNodes+1)}},
	} {
		if _, err := Fit(t.Context(), graphs, Options{}); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	if _, err := Fit(t.Context(), randomGraphs(3), Options{Kernels: []Kernel{14}}); err == nil {
		t.Error("an unknown kernel was accepted")
	}
	if _, err := new(Bank).Compare(t.Context(), randomGraphs(3)); err == nil {
		t.Error("an unfitted bank compared graphs")
	}
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Fit(ctx, randomGraphs(slices.Repeat([]int{5}, 1000)...), Options{Progress: func(int64, int64) { cancel() }})
	if cancel(); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled fit gave %v", err)
	}
}
