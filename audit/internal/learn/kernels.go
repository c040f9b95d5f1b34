package learn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/polder/polder/audit/internal/parallel"
	"github.com/polder/polder/audit/internal/simd"
)

var errKernelNotFinite = errors.New("learn: a kernel holds NaN or infinity")

// checkKernels requires kernels of one shape, with a column per training sample.
func checkKernels(kernels []*mat.Dense, samples int) error {
	if len(kernels) == 0 || samples == 0 {
		return errors.New("learn: there are no kernels or no training samples")
	}
	for r, kernel := range kernels {
		if kernel == nil {
			return fmt.Errorf("learn: kernel %d is nil", r)
		}
		wanted, _ := kernels[0].Dims()
		if rows, columns := kernel.Dims(); rows != wanted || columns != samples {
			return fmt.Errorf("learn: kernel %d is %d×%d, not %d×%d", r, rows, columns, wanted, samples)
		}
	}
	return nil
}

// RBF returns exp(−gamma·‖a[i] − b[j]‖²) for all rows of a and b. Passing one
// matrix twice halves the work.
func RBF(ctx context.Context, a, b *mat.Dense, gamma float64) (*mat.Dense, error) {
	if a == nil || b == nil || a.IsEmpty() || b.IsEmpty() {
		return nil, errNoSamples
	}
	rows, width := a.Dims()
	columns, otherWidth := b.Dims()
	if width != otherWidth {
		return nil, fmt.Errorf("learn: samples of %d features cannot be compared with samples of %d", width, otherWidth)
	}
	if !finite(gamma) || gamma <= 0 {
		return nil, fmt.Errorf("learn: gamma (%g) must be positive", gamma)
	}
	normsA, normsB := squaredNorms(a), squaredNorms(b)
	kernel := mat.NewDense(rows, columns, nil)
	const band = 16 // rows of a that stay in cache while b streams past
	err := parallel.For(ctx, (rows+band-1)/band, nil, func(job int) error {
		first, end := job*band, min((job+1)*band, rows)
		for j := range columns {
			if a == b {
				first = max(first, j)
			}
			for i := first; i < end; i++ {
				distance := normsA[i] + normsB[j] - 2*simd.Dot(a.RawRowView(i), b.RawRowView(j))
				kernel.Set(i, j, math.Exp(-gamma*max(distance, 0)))
				if a == b {
					kernel.Set(j, i, kernel.At(i, j))
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return kernel, nil
}

func squaredNorms(m *mat.Dense) []float64 {
	norms := make([]float64, m.RawMatrix().Rows)
	for i := range norms {
		norms[i] = simd.Dot(m.RawRowView(i), m.RawRowView(i))
	}
	return norms
}

// Submatrix copies the listed rows and columns of a kernel, as a fold needs them.
// It returns nil, which TrainSVM and Predict refuse, if a list is empty or out of range.
func Submatrix(kernel *mat.Dense, rows, columns []int) *mat.Dense {
	if kernel == nil || !within(rows, kernel.RawMatrix().Rows) || !within(columns, kernel.RawMatrix().Cols) {
		return nil
	}
	sub := mat.NewDense(len(rows), len(columns), nil)
	for i, row := range rows {
		from, to := kernel.RawRowView(row), sub.RawRowView(i)
		for j, column := range columns {
			to[j] = from[column]
		}
	}
	return sub
}

func within(indices []int, size int) bool {
	return len(indices) > 0 && slices.Min(indices) >= 0 && slices.Max(indices) < size
}
