// Package bench times Polder's main jobs. Each checks its answer, warms up, and is then run several times.
package bench

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/polder/polder/csrc"
)

// Jobs lists what can be timed.
var Jobs = []string{"knn", "edgeconv", "infer", "train", "classify", "laz-read", "laz-write"}

// Options is a job and its size.
type Options struct {
	Job   string `json:"job"`
	N     int    `json:"n"`             // points in a block
	Batch int    `json:"batch"`         // blocks
	K     int    `json:"k,omitempty"`   // neighbours
	Dim   int    `json:"dim,omitempty"` // for knn and edgeconv
	// File is the cloud for classify and the LAZ jobs. For the others it is optional, and gives real points in place of random ones.
	File string `json:"file,omitempty"`
	Runs int    `json:"runs"` // 0 runs for about a second, and at least five times
}

// WholeFile reports whether the job runs on all of File, whatever the other sizes say.
func (o Options) WholeFile() bool { return o.Job == "classify" || strings.HasPrefix(o.Job, "laz") }

// Result is a job's timing. Times are for one run, copies to and from the device included.
type Result struct {
	Options
	Device  string `json:"device"`
	Threads int    `json:"threads"`

	MedianSeconds   float64 `json:"median_s"`
	LowSeconds      float64 `json:"p10_s"`
	HighSeconds     float64 `json:"p90_s"`
	PointsPerSecond float64 `json:"points_per_s"`
	// PeakMiB is all that a card held, or on a CPU the process's peak resident memory.
	PeakMiB int64    `json:"peak_mib"`
	Kernels []Kernel `json:"kernels,omitempty"`

	// GFLOPS counts the matrix products that the job does, with a search of all pairs as one. PeakGFLOPS is the
	// device's measured float32 peak. Searches multiply in 16 bits, so their share of it can pass 1.
	GFLOPS      float64 `json:"gflops,omitempty"`
	PeakGFLOPS  float64 `json:"peak_gflops,omitempty"`
	ShareOfPeak float64 `json:"share_of_peak,omitempty"`
}

// Kernel is the time in one kind of kernel, taken from separate runs that wait for each.
type Kernel struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// workload is a job whose answer has been checked.
type workload struct {
	run          func() error
	multiplyAdds float64
}

// bench is what a job is set up with.
type bench struct {
	Options
	device  *csrc.Device
	session *csrc.Session
	network *csrc.Network // if the job made one
	folder  string        // likewise
}

func newBench(device *csrc.Device, options Options) (*bench, error) {
	session, err := device.NewSession(0)
	return &bench{Options: options, device: device, session: session}, err
}

func (b *bench) close() {
	b.session.Close()
	if b.network != nil {
		b.network.Close()
	}
	os.RemoveAll(b.folder)
}

func (b *bench) prepare(ctx context.Context) (workload, error) {
	setUp := map[string]func(context.Context) (workload, error){
		"knn": b.knn, "edgeconv": b.edgeConv, "infer": b.infer, "train": b.train,
		"classify": b.classify, "laz-read": b.lazRead, "laz-write": b.lazWrite,
	}[b.Job]
	switch {
	case setUp == nil:
		return workload{}, fmt.Errorf("unknown job %q; choose from %s", b.Job, strings.Join(Jobs, ", "))
	case b.WholeFile() && b.File == "":
		return workload{}, fmt.Errorf("%s needs a cloud; give one with --file", b.Job)
	case b.N < 1 || b.Batch < 1 || b.N > csrc.MaxRows/b.Batch:
		return workload{}, fmt.Errorf("n and batch must be at least 1, and make at most %d points", csrc.MaxRows)
	case b.K < 1 || b.K > csrc.MaxNeighbours || b.Dim < 1 || b.Dim > csrc.MaxEdgeWidth:
		return workload{}, fmt.Errorf("k must be from 1 to %d, and dim from 1 to %d", csrc.MaxNeighbours, csrc.MaxEdgeWidth)
	}
	return setUp(ctx)
}

// Run times one job on a device, with GOMAXPROCS threads.
func Run(ctx context.Context, device *csrc.Device, options Options) (Result, error) {
	b, err := newBench(device, options)
	if err != nil {
		return Result{}, err
	}
	defer b.close()
	work, err := b.prepare(ctx)
	if err != nil {
		return Result{}, err
	}
	seconds, err := timeRuns(work.run, options.Runs)
	if err != nil {
		return Result{}, err
	}
	b.Runs = len(seconds)
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, seconds, nil) }
	result := Result{
		Options: b.Options, Device: device.String(), Threads: runtime.GOMAXPROCS(0), PeakMiB: peakBytes(device) >> 20,
		MedianSeconds: quantile(0.5), LowSeconds: quantile(0.1), HighSeconds: quantile(0.9),
		PointsPerSecond: float64(b.N*b.Batch) / quantile(0.5),
	}
	if b.WholeFile() {
		return result, nil
	}
	if result.Kernels, err = profile(b.session, work.run, (b.Runs+4)/5); err != nil || work.multiplyAdds == 0 {
		return result, err
	}
	peak, err := b.peak(ctx)
	if err != nil {
		return Result{}, err
	}
	result.GFLOPS, result.PeakGFLOPS = 2e-9*work.multiplyAdds/result.MedianSeconds, 2e-9*peak
	result.ShareOfPeak = result.GFLOPS / result.PeakGFLOPS
	return result, nil
}

// timeRuns returns the sorted times of the runs after the first.
func timeRuns(run func() error, runs int) (seconds []float64, err error) {
	if err := run(); err != nil {
		return nil, err
	}
	for began := time.Now(); len(seconds) < runs || runs <= 0 && (len(seconds) < 5 || time.Since(began) < time.Second); {
		start := time.Now()
		if err := run(); err != nil {
			return nil, err
		}
		seconds = append(seconds, time.Since(start).Seconds())
	}
	slices.Sort(seconds)
	return seconds, nil
}

func profile(session *csrc.Session, run func() error, runs int) ([]Kernel, error) {
	times, err := session.Profile(func() (err error) {
		for i := 0; i < runs && err == nil; i++ {
			err = run()
		}
		return err
	})
	slices.SortFunc(times, func(a, b csrc.KernelTime) int { return int(b.Time - a.Time) })
	var kernels []Kernel
	for _, t := range times {
		kernels = append(kernels, Kernel{t.Name, t.Time.Seconds() / float64(runs)})
	}
	return kernels, err
}

func peakBytes(device *csrc.Device) int64 {
	var usage syscall.Rusage
	if device.IsGPU() || syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return device.HeldBytes()
	}
	return usage.Maxrss << 10
}
