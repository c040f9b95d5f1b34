package learn

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// easyMKL weighs kernels as Aiolli and Donini (2015) do. It finds the nearest
// points of the two classes' convex hulls under the summed kernel, with lambda
// pulling them to the class means. A kernel's weight is its share of their
// squared distance.
func easyMKL(ctx context.Context, kernels []*mat.Dense, y []bool, lambda float64) ([]float64, error) {
	weights := make([]float64, len(kernels))
	floats.AddConst(1/float64(len(kernels)), weights)
	if positives := countTrue(y); len(kernels) == 1 || positives == 0 || positives == len(y) {
		return weights, nil
	}
	sum := combine(kernels, floats.ScaleTo(make([]float64, len(kernels)), (1-lambda)*float64(len(kernels)), weights))
	// The solution, and the gradient with it, shrinks with the number of samples.
	p := newProgram(sum, 1e-4/float64(len(y)))
	p.pools = make([][]int, 2)
	for i, yes := range y {
		sum.Set(i, i, sum.At(i, i)+lambda)
		p.pools[classOf(yes)] = append(p.pools[classOf(yes)], i)
	}
	for _, i := range p.pools[0] {
		p.low[i] = math.Inf(-1)
		p.set(i, -1/float64(len(p.pools[0])))
	}
	for _, i := range p.pools[1] {
		p.high[i] = math.Inf(1)
		p.set(i, 1/float64(len(p.pools[1])))
	}
	if err := p.solve(ctx); err != nil {
		return nil, err
	}
	x := mat.NewVecDense(len(y), p.x)
	distances := make([]float64, len(kernels))
	for r, kernel := range kernels {
		distances[r] = max(mat.Inner(x, kernel, x), 0)
	}
	if total := floats.Sum(distances); total > 0 {
		floats.ScaleTo(weights, 1/total, distances)
	}
	return weights, nil
}

// combine returns the weighted sum of kernels.
func combine(kernels []*mat.Dense, weights []float64) *mat.Dense {
	rows, columns := kernels[0].Dims()
	sum := mat.NewDense(rows, columns, nil)
	for i := range rows {
		for r, kernel := range kernels {
			floats.AddScaled(sum.RawRowView(i), weights[r], kernel.RawRowView(i))
		}
	}
	return sum
}
