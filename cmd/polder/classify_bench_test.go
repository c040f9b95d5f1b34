package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"testing"
	"time"

	"github.com/polder/polder/internal/synth"
)

// BenchmarkClassify runs the command with its defaults, LAZ to LAZ, on synthetic towns. See `make bench-classify`.
func BenchmarkClassify(b *testing.B) {
	for _, scene := range []struct {
		name          string
		width, depth  float64
		density       float64
		columns, rows int
	}{
		{"100_points", 3, 3, 10, 1, 1},
		{"one_file", 400, 400, 10, 1, 1},
		{"four_files", 400, 400, 10, 2, 2},
		{"1000_files", 400, 400, 10, 40, 25},
		{"sparse_km2", 1000, 1000, 0.5, 1, 1},
		{"thin_strip", 20_000, 8, 10, 1, 1},
		{"80_per_m2", 200, 200, 80, 1, 1},
		{"10M_points", 900, 900, 11, 1, 1},
		{"100M_points", 2846, 2846, 11, 1, 1},
	} {
		b.Run(scene.name, func(b *testing.B) {
			input, width, depth := b.TempDir(), scene.width/float64(scene.columns), scene.depth/float64(scene.rows)
			for i := range scene.columns * scene.rows {
				town := synth.Town{Seed: 5, Width: width, Depth: depth, Density: scene.density}
				town.X, town.Y = 120_020+width*float64(i%scene.columns), 480_020+depth*float64(i/scene.columns)
				if err := town.Save(b.Context(), filepath.Join(input, fmt.Sprintf("%04d.laz", i))); err != nil {
					b.Fatal(err)
				}
			}
			if scene.columns*scene.rows == 1 {
				input = filepath.Join(input, "0000.laz")
			}
			measureClassify(b, input)
		})
	}
}

func measureClassify(b *testing.B, input string) {
	// Linux starts a child's peak at its parent's, so that is reset.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	var cpu time.Duration
	var peakKiB int64
	var summary classifySummary
	for b.Loop() {
		process := polderProcess(b, "classify", input, "-o", filepath.Join(b.TempDir(), filepath.Base(input)), "--json")
		out, err := process.Output()
		if err == nil {
			err = json.Unmarshal(out, &summary)
		}
		if err != nil {
			b.Fatal(err)
		}
		cpu += process.ProcessState.UserTime() + process.ProcessState.SystemTime()
		peakKiB = max(peakKiB, process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	b.ReportMetric(float64(summary.Points), "points")
	b.ReportMetric(float64(summary.Points)*float64(b.N)/b.Elapsed().Seconds(), "points/s")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s")
	b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
}
