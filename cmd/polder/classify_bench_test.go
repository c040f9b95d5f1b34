package main

// The commands with their defaults, on synthetic towns, each beside its floor. See `make bench-classify`.

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/synth"
	"github.com/polder/polder/las"
)

type benchScene struct {
	name                  string
	width, depth, density float64
	suffix                string
	save                  func(benchScene, *testing.B, string) // nil for Town.Save
}

var benchScenes = []benchScene{
	{name: "100_points", width: 3, depth: 3, density: 10},
	{name: "one_file", width: 400, depth: 400, density: 10},
	{name: "four_files", width: 400, depth: 400, density: 10, suffix: "/", save: saveTiles(2, 2)},
	{name: "1000_files", width: 400, depth: 400, density: 10, suffix: "/", save: saveTiles(40, 25)},
	{name: "extra_bytes", width: 400, depth: 400, density: 10, save: saveWithExtraBytes},
	{name: "text", width: 400, depth: 400, density: 10, suffix: ".csv"},
	{name: "sparse_km2", width: 1000, depth: 1000, density: 0.5},
	{name: "thin_strip", width: 20_000, depth: 8, density: 10},
	{name: "80_per_m2", width: 200, depth: 200, density: 80},
	{name: "10M_points", width: 950, depth: 950, density: 11},
	{name: "10M_shuffled", width: 950, depth: 950, density: 11, save: saveShuffled},
	{name: "100M_points", width: 2996, depth: 2996, density: 11},
	{name: "100M_shuffled", width: 2996, depth: 2996, density: 11, save: saveShuffled},
}

func (s benchScene) town() synth.Town {
	return synth.Town{Seed: 5, X: 120_020, Y: 480_020, Width: s.width, Depth: s.depth, Density: s.density}
}

// files returns the scene's file or folder. POLDER_BENCH_SCENES names a folder that keeps them between runs.
func (s benchScene) files(b *testing.B) string {
	path := filepath.Join(cmp.Or(os.Getenv("POLDER_BENCH_SCENES"), b.TempDir()), s.name+cmp.Or(s.suffix, ".laz"))
	if _, err := os.Stat(path); err == nil {
		return path
	}
	if s.save == nil {
		noError(b, s.town().Save(b.Context(), path))
	} else {
		s.save(s, b, path)
	}
	return path
}

func saveTiles(columns, rows int) func(benchScene, *testing.B, string) {
	return func(s benchScene, b *testing.B, folder string) {
		town, tiles := s.town(), make([]cloud.Points, columns*rows)
		scan, codes := town.Scan(), make([][]uint8, len(tiles))
		for i := range scan.X {
			column, row := int((scan.X[i]-town.X)/s.width*float64(columns)), int((scan.Y[i]-town.Y)/s.depth*float64(rows))
			at := min(row, rows-1)*columns + min(column, columns-1)
			t := &tiles[at]
			t.X, t.Y, t.Z, codes[at] = append(t.X, scan.X[i]), append(t.Y, scan.Y[i]), append(t.Z, scan.Z[i]), append(codes[at], scan.Codes[i])
			t.Intensity, t.Return, t.Returns = append(t.Intensity, scan.Intensity[i]), append(t.Return, scan.Return[i]), append(t.Returns, scan.Returns[i])
		}
		for i := range tiles {
			noError(b, cloudio.Write(b.Context(), fmt.Sprintf("%s/%04d.laz", folder, i), &tiles[i], codes[i], atomicfile.Options{}))
		}
	}
}

