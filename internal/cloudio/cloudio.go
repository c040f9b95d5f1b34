// Package cloudio reads and writes point clouds of every supported format, in metres. Errors name the file.
package cloudio

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/polder/polder/cloud"
)

// Options says how to read a cloud. The zero value suits most files.
type Options struct {
	// Units overrides what the file states: "m", "ft" or "us-ft", or horizontal and vertical apart, as in "ft,m".
	Units string
	// Columns names the columns of a text file in order, as in "x,y,z,-,class", in place of its header.
	Columns string
	Threads int // 0 for all processors
}

// Info describes a cloud.
type Info struct {
	Path   string `json:"path"`
	Format string `json:"format"` // such as "LAZ 1.4, point format 6"
	Count  int64  `json:"points"`
	// The bounds, in metres. For LAS they are the header's word: points may lie outside.
	Min [3]float64 `json:"min"`
	Max [3]float64 `json:"max"`
	CRS string     `json:"crs"` // empty if none is stated
	// EPSG is the code of the horizontal system, or 0.
	EPSG int `json:"epsg,omitempty"`
	// Units is for people, such as "metres (assumed)".
	Units string `json:"units"`
	// Metres per unit of the file's X and Y, and of its Z.
	Horizontal float64  `json:"horizontal_unit_m"`
	Vertical   float64  `json:"vertical_unit_m"`
	HasClass   bool     `json:"has_class"`        // false for a text or PLY cloud without a class column
	MaxClass   uint8    `json:"-"`                // the highest code that a rewrite can store
	Extra      []string `json:"extra_dimensions"` // the names that Scan accepts
}

// Batch is a run of points. Every slice is as long as X; those of cloud.Points are nil if the file lacks them.
type Batch struct {
	First int64 // the index in the file of the first point
	cloud.Points
	Class    []uint8     // without flags; 0 if the file has no classes
	Withheld []bool      // marked as not to be used
	Extra    [][]float32 // the extra dimensions asked for, in that order
}

// source is an open cloud of one format, in the file's own units.
type source interface {
	scan(ctx context.Context, extra []string, visit func(*Batch) error) error
	// rewrite copies the cloud with all its attributes to a format of its own family.
	rewrite(ctx context.Context, dst *os.File, to format, edit Edit) error
	family() family
	Close() error
}

// File is an open cloud. It can be scanned any number of times, also concurrently.
type File struct {
	Info
	source  source
	threads int
}

// Open opens a cloud. It refuses one whose coordinates are not lengths on a map, such as degrees.
// Text and PLY clouds state no bounds, so opening them takes one pass over the file.
func Open(ctx context.Context, path string, opts Options) (*File, error) {
	f, unusable, err := open(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	if unusable != nil {
		f.Close()
		return nil, fmt.Errorf("%s: %w", path, unusable)
	}
	return f, nil
}

// Describe is Open for callers that only want the Info. It also describes a cloud in degrees, in its own units.
func Describe(ctx context.Context, path string, opts Options) (Info, error) {
	f, _, err := open(ctx, path, opts)
	if err != nil {
		return Info{}, err
	}
	return f.Info, f.Close()
}

func open(ctx context.Context, path string, opts Options) (f *File, unusable, err error) {
	override, err := parseUnits(opts.Units)
	if err != nil {
		return nil, nil, err
	}
	stat, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	case !stat.Mode().IsRegular():
		return nil, nil, fmt.Errorf("%s: a folder, pipe or device, where a point cloud file is expected", path)
	case stat.Size() == 0:
		return nil, nil, fmt.Errorf("%s: the file is empty", path)
	}
	f = &File{Info: Info{Path: path}, threads: opts.Threads}
	stated, err := f.openSource(ctx, stat.Size(), opts)
	if err != nil {
		return nil, nil, err
	}
	return f, f.settleUnits(stated, override), nil
}

// Close releases the file.
func (f *File) Close() error { return f.source.Close() }

// Scan calls visit with all points in file order, a batch at a time, on the caller's goroutine, with the named
// extra dimensions. Memory does not grow with the file. A batch is valid only until visit returns.
func (f *File) Scan(ctx context.Context, visit func(*Batch) error, extra ...string) error {
	for _, name := range extra {
		if !slices.Contains(f.Extra, name) {
			return fmt.Errorf("%s: no extra dimension is named %q; it has [%s]", f.Path, name, strings.Join(f.Extra, ", "))
		}
	}
	return f.source.scan(ctx, extra, func(b *Batch) error {
		multiply(b.X, f.Horizontal)
		multiply(b.Y, f.Horizontal)
		multiply(b.Z, f.Vertical)
		return visit(b)
	})
}

func multiply(values []float64, factor float64) {
	if factor != 1 {
		for i := range values {
			values[i] *= factor
		}
	}
}

// ReadAll returns all points, with the named extra dimensions.
func (f *File) ReadAll(ctx context.Context, extra ...string) (*Batch, error) {
	all := &Batch{Extra: make([][]float32, len(extra))}
	err := f.Scan(ctx, func(b *Batch) error {
		// Room grows with the points that were really there, not on the header's word.
		room := int(min(f.Count, 64*(b.First+int64(b.Len()))))
		all.X, all.Y, all.Z = extend(all.X, b.X, room), extend(all.Y, b.Y, room), extend(all.Z, b.Z, room)
		all.Intensity = extend(all.Intensity, b.Intensity, room)
		all.Return, all.Returns = extend(all.Return, b.Return, room), extend(all.Returns, b.Returns, room)
		all.Class, all.Withheld = extend(all.Class, b.Class, room), extend(all.Withheld, b.Withheld, room)
		for d := range extra {
			all.Extra[d] = extend(all.Extra[d], b.Extra[d], room)
		}
		return nil
	}, extra...)
	if err != nil {
		return nil, err
	}
	return all, nil
}

func extend[T any](all, more []T, room int) []T {
	if len(all)+len(more) > cap(all) {
		all = append(make([]T, 0, max(room, len(all)+len(more))), all...)
	}
	return append(all, more...)
}

// ReadAll opens a cloud and returns all its points, with the named extra dimensions.
func ReadAll(ctx context.Context, path string, opts Options, extra ...string) (*Batch, error) {
	f, err := Open(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.ReadAll(ctx, extra...)
}

// resize makes room for n points with every attribute, of any content.
func (b *Batch) resize(n, extra int) {
	b.X, b.Y, b.Z = resized(b.X, n), resized(b.Y, n), resized(b.Z, n)
	b.Intensity, b.Return, b.Returns = resized(b.Intensity, n), resized(b.Return, n), resized(b.Returns, n)
	b.Class, b.Withheld = resized(b.Class, n), resized(b.Withheld, n)
	b.Extra = resized(b.Extra, extra)
	for d := range b.Extra {
		b.Extra[d] = resized(b.Extra[d], n)
	}
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
