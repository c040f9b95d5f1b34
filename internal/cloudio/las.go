package cloudio

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/polder/polder/las"
)

type lasSource struct {
	*las.Reader
	threads int
}

func (f *File) openLAS() (las.CRS, error) {
	r, err := las.Open(f.Path)
	if err != nil {
		return las.CRS{}, err
	}
	h := r.Header()
	f.source = lasSource{r, f.threads}
	f.Format = fmt.Sprintf("%s 1.%d, point format %d", h.Encoding, h.Minor, h.Format)
	f.Count, f.HasClass, f.MaxClass = h.Count, true, h.MaxClass()
	for axis := range 3 {
		if isCoordinate(h.Min[axis]) && isCoordinate(h.Max[axis]) {
			f.Min[axis], f.Max[axis] = h.Min[axis], h.Max[axis]
		}
	}
	for _, d := range h.Dimensions() {
		f.Extra = append(f.Extra, d.Name)
	}
	return h.CRS(), nil
}

// StepMetres returns the step in which the file stores an axis (0 to 2), or 0 for a format that states none.
func (f *File) StepMetres(axis int) float64 {
	if s, isLAS := f.source.(lasSource); isLAS {
		return math.Abs(s.Header().Scale[axis]) * [3]float64{f.Horizontal, f.Horizontal, f.Vertical}[axis]
	}
	return 0
}

// isCoordinate is false for NaN too.
func isCoordinate(v float64) bool { return math.Abs(v) < 1e30 }

func (lasSource) family() family { return lasFamily }

func (s lasSource) scan(ctx context.Context, extra []string, visit func(*Batch) error) error {
	h := s.Header()
	opts := las.ReadOptions{Threads: s.threads, Only: las.FieldZ | las.FieldClass | las.FieldFlags | las.FieldIntensity}
	var dims []las.Dimension
	for _, name := range extra {
		all := h.Dimensions()
		dims = append(dims, all[slices.IndexFunc(all, func(d las.Dimension) bool { return d.Name == name })])
		opts.Only |= las.FieldExtra
	}
	var b Batch
	return s.Scan(ctx, opts, func(records las.Records) error {
		b.First = records.First
		b.resize(records.Len(), len(dims))
		for i := range b.X {
			r := records.At(i)
			b.X[i], b.Y[i], b.Z[i] = h.Coordinates(r)
			b.Return[i], b.Returns[i] = r.Returns()
			b.Intensity[i], b.Class[i], b.Withheld[i] = r.Intensity(), r.Class(), r.Withheld()
		}
		for d, values := range b.Extra {
			for i := range values {
				values[i] = float32(dims[d].Value(records.At(i)))
			}
		}
		return visit(&b)
	})
}

func (s lasSource) rewrite(ctx context.Context, dst *os.File, to format, edit Edit) error {
	return s.Rewrite(ctx, dst, las.Edit{Encoding: to.encoding, Extra: edit.Extra, Fill: edit.Fill, Threads: s.threads})
}

// writeLAS writes LAS 1.4 in point format 6, which holds every class code, to a thousandth of the unit.
func writeLAS(ctx context.Context, dst *os.File, to format, opts WriteOptions, produce Producer) error {
	h, err := las.NewHeader(6)
	if err != nil {
		return err
	}
	h.Encoding = to.encoding
	dims, err := h.AddDimensions(opts.Extra...)
	if err != nil {
		return err
	}
	var w *las.Writer
	start := func() (err error) {
		w, err = las.NewWriter(ctx, dst, h, las.WriteOptions{Threads: opts.Threads})
		return err
	}
	err = produce(func(b *Batch) error {
		if w == nil {
			for axis, v := range [3]float64{b.X[0], b.Y[0], b.Z[0]} {
				h.Offset[axis] = math.Trunc(v/1000) * 1000
			}
			if err := start(); err != nil {
				return err
			}
		}
		records, err := toRecords(h, dims, b)
		if err != nil {
			return err
		}
		return w.Write(records)
	})
	if err == nil && w == nil {
		err = start()
	}
	if w != nil {
		if closing := w.Close(); err == nil {
			err = closing
		}
	}
	return err
}

func toRecords(h *las.Header, dims []las.Dimension, b *Batch) (las.Records, error) {
	records, err := h.NewRecords(b.Len())
	for i := 0; i < b.Len() && err == nil; i++ {
		var steps [3]int32
		for axis, v := range [3]float64{b.X[i], b.Y[i], b.Z[i]} {
			step := math.Round((v - h.Offset[axis]) / h.Scale[axis])
			if !(math.Abs(step) <= math.MaxInt32) {
				return records, fmt.Errorf("%c = %g is too far from the first point to be stored in LAS", "XYZ"[axis], v)
			}
			steps[axis] = int32(step)
		}
		r := records.At(i)
		r.SetXYZ(steps[0], steps[1], steps[2])
		r.SetIntensity(valueAt(b.Intensity, i))
		r.SetReturns(valueAt(b.Return, i), valueAt(b.Returns, i))
		r.SetWithheld(valueAt(b.Withheld, i))
		for d := range dims {
			dims[d].Set(r, b.Extra[d][i])
		}
		err = r.SetClass(valueAt(b.Class, i))
	}
	return records, err
}

// valueAt gives zero for an attribute that a batch lacks.
func valueAt[T any](values []T, i int) (v T) {
	if values != nil {
		v = values[i]
	}
	return v
}
