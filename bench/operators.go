package bench

import (
	"context"
	"fmt"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/oracle"
)

const edgeConvWidth = 64

func wrongAnswer(err error) error {
	if err != nil {
		return fmt.Errorf("the answer is wrong, so it is not timed: %w", err)
	}
	return nil
}

// checkRows checks rows spread over the batch, the last one included.
func (b *bench) checkRows(check func(row int) error) (err error) {
	rows := b.N * b.Batch
	for row := rows - 1; row >= 0 && err == nil; row -= 1 + rows/64 {
		err = check(row)
	}
	return wrongAnswer(err)
}

// tolerance is a share of the largest value. TF32 keeps 10 bits of each factor.
func (b *bench) tolerance() float64 {
	if b.device.TF32() {
		return 2e-2
	}
	return 2e-4
}

func (b *bench) search(ctx context.Context, points []float32, dim int) (csrc.Graph, error) {
	graph := csrc.Graph{Neighbours: make([]int32, b.N*b.Batch*b.K), K: b.K}
	return graph, b.session.Neighbours(ctx, points, dim, b.sizes(), b.K, graph.Neighbours, nil, nil)
}

func (b *bench) knn(ctx context.Context) (workload, error) {
	points, err := b.input(ctx)
	if err != nil {
		return workload{}, err
	}
	sizes, index := b.sizes(), make([]int32, b.N*b.Batch*b.K)
	work := workload{run: func() error { return b.session.Neighbours(ctx, points, b.Dim, sizes, b.K, index, nil, nil) }}
	if b.Dim > 3 {
		work.multiplyAdds = float64(len(points)) * float64(b.N)
	}
	if err := work.run(); err != nil {
		return workload{}, err
	}
	return work, b.checkRows(func(row int) error {
		return oracle.CheckNeighbours(points, b.Dim, sizes, row, index[row*b.K:][:b.K])
	})
}

func (b *bench) edgeConv(ctx context.Context) (workload, error) {
	features, err := b.input(ctx)
	if err != nil {
		return workload{}, err
	}
	graph, err := b.search(ctx, features, b.Dim)
	if err != nil {
		return workload{}, err
	}
	layers, out := edgeLayers(b.Dim, edgeConvWidth), make([]float32, b.N*b.Batch*edgeConvWidth)
	work := workload{
		run:          func() error { return b.session.EdgeConv(ctx, features, b.Dim, graph, layers, out) },
		multiplyAdds: float64(len(out)) * float64(2*b.Dim+b.K*edgeConvWidth),
	}
	if err := work.run(); err != nil {
		return workload{}, err
	}
	return work, b.checkRows(func(row int) error {
		want := oracle.EdgeConv(features, b.Dim, graph, layers, row)
		return oracle.Compare(out[row*edgeConvWidth:][:edgeConvWidth], want, b.tolerance())
	})
}
