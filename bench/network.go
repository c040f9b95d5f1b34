package bench

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/adam"
	"github.com/polder/polder/internal/oracle"
)

// Multiply-adds a point in the thesis's network, as the core factors it.
const (
	projections = (9 + 64 + 64) * 128
	perEdge     = 2 * 64 * 64
	embedding   = 192 * 1024
	head        = 192*512 + 512*256 + 256*4
	perPair     = 2 * 64
)

// smallBatch is as much as the oracle can check in a moment.
func smallBatch() csrc.Batch {
	return csrc.Batch{Sizes: []int32{26, 7}, Features: normals(33 * thesisFeatures)}
}

func (b *bench) infer(ctx context.Context) (workload, error) {
	b.Dim = 0
	a := csrc.Thesis(b.K)
	state := a.Init(1)
	network, err := b.device.NewNetwork(a, state)
	if err != nil {
		return workload{}, err
	}
	b.network = network

	small, reference := smallBatch(), oracle.New(a, state)
	want := reference.Logits(small)
	small.Graphs = reference.Graphs
	got := make([]float32, len(want))
	if err := b.session.Predict(ctx, network, small, got); err != nil {
		return workload{}, err
	}
	if err := oracle.Compare(got, want, b.tolerance()); err != nil {
		return workload{}, wrongAnswer(err)
	}

	features, err := b.input(ctx)
	batch, logits := csrc.Batch{Sizes: b.sizes(), Features: features}, make([]float32, b.N*b.Batch*a.Classes)
	return workload{
		run:          func() error { return b.session.Predict(ctx, network, batch, logits) },
		multiplyAdds: float64(b.N*b.Batch) * float64(projections+b.K*perEdge+embedding+head+b.N*perPair),
	}, err
}

func randomTarget(rows int) csrc.Target {
	random, target := rand.New(rand.NewPCG(2, 2)), csrc.Target{ClassWeights: []float32{1, 1, 1, 1}}
	for range rows {
		target.Labels = append(target.Labels, random.Int32N(4))
	}
	return target
}

func (b *bench) checkGradient(ctx context.Context, a csrc.Architecture) error {
	state, small, target := a.Init(1), smallBatch(), randomTarget(33)
	reference := oracle.New(a, state)
	want := reference.Loss(small, target)
	small.Graphs = reference.Graphs
	gradient := make([]float32, len(state.Parameters))
	loss, err := b.session.Gradient(ctx, a, state, small, target, gradient)
	if err != nil {
		return err
	}
	if err := oracle.Compare([]float32{float32(loss)}, []float64{want}, b.tolerance()); err != nil {
		return wrongAnswer(err)
	}
	// Rounding may move a maximum to another edge, which changes a few elements a lot: judge the direction.
	var dot, squares, wantSquares float64
	for i, g := range gradient {
		dot += float64(g) * reference.Gradient[i]
		squares += float64(g) * float64(g)
		wantSquares += reference.Gradient[i] * reference.Gradient[i]
	}
	got := []float32{float32(dot / wantSquares), float32(math.Sqrt(squares / wantSquares))}
	return wrongAnswer(oracle.Compare(got, []float64{1, 1}, 5*b.tolerance()))
}

func (b *bench) train(ctx context.Context) (workload, error) {
	b.Dim = 0
	a := csrc.Thesis(b.K)
	if err := b.checkGradient(ctx, a); err != nil {
		return workload{}, err
	}
	features, err := b.input(ctx)
	state, batch, target := a.Init(1), csrc.Batch{Sizes: b.sizes(), Features: features}, randomTarget(b.N*b.Batch)
	optimiser, gradient := adam.New(len(state.Parameters)), make([]float32, len(state.Parameters))
	return workload{
		run: func() error {
			target.DropoutSeed++
			_, err := b.session.Gradient(ctx, a, state, batch, target, gradient)
			optimiser.Step(state.Parameters, gradient, adam.Settings{Rate: 1e-3})
			return err
		},
		multiplyAdds: float64(b.N*b.Batch) * float64(3*(projections+b.K*perEdge+head)+embedding+2*192*192+b.N*perPair),
	}, err
}
