package classify

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/spool"
	"github.com/polder/polder/internal/synth"
	"github.com/polder/polder/metrics"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// smallModel has random weights, which answer to every input: a point of context that is lost or doubled shows in
// its probabilities. Its small blocks make a small scene span many.
func smallModel(seed uint64, changes ...func(*dgcnn.Config)) *dgcnn.Model {
	config := dgcnn.DefaultRecipe().Config
	p, n := &config.Preparation, &config.Network
	p.BlockSize, p.Margin, p.Blend, p.Context, p.Samplings = 20, 3, 0, 12, 1
	n.K, n.EdgeConvs, n.StaticGraphs, n.Embedding, n.Head, n.PointHead = 8, [][]int{{16}}, 0, 16, []int{16}, []int{16}
	for _, change := range changes {
		change(&config)
	}
	return must(dgcnn.New(config, seed))
}

func newClassifier(t testing.TB, opts Options) *Classifier {
	t.Helper()
	if opts.Devices == nil {
		opts.Devices = cpus(t, 1)
	}
	c, err := New(t.Context(), opts)
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func cpus(t testing.TB, count int) (devices []*csrc.Device) {
	for range count {
		cpu := must(csrc.OpenCPU())
		t.Cleanup(func() { cpu.Close() })
		devices = append(devices, cpu)
	}
	return devices
}

func small(t testing.TB) *Classifier {
	return newClassifier(t, Options{Models: []*dgcnn.Model{smallModel(1)}})
}

// squeeze makes a small scene spill and fall into regions, as a large one does under a real cap.
func (c *Classifier) squeeze(regionPoints int64) *Classifier {
	c.budget.spools, c.budget.aimRegion = spool.NewPool(16<<10), regionPoints*c.budget.pointBytes
	return c
}

const townX, townY = 120_007, 480_011

func town(width, density float64) *synth.Scan {
	return synth.Town{Seed: 3, X: townX, Y: townY, Width: width, Depth: width, Density: density}.Scan()
}

func pick(scan *synth.Scan, indices []int) *synth.Scan {
	part := &synth.Scan{}
	for _, i := range indices {
		part.X, part.Y, part.Z = append(part.X, scan.X[i]), append(part.Y, scan.Y[i]), append(part.Z, scan.Z[i])
		part.Return, part.Returns = append(part.Return, scan.Return[i]), append(part.Returns, scan.Returns[i])
		part.Intensity, part.Codes = append(part.Intensity, scan.Intensity[i]), append(part.Codes, scan.Codes[i])
	}
	return part
}

func inside(scan *synth.Scan, area cloud.Rect) (indices []int) {
	for i := range scan.X {
		if area.Contains(scan.X[i], scan.Y[i]) {
			indices = append(indices, i)
		}
	}
	return indices
}

func addPoint(scan *synth.Scan, x, y, z float64, code uint8) {
	scan.X, scan.Y, scan.Z, scan.Codes = append(scan.X, x), append(scan.Y, y), append(scan.Z, z), append(scan.Codes, code)
	scan.Intensity, scan.Return, scan.Returns = append(scan.Intensity, 100), append(scan.Return, 1), append(scan.Returns, 1)
}

func save(t testing.TB, path string, scan *synth.Scan) string {
	t.Helper()
	check(t, cloudio.Write(t.Context(), path, &scan.Points, scan.Codes, atomicfile.Options{Overwrite: true}))
	return path
}

func tempFile(t testing.TB, name string) string { return filepath.Join(t.TempDir(), name) }

// load returns the codes of a file, and its probabilities if it has those of the default classes.
func load(t testing.TB, path string) Labels {
	t.Helper()
	file, err := cloudio.Open(t.Context(), path, cloudio.Options{})
	check(t, err)
	defer file.Close()
	var names []string
	if slices.Contains(file.Extra, entropyDimension) {
		names = dimensionNames(metrics.AHN())[:4]
	}
	points, err := file.ReadAll(t.Context(), names...)
	check(t, err)
	members, _ := membersOf([]*cloudio.Batch{points})
	return Labels{points.Class, members[0].Probabilities}
}

func labelFile(t testing.TB, c *Classifier, input string, opts FileOptions) Labels {
	t.Helper()
	result, err := c.File(t.Context(), input, tempFile(t, "out.laz"), opts)
	check(t, err)
	return load(t, result.Output)
}

func labelPoints(t testing.TB, c *Classifier, scan *synth.Scan) Labels {
	t.Helper()
	labels, err := c.Points(t.Context(), &scan.Points, nil)
	check(t, err)
	return labels
}

func (l Labels) pick(indices []int) (part Labels) {
	for _, i := range indices {
		part.Codes, part.Probabilities = append(part.Codes, l.Codes[i]), append(part.Probabilities, l.Probabilities[4*i:][:4]...)
	}
	return part
}

func (l Labels) equal(other Labels) bool {
	return slices.Equal(l.Codes, other.Codes) && slices.Equal(l.Probabilities, other.Probabilities)
}

// agreement is the share of a's codes that b has too. b may be longer.
func agreement(a, b []uint8) float64 {
	same := 0
	for i := range a {
		if a[i] == b[i] {
			same++
		}
	}
	return float64(same) / float64(len(a))
}

func sameBytes(a, b string) bool { return bytes.Equal(must(os.ReadFile(a)), must(os.ReadFile(b))) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
