package csrc_test

import (
	"cmp"
	"math"
	"slices"

	"github.com/polder/polder/csrc"
)

// The oracle is the network as the thesis writes it, in float64: whole edge tensors, a concatenated embedding and
// textbook batch norm, differentiated by a tape. It shares none of the core's algebra.
type oracle struct {
	architecture csrc.Architecture
	tensors      map[string]csrc.Tensor
	parameters   []float64
	statistics   []float64
	gradient     []float64
	training     bool
	tape         []func()
	graphs       []int32 // the neighbours that the last pass used
}

type table struct {
	cols            int
	value, gradient []float64
}

func newTable(rows, cols int) *table {
	return &table{cols, make([]float64, rows*cols), make([]float64, rows*cols)}
}

func (t *table) rows() int { return len(t.value) / t.cols }

func widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}

func newOracle(a csrc.Architecture, state csrc.State, training bool) *oracle {
	o := &oracle{
		architecture: a, tensors: map[string]csrc.Tensor{}, training: training,
		parameters: widen(state.Parameters), statistics: widen(state.Statistics),
		gradient: make([]float64, len(state.Parameters)),
	}
	for _, tensor := range a.Tensors() {
		o.tensors[tensor.Name] = tensor
	}
	return o
}

// term is a multiple of one element of a table.
type term struct {
	from   *table
	at     int
	factor float64
}

// combine builds a table whose elements are sums of terms. Gathers, joins, maxima and activations are all this.
func (o *oracle) combine(rows, cols int, terms func(r, c int) []term) *table {
	out, all := newTable(rows, cols), make([][]term, rows*cols)
	for i := range all {
		all[i] = terms(i/cols, i%cols)
		for _, t := range all[i] {
			out.value[i] += t.factor * t.from.value[t.at]
		}
	}
	o.tape = append(o.tape, func() {
		for i := range all {
			for _, t := range all[i] {
				t.from.gradient[t.at] += t.factor * out.gradient[i]
			}
		}
	})
	return out
}

func (o *oracle) join(a, b *table) *table {
	return o.combine(a.rows(), a.cols+b.cols, func(r, c int) []term {
		if c < a.cols {
			return []term{{a, r*a.cols + c, 1}}
		}
		return []term{{b, r*b.cols + c - a.cols, 1}}
	})
}

// largest gives row r the maximum over rows [first, end) = span(r).
func (o *oracle) largest(x *table, rows int, span func(r int) (first, end int)) *table {
	return o.combine(rows, x.cols, func(r, c int) []term {
		best, end := span(r)
		for i := best; i < end; i++ {
			if x.value[i*x.cols+c] > x.value[best*x.cols+c] {
				best = i
			}
		}
		return []term{{x, best*x.cols + c, 1}}
	})
}

func (o *oracle) linear(name string, x *table) *table {
	weight := o.tensors[name+".weight"]
	y := newTable(x.rows(), weight.Shape[1])
	each := func(visit func(xi, wi, yi int)) {
		for r := range x.rows() {
			for i := range x.cols {
				for c := range y.cols {
					visit(r*x.cols+i, weight.Offset+i*y.cols+c, r*y.cols+c)
				}
			}
		}
	}
	each(func(xi, wi, yi int) { y.value[yi] += x.value[xi] * o.parameters[wi] })
	o.tape = append(o.tape, func() {
		each(func(xi, wi, yi int) {
			x.gradient[xi] += y.gradient[yi] * o.parameters[wi]
			o.gradient[wi] += y.gradient[yi] * x.value[xi]
		})
	})
	return y
}

