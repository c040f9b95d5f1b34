package csrc_test

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/oracle"
)

// example is a network with a batch to run it on.
type example struct {
	architecture csrc.Architecture
	state        csrc.State
	batch        csrc.Batch
	target       csrc.Target
}

func normals(random *rand.Rand, count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

// newExample draws a state as training might leave it, with negative scales too, and a batch with unlabelled rows.
func newExample(seed uint64, a csrc.Architecture, sizes ...int32) example {
	random := rand.New(rand.NewPCG(seed, 1))
	e := example{architecture: a, state: a.Init(seed), batch: csrc.Batch{Sizes: sizes}}
	for _, tensor := range a.Tensors() {
		values := tensor.Values(e.state)
		for i := range values {
			switch tensor.Kind {
			case csrc.Scale:
				values[i] = (0.5 + random.Float32()) * []float32{1, 1, -1}[random.IntN(3)]
			case csrc.Shift, csrc.Mean:
				values[i] = 0.4 * (random.Float32() - 0.5)
			case csrc.Variance:
				values[i] = 0.1 + random.Float32()
			}
		}
	}
	points, scored := 0, 0
	for _, size := range sizes {
		queries := 2*int(size) + 1
		for range queries * a.QueryNeighbours {
			e.batch.QueryPoints = append(e.batch.QueryPoints, int32(points)+random.Int32N(size))
			e.batch.QueryShares = append(e.batch.QueryShares, random.Float32())
		}
		points, scored = points+int(size), scored+queries
	}
	if len(a.PointHead) == 0 {
		scored = points
	}
	e.batch.Features, e.batch.QueryFeatures = normals(random, points*a.Features), normals(random, scored*a.QueryFeatures)
	e.target = csrc.Target{Smoothing: 0.2, DropoutSeed: random.Uint32(), Labels: []int32{0}}
	for range scored - 1 {
		e.target.Labels = append(e.target.Labels, random.Int32N(int32(a.Classes)+1)-1)
	}
	for range a.Classes {
		e.target.ClassWeights = append(e.target.ClassWeights, 0.5+random.Float32())
	}
	return e
}

func smallWithPointHead() csrc.Architecture {
	return csrc.Architecture{
		Features: 7, GraphFirst: 2, GraphDims: 3, K: 6, EdgeConvs: [][]int{{20, 17}, {33}}, Embedding: 40,
		Head: []int{24}, Dropout: 0.25, PointHead: []int{19, 9}, QueryFeatures: 5, QueryNeighbours: 3, Classes: 5,
	}
}

func (e example) predict(t *testing.T, device *csrc.Device, threads int) []float32 {
	t.Helper()
	network, err := device.NewNetwork(e.architecture, e.state)
	check(t, err)
	defer network.Close()
	session := newSession(t, device, threads)
	defer session.Close()
	logits := make([]float32, len(e.target.Labels)*e.architecture.Classes)
	check(t, session.Predict(t.Context(), network, e.batch, logits))
	return logits
}

// step returns the loss, the gradient and the new statistics, and leaves the example as it was.
func (e example) step(t *testing.T, device *csrc.Device, threads int) (loss float64, gradient, statistics []float32) {
	t.Helper()
	session := newSession(t, device, threads)
	defer session.Close()
	gradient, statistics = make([]float32, len(e.state.Parameters)), append(statistics, e.state.Statistics...)
	state := csrc.State{Parameters: e.state.Parameters, Statistics: statistics}
	loss, err := session.Gradient(t.Context(), e.architecture, state, e.batch, e.target, gradient)
	check(t, err)
	return loss, gradient, statistics
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func openCPU(t testing.TB) *csrc.Device {
	t.Helper()
	device, err := csrc.OpenCPU()
	check(t, err)
	t.Cleanup(func() { device.Close() })
	return device
}

func newSession(t testing.TB, device *csrc.Device, threads int) *csrc.Session {
	t.Helper()
	session, err := device.NewSession(threads)
	check(t, err)
	return session
}

func eachInstructionSet(t *testing.T, test func(*testing.T, *csrc.Device)) {
	for _, name := range map[string][]string{"amd64": {"avx512", "avx2", "baseline"}, "arm64": {"neon"}}[runtime.GOARCH] {
		t.Run(name, func(t *testing.T) {
			t.Setenv(csrc.InstructionSetVariable, name)
			device, err := csrc.OpenCPU()
			if err != nil {
				t.Skip(err)
			}
			defer device.Close()
			test(t, device)
		})
	}
}

func wantClose(t *testing.T, name string, got []float32, want []float64, tolerance float64) {
	t.Helper()
	if err := oracle.Compare(got, want, tolerance); err != nil {
		t.Errorf("%s: %v", name, err)
	}
}
