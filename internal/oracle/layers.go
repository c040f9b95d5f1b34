package oracle

import (
	"fmt"
	"math"
)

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

// term is a multiple of one element of a table.
type term struct {
	from   *table
	at     int
	factor float64
}

// combine builds a table whose elements are sums of terms. Gathers, joins, maxima and activations are all this.
func (o *Network) combine(rows, cols int, terms func(r, c int) []term) *table {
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

func (o *Network) join(a, b *table) *table {
	return o.combine(a.rows(), a.cols+b.cols, func(r, c int) []term {
		if c < a.cols {
			return []term{{a, r*a.cols + c, 1}}
		}
		return []term{{b, r*b.cols + c - a.cols, 1}}
	})
}

// largest gives row r the maximum over rows [first, end) = span(r).
func (o *Network) largest(x *table, rows int, span func(r int) (first, end int)) *table {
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

func (o *Network) linear(name string, x *table) *table {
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
	each(func(xi, wi, yi int) { y.value[yi] += x.value[xi] * o.Parameters[wi] })
	o.tape = append(o.tape, func() {
		each(func(xi, wi, yi int) {
			x.gradient[xi] += y.gradient[yi] * o.Parameters[wi]
			o.Gradient[wi] += y.gradient[yi] * x.value[xi]
		})
	})
	return y
}

func (o *Network) batchNorm(name string, y *table) *table {
	u, n := newTable(y.rows(), y.cols), float64(y.rows())
	for c := range y.cols {
		scale, shift := o.tensors[name+".scale"].Offset+c, o.tensors[name+".shift"].Offset+c
		runningMean := &o.Statistics[o.tensors[name+".mean"].Offset+c]
		runningVariance := &o.Statistics[o.tensors[name+".variance"].Offset+c]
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
			u.value[i] = o.Parameters[scale]*standard(i) + o.Parameters[shift]
		}
		o.tape = append(o.tape, func() {
			o.Gradient[shift] = sum(func(i int) float64 { return u.gradient[i] })
			o.Gradient[scale] = sum(func(i int) float64 { return u.gradient[i] * standard(i) })
			for i := c; i < len(y.value); i += y.cols {
				y.gradient[i] += o.Parameters[scale] / deviation *
					(u.gradient[i] - o.Gradient[shift]/n - standard(i)*o.Gradient[scale]/n)
			}
		})
	}
	return u
}

func (o *Network) perceptron(name string, x *table, depth int) *table {
	for d := range depth {
		layer := fmt.Sprint(name, ".", d)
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
