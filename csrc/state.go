package csrc

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// State is a network's numbers, flat. [Architecture.Tensors] says what lies where.
type State struct {
	Parameters []float32 // what training optimises
	Statistics []float32 // batch norm's running means and variances
}

// Kind is a tensor's part in its layer.
type Kind int

// The first three kinds lie in State.Parameters, the last two in State.Statistics.
const (
	Weight Kind = iota
	Scale
	Shift
	Mean
	Variance
)

// Tensor is one named piece of a State.
//
// A weight is [inputs, outputs]. An EdgeConv's inputs are (neighbour − centre, centre); the head's are the embedding,
// then each EdgeConv's output; the point head's are the interpolated features, then the query's own.
type Tensor struct {
	Name        string
	Shape       []int
	Kind        Kind
	Offset, Len int
}

// Values returns the tensor's part of a state, without copying it.
func (t Tensor) Values(s State) []float32 {
	if t.Kind >= Mean {
		return s.Statistics[t.Offset:][:t.Len]
	}
	return s.Parameters[t.Offset:][:t.Len]
}

type layer struct {
	name                   string
	inputs, outputs        int
	parameters, statistics int // offsets; statistics is -1 without batch norm
}

// layers lists the layers in the core's order, with the lengths of a State's two slices.
func (a Architecture) layers() (layers []layer, parameters, statistics int) {
	chain := func(name string, inputs int, widths ...int) int {
		for i, outputs := range widths {
			layers = append(layers, layer{fmt.Sprintf("%s.%d", name, i), inputs, outputs, parameters, statistics})
			parameters += (inputs + 2) * outputs
			statistics += 2 * outputs
			inputs = outputs
		}
		return inputs
	}
	width, local := a.Features, 0
	for e, widths := range a.EdgeConvs {
		width = chain(fmt.Sprintf("edge%d", e), 2*width, widths...)
		local += width
	}
	if a.Embedding > 0 {
		chain("embedding", local, a.Embedding)
	}
	width = chain("head", a.Embedding+local, a.Head...)
	width = chain("point_head", width+a.QueryFeatures, a.PointHead...)
	layers = append(layers, layer{"classifier", width, a.Classes, parameters, -1})
	return layers, parameters + width*a.Classes, statistics
}

// Sizes returns the lengths of a State's Parameters and Statistics.
func (a Architecture) Sizes() (parameters, statistics int) {
	_, parameters, statistics = a.layers()
	return parameters, statistics
}

// Tensors lists every tensor, layer by layer.
func (a Architecture) Tensors() []Tensor {
	var tensors []Tensor
	layers, _, _ := a.layers()
	for _, l := range layers {
		n, weights := l.outputs, l.inputs*l.outputs
		tensors = append(tensors, Tensor{l.name + ".weight", []int{l.inputs, n}, Weight, l.parameters, weights})
		if l.statistics >= 0 {
			tensors = append(tensors,
				Tensor{l.name + ".scale", []int{n}, Scale, l.parameters + weights, n},
				Tensor{l.name + ".shift", []int{n}, Shift, l.parameters + weights + n, n},
				Tensor{l.name + ".mean", []int{n}, Mean, l.statistics, n},
				Tensor{l.name + ".variance", []int{n}, Variance, l.statistics + n, n})
		}
	}
	return tensors
}

// Init returns a valid architecture's state before training, drawn from PyTorch's default distributions.
func (a Architecture) Init(seed uint64) State {
	parameters, statistics := a.Sizes()
	state := State{make([]float32, parameters), make([]float32, statistics)}
	random := rand.New(rand.NewPCG(seed, 0))
	for _, tensor := range a.Tensors() {
		values, bound := tensor.Values(state), float32(1/math.Sqrt(float64(tensor.Shape[0])))
		for i := range values {
			switch tensor.Kind {
			case Weight:
				values[i] = (2*random.Float32() - 1) * bound
			case Scale, Variance:
				values[i] = 1
			}
		}
	}
	return state
}

func (a Architecture) checkState(state State) error {
	if err := a.Validate(); err != nil {
		return err
	}
	parameters, statistics := a.Sizes()
	if err := firstError(checkFloats("Parameters", state.Parameters, parameters),
		checkFloats("Statistics", state.Statistics, statistics)); err != nil {
		return err
	}
	for _, tensor := range a.Tensors() {
		if tensor.Kind == Variance && slices.Min(tensor.Values(state)) < 0 {
			return fmt.Errorf("%s has a negative value", tensor.Name)
		}
	}
	return nil
}
