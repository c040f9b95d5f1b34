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
	// Below this size, the margins that regions read twice cost more than running regions side by side gains.
	worthwhileRegionBytes = 200 << 20

	// In points per m². Up to highDensity, every thread works if half of the cap has room for it.
	usualDensity, highDensity = 16, 100
)

// budget divides the memory cap. Workers get up to half. Of the rest, regions get 60%, spools 15%, and the cells'
// bookkeeping and garbage the remainder.
type budget struct {
	opts       Options
	threads    int64 // for each device
	workerPool int64
	heap       int64

	spools     *spool.Pool
	maxCells   int
	regions    *semaphore.Weighted
	maxRegion  int64 // bytes of all regions at once
	aimRegion  int64 // bytes of one region, if it can be cut that small
	pointBytes int64 // what a point costs while its region is being labelled
}

func divideMemory(opts Options) (*budget, error) {
	devices, processors := int64(len(opts.Devices)), int64(runtime.GOMAXPROCS(0))
	b := &budget{opts: opts, threads: (processors + devices - 1) / devices}
	if least := (2*baseBytes + b.workerBytes(usualDensity)*3/2) >> 20; opts.MaxMemory < least<<20 {
		return nil, fmt.Errorf("a memory cap of %d MiB is too little; set --max-memory to at least %d MiB", opts.MaxMemory>>20, least)
	}
	b.workerPool = max(b.workerBytes(usualDensity), min(opts.MaxMemory/2, b.threads*b.workerBytes(highDensity)))
	rest := opts.MaxMemory - baseBytes - b.workerPool
	native := int64(b.workers(usualDensity)) * b.workerBytes(usualDensity) / 2 // the network's part lies outside Go
	b.heap = (opts.MaxMemory - baseBytes - native) / 10 * 9

	b.spools, b.maxCells = spool.NewPool(rest/100*15), int(rest/100*10/cellBytes)
	b.maxRegion = rest / 100 * 60
	b.regions = semaphore.NewWeighted(b.maxRegion)
	// Loading and sorting a region takes one thread, so each device has one on the way while it labels another.
	b.aimRegion = b.maxRegion / max(devices, min(2*devices, processors, b.maxRegion/worthwhileRegionBytes))

	const loaded, indexed = 28 + 8 + 1, 24 // a point with its index and Wanted flag; a predictor's own copy
	rowBytes := int64(4 * len(opts.Models[0].Config.Classes))
	b.pointBytes = loaded + indexed + int64(len(opts.Models))*(4+rowBytes)
	return b, nil
}

// workerBytes is the memory that one thread on each device takes.
func (b *budget) workerBytes(density float64) (bytes int64) {
	for _, device := range b.opts.Devices {
		bytes += codecBytes
		for _, model := range b.opts.Models {
			bytes += model.WorkerBytes(density)
			if device.IsGPU() {
				bytes += gpuBatchBytes
			}
		}
	}
	return bytes
}

// workers returns how many threads on each device may work on blocks of a density.
func (b *budget) workers(density float64) int {
	return int(max(1, min(b.threads, b.workerPool/b.workerBytes(density))))
}

// regionBytes includes what even a single worker needs beyond the workers' share.
func (b *budget) regionBytes(points int64, density float64) int64 {
	return points*b.pointBytes + max(0, b.workerBytes(density)-b.workerPool)
}

// capFor returns a cap under which a region fits, with little to spare.
func (b *budget) capFor(points int64, density float64) quantity.Bytes {
	for opts := b.opts; ; {
		opts.MaxMemory = (opts.MaxMemory/8*9/(128<<20) + 1) * (128 << 20)
		if larger, _ := divideMemory(opts); larger.regionBytes(points, density) <= larger.maxRegion/20*19 {
			return quantity.Bytes(opts.MaxMemory)
		}
	}
}

// HeapLimit returns the part of the memory cap that the Go heap may take, for [runtime/debug.SetMemoryLimit].
func (c *Classifier) HeapLimit() int64 { return c.budget.heap }

// Threads returns how many threads label points of a usual density. It is below the number of processors when the
// memory cap has no room for more.
func (c *Classifier) Threads() int {
	return min(runtime.GOMAXPROCS(0), c.budget.workers(usualDensity)*len(c.opts.Devices))
}
