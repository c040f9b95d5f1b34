package csrc_test

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/oracle"
	"github.com/polder/polder/internal/simttest"
)

var gpuLibrary = flag.String("gpu", "", "run the CUDA tests on a real card, with the `library` at this path")

// A TF32 product rounds by 5e-4, where float32 rounds by 6e-8.
const tf32Tolerance = 1e-2

func openCard(t *testing.T, tf32 bool) *csrc.Device {
	t.Helper()
	library := *gpuLibrary
	if library == "" {
		library = simttest.Library(t)
	}
	card, err := csrc.OpenCUDA(library, 0, tf32)
	check(t, err)
	t.Cleanup(func() { card.Close() })
	return card
}

// eachArithmetic runs the test side by side on each way of multiplying. sm_75 has only the first, and repeats it.
func eachArithmetic(t *testing.T, test func(*testing.T, *csrc.Device)) {
	var running sync.WaitGroup
	defer running.Wait()
	cards := map[string]*csrc.Device{}
	for name, float32s := range map[string]string{"plain": "plain", "split": "split", "tf32": ""} {
		t.Setenv("POLDER_CUDA_FLOAT32", float32s)
		// Long sums are cut up by the card's size, so the runner plays both a small card and a large one.
		t.Setenv("POLDER_SIMT_MULTIPROCESSORS", map[string]string{"split": "132"}[name])
		cards[name] = openCard(t, name == "tf32")
	}
	for name, card := range cards {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, card) }) })
	}
}

func toleranceOn(card *csrc.Device, float32Tolerance float64) float64 {
	if card.TF32() {
		return tf32Tolerance
	}
	return float32Tolerance
}

// distance is the length of got - want, relative to that of want.
func distance(got, want []float32) float64 {
	var errors, squares float64
	for i := range want {
		errors += math.Pow(float64(got[i]-want[i]), 2)
		squares += math.Pow(float64(want[i]), 2)
	}
	return math.Sqrt(errors / squares)
}

func TestCUDAPassesTheOperatorSuite(t *testing.T) {
	eachArithmetic(t, func(t *testing.T, card *csrc.Device) {
		if cases, err := card.RunSuite(1); err != nil || cases == 0 {
			t.Errorf("%d cases: %v", cases, err)
		}
	})
}

func TestCUDAPredictsAndTrainsAsTheCPUDoes(t *testing.T) {
	for name, e := range map[string]example{
		"thesis": newExample(1, csrc.Thesis(20), 27, 14), "point head": newExample(2, smallWithPointHead(), 140, 1, 37),
	} {
		t.Run(name, func(t *testing.T) {
			cpu := openCPU(t)
			// Training and TF32 move near-ties among neighbours, so there they are held fixed.
			reference, fixed := oracle.New(e.architecture, e.state), e
			reference.Loss(e.batch, e.target)
			fixed.batch.Graphs = reference.Graphs
			searchedLogits, fixedLogits := e.predict(t, cpu, 1), fixed.predict(t, cpu, 1)
			wantLoss, wantGradient, wantStatistics := fixed.step(t, cpu, 1)

			eachArithmetic(t, func(t *testing.T, card *csrc.Device) {
				near := toleranceOn(card, logitTolerance)
				loss, gradient, statistics := fixed.step(t, card, 1)
				check(t, oracle.Compare([]float32{float32(loss)}, []float64{wantLoss}, near))
				check(t, oracle.Compare(statistics, wantStatistics, near))
				if card.TF32() {
					check(t, oracle.Compare(fixed.predict(t, card, 1), fixedLogits, near))
					// A share of about 1e-3 of the maxima and kinks goes the other way, each changing its gradient wholly.
					if off := distance(gradient, wantGradient); !(off <= 0.2) {
						t.Errorf("the gradient is off by %v of its length", off)
					}
					return
				}
				check(t, oracle.Compare(e.predict(t, card, 1), searchedLogits, near))
				for _, tensor := range e.architecture.Tensors() {
					if tensor.Kind >= csrc.Mean {
						continue
					}
					got, want := gradient[tensor.Offset:][:tensor.Len], wantGradient[tensor.Offset:][:tensor.Len]
					if err := oracle.Compare(got, want, gradientTolerance); err != nil {
						t.Errorf("the gradient of %s: %v", tensor.Name, err)
					}
				}
			})
		})
	}
}

// The runner gives every other stream the reverse order of threads.
func TestCUDAStreamsRunSideBySideAndAgree(t *testing.T) {
	card, e := openCard(t, false), newExample(3, smallWithPointHead(), 150, 70)
	var results [4][]float32
	var running sync.WaitGroup
	for i := range results {
		running.Go(func() {
			t.Run(fmt.Sprint(i), func(t *testing.T) {
				_, gradient, statistics := e.step(t, card, 1)
				results[i] = slices.Concat(e.predict(t, card, 1), gradient, statistics)
			})
		})
	}
	running.Wait()
	for _, result := range results {
		if len(result) == 0 || !slices.Equal(result, results[0]) {
			t.Fatal("two streams give different bits")
		}
	}
}

// Infinity and NaN then reach the searches, whose neighbours later kernels follow without looking.
func TestCUDASurvivesDivergedWeights(t *testing.T) {
	card, e := openCard(t, false), newExample(4, smallWithPointHead(), 150, 70)
	want := e.predict(t, card, 1)
	diverged := csrc.State{Parameters: slices.Clone(e.state.Parameters), Statistics: e.state.Statistics}
	for i := range diverged.Parameters {
		diverged.Parameters[i] *= 1e30
	}
	session := newSession(t, card, 1)
	defer session.Close()
	_, err := session.Gradient(t.Context(), e.architecture, diverged, e.batch, e.target, make([]float32, len(diverged.Parameters)))
	wantError(t, err, "diverged")
	if !slices.Equal(e.predict(t, card, 1), want) {
		t.Error("the card gives other logits afterwards")
	}
}

func TestRunnerWordsWhyThereIsNoCard(t *testing.T) {
	for _, c := range []struct{ variable, value, want string }{
		{"POLDER_SIMT_DRIVER", "0", "no NVIDIA driver is installed"},
		{"POLDER_SIMT_DRIVER", "12040", "supports CUDA 12.4 and the library was built with CUDA 13.0; update the driver"},
		{"POLDER_SIMT_CARDS", "0", "CUDA_VISIBLE_DEVICES"},
		{"POLDER_SIMT_CAPABILITY", "61", "needs compute capability 7.5"},
		{"POLDER_CUDA_FLOAT32", "fast", "use plain or split"},
	} {
		t.Run(c.variable+"="+c.value, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			_, err := csrc.OpenCUDA(simttest.Library(t), 0, false)
			wantError(t, err, c.want)
		})
	}
}