func noError(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func saveWithExtraBytes(s benchScene, b *testing.B, path string) {
	scan, random := s.town().Scan(), rand.New(rand.NewPCG(1, 1))
	batch := &cloudio.Batch{Points: scan.Points, Class: scan.Codes, Extra: make([][]float32, 3)}
	for i := range 3 * scan.Len() {
		batch.Extra[i%3] = append(batch.Extra[i%3], random.Float32())
	}
	opts := cloudio.WriteOptions{Extra: []string{"amplitude", "reflectance", "deviation"}}
	noError(b, cloudio.WriteBatches(b.Context(), path, opts, func(emit func(*cloudio.Batch) error) error { return emit(batch) }))
}

// saveShuffled holds the points in memory, at 30 bytes each.
func saveShuffled(s benchScene, b *testing.B, path string) {
	s.name, s.save = strings.Replace(s.name, "shuffled", "points", 1), nil
	reader, err := las.Open(s.files(b))
	noError(b, err)
	defer reader.Close()
	records, err := reader.ReadAll(b.Context(), las.ReadOptions{})
	noError(b, err)
	rand.New(rand.NewPCG(1, 1)).Shuffle(records.Len(), func(i, j int) {
		first, second := (*[30]byte)(records.At(i).Bytes()), (*[30]byte)(records.At(j).Bytes())
		*first, *second = *second, *first
	})
	noError(b, atomicfile.Write(path, atomicfile.Options{}, func(file *os.File) error {
		writer, err := las.NewWriter(b.Context(), file, reader.Header(), las.WriteOptions{})
		noError(b, err)
		return errors.Join(writer.Write(records), writer.Close())
	}))
}

func BenchmarkClassify(b *testing.B) {
	for _, scene := range benchScenes {
		b.Run(scene.name, func(b *testing.B) {
			input := scene.files(b)
			output := filepath.Join(b.TempDir(), filepath.Base(input))
			b.Run("classify", func(b *testing.B) { timeCommand(b, output, "classify", input, "-o", output) })
			b.Run("evaluate", func(b *testing.B) { timeCommand(b, "", "evaluate", input, output) })
			if scene.width*scene.depth*scene.density < 2e7 {
				b.Run("floor", func(b *testing.B) { timeBareModel(b, scene.town()) })
			}
		})
	}
}

// timeBareModel labels points that are already in memory.
func timeBareModel(b *testing.B, town synth.Town) {
	model, err := dgcnn.Bundled()
	noError(b, err)
	cpu, err := csrc.OpenCPU()
	noError(b, err)
	defer cpu.Close()
	predictor, err := model.NewPredictor(cpu, dgcnn.PredictorOptions{})
	noError(b, err)
	defer predictor.Close()
	points := &town.Scan().Points
	for b.Loop() {
		_, err := predictor.Predict(b.Context(), dgcnn.Region{Points: points}, nil)
		noError(b, err)
	}
	b.ReportMetric(float64(points.Len()), "points")
}

func BenchmarkFuseAndInfo(b *testing.B) {
	input, fused := filepath.Join(b.TempDir(), "labelled.laz"), filepath.Join(b.TempDir(), "fused.laz")
	mustRun(b, "classify", benchScenes[1].files(b), "-o", input, "--probabilities")
	b.Run("fuse", func(b *testing.B) { timeCommand(b, fused, "fuse", input, input, "-o", fused) })
	b.Run("fuse_floor", func(b *testing.B) { // decoding both inputs and encoding the output
		reader, err := las.Open(input)
		noError(b, err)
		defer reader.Close()
		for b.Loop() {
			noError(b, reader.Scan(b.Context(), las.ReadOptions{}, func(las.Records) error { return nil }))
			noError(b, atomicfile.Write(fused, atomicfile.Options{Overwrite: true}, func(file *os.File) error {
				writer, err := las.NewWriter(b.Context(), file, reader.Header(), las.WriteOptions{})
				noError(b, err)
				return errors.Join(reader.Scan(b.Context(), las.ReadOptions{}, writer.Write), writer.Close())
			}))
		}
	})
	b.Run("info", func(b *testing.B) { timeCommand(b, "", "info", input) })
	b.Run("info_model", func(b *testing.B) { timeCommand(b, "", "info", "bundled") })
	b.Run("info_floor", func(b *testing.B) { timeCommand(b, "", "--version") })
}

// timeCommand removes output before each run.
func timeCommand(b *testing.B, output string, args ...string) {
	// Linux starts a child's peak at its parent's, so that is reset.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	var cpu time.Duration
	var peakKiB int64
	for b.Loop() {
		noError(b, os.RemoveAll(output))
		process := polderProcess(b, args...)
		if out, err := process.CombinedOutput(); err != nil {
			b.Fatalf("%v:\n%s", err, out)
		}
		cpu += process.ProcessState.UserTime() + process.ProcessState.SystemTime()
		peakKiB = max(peakKiB, process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s")
	b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
}
