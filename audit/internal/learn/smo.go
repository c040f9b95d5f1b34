package learn

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// program is the quadratic program behind both the SVM and EasyMKL: minimise
// ½ xᵀKx + cᵀx with low ≤ x ≤ high, while the sum of x over each pool stays as it is.
type program struct {
	kernel    *mat.Dense
	x         []float64 // a feasible start, then the solution
	gradient  []float64 // Kx + c, kept true for every sample, in a pool or not
	low, high []float64
	pools     [][]int
	tolerance float64 // on the gradient's spread within a pool
}

func newProgram(kernel *mat.Dense, tolerance float64) *program {
	n, _ := kernel.Dims()
	vector := func() []float64 { return make([]float64, n) }
	return &program{kernel: kernel, x: vector(), gradient: vector(), low: vector(), high: vector(), tolerance: tolerance}
}

// set changes one variable.
func (p *program) set(i int, value float64) {
	floats.AddScaled(p.gradient, value-p.x[i], p.kernel.RawRowView(i))
	p.x[i] = value
}

// solve runs sequential minimal optimisation.
func (p *program) solve(ctx context.Context) error {
	diagonal := make([]float64, len(p.x))
	for i := range diagonal {
		diagonal[i] = p.kernel.At(i, i)
	}
	for range max(1_000_000, 1000*len(p.x)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		moved := false
		for _, pool := range p.pools {
			moved = p.step(pool, diagonal) || moved
		}
		if !moved {
			return nil
		}
	}
	return errors.New("learn: the solver does not converge; normalise the kernels or lower C")
}

// step raises the variable with the lowest gradient, and lowers the partner
// with which the objective falls most. It reports false at the optimum.
func (p *program) step(pool []int, diagonal []float64) bool {
	up, lowest := -1, math.Inf(1)
	for _, i := range pool {
		if p.gradient[i] < lowest && p.x[i] < p.high[i] {
			up, lowest = i, p.gradient[i]
		}
	}
	if up < 0 {
		return false
	}
	row := p.kernel.RawRowView(up)
	down, bestGain, length := -1, 0.0, 0.0
	for _, j := range pool {
		if slope := p.gradient[j] - lowest; slope > p.tolerance && p.x[j] > p.low[j] {
			curvature := max(diagonal[up]+diagonal[j]-2*row[j], 1e-12)
			if slope*slope > bestGain*curvature {
				down, bestGain, length = j, slope*slope/curvature, slope/curvature
			}
		}
	}
	if down < 0 {
		return false
	}
	headroom, legroom := p.high[up]-p.x[up], p.x[down]-p.low[down]
	length = min(length, headroom, legroom)
	raised, lowered := p.x[up]+length, p.x[down]-length
	// A variable must land on its bound exactly, or it would still count as free.
	const rounding = 1 - 1e-12
	if length >= headroom*rounding {
		raised = p.high[up]
	}
	if length >= legroom*rounding {
		lowered = p.low[down]
	}
	p.set(up, raised)
	p.set(down, lowered)
	return true
}
