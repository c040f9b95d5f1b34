package bench

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/synth"
)

func openCPU(t testing.TB) *csrc.Device {
	cpu, err := csrc.OpenCPU()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cpu.Close() })
	return cpu
}

func saveTown(t testing.TB, metres float64) string {
	path, scan := filepath.Join(t.TempDir(), "town.laz"), synth.Town{Width: metres, Depth: metres}.Scan()
	if err := cloudio.Write(t.Context(), path, &scan.Points, scan.Codes, atomicfile.Options{}); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryJobReportsConsistentFigures(t *testing.T) {
	cpu, town := openCPU(t), saveTown(t, 20)
	for _, job := range Jobs {
		r, err := Run(t.Context(), cpu, Options{Job: job, N: 70, Batch: 2, K: 5, Dim: 12, Runs: 3, File: town})
		if err != nil {
			t.Errorf("%s: %v", job, err)
			continue
		}
		if r.Runs != 3 || !(0 < r.LowSeconds && r.LowSeconds <= r.MedianSeconds && r.MedianSeconds <= r.HighSeconds) ||
			math.Abs(r.PointsPerSecond*r.MedianSeconds-float64(r.N*r.Batch)) > 1e-6 || r.PeakMiB <= 0 {
			t.Errorf("%s gives %+v", job, r)
		}
		if native := !r.WholeFile(); native != (len(r.Kernels) > 0 && r.ShareOfPeak > 0) {
			t.Errorf("%s has the kernels %v and %v of the peak", job, r.Kernels, r.ShareOfPeak)
		}
	}
}

func TestBadOptionsAreErrors(t *testing.T) {
	for want, options := range map[string]Options{
		"unknown job":   {Job: "sort"},
		"at least 1":    {Job: "knn", N: -1, Batch: 1},
		"at most":       {Job: "knn", N: 1 << 20, Batch: 1 << 20},
		"k must be":     {Job: "infer", N: 9, Batch: 1, K: 65, Dim: 1},
		"needs a cloud": {Job: "laz-read", N: 9, Batch: 1, K: 1, Dim: 1},
	} {
		if _, err := Run(t.Context(), openCPU(t), options); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func BenchmarkJobs(b *testing.B) {
	town := saveTown(b, 256)
	for _, options := range []Options{
		{Job: "knn", N: 4096, Batch: 1, Dim: 3},
		{Job: "knn", N: 4096, Batch: 1, Dim: 64},
		{Job: "edgeconv", N: 4096, Batch: 1, Dim: 64},
		{Job: "infer", N: 4096, Batch: 1, Dim: 9},
		{Job: "infer", N: 16384, Batch: 1, Dim: 9},
		{Job: "train", N: 4096, Batch: 8, Dim: 9},
		{Job: "classify", N: 1, Batch: 1, Dim: 3, File: town},
		{Job: "laz-read", N: 1, Batch: 1, Dim: 3, File: town},
		{Job: "laz-write", N: 1, Batch: 1, Dim: 3, File: town},
	} {
		options.K = 20
		name := fmt.Sprintf("job=%s/batch=%d/n=%d/dim=%d", options.Job, options.Batch, options.N, options.Dim)
		if options.File != "" {
			name = "job=" + options.Job
		}
		b.Run(name, func(b *testing.B) {
			job, err := newBench(openCPU(b), options)
			if err != nil {
				b.Fatal(err)
			}
			defer job.close()
			work, err := job.prepare(b.Context())
			for err == nil && b.Loop() {
				err = work.run()
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(b.N*job.N*job.Batch)/b.Elapsed().Seconds(), "points/s")
		})
	}
}
