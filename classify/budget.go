package classify

import (
	"fmt"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/polder/polder/internal/quantity"
	"github.com/polder/polder/internal/spool"
)

const (
	baseBytes     = 32 << 20 // the program, its models and the runtime
	codecBytes    = 8 << 20  // one thread's LAZ chunks
	gpuBatchBytes = 48 << 20 // the blocks that a thread collects before it calls on a GPU
	cellBytes     = 400      // the bookkeeping of one occupied cell
	usualDensity  = 16       // points per m²; the room for garbage absorbs denser blocks
	// Below this size, the margins that regions read twice cost more than running regions side by side gains.
	worthwhileRegionBytes = 200 << 20
)

// budget divides the memory cap. Of what the workers leave, spools get 15%, regions 60% and garbage the rest.
type budget struct {
	heap       int64
	workers    int // threads for each predictor, and for each file being read or written
	spools     *spool.Pool
	maxCells   int
	regions    *semaphore.Weighted
	maxRegion  int64 // bytes of all regions at once
	aimRegion  int64 // bytes of one region, if it can be cut that small
	pointBytes int64 // what a point costs while its region is being labelled
}

func divideMemory(opts Options) (*budget, error) {
	perWorker := workerBytes(opts)
	if least := (2*baseBytes + perWorker*5/4) &^ (1<<20 - 1); opts.MaxMemory < least {
		return nil, fmt.Errorf("a memory cap of %d MiB is too little; set --max-memory to at least %d MiB",
			opts.MaxMemory>>20, least>>20)
	}
	threads := int64(runtime.GOMAXPROCS(0))
	workers := max(1, min(max(2, threads/int64(len(opts.Devices))), threads, opts.MaxMemory/2/perWorker))
	rest := opts.MaxMemory - baseBytes - workers*perWorker
	b := &budget{workers: int(workers), maxRegion: rest / 100 * 60}
	b.heap = (rest + workers*perWorker/2) / 20 * 19 // about half of a worker's memory is the network's, outside Go
	b.spools, b.maxCells = spool.NewPool(rest/100*15), int(rest/100*10/cellBytes)
	b.regions = semaphore.NewWeighted(b.maxRegion)

	// Loading and sorting a region takes one thread, so each device has one on the way while it labels another.
	devices := int64(len(opts.Devices))
	b.aimRegion = b.maxRegion / max(devices, min(2*devices, threads, b.maxRegion/worthwhileRegionBytes))

	const loaded, indexed = 28 + 8 + 1, 24 // a point with its index and Wanted flag; a predictor's own copy
	rowBytes := int64(4 * len(opts.Models[0].Config.Classes))
	b.pointBytes = loaded + indexed + int64(len(opts.Models))*(4+rowBytes)
	return b, nil
}

// workerBytes is the memory that one more thread on each device takes.
func workerBytes(opts Options) (bytes int64) {
	for _, device := range opts.Devices {
		bytes += codecBytes
		for _, model := range opts.Models {
			bytes += model.WorkerBytes(usualDensity)
			if device.IsGPU() {
				bytes += gpuBatchBytes
			}
		}
	}
	return bytes
}

// HeapLimit returns the part of the memory cap that the Go heap may take, for [runtime/debug.SetMemoryLimit].
func (c *Classifier) HeapLimit() int64 { return c.budget.heap }

// Threads returns how many threads label points. It is below the number of processors when the memory cap has no
// room for more.
func (c *Classifier) Threads() int {
	return min(runtime.GOMAXPROCS(0), c.budget.workers*len(c.opts.Devices))
}

// capFor returns a cap, in whole 64 MiB, under which a region of so many points is sure to fit.
func (b *budget) capFor(points int64) quantity.Bytes {
	const step = 64 << 20
	rest := points * b.pointBytes / 60 * 100
	return quantity.Bytes((2*(rest+baseBytes)/step + 1) * step)
}
