//go:build peers

package graphkernel

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/polder/polder/audit/internal/peer"
)

func TestPeerGraKeL(t *testing.T) {
	graphs := append(randomGraphs(6, 9, 14, 20, 33), chain(7))
	// GraKeL's bridge takes Euclidean distances, which equal our product when one
	// coordinate varies. Whole numbers keep its squared distances from going negative.
	for i, g := range graphs {
		graphs[i].Edges = append(g.Edges, chain(len(g.Nodes)).Edges...) // its GraphHopper fails on a lone node
		for i := range g.Nodes {
			g.Nodes[i].Shape = [3]float64{math.Round(g.Nodes[i].Shape[0]), 1, 2}
		}
	}
	kernels := []Kernel{RandomWalk, HopperLinearNormal, HopperLinearCentroid, HopperLinearShape, HopperBridgeShape}
	var names []string
	for _, k := range kernels {
		names = append(names, k.String())
	}
	want := must(peer.Call[[][][]float64](t.Context(), "../..", "graph_kernels", peer.Arguments{"graphs": graphs, "kernels": names})).Value
	for r, got := range must(must(Fit(t.Context(), graphs, Options{Kernels: kernels})).Gram(t.Context())) {
		tolerance := 1e-10
		if kernels[r] == HopperBridgeShape {
			tolerance = 1e-6 // float32
		}
		gap := floats.Distance(got.RawMatrix().Data, slices.Concat(want[r]...), math.Inf(1))
		if t.Logf("%v differs by %.1e", kernels[r], gap); !(gap < tolerance) {
			t.Fail()
		}
	}
}
