package evaluate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/quantity"
)

// Comparison is an open pair of clouds.
type Comparison struct {
	Truth, Predicted *cloudio.File
}

// Open opens both clouds, and refuses them unless both have classes and equally many points.
func (p Pair) Open(ctx context.Context, opts cloudio.Options) (*Comparison, error) {
	truth, err := openLabelled(ctx, p.Truth, opts)
	if err != nil {
		return nil, err
	}
	predicted, err := openLabelled(ctx, p.Predicted, opts)
	if err != nil {
		truth.Close()
		return nil, err
	}
	c := &Comparison{truth, predicted}
	if truth.Count != predicted.Count {
		c.Close()
		return nil, c.differ("the first has %s points and the second %s", quantity.Grouped(truth.Count), quantity.Grouped(predicted.Count))
	}
	return c, nil
}

func openLabelled(ctx context.Context, path string, opts cloudio.Options) (*cloudio.File, error) {
	file, err := cloudio.Open(ctx, path, opts)
	if err == nil && !file.HasClass {
		file.Close()
		return nil, fmt.Errorf("%s: it has no class column; name one in its header or with --columns", path)
	}
	return file, err
}

// Close releases both files.
func (c *Comparison) Close() {
	c.Truth.Close()
	c.Predicted.Close()
}

func (c *Comparison) differ(format string, args ...any) error {
	return fmt.Errorf("the points of %s and %s differ: %s; both must hold the same points in the same order",
		c.Truth.Path, c.Predicted.Path, fmt.Sprintf(format, args...))
}

// Scan calls visit with each batch of the truth and the predicted codes of its points. It fails at the first
// point that is not in the same place in both clouds.
func (c *Comparison) Scan(ctx context.Context, visit func(truth *cloudio.Batch, predicted []uint8) error) error {
	var failure error
	next, stop := iter.Pull(func(yield func(*cloudio.Batch) bool) {
		failure = c.Predicted.Scan(ctx, func(b *cloudio.Batch) error {
			if !yield(b) {
				return errors.New("abandoned")
			}
			return nil
		})
	})
	defer stop()

	held, used := &cloudio.Batch{}, 0 // the files' batches need not be equally long
	var codes []uint8
	err := c.Truth.Scan(ctx, func(truth *cloudio.Batch) error {
		for codes = codes[:0]; len(codes) < truth.Len(); {
			if used == held.Len() {
				var more bool
				if held, more = next(); !more {
					return cmp.Or(failure, c.differ("the second ends early"))
				}
				used = 0
			}
			n := min(truth.Len()-len(codes), held.Len()-used)
			if err := c.checkPlaces(truth, len(codes), held, used, n); err != nil {
				return err
			}
			codes = append(codes, held.Class[used:used+n]...)
			used += n
		}
		return visit(truth, codes)
	})
	if err != nil {
		return err
	}
	next() // lets the second scan end, and report what it finds there
	return failure
}

// checkPlaces allows what rounding to the coarser file's steps can do, and at least half a millimetre.
func (c *Comparison) checkPlaces(a *cloudio.Batch, fromA int, b *cloudio.Batch, fromB, n int) error {
	for axis, values := range [3][2][]float64{{a.X, b.X}, {a.Y, b.Y}, {a.Z, b.Z}} {
		tolerance := 0.51 * max(0.001, c.Truth.StepMetres(axis), c.Predicted.StepMetres(axis))
		theirs := values[1][fromB:][:n]
		for i, ours := range values[0][fromA:][:n] {
			if !(math.Abs(ours-theirs[i]) <= tolerance) {
				return c.differ("point %s has %c = %.3f in the first and %.3f in the second",
					quantity.Grouped(a.First+int64(fromA+i)+1), "xyz"[axis], ours, theirs[i])
			}
		}
	}
	return nil
}
