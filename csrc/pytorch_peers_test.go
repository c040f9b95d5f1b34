//go:build peers

package csrc_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/adam"
	"github.com/polder/polder/internal/oracle"
)

type namedTensors = map[string][]float32

func byName(a csrc.Architecture, state csrc.State) namedTensors {
	tensors := namedTensors{}
	for _, tensor := range a.Tensors() {
		if tensor.Kind < csrc.Mean || state.Statistics != nil {
			tensors[tensor.Name] = slices.Clone(tensor.Values(state))
		}
	}
	return tensors
}

type peerStep struct {
	Features []float32    `json:"features"`
	Graphs   []int32      `json:"graphs"`
	Labels   []int32      `json:"labels"`
	Keep     []bool       `json:"keep"`
	Gradient namedTensors `json:"gradient"`
	loss     float32
}

type peerResult struct {
	Steps []struct {
		Loss     float64
		FreeLoss float64 `json:"free_loss"`
		Gradient map[string][]float64
	}
	Tensors map[string][]float64
	Logits  []float64
}

func runPyTorch(t *testing.T, job map[string]any) (result peerResult) {
	input, err := json.Marshal(job)
	check(t, err)
	python := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("PYTHON"), "python3"), "../bench/peers/adam_steps.py")
	python.Stdin, python.Stderr = bytes.NewReader(input), os.Stderr
	output, err := python.Output()
	check(t, err)
	check(t, json.Unmarshal(output, &result))
	return result
}

func TestPeerPyTorchAgreesThroughAdamSteps(t *testing.T) {
	a, settings, device := csrc.Thesis(20), adam.Settings{Rate: 1e-3, WeightDecay: 1e-4}, openCPU(t)
	first := newExample(1, a, 24, 24)
	state, optimiser := first.state, adam.New(len(first.state.Parameters))
	job := map[string]any{
		"k": a.K, "blocks": 2, "rate": settings.Rate, "weight_decay": settings.WeightDecay, "tensors": byName(a, state),
		"class_weights": first.target.ClassWeights, "smoothing": first.target.Smoothing,
	}
	var steps []peerStep
	var e example
	for seed := range uint64(4) {
		e = newExample(10+seed, a, 24, 24)
		e.state, e.target.ClassWeights = state, first.target.ClassWeights
		searcher := oracle.New(a, state)
		searcher.Logits(e.batch)
		e.batch.Graphs = searcher.Graphs
		loss, gradient, statistics := e.step(t, device, 2)
		step := peerStep{e.batch.Features, e.batch.Graphs, e.target.Labels, nil, byName(a, csrc.State{Parameters: gradient}), float32(loss)}
		for i := range len(e.target.Labels) * 256 {
			step.Keep = append(step.Keep, oracle.DropoutKeeps(e.target.DropoutSeed, i/256, i%256, a.Dropout))
		}
		steps = append(steps, step)
		copy(state.Statistics, statistics)
		optimiser.Step(state.Parameters, gradient, settings)
	}
	job["steps"] = steps

	want := runPyTorch(t, job)
	for i, step := range steps {
		wantClose(t, fmt.Sprint("loss ", i), []float32{step.loss}, []float64{want.Steps[i].Loss}, logitTolerance)
		wantClose(t, fmt.Sprint("freely trained loss ", i), []float32{step.loss}, []float64{want.Steps[i].FreeLoss}, 1e-3)
		for name, gradient := range step.Gradient {
			wantClose(t, fmt.Sprint("gradient ", i, " of ", name), gradient, want.Steps[i].Gradient[name], gradientTolerance)
		}
	}
	for name, values := range byName(a, state) {
		wantClose(t, name, values, want.Tensors[name], logitTolerance)
	}
	wantClose(t, "logits", e.predict(t, device, 2), want.Logits, logitTolerance)
}
