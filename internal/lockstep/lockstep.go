// Package lockstep reads several files of the same points side by side.
package lockstep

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

// Reader yields equal runs of points from each of its files. It belongs to one goroutine, which must Close it.
type Reader struct {
	files   []*cloudio.File
	cursors []*cursor
}

type cursor struct {
	next    func() (*cloudio.Batch, bool)
	stop    func()
	failure error
	held    *cloudio.Batch
	used    int
}

// New starts reading the files, with the named extra dimensions. It refuses files of unequal length.
func New(ctx context.Context, files []*cloudio.File, extra ...string) (*Reader, error) {
	r := &Reader{files: files}
	for i, file := range files {
		if file.Count != files[0].Count {
			return nil, r.differ(i, "the first has %s points and the second %s",
				quantity.Grouped(files[0].Count), quantity.Grouped(file.Count))
		}
	}
	for _, file := range files {
		c := &cursor{held: &cloudio.Batch{}}
		c.next, c.stop = iter.Pull(func(yield func(*cloudio.Batch) bool) {
			c.failure = file.Scan(ctx, func(b *cloudio.Batch) error {
				if !yield(b) {
					return errors.New("abandoned")
				}
				return nil
			}, extra...)
		})
		r.cursors = append(r.cursors, c)
	}
	return r, nil
}

// Next returns the next 1 to limit points of each file, without intensities and returns. They are valid until the
// following call. It fails at the first point that is not in the same place in all files, and past their end.
func (r *Reader) Next(limit int) ([]*cloudio.Batch, error) {
	for i, c := range r.cursors {
		for c.used == c.held.Len() {
			batch, more := c.next()
			if !more {
				return nil, cmp.Or(c.failure, fmt.Errorf("%s: the points end early", r.files[i].Path))
			}
			c.held, c.used = batch, 0
		}
		limit = min(limit, c.held.Len()-c.used)
	}
	batches := make([]*cloudio.Batch, len(r.cursors))
	for i, c := range r.cursors {
		batches[i] = part(c.held, c.used, c.used+limit)
		c.used += limit
		if i > 0 {
			if err := r.checkPlaces(i, batches[0], batches[i]); err != nil {
				return nil, err
			}
		}
	}
	return batches, nil
}

// Close stops reading. It leaves the files open.
func (r *Reader) Close() {
	for _, c := range r.cursors {
		c.stop()
	}
}

func part(b *cloudio.Batch, from, to int) *cloudio.Batch {
	p := &cloudio.Batch{First: b.First + int64(from), Class: b.Class[from:to], Withheld: b.Withheld[from:to]}
	p.X, p.Y, p.Z = b.X[from:to], b.Y[from:to], b.Z[from:to]
	for _, values := range b.Extra {
		p.Extra = append(p.Extra, values[from:to])
	}
	return p
}

// checkPlaces allows what rounding to the coarser file's steps can do, and at least half a millimetre.
func (r *Reader) checkPlaces(file int, a, b *cloudio.Batch) error {
	for axis, values := range [3][2][]float64{{a.X, b.X}, {a.Y, b.Y}, {a.Z, b.Z}} {
		tolerance := 0.51 * max(0.001, r.files[0].StepMetres(axis), r.files[file].StepMetres(axis))
		for i, ours := range values[0] {
			if theirs := values[1][i]; !(math.Abs(ours-theirs) <= tolerance) {
				return r.differ(file, "point %s has %c = %.3f in the first and %.3f in the second",
					quantity.Grouped(a.First+int64(i)+1), "xyz"[axis], ours, theirs)
			}
		}
	}
	return nil
}

func (r *Reader) differ(file int, format string, args ...any) error {
	return fmt.Errorf("the points of %s and %s differ: %s; both must hold the same points in the same order",
		r.files[0].Path, r.files[file].Path, fmt.Sprintf(format, args...))
}
