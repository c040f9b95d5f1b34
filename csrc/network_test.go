package csrc_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/oracle"
)

// Float32 rounds by 6e-8, and an error passes through up to a dozen layers each way.
const (
	logitTolerance    = 2e-5
	gradientTolerance = 2e-4
)

func randomExample(seed uint64) example {
	random := rand.New(rand.NewPCG(seed, 2))
	widths := func(fewest, most int) []int {
		w := make([]int, fewest+random.IntN(most-fewest+1))
		for i := range w {
			w[i] = 2 + random.IntN(70)
		}
		return w
	}
	a := csrc.Architecture{
		Features: 6 + random.IntN(14), GraphFirst: random.IntN(2), GraphDims: 1 + random.IntN(5),
		K: []int{1, 2, 5, 7, 20, 64}[seed%6], Embedding: random.IntN(2) * (1 + random.IntN(90)),
		Head: widths(1, 3), Dropout: 0.3 * float32(random.IntN(2)), PointHead: widths(0, 2), Classes: 2 + random.IntN(18),
	}
	for range 1 + random.IntN(3) {
		a.EdgeConvs = append(a.EdgeConvs, widths(1, 2))
	}
	a.StaticGraphs = random.IntN(len(a.EdgeConvs))
	if len(a.PointHead) > 0 {
		a.QueryFeatures, a.QueryNeighbours = 1+random.IntN(20), 1+random.IntN(4)
	}
	return newExample(seed, a, 10+random.Int32N(30), 1, 2+random.Int32N(20))
}

func examples() map[string]example {
	all := map[string]example{"thesis": newExample(1, csrc.Thesis(20), 41, 23)}
	for seed := range uint64(12) {
		all[fmt.Sprint("random", seed)] = randomExample(seed)
	}
	return all
}

func TestLogitsMatchTheOracle(t *testing.T) {
	for name, e := range examples() {
		t.Run(name, func(t *testing.T) {
			o := oracle.New(e.architecture, e.state)
			want := o.Logits(e.batch)
			fixed := e
			fixed.batch.Graphs = o.Graphs
			eachInstructionSet(t, func(t *testing.T, device *csrc.Device) {
				wantClose(t, "logits with fixed neighbours", fixed.predict(t, device, 2), want, logitTolerance)
				// These seeds have no near-ties, so the core's own searches must find the oracle's graphs.
				wantClose(t, "logits", e.predict(t, device, 2), want, logitTolerance)
			})
		})
	}
}

func TestTrainingStepMatchesTheOracle(t *testing.T) {
	for name, e := range examples() {
		t.Run(name, func(t *testing.T) {
			o := oracle.New(e.architecture, e.state)
			wantLoss := o.Loss(e.batch, e.target)
			e.batch.Graphs = o.Graphs
			eachInstructionSet(t, func(t *testing.T, device *csrc.Device) {
				loss, gradient, statistics := e.step(t, device, 2)
				wantClose(t, "loss", []float32{float32(loss)}, []float64{wantLoss}, logitTolerance)
				for _, tensor := range e.architecture.Tensors() {
					got := tensor.Values(csrc.State{Parameters: gradient, Statistics: statistics})
					if tensor.Kind >= csrc.Mean {
						wantClose(t, tensor.Name, got, o.Statistics[tensor.Offset:][:tensor.Len], logitTolerance)
					} else {
						wantClose(t, tensor.Name, got, o.Gradient[tensor.Offset:][:tensor.Len], gradientTolerance)
					}
				}
			})
		})
	}
}

// Finite differences of the float64 loss check the core's gradient without the oracle's backward pass.
func TestGradientMatchesFiniteDifferences(t *testing.T) {
	e := newExample(3, smallWithPointHead(), 14, 9)
	o := oracle.New(e.architecture, e.state)
	o.Loss(e.batch, e.target)
	e.batch.Graphs = o.Graphs
	_, gradient, _ := e.step(t, openCPU(t), 1)

	random := rand.New(rand.NewPCG(4, 4))
	lossAt := func(i int, step float64) float64 {
		moved := oracle.New(e.architecture, e.state)
		moved.Parameters[i] += step
		return moved.Loss(e.batch, e.target)
	}
	for _, tensor := range e.architecture.Tensors() {
		for n := 0; n < 4 && tensor.Kind < csrc.Mean; n++ {
			i := tensor.Offset + random.IntN(tensor.Len)
			want := (lossAt(i, 1e-6) - lossAt(i, -1e-6)) / 2e-6
			if !(math.Abs(float64(gradient[i])-want) <= 1e-6+gradientTolerance*math.Abs(want)) {
				t.Errorf("%s[%d] has gradient %v; finite differences give %v", tensor.Name, i-tensor.Offset, gradient[i], want)
			}
		}
	}
}

