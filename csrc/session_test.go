package csrc_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/polder/polder/csrc"
)

func TestBadArgumentsAreErrors(t *testing.T) {
	nan := float32(math.NaN())
	for want, spoil := range map[string]func(*example){
		"k is 0":                     func(e *example) { e.architecture.K = 0 },
		"layers in an EdgeConv":      func(e *example) { e.architecture.EdgeConvs = [][]int{{4, 4, 4}} },
		"graph_first is 5":           func(e *example) { e.architecture.GraphFirst = 5 },
		"dropout is NaN":             func(e *example) { e.architecture.Dropout = nan },
		"Parameters has":             func(e *example) { e.state.Parameters = e.state.Parameters[1:] },
		"Parameters[9] is NaN":       func(e *example) { e.state.Parameters[9] = nan },
		"variance has a negative":    func(e *example) { e.state.Statistics[len(e.state.Statistics)-1] = -1 },
		"no blocks":                  func(e *example) { e.batch.Sizes = nil },
		"block 1 has -2 points":      func(e *example) { e.batch.Sizes = []int32{16, -2} },
		"Features has":               func(e *example) { e.batch.Features = nil },
		"Features[20] is NaN":        func(e *example) { e.batch.Features[20] = nan },
		"QueryShares has":            func(e *example) { e.batch.QueryShares = nil },
		"query 0 uses point 12":      func(e *example) { e.batch.QueryPoints[1] = 12 },
		"query 0 uses point -1":      func(e *example) { e.batch.QueryPoints[0] = -1 },
		"Graphs leaves its block":    func(e *example) { e.batch.Graphs = make([]int32, 2*14*e.architecture.K) },
		"Labels[3] is 5":             func(e *example) { e.target.Labels[3] = 5 },
		"class weight is negative":   func(e *example) { e.target.ClassWeights[0] = -1 },
		"smoothing is 2":             func(e *example) { e.target.Smoothing = 2 },
		"the gradient is not finite": func(e *example) { copy(e.batch.Features, slices.Repeat([]float32{3e38, -3e38, 1}, 9)) },
	} {
		e := newExample(1, smallWithPointHead(), 9, 5)
		gradient := make([]float32, len(e.state.Parameters))
		spoil(&e)
		statistics := slices.Clone(e.state.Statistics)
		_, err := newSession(t, openCPU(t), 2).Gradient(t.Context(), e.architecture, e.state, e.batch, e.target, gradient)
		if wantError(t, err, want); !slices.Equal(statistics, e.state.Statistics) {
			t.Errorf("%s: the statistics changed", want)
		}
	}
}

type predictor struct {
	example
	device  *csrc.Device
	network *csrc.Network
	session *csrc.Session
}

func newPredictor(t *testing.T, e example) predictor {
	p := predictor{example: e, device: openCPU(t)}
	var err error
	p.network, err = p.device.NewNetwork(e.architecture, e.state)
	check(t, err)
	p.session = newSession(t, p.device, 2)
	return p
}

func (p predictor) run(ctx context.Context) ([]float32, error) {
	logits := make([]float32, len(p.target.Labels)*p.architecture.Classes)
	return logits, p.session.Predict(ctx, p.network, p.batch, logits)
}

func TestClosingAmidCallsGivesResultsOrErrClosed(t *testing.T) {
	for _, part := range []func(predictor) error{
		func(p predictor) error { return p.device.Close() },
		func(p predictor) error { return p.network.Close() },
		func(p predictor) error { return p.session.Close() },
	} {
		p := newPredictor(t, newExample(2, smallWithPointHead(), 90, 40))
		want, err := p.run(t.Context())
		check(t, err)
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() {
				for {
					logits, err := p.run(t.Context())
					if errors.Is(err, csrc.ErrClosed) {
						return
					} else if err != nil || !slices.Equal(logits, want) {
						t.Errorf("a concurrent call gave other logits, or %v", err)
						return
					}
				}
			})
		}
		time.Sleep(5 * time.Millisecond)
		check(t, errors.Join(part(p), part(p)))
		callers.Wait()
		check(t, errors.Join(p.network.Close(), p.device.Close(), p.session.Close()))
	}
}

func TestASessionWorksAfterACancelledCall(t *testing.T) {
	p := newPredictor(t, newExample(3, smallWithPointHead(), 60))
	want, err := p.run(t.Context())
	check(t, err)
	// Left to finish, this search would take minutes.
	const points, dim = 1 << 20, 4
	values := normals(rand.New(rand.NewPCG(1, 1)), points*dim)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := p.session.Neighbours(ctx, values, dim, []int32{points}, 2, make([]int32, 2*points), nil, nil); !errors.Is(err, ctx.Err()) || err == nil {
		t.Errorf("got %v, want the context's error", err)
	}
	if logits, err := p.run(t.Context()); err != nil || !slices.Equal(logits, want) {
		t.Errorf("the next call gave other logits, or %v", err)
	}
}

func TestABudgetSplitsBatchesWithoutChangingResults(t *testing.T) {
	p := newPredictor(t, newExample(4, smallWithPointHead(), 700, 1, 650, 30, 800))
	idle := p.device.HeldBytes()
	want, err := p.run(t.Context())
	check(t, err)
	limit := idle + (p.device.HeldBytes()-idle)*2/3
	search := func() (index []int32, distances []float32) {
		const k = 64
		rows := len(p.batch.Features) / p.architecture.Features
		index, distances = make([]int32, rows*k), make([]float32, rows*k)
		check(t, p.session.Neighbours(t.Context(), p.batch.Features[:3*rows], 3, p.batch.Sizes, k, index, distances, nil))
		return index, distances
	}
	wantIndex, wantDistances := search()
	check(t, p.session.Close())

	p.device.SetBudget(func(held int64) int64 { return limit - held })
	p.session = newSession(t, p.device, 2)
	if logits, err := p.run(t.Context()); err != nil || !slices.Equal(logits, want) {
		t.Errorf("under a budget the logits differ, or: %v", err)
	}
	check(t, p.session.Close())
	limit, p.session = idle+700<<10, newSession(t, p.device, 2)
	if index, distances := search(); !slices.Equal(index, wantIndex) || !slices.Equal(distances, wantDistances) || p.device.HeldBytes() > limit {
		t.Error("under a budget the neighbours differ, or take too much memory")
	}
}

func processStatus(t *testing.T, field string) int {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		t.Skip(err)
	}
	_, rest, _ := strings.Cut(string(status), field+":")
	value, err := strconv.Atoi(strings.Fields(rest)[0])
	check(t, err)
	return value
}

// A round holds about 50 KiB and a thread, so a leak of any part would show many times over.
func TestNothingLeaksOverManyCalls(t *testing.T) {
	e, device := newExample(5, smallWithPointHead(), 8), openCPU(t)
	rounds := func(count int) (kibibytes, threads int) {
		for range count {
			e.predict(t, device, 2)
		}
		debug.FreeOSMemory()
		return processStatus(t, "VmRSS"), processStatus(t, "Threads")
	}
	memory, threads := rounds(500)
	laterMemory, laterThreads := rounds(10000)
	if laterMemory > memory+8<<10 || laterThreads > threads+8 || device.HeldBytes() != 0 {
		t.Errorf("from %d KiB and %d threads to %d and %d, holding %d", memory, threads, laterMemory, laterThreads, device.HeldBytes())
	}
}
