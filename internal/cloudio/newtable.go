package cloudio

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/polder/polder/internal/inorder"
)

// writeTable writes a new text or binary PLY cloud, with a column for each attribute that the points have.
func writeTable(ctx context.Context, dst *os.File, to format, opts WriteOptions, produce Producer) error {
	const pointsPerJob = 1 << 15
	queue := inorder.New(ctx, inorder.NewSlots(opts.Threads))
	defer queue.Close()
	var layout []column
	count := int64(0)
	err := produce(func(b *Batch) error {
		for from := 0; from < b.Len(); from += pointsPerJob {
			columns, values := b.asColumns(opts.Extra, from, min(from+pointsPerJob, b.Len()))
			if layout == nil {
				layout = columns
				if _, err := dst.WriteString(tableHeader(to, layout, 0)); err != nil {
					return err
				}
			}
			if !slices.Equal(columns, layout) {
				return errors.New("the batches differ in their attributes")
			}
			if err := queue.Add(writeJob(dst, 8*len(values)*len(values[0]), func() []byte { return tableRows(to, columns, values) })); err != nil {
				return err
			}
		}
		count += int64(b.Len())
		return nil
	})
	if err != nil {
		return err
	}
	if err := queue.Flush(); err != nil {
		return err
	}
	if layout == nil {
		layout, _ = (&Batch{Extra: make([][]float32, len(opts.Extra))}).asColumns(opts.Extra, 0, 0)
	}
	_, err = dst.WriteAt([]byte(tableHeader(to, layout, count)), 0)
	return err
}

// asColumns copies the attributes of some of the points.
func (b *Batch) asColumns(extra []string, from, to int) (columns []column, values [][]float64) {
	add := func(name string, r role, v []float64) {
		columns, values = append(columns, column{name, r, len(columns)}), append(values, v)
	}
	for r, v := range [][]float64{b.X, b.Y, b.Z} {
		add(roleNames[r][0], role(r), slices.Clone(v[from:to]))
	}
	if b.Intensity != nil {
		add(roleNames[roleIntensity][0], roleIntensity, widen(b.Intensity[from:to]))
	}
	for i, v := range [][]uint8{b.Return, b.Returns, b.Class} {
		if r := roleReturn + role(i); v != nil {
			add(roleNames[r][0], r, widen(v[from:to]))
		}
	}
	if b.Withheld != nil {
		add(roleNames[roleWithheld][0], roleWithheld, convert(nil, b.Withheld[from:to], func(withheld bool) float64 {
			if withheld {
				return 1
			}
			return 0
		}))
	}
	for d, name := range extra {
		add(columnName(name), roleExtra, widen(b.Extra[d][from:to]))
	}
	return columns, values
}

// tableHeader has the same length for any count, so that it can be written again once that is known.
func tableHeader(to format, layout []column, count int64) string {
	if to.family == textFamily {
		return strings.Join(convert(nil, layout, func(c column) string { return c.name }), string(to.separator)) + "\n"
	}
	digits := strconv.FormatInt(count, 10)
	return fmt.Sprintf("%s\nformat %s 1.0\ncomment Polder%*s\nelement vertex %s\n%send_header\n",
		plySignature, littleEndian, 20-len(digits), "", digits, plyProperties(layout))
}

func tableRows(to format, layout []column, values [][]float64) []byte {
	if to.family == plyFamily {
		return newBinaryRows(&plyHeader{encoding: littleEndian}, nil).edit(block{}, layout, values)
	}
	out := make([]byte, 0, 8*len(layout)*len(values[0]))
	for row := range values[0] {
		for i, c := range layout {
			out = append(appendNumber(out, values[i][row], c.role, '.', to.separator), to.separator)
		}
		out[len(out)-1] = '\n'
	}
	return out
}