func TestResultsDoNotDependOnThreads(t *testing.T) {
	e := newExample(5, smallWithPointHead(), 1500, 700, 3)
	eachInstructionSet(t, func(t *testing.T, device *csrc.Device) {
		logits := e.predict(t, device, 1)
		loss, gradient, statistics := e.step(t, device, 1)
		for _, threads := range []int{2, 7} {
			otherLoss, otherGradient, otherStatistics := e.step(t, device, threads)
			if !slices.Equal(logits, e.predict(t, device, threads)) || loss != otherLoss ||
				!slices.Equal(gradient, otherGradient) || !slices.Equal(statistics, otherStatistics) {
				t.Errorf("%d threads give other bits than one", threads)
			}
		}
	})
}

// The first block is longer than a slab of the head, and the second starts in the middle of a tile.
func TestLogitsDoNotDependOnTheBatch(t *testing.T) {
	a := smallWithPointHead()
	a.PointHead, a.QueryFeatures, a.QueryNeighbours = nil, 0, 0
	e, device := newExample(6, a, 6301, 250), openCPU(t)
	alone := e
	alone.batch = csrc.Batch{Sizes: e.batch.Sizes[1:], Features: e.batch.Features[6301*a.Features:]}
	alone.target.Labels = e.target.Labels[6301:]
	if !slices.Equal(e.predict(t, device, 2)[6301*a.Classes:], alone.predict(t, device, 2)) {
		t.Error("a block's logits change with the block before it")
	}
}

func TestUnlabelledBatchHasNoGradient(t *testing.T) {
	e := newExample(7, smallWithPointHead(), 20)
	e.target.Labels = slices.Repeat([]int32{-1}, len(e.target.Labels))
	if loss, gradient, _ := e.step(t, openCPU(t), 1); loss != 0 || slices.Max(gradient) != 0 || slices.Min(gradient) != 0 {
		t.Errorf("loss %v, gradient from %v to %v; want zeros", loss, slices.Min(gradient), slices.Max(gradient))
	}
}

func TestDropoutKeepsItsShare(t *testing.T) {
	const rows, cols = 2000, 256
	kept, keptInBoth := 0.0, 0.0
	for i := range rows * cols {
		if oracle.DropoutKeeps(1, i/cols, i%cols, 0.5) {
			kept++
			if oracle.DropoutKeeps(2, i/cols, i%cols, 0.5) {
				keptInBoth++
			}
		}
	}
	if math.Abs(kept/(rows*cols)-0.5) > 0.005 || math.Abs(keptInBoth/kept-0.5) > 0.005 {
		t.Errorf("of %d elements %v are kept, and %v of those under the next seed", rows*cols, kept, keptInBoth)
	}
}

// Alone, a large block's embedding is pooled through an int16 shortlist. Among small blocks it is not.
func TestALargeBlockGivesTheSameLogitsInAnyCompany(t *testing.T) {
	a := csrc.Thesis(4)
	a.Head = []int{16}
	eachInstructionSet(t, func(t *testing.T, device *csrc.Device) {
		for seed, spread := range []float32{1, 1e-4, 0} {
			e := newExample(uint64(seed), a, 801, 1, 1)
			for i := range e.batch.Features {
				e.batch.Features[i] = 3 + spread*e.batch.Features[i]
			}
			network, err := device.NewNetwork(a, e.state)
			check(t, err)
			session, together, alone := newSession(t, device, 2), make([]float32, 803*a.Classes), make([]float32, 801*a.Classes)
			check(t, session.Predict(t.Context(), network, e.batch, together))
			first := csrc.Batch{Sizes: e.batch.Sizes[:1], Features: e.batch.Features[:801*a.Features]}
			check(t, session.Predict(t.Context(), network, first, alone))
			if !slices.Equal(alone, together[:len(alone)]) {
				t.Errorf("with a spread of %v, the logits differ", spread)
			}
		}
	})
}
