package device

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/oracle"
)

// trial is a tiny case that passes through every kernel of a prediction.
type trial struct {
	architecture csrc.Architecture
	batch        csrc.Batch
}

const trialPoints = 100

func newTrial() *trial {
	t := &trial{architecture: csrc.Architecture{
		Features: 9, GraphDims: 3, K: 8, EdgeConvs: [][]int{{32, 32}, {32}}, Embedding: 32, Head: []int{32},
		PointHead: []int{16}, QueryFeatures: 1, QueryNeighbours: 1, Classes: 4,
	}}
	random := rand.New(rand.NewPCG(1, 1))
	t.batch.Sizes = []int32{70, trialPoints - 70}
	for point := range int32(trialPoints) {
		for range t.architecture.Features {
			t.batch.Features = append(t.batch.Features, float32(random.NormFloat64()))
		}
		t.batch.QueryPoints = append(t.batch.QueryPoints, point)
		t.batch.QueryShares = append(t.batch.QueryShares, 1)
		t.batch.QueryFeatures = append(t.batch.QueryFeatures, 0.1*random.Float32())
	}
	return t
}

// run returns the distances of a search in few dimensions and of one in many, then the logits. The first device's
// neighbours are kept for the next, so that a near-tie cannot look like a fault.
func (t *trial) run(ctx context.Context, device *csrc.Device) ([][]float32, error) {
	a := t.architecture
	session, err := device.NewSession(1)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	var results [][]float32
	var graphs []int32
	for _, dim := range []int{3, a.Features} {
		index, distances := make([]int32, trialPoints*a.K), make([]float32, trialPoints*a.K)
		if err := session.Neighbours(ctx, t.batch.Features[:trialPoints*dim], dim, t.batch.Sizes, a.K, index, distances, nil); err != nil {
			return nil, err
		}
		results, graphs = append(results, distances), append(graphs, index...)
	}
	if t.batch.Graphs == nil {
		t.batch.Graphs = graphs
	}
	network, err := device.NewNetwork(a, a.Init(1))
	if err != nil {
		return nil, err
	}
	defer network.Close()
	logits := make([]float32, trialPoints*a.Classes)
	return append(results, logits), session.Predict(ctx, network, t.batch, logits)
}

func compareWithCPU(ctx context.Context, card *csrc.Device) error {
	cpu, err := csrc.OpenCPU()
	if err != nil {
		return err
	}
	defer cpu.Close()
	t := newTrial()
	want, err := t.run(ctx, cpu)
	if err != nil {
		return err
	}
	got, err := t.run(ctx, card)
	if err != nil {
		return err
	}
	return compareResults(got, want, card.TF32())
}

func compareResults(got, want [][]float32, tf32 bool) error {
	tolerance := 1e-4
	if tf32 {
		tolerance = 1e-2
	}
	for part, name := range []string{"3-D neighbours", "9-D neighbours", "logits"} {
		if oracle.Compare(got[part], want[part], tolerance) != nil {
			return fmt.Errorf("its %s differ from the CPU's on a small case; `polder doctor` tells more", name)
		}
	}
	return nil
}
