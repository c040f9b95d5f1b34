package cloudio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/polder/polder/internal/inorder"
)

// blockBytes is the size of the blocks that are parsed in parallel, and so the limit on a line of text.
const blockBytes = 1 << 20

// block is some whole rows as they are in the file.
type block struct {
	data  []byte
	first int64 // the number of its first line or vertex, from 1
}

// rows is the body of a text or PLY cloud.
type rows interface {
	// blocks visits the rows in order and returns what follows them.
	blocks(visit func(block) error) (rest io.Reader, err error)
	// parse returns the values of each picked column, and how many rows there are.
	parse(b block, picked []column) (values [][]float64, n int, err error)
	// edit returns the rows with values in the edited columns.
	edit(b block, edited []column, values [][]float64) []byte
	// editHeader returns the header for an edit, and the rows to make it with.
	editHeader(to format, edited, added []column) (string, rows, error)
}

// table is a cloud of rows and named columns.
type table struct {
	*os.File
	columns
	rows    rows
	kind    family
	threads int
	// Intensities are multiplied, after a shift, where they would not survive as 16-bit whole numbers.
	intensityShift, intensityScale float64
}

func (t *table) family() family { return t.kind }

// readError marks a fault of the input, which gets the file's name, apart from those of the caller's functions.
type readError struct{ error }

func (t *table) each(ctx context.Context, slots inorder.Slots, picked []column, visit func(block, [][]float64, int) error) (io.Reader, error) {
	queue := inorder.New(ctx, slots)
	defer queue.Close()
	rest, err := t.rows.blocks(func(b block) error {
		var values [][]float64
		var n int
		return queue.Add(inorder.Job{
			Bytes: len(b.data) * (1 + len(picked)),
			Work: func() (err error) {
				values, n, err = t.rows.parse(b, picked)
				return err
			},
			Finish: func() error { return visit(b, values, n) },
		})
	})
	if err == nil {
		err = queue.Flush()
	}
	if fault, ok := errors.AsType[readError](err); ok {
		err = fmt.Errorf("%s: %w", t.Name(), fault.error)
	}
	return rest, err
}

// survey checks every row, and finds what a LAS header would state.
func (t *table) survey(ctx context.Context, info *Info) error {
	picked := t.pick(allRoles, nil)
	var low, high [roleIntensity + 1]float64
	for r := range low {
		low[r], high[r] = math.Inf(1), math.Inf(-1)
	}
	_, err := t.each(ctx, inorder.NewSlots(t.threads), picked, func(_ block, values [][]float64, n int) error {
		info.Count += int64(n)
		for i, c := range picked {
			if c.role > roleIntensity {
				break
			}
			for _, v := range values[i] {
				if v < low[c.role] {
					low[c.role] = v
				}
				if v > high[c.role] {
					high[c.role] = v
				}
			}
		}
		return nil
	})
	if info.Count > 0 {
		info.Min, info.Max = [3]float64(low[:]), [3]float64(high[:])
	}
	info.HasClass, info.Extra = t.at[roleClass] >= 0, t.extra()
	t.intensityScale = 1
	if weakest, strongest := min(low[roleIntensity], 0), high[roleIntensity]; strongest > weakest &&
		(weakest < 0 || strongest <= 1 || strongest > math.MaxUint16) {
		t.intensityShift, t.intensityScale = -weakest, math.MaxUint16/(strongest-weakest)
	}
	return err
}

func (t *table) scan(ctx context.Context, extra []string, visit func(*Batch) error) error {
	picked := t.pick(allRoles, extra)
	var b Batch
	_, err := t.each(ctx, inorder.NewSlots(t.threads), picked, func(_ block, values [][]float64, n int) error {
		if n == 0 {
			return nil
		}
		b.First += int64(b.Len())
		b.Class, b.Withheld, b.Extra = resized(b.Class, n), resized(b.Withheld, n), nil
		clear(b.Class)
		clear(b.Withheld)
		for i, c := range picked {
			t.store(&b, c.role, values[i])
		}
		view := b // visit may shorten what it gets
		return visit(&view)
	})
	return err
}

func (t *table) store(b *Batch, r role, values []float64) {
	switch r {
	case roleX:
		b.X = values
	case roleY:
		b.Y = values
	case roleZ:
		b.Z = values
	case roleIntensity:
		b.Intensity = convert(b.Intensity, values, func(v float64) uint16 {
			if v = (v + t.intensityShift) * t.intensityScale; v > 0 {
				return uint16(v + 0.5)
			}
			return 0
		})
	case roleReturn:
		b.Return = convert(b.Return, values, toByte)
	case roleReturns:
		b.Returns = convert(b.Returns, values, toByte)
	case roleClass:
		b.Class = convert(b.Class, values, toByte)
	case roleWithheld:
		b.Withheld = convert(b.Withheld, values, func(v float64) bool { return v > 0 })
	case roleExtra:
		b.Extra = append(b.Extra, convert(nil, values, func(v float64) float32 { return float32(v) }))
	}
}

func convert[From, To any](dst []To, src []From, f func(From) To) []To {
	dst = resized(dst, len(src))
	for i, v := range src {
		dst[i] = f(v)
	}
	return dst
}

// toByte reads an empty cell as 0.
func toByte(v float64) uint8 {
	if v > 0 {
		return uint8(v)
	}
	return 0
}

func widen[T uint8 | uint16 | float32](values []T) []float64 {
	return convert(nil, values, func(v T) float64 { return float64(v) })
}

func (t *table) rewrite(ctx context.Context, dst *os.File, to format, edit Edit) error {
	edited, added, err := t.place(edit.Extra)
	if err != nil {
		return fmt.Errorf("%s: %w", t.Name(), err)
	}
	header, editor, err := t.rows.editHeader(to, edited, added)
	if err != nil {
		return fmt.Errorf("%s: %w", t.Name(), err)
	}
	if _, err := dst.WriteString(header); err != nil {
		return err
	}
	slots := inorder.NewSlots(t.threads)
	writes := inorder.New(ctx, slots)
	defer writes.Close()
	first := int64(0)
	rest, err := t.each(ctx, slots, t.pick([]role{roleClass}, nil), func(b block, old [][]float64, n int) error {
		classes, extra := make([]uint8, n), newExtra(len(edit.Extra), n)
		if len(old) > 0 {
			classes = convert(classes, old[0], toByte)
		}
		if n > 0 {
			if err := edit.Fill(first, classes, extra); err != nil {
				return err
			}
		}
		first += int64(n)
		values := [][]float64{widen(classes)}
		for _, dimension := range extra {
			values = append(values, widen(dimension))
		}
		return writes.Add(writeJob(dst, len(b.data), func() []byte { return editor.edit(b, edited, values) }))
	})
	if err != nil {
		return err
	}
	if err := writes.Flush(); err != nil {
		return err
	}
	_, err = io.Copy(dst, rest)
	return err
}

func writeJob(dst io.Writer, size int, render func() []byte) inorder.Job {
	var data []byte
	return inorder.Job{
		Bytes: size,
		Work: func() error {
			data = render()
			return nil
		},
		Finish: func() error {
			_, err := dst.Write(data)
			return err
		},
	}
}

func newExtra(dimensions, n int) [][]float32 {
	extra := make([][]float32, dimensions)
	for d := range extra {
		extra[d] = make([]float32, n)
	}
	return extra
}
