package bench

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/polder/polder/csrc"
)

// peak measures float32 multiply-adds a second: a CPU's in registers, a card's in its largest dense layers.
func (b *bench) peak(ctx context.Context) (float64, error) {
	if !b.device.IsGPU() {
		core, err := b.device.CorePeak()
		return core * float64(runtime.GOMAXPROCS(0)), err
	}
	best := 0.0
	for width := 64; width <= 2048; width *= 2 {
		began := time.Now()
		rate, err := b.denseRate(ctx, width)
		if err != nil {
			return 0, err
		}
		if best = max(best, rate); time.Since(began) > time.Second/4 {
			break
		}
	}
	return best, nil
}

func (b *bench) denseRate(ctx context.Context, width int) (float64, error) {
	a := csrc.Architecture{
		Features: 1, GraphDims: 1, K: 1, EdgeConvs: [][]int{{16}}, Head: []int{width, width, width}, Classes: 16,
	}
	network, err := b.device.NewNetwork(a, a.Init(1))
	if err != nil {
		return 0, err
	}
	defer network.Close()
	batch := csrc.Batch{Sizes: slices.Repeat([]int32{int32(width)}, 16), Features: normals(16 * width)}
	logits := make([]float32, len(batch.Features)*a.Classes)
	run := func() error { return b.session.Predict(ctx, network, batch, logits) }
	if err := run(); err != nil {
		return 0, err
	}
	kernels, err := profile(b.session, run, 2)
	if err != nil {
		return 0, err
	}
	dense := kernels[slices.IndexFunc(kernels, func(k Kernel) bool { return k.Name == "dense" })]
	return float64(len(batch.Features)) * float64(2*width*width+32*width) / dense.Seconds, nil
}
