package las

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/polder/polder/internal/inorder"
	"github.com/polder/polder/las/internal/laz"
)

// output lays a file out from front to back, then returns to the front to fill in what has become known.
type output struct {
	ctx    context.Context
	dst    io.WriteSeeker
	buf    *bufio.Writer
	offset int64
	queue  *inorder.Queue

	header *Header
	raw    rawHeader
	spec   *laz.Spec // nil for plain LAS
	source *Reader   // the file being rewritten, if any

	pointOffset int64
	filling     []byte // records of the chunk that is not full yet
	chunks      []laz.Chunk
	tableOffset int64
}

// newOutput takes over h and raw. With ownChunks the caller decides where chunks end.
func newOutput(ctx context.Context, dst io.WriteSeeker, slots inorder.Slots, h *Header, raw rawHeader, ownChunks bool) (*output, error) {
	if dst == nil || h.Encoding > COPC {
		return nil, errors.New("las: an output needs a destination and a known encoding")
	}
	o := &output{ctx: ctx, dst: dst, buf: bufio.NewWriterSize(dst, 64<<10), header: h, raw: raw}
	h.VLRs = slices.DeleteFunc(slices.Clone(h.VLRs), func(v VLR) bool {
		key := v.key()
		return key == laszipRecord || key == lasindexRecord || key == copcHierarchyRecord ||
			key.userID == copcInfoRecord.userID && h.Encoding != COPC
	})
	raw[atFormat] = h.Format
	le.PutUint16(raw[atRecordLength:], uint16(h.RecordLength))
	if h.Encoding != LAS {
		size := batchPoints(h.RecordLength)
		if ownChunks {
			size = laz.VariableChunks
		}
		var err error
		if o.spec, err = laz.NewSpec(h.Format, h.RecordLength, uint32(size)); err != nil {
			return nil, err
		}
		raw[atFormat] |= compressedBit
		h.VLRs = append(h.VLRs, laszipRecord.with("Polder", o.spec.Bytes()))
	}
	o.queue = inorder.New(ctx, slots)
	return o, nil
}

func (o *output) Write(p []byte) (int, error) {
	if err := o.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := o.buf.Write(p)
	o.offset += int64(n)
	return n, err
}

func (o *output) write(p []byte) error {
	_, err := o.Write(p)
	return err
}

// copySpan copies bytes of the source. The waveform pointer in the header moves along with them.
func (o *output) copySpan(s span) error {
	if s.size == 0 {
		return nil
	}
	if o.source == nil {
		return errors.New("a record that was too large to load can only be copied by Rewrite")
	}
	o.moveWaveformPointer(s)
	_, err := io.CopyN(o, o.source.section(s), s.size)
	return err
}

func (o *output) moveWaveformPointer(next span) {
	if o.source == nil {
		return
	}
	if at := o.source.waveformOffset(); at > 0 && at >= next.offset && at < next.end() {
		le.PutUint64(o.raw[atWaveformOffset:], uint64(o.offset+at-next.offset))
	}
}

// writeVLRs writes the ordinary or the extended records and returns their number.
func (o *output) writeVLRs(extended bool) (count uint32, err error) {
	for _, v := range o.header.VLRs {
		if v.Extended != extended {
			continue
		}
		var unloaded span
		if v.Data == nil {
			unloaded = v.body
		}
		head, err := v.encodeHead(int64(len(v.Data)) + unloaded.size)
		if err != nil {
			return 0, err
		}
		o.moveWaveformPointer(span{v.body.offset - int64(len(v.head)), int64(len(v.head))})
		if err := o.write(append(head, v.Data...)); err != nil {
			return 0, err
		}
		if err := o.copySpan(unloaded); err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}

// writeFront writes the header and the ordinary records, at the start of the file.
func (o *output) writeFront() error {
	if err := o.seek(0); err != nil {
		return err
	}
	if err := o.write(o.raw); err != nil {
		return err
	}
	count, err := o.writeVLRs(false)
	le.PutUint32(o.raw[atVLRCount:], count)
	return err
}

func (o *output) seek(offset int64) error {
	if err := o.buf.Flush(); err != nil {
		return err
	}
	o.offset = offset
	_, err := o.dst.Seek(offset, io.SeekStart)
	return err
}

// begin writes all that precedes the points.
func (o *output) begin(padding span) error {
	if err := o.writeFront(); err != nil {
		return err
	}
	if err := o.copySpan(padding); err != nil {
		return err
	}
	if o.pointOffset = o.offset; o.pointOffset > math.MaxUint32 {
		return fmt.Errorf("%d bytes of metadata do not fit before the points", o.pointOffset)
	}
	le.PutUint32(o.raw[atPointOffset:], uint32(o.pointOffset))
	if o.spec != nil {
		return o.write(make([]byte, laz.TablePointerSize))
	}
	return nil
}

// addPoints writes records, cut into chunks of the fixed size.
func (o *output) addPoints(data []byte) error {
	if o.spec == nil {
		return o.write(data)
	}
	full := int(o.spec.ChunkSize) * o.header.RecordLength
	for len(data) > 0 {
		if o.filling == nil {
			o.filling = newBuffer(min(full, len(data)))[:0]
		}
		n := min(len(data), full-len(o.filling))
		o.filling, data = append(o.filling, data[:n]...), data[n:]
		if len(o.filling) == full {
			if err := o.endChunk(o.encode); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *output) encode(records []byte) ([]byte, error) { return o.spec.Encode(records), nil }

// endChunk has another goroutine encode the records gathered so far.
func (o *output) endChunk(encode func(records []byte) ([]byte, error)) error {
	records := o.filling
	o.filling = nil
	points := int64(len(records) / o.header.RecordLength)
	var encoded []byte
	return o.queue.Add(inorder.Job{
		Bytes: len(records),
		Work: func() (err error) {
			defer recycle(records)
			encoded, err = encode(records)
			return err
		},
		Finish: func() error {
			o.chunks = append(o.chunks, laz.Chunk{Offset: o.offset, Size: int64(len(encoded)), Points: points})
			return o.write(encoded)
		},
	})
}

// endPoints writes the last chunks and their table.
func (o *output) endPoints() error {
	if o.spec == nil {
		return nil
	}
	if len(o.filling) > 0 {
		if err := o.endChunk(o.encode); err != nil {
			return err
		}
	}
	if err := o.queue.Flush(); err != nil {
		return err
	}
	o.tableOffset = o.offset
	return o.write(o.spec.EncodeTable(o.chunks))
}

// finish writes the extended records and the trailer, and completes the front.
func (o *output) finish(trailer span) error {
	start := o.offset
	count, err := o.writeVLRs(true)
	if err != nil {
		return err
	}
	if count == 0 {
		start = 0
	}
	if o.raw.has(4) && (count > 0 || le.Uint32(o.raw[atEVLRCount:]) > 0) {
		le.PutUint64(o.raw[atEVLROffset:], uint64(start))
		le.PutUint32(o.raw[atEVLRCount:], count)
	}
	if err := o.copySpan(trailer); err != nil {
		return err
	}
	end := o.offset
	if err := o.writeFront(); err != nil {
		return err
	}
	if o.spec != nil {
		if err := o.seek(o.pointOffset); err != nil {
			return err
		}
		if err := o.write(le.AppendUint64(nil, uint64(o.tableOffset))); err != nil {
			return err
		}
	}
	return o.seek(end)
}
