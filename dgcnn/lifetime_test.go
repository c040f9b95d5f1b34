package dgcnn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/polder/polder/csrc"
)

// residentBytes counts the native core's memory too, which Go's own statistics do not see.
func residentBytes(t *testing.T) int {
	debug.FreeOSMemory()
	text, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		t.Skip("this system does not tell a process's memory")
	}
	var size, resident int
	must(fmt.Sscan(string(text), &size, &resident))
	return resident * os.Getpagesize()
}

func TestTenThousandCallsLeakNothing(t *testing.T) {
	m, cpu := must(New(small(DefaultRecipe()).Config, 1)), must(csrc.OpenCPU())
	defer cpu.Close()
	points := generated(5, func(i float64) (x, y, z float64) { return i / 3, 1, i })
	kept := newPredictor(t, m, PredictorOptions{Threads: 2})
	run := func(calls int) {
		for i := range calls {
			predict(t, kept, Region{Points: points})
			if i%10 == 0 {
				p := must(m.NewPredictor(cpu, PredictorOptions{Threads: 2}))
				predict(t, p, Region{Points: points})
				p.Close()
			}
		}
	}
	run(1000)
	memory, goroutines := residentBytes(t), runtime.NumGoroutine()
	run(10_000)
	if grown := residentBytes(t) - memory; grown > 8<<20 {
		t.Errorf("the process grew by %d bytes", grown)
	}
	if grown := runtime.NumGoroutine() - goroutines; grown > 2 { // the last call's may not have exited yet
		t.Errorf("%d goroutines are left", grown)
	}
}

func TestCancellingStopsAtTheNextBlock(t *testing.T) {
	points := generated(100_000, func(i float64) (x, y, z float64) { return i / 100, math.Mod(i, 10), 0 })
	p := newPredictor(t, must(New(small(DefaultRecipe()).Config, 1)), PredictorOptions{Threads: 1})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reports := 0
	if _, err := p.Predict(ctx, Region{Points: points}, func(int) { reports++; cancel() }); !errors.Is(err, context.Canceled) || reports != 1 {
		t.Errorf("got %v after %d reports", err, reports)
	}
}
