package graphkernel

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/polder/polder/audit/internal/parallel"
	"github.com/polder/polder/audit/internal/simd"
)

// Gram returns, for each kernel, the symmetric matrix over the training graphs.
func (b *Bank) Gram(ctx context.Context) ([]*mat.Dense, error) {
	return b.matrices(ctx, b.training, true)
}

// Compare returns, for each kernel, a matrix with a row per later graph and a
// column per training graph. A row does not depend on the other later graphs.
func (b *Bank) Compare(ctx context.Context, later []Graph) ([]*mat.Dense, error) {
	graphs, err := prepareAll(later)
	if err != nil {
		return nil, err
	}
	rows, err := b.summariseAll(ctx, graphs)
	if err != nil {
		return nil, err
	}
	return b.matrices(ctx, rows, false)
}

// band is how many rows are filled together: they stay in the cache while the
// training graphs stream past, and their mirror image fills whole cache lines.
const band = 16

func (b *Bank) matrices(ctx context.Context, rows []*summary, symmetric bool) ([]*mat.Dense, error) {
	if len(b.training) == 0 {
		return nil, errors.New("graphkernel: the bank was not made by Fit")
	}
	matrices := make([]*mat.Dense, len(b.options.Kernels))
	for r := range matrices {
		matrices[r] = mat.NewDense(len(rows), len(b.training), nil)
	}
	err := parallel.For(ctx, (len(rows)+band-1)/band, b.options.Progress, func(job int) error {
		first, end, columns := job*band, min((job+1)*band, len(rows)), len(b.training)
		if symmetric {
			columns = end
		}
		if err := b.fill(ctx, matrices, rows[first:end], first, columns); err != nil || !symmetric {
			return err
		}
		for _, m := range matrices {
			for j := range end {
				for i := max(first, j+1); i < end; i++ {
					m.Set(j, i, m.At(i, j))
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return matrices, nil
}

// fill compares a band of graphs, whose rows start at first, with the leading training graphs.
func (b *Bank) fill(ctx context.Context, matrices []*mat.Dense, rows []*summary, first, columns int) error {
	var bridges [][attributeSets]float64 // column by column
	if b.wanted[HopperBridgeNormal] {
		bridges = make([][attributeSets]float64, columns*len(rows))
	}
	for at := range bridges {
		if err := ctx.Err(); err != nil {
			return err
		}
		bridges[at] = rows[at%len(rows)].bridge.similarities(b.training[at/len(rows)].bridge)
	}
	for r, k := range b.options.Kernels {
		out, stride := matrices[r].RawMatrix().Data[first*len(b.training):], len(b.training)
		kind, set := k.kind()
		if kind == PropagationNormal {
			for i, row := range rows {
				b.bins[set].addDots(out[i*stride:][:columns], row.bins[set])
			}
			continue
		}
		for j, column := range b.training[:columns] {
			for i, row := range rows {
				switch kind {
				case LaplacianNormal:
					out[i*stride+j] = row.gaussian[set].overlap(&column.gaussian[set])
				case HopperBridgeNormal:
					out[i*stride+j] = bridges[j*len(rows)+i][set]
				default:
					out[i*stride+j] = simd.Dot(row.vectors[k], column.vectors[k])
				}
			}
		}
	}
	return nil
}
