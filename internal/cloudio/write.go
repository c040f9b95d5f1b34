package cloudio

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/las"
)

// Edit says what Rewrite changes.
type Edit struct {
	// Extra names float32 extra dimensions to add, or to replace if the file has them.
	Extra []string
	// Fill is called in file order, on the caller's goroutine, for the points from index first on. It finds their
	// codes in classes and changes what it likes, and sets extra[d][i] to dimension d of point first+i.
	Fill func(first int64, classes []uint8, extra [][]float32) error
}

// CheckOutput reports whether Rewrite would refuse path, so that a command can say so before it does the work.
func (f *File) CheckOutput(path string, opts atomicfile.Options) error {
	to, err := formatOf(path)
	if err != nil {
		return err
	}
	if s, isLAS := f.source.(lasSource); to.encoding == las.COPC && (!isLAS || s.Header().Encoding != las.COPC) {
		return fmt.Errorf("%s: COPC output needs COPC input, which %s is not; name the output .laz", path, f.Path)
	}
	return atomicfile.Check(path, f.protect(opts))
}

func (f *File) protect(opts atomicfile.Options) atomicfile.Options {
	opts.Inputs = append(slices.Clip(opts.Inputs), f.Path)
	return opts
}

// Rewrite writes the cloud to path, whole or not at all, with the edit's classes and extra dimensions and in the
// format that the name tells. It never replaces the cloud itself.
func (f *File) Rewrite(ctx context.Context, path string, opts atomicfile.Options, edit Edit) error {
	if err := f.CheckOutput(path, opts); err != nil {
		return err
	}
	to, _ := formatOf(path)
	if edit.Fill == nil {
		edit.Fill = func(int64, []uint8, [][]float32) error { return nil }
	}
	if to.family != f.source.family() {
		return WriteBatches(ctx, path, WriteOptions{f.protect(opts), edit.Extra, f.threads}, f.converted(ctx, edit))
	}
	fill := edit.Fill
	edit.Fill = func(first int64, classes []uint8, extra [][]float32) error {
		err := fill(first, classes, extra)
		if err == nil && to.family != lasFamily && slices.Max(classes) > f.MaxClass {
			err = fmt.Errorf("%s: class code %d does not fit its class property", f.Path, slices.Max(classes))
		}
		return err
	}
	return atomicfile.Write(path, f.protect(opts), func(dst *os.File) error {
		return f.source.rewrite(ctx, dst, to, edit)
	})
}

// converted carries over the attributes of a Batch, which are those that all formats share.
func (f *File) converted(ctx context.Context, edit Edit) Producer {
	return func(emit func(*Batch) error) error {
		return f.Scan(ctx, func(b *Batch) error {
			edited := *b
			edited.Extra = newExtra(len(edit.Extra), b.Len())
			if err := edit.Fill(b.First, edited.Class, edited.Extra); err != nil {
				return err
			}
			return emit(&edited)
		})
	}
}

// WriteOptions says how to write a new cloud.
type WriteOptions struct {
	atomicfile.Options
	Extra   []string // the names of Batch.Extra
	Threads int
}

// Producer hands a cloud to emit, batch by batch. Only X, Y and Z are needed, and First is ignored; all batches
// must have the same attributes. It may reuse a batch once emit has returned.
type Producer func(emit func(*Batch) error) error

// Write writes a new cloud, whole or not at all, in the format that the name tells. Classes may be nil.
func Write(ctx context.Context, path string, points *cloud.Points, classes []uint8, opts atomicfile.Options) error {
	return WriteBatches(ctx, path, WriteOptions{Options: opts}, func(emit func(*Batch) error) error {
		return emit(&Batch{Points: *points, Class: classes})
	})
}

// WriteBatches is Write for clouds with extra dimensions or withheld points, or too large for memory.
func WriteBatches(ctx context.Context, path string, opts WriteOptions, produce Producer) error {
	to, err := formatOf(path)
	if err != nil {
		return err
	}
	checked := func(emit func(*Batch) error) error {
		return produce(func(b *Batch) error {
			if err := b.check(len(opts.Extra)); err != nil || b.Len() == 0 {
				return err
			}
			return emit(b)
		})
	}
	return atomicfile.Write(path, opts.Options, func(dst *os.File) error {
		write := writeTable
		if to.family == lasFamily {
			write = writeLAS
		}
		if err := write(ctx, dst, to, opts, checked); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
}

func (b *Batch) check(extra int) error {
	n := b.Len()
	ok := len(b.Y) == n && len(b.Z) == n && len(b.Extra) == extra && fits(b.Intensity, n) && fits(b.Return, n) &&
		fits(b.Returns, n) && fits(b.Class, n) && fits(b.Withheld, n)
	if !ok || slices.ContainsFunc(b.Extra, func(values []float32) bool { return len(values) != n }) {
		return errors.New("the points' attributes differ in length")
	}
	for i := range n {
		if !isCoordinate(b.X[i]) || !isCoordinate(b.Y[i]) || !isCoordinate(b.Z[i]) {
			return fmt.Errorf("a point lies at (%g, %g, %g)", b.X[i], b.Y[i], b.Z[i])
		}
	}
	return nil
}

func fits[T any](values []T, n int) bool { return values == nil || len(values) == n }