func (o *oracle) batchNorm(name string, y *table) *table {
	u, n := newTable(y.rows(), y.cols), float64(y.rows())
	for c := range y.cols {
		scale, shift := o.tensors[name+".scale"].Offset+c, o.tensors[name+".shift"].Offset+c
		runningMean := &o.statistics[o.tensors[name+".mean"].Offset+c]
		runningVariance := &o.statistics[o.tensors[name+".variance"].Offset+c]
		sum := func(f func(i int) float64) (total float64) {
			for i := c; i < len(y.value); i += y.cols {
				total += f(i)
			}
			return total
		}
		mean, variance := *runningMean, *runningVariance
		if o.training {
			mean = sum(func(i int) float64 { return y.value[i] }) / n
			variance = sum(func(i int) float64 { return (y.value[i] - mean) * (y.value[i] - mean) }) / n
			*runningMean = 0.9**runningMean + 0.1*mean
			*runningVariance = 0.9**runningVariance + 0.1*variance*n/(n-1)
		}
		deviation := math.Sqrt(variance + 1e-5)
		standard := func(i int) float64 { return (y.value[i] - mean) / deviation }
		for i := c; i < len(y.value); i += y.cols {
			u.value[i] = o.parameters[scale]*standard(i) + o.parameters[shift]
		}
		o.tape = append(o.tape, func() {
			o.gradient[shift] = sum(func(i int) float64 { return u.gradient[i] })
			o.gradient[scale] = sum(func(i int) float64 { return u.gradient[i] * standard(i) })
			for i := c; i < len(y.value); i += y.cols {
				y.gradient[i] += o.parameters[scale] / deviation *
					(u.gradient[i] - o.gradient[shift]/n - standard(i)*o.gradient[scale]/n)
			}
		})
	}
	return u
}

func (o *oracle) perceptron(name string, x *table, depth int) *table {
	for d := range depth {
		layer := name + "." + string(rune('0'+d))
		u := o.batchNorm(layer, o.linear(layer, x))
		x = o.combine(u.rows(), u.cols, func(r, c int) []term {
			if u.value[r*u.cols+c] > 0 {
				return []term{{u, r*u.cols + c, 1}}
			}
			return []term{{u, r*u.cols + c, 0.2}}
		})
	}
	return x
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

func (o *oracle) search(x *table, sizes []int32, firstColumn, dims int) (graph []int32) {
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

// dropoutKeeps restates the mask that backend.h defines.
func dropoutKeeps(seed uint32, row, col int, dropout float32) bool {
	h := seed + uint32(row)*0x9E3779B1 + uint32(col)*0x85EBCA77
	h = (h ^ h>>16) * 0x7FEB352D
	h = (h ^ h>>15) * 0x846CA68B
	return h>>8 >= uint32(dropout*(1<<24))
}

func (o *oracle) edgeConvs(batch csrc.Batch) (local *table) {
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
		o.graphs = append(o.graphs, graph...)
		edges := o.combine(rows*a.K, 2*x.cols, func(edge, c int) []term {
			centre := edge/a.K*x.cols + c%x.cols
			if c >= x.cols {
				return []term{{x, centre, 1}}
			}
			return []term{{x, int(graph[edge])*x.cols + c, 1}, {x, centre, -1}}
		})
		x = o.largest(o.perceptron("edge"+string(rune('0'+e)), edges, len(widths)), rows,
			func(r int) (int, int) { return r * a.K, (r + 1) * a.K })
		if e == 0 {
			local = x
		} else {
			local = o.join(local, x)
		}
	}
	return local
}

func (o *oracle) logits(batch csrc.Batch, dropoutSeed uint32) *table {
	a := o.architecture
	x := o.edgeConvs(batch)
	if a.Embedding > 0 {
		span := func(r int) (int, int) { return blockSpan(batch.Sizes, r) }
		x = o.join(o.largest(o.perceptron("embedding", x, 1), x.rows(), span), x)
	}
	x = o.perceptron("head", x, len(a.Head))
	if o.training {
		x = o.combine(x.rows(), x.cols, func(r, c int) []term {
			if !dropoutKeeps(dropoutSeed, r, c, a.Dropout) {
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

// loss runs forward and backward, and leaves the gradient in o.gradient.
func (o *oracle) loss(batch csrc.Batch, target csrc.Target) (loss float64) {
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
