package las

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/polder/polder/internal/inorder"
)

// NewHeader returns a header for a new LAZ file in the given point format, with coordinates in steps of 0.001.
// The version is the lowest from 1.2 up that has the format.
func NewHeader(format uint8) (*Header, error) {
	h := &Header{Minor: max(2, oldestMinor(format)), Format: format, Encoding: LAZ, Scale: [3]float64{1e-3, 1e-3, 1e-3}}
	if int(format) < len(formatLengths) {
		h.RecordLength = formatLengths[format]
	}
	if format >= firstExtendedFormat {
		h.GlobalEncoding = wktBit
	}
	if err := h.validate(); err != nil {
		return nil, err
	}
	return h, nil
}

func oldestMinor(format uint8) uint8 {
	return [...]uint8{0, 0, 2, 2, 3, 3, 4}[min(format, firstExtendedFormat)]
}

// WriteOptions tunes writing. The zero value uses all processors. The bytes written do not depend on it.
type WriteOptions struct {
	Threads int
}

// Writer writes a new LAS or LAZ file. It is not safe for concurrent use.
type Writer struct {
	out     *output
	summary summary
	err     error
}

var errWriterClosed = errors.New("las: the writer is closed")

// NewWriter starts a file in dst, which must be empty. It works out the count and bounds from the points, and
// takes all else from header. Cancelling ctx fails the writer. The caller must Close it.
func NewWriter(ctx context.Context, dst io.WriteSeeker, header *Header, opts WriteOptions) (*Writer, error) {
	if header == nil {
		return nil, errors.New("las: NewWriter needs a header")
	}
	h := *header
	if err := h.validate(); err != nil {
		return nil, err
	}
	switch {
	case h.Encoding == COPC:
		return nil, errNotCOPC
	case h.Minor < oldestMinor(h.Format):
		return nil, fmt.Errorf("point format %d needs LAS 1.%d", h.Format, oldestMinor(h.Format))
	case h.Minor < 4 && slices.ContainsFunc(h.VLRs, func(v VLR) bool { return v.Extended }):
		return nil, errors.New("extended records need LAS 1.4")
	}
	out, err := newOutput(ctx, dst, inorder.NewSlots(opts.Threads), &h, newRawHeader(&h), false)
	if err != nil {
		return nil, err
	}
	if err := out.begin(span{}); err != nil {
		out.queue.Close()
		return nil, err
	}
	return &Writer{out: out}, nil
}

// Write appends points, which must be in the header's layout. It does not keep them.
func (w *Writer) Write(records Records) error {
	if w.err != nil || records.Len() == 0 {
		return w.err
	}
	if h := w.out.header; records.format != h.Format || records.length != h.RecordLength {
		return fmt.Errorf("las: points of format %d and %d bytes do not fit a file of format %d and %d bytes",
			records.format, records.length, h.Format, h.RecordLength)
	}
	if w.err = w.out.addPoints(records.data); w.err == nil {
		w.summary.add(records)
	}
	return w.err
}

// Close completes the file. It does not close the destination.
func (w *Writer) Close() error {
	defer w.out.queue.Close()
	err := w.err
	w.err = errWriterClosed
	if err != nil {
		return err
	}
	if err := w.out.endPoints(); err != nil {
		return err
	}
	if err := w.out.raw.setSummary(w.out.header, &w.summary); err != nil {
		return err
	}
	return w.out.finish(span{})
}
