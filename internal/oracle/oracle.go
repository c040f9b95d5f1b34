// Package oracle is DGCNN as the thesis writes it, in float64: whole edge tensors, a concatenated embedding and
// textbook batch norm, differentiated by a tape. It shares none of the core's algebra, and is slow.
package oracle

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/polder/polder/csrc"
)

// Network makes one pass, with Logits or Loss.
type Network struct {
	Parameters, Statistics, Gradient []float64
	Graphs                           []int32 // the neighbours that the pass used, as csrc.Batch takes them

	architecture csrc.Architecture
	tensors      map[string]csrc.Tensor
	training     bool
	tape         []func()
}

// New copies a state.
func New(a csrc.Architecture, state csrc.State) *Network {
	o := &Network{
		architecture: a, tensors: map[string]csrc.Tensor{},
		Parameters: widen(state.Parameters), Statistics: widen(state.Statistics),
		Gradient: make([]float64, len(state.Parameters)),
	}
	for _, tensor := range a.Tensors() {
		o.tensors[tensor.Name] = tensor
	}
	return o
}

// blockSpan returns the rows of the block that holds row r.
func blockSpan(sizes []int32, r int) (first, end int) {
	for _, size := range sizes {
		if first, end = end, end+int(size); r < end {
			break
		}
	}
	return first, end
}

func (o *Network) search(x *table, sizes []int32, firstColumn, dims int) (graph []int32) {
	for r := range x.rows() {
		distance := func(j int32) (sum float64) {
			for c := firstColumn; c < firstColumn+dims; c++ {
				gap := x.value[r*x.cols+c] - x.value[int(j)*x.cols+c]
				sum += gap * gap
			}
			return sum
		}
		var others []int32
		for j, end := blockSpan(sizes, r); j < end; j++ {
			if j != r {
				others = append(others, int32(j))
			}
		}
		slices.SortStableFunc(others, func(a, b int32) int { return cmp.Compare(distance(a), distance(b)) })
		self := slices.Repeat([]int32{int32(r)}, o.architecture.K)
		graph = append(graph, slices.Concat(self[:1], others, self)[:o.architecture.K]...)
	}
	return graph
}

// DropoutKeeps restates the mask that csrc/backend.h defines.
func DropoutKeeps(seed uint32, row, col int, dropout float32) bool {
	h := seed + uint32(row)*0x9E3779B1 + uint32(col)*0x85EBCA77
	h = (h ^ h>>16) * 0x7FEB352D
	h = (h ^ h>>15) * 0x846CA68B
	return h>>8 >= uint32(dropout*(1<<24))
}

func (o *Network) edgeConvs(batch csrc.Batch) (local *table) {
	a := o.architecture
	x := &table{a.Features, widen(batch.Features), make([]float64, len(batch.Features))}
	rows := x.rows()
	var graph []int32
	for e, widths := range a.EdgeConvs {
		switch {
		case batch.Graphs != nil:
			graph = batch.Graphs[e*rows*a.K:][:rows*a.K]
		case e == 0:
			graph = o.search(x, batch.Sizes, a.GraphFirst, a.GraphDims)
		case e > a.StaticGraphs:
			graph = o.search(x, batch.Sizes, 0, x.cols)
		}
		o.Graphs = append(o.Graphs, graph...)
		edges := o.combine(rows*a.K, 2*x.cols, func(edge, c int) []term {
			centre := edge/a.K*x.cols + c%x.cols
			if c >= x.cols {
				return []term{{x, centre, 1}}
			}
			return []term{{x, int(graph[edge])*x.cols + c, 1}, {x, centre, -1}}
		})
		x = o.largest(o.perceptron(fmt.Sprint("edge", e), edges, len(widths)), rows,
			func(r int) (int, int) { return r * a.K, (r + 1) * a.K })
		if e == 0 {
			local = x
		} else {
			local = o.join(local, x)
		}
	}
	return local
}

func (o *Network) logits(batch csrc.Batch, dropoutSeed uint32) *table {
	a := o.architecture
	x := o.edgeConvs(batch)
	if a.Embedding > 0 {
		span := func(r int) (int, int) { return blockSpan(batch.Sizes, r) }
		x = o.join(o.largest(o.perceptron("embedding", x, 1), x.rows(), span), x)
	}
	x = o.perceptron("head", x, len(a.Head))
	if o.training {
		x = o.combine(x.rows(), x.cols, func(r, c int) []term {
			if !DropoutKeeps(dropoutSeed, r, c, a.Dropout) {
				return nil
			}
			return []term{{x, r*x.cols + c, 1 / (1 - float64(a.Dropout))}}
		})
	}
	if len(a.PointHead) > 0 {
		own := &table{a.QueryFeatures, widen(batch.QueryFeatures), make([]float64, len(batch.QueryFeatures))}
		mixed := o.combine(own.rows(), x.cols, func(q, c int) (terms []term) {
			for s := q * a.QueryNeighbours; s < (q+1)*a.QueryNeighbours; s++ {
				terms = append(terms, term{x, int(batch.QueryPoints[s])*x.cols + c, float64(batch.QueryShares[s])})
			}
			return terms
		})
		x = o.perceptron("point_head", o.join(mixed, own), len(a.PointHead))
	}
	return o.linear("classifier", x)
}

// Logits runs inference.
func (o *Network) Logits(batch csrc.Batch) []float64 { return o.logits(batch, 0).value }

// Loss runs a training step, which fills Gradient and updates Statistics. The target needs its ClassWeights.
func (o *Network) Loss(batch csrc.Batch, target csrc.Target) (loss float64) {
	o.training = true
	logits, smoothing, weight := o.logits(batch, target.DropoutSeed), float64(target.Smoothing), 0.0
	for _, label := range target.Labels {
		if label >= 0 {
			weight += float64(target.ClassWeights[label])
		}
	}
	for r, label := range target.Labels {
		if label < 0 {
			continue
		}
		row, gradient, sum := logits.value[r*logits.cols:][:logits.cols], logits.gradient[r*logits.cols:], 0.0
		for _, logit := range row {
			sum += math.Exp(logit)
		}
		for c, logit := range row {
			share := smoothing / float64(len(row))
			if c == int(label) {
				share += 1 - smoothing
			}
			share *= float64(target.ClassWeights[c]) / weight
			loss -= share * math.Log(math.Exp(logit)/sum)
			gradient[c] -= share
			for d := range row {
				gradient[d] += share * math.Exp(row[d]) / sum
			}
		}
	}
	for _, step := range slices.Backward(o.tape) {
		step()
	}
	return loss
}
