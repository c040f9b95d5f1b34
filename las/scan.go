package las

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/polder/polder/internal/inorder"
	"github.com/polder/polder/las/internal/laz"
)

// Fields is a set of point attributes.
type Fields uint16

// The attributes that LAZ stores apart in formats 6 to 10.
const (
	FieldXY        = Fields(laz.XY) // with the return numbers and scanner channel; always decoded
	FieldZ         = Fields(laz.Z)
	FieldClass     = Fields(laz.Class)
	FieldFlags     = Fields(laz.Flags)
	FieldIntensity = Fields(laz.Intensity)
	FieldScanAngle = Fields(laz.ScanAngle)
	FieldUserData  = Fields(laz.UserData)
	FieldSource    = Fields(laz.Source)
	FieldGPSTime   = Fields(laz.GPSTime)
	FieldRGB       = Fields(laz.RGB)
	FieldNIR       = Fields(laz.NIR)
	FieldWave      = Fields(laz.Wave)
	FieldExtra     = Fields(laz.Extra)
)

// ReadOptions tunes reading. The zero value reads everything on all processors.
type ReadOptions struct {
	Threads int
	// Only, if not zero, lets the reader skip other attributes, whose values are then unspecified.
	Only Fields
	// Progress is called in order, on the caller's goroutine, with the number of points done.
	Progress func(done, total int64)
}

const (
	chunkPoints   = 50_000   // LASzip's default
	maxBatchBytes = 32 << 20 // larger chunks are decoded piece by piece
)

// batchPoints is the size of the chunks that we write and of the batches of plain files.
func batchPoints(recordLength int) int { return min(chunkPoints, maxBatchBytes/recordLength) }

// Scan calls visit with all points in file order, a batch at a time, on the caller's goroutine. Memory does not
// grow with the file. The records are valid, and visit may change them, until it returns.
func (r *Reader) Scan(ctx context.Context, opts ReadOptions, visit func(Records) error) error {
	if visit == nil {
		return errors.New("las: Scan needs a function to call")
	}
	return r.scan(ctx, inorder.NewSlots(opts.Threads), opts, nil, visit)
}

// ReadAll returns all points.
func (r *Reader) ReadAll(ctx context.Context, opts ReadOptions) (Records, error) {
	data := r.roomForAll()
	visit := func(Records) error { return nil }
	if data == nil {
		visit = func(batch Records) error {
			data = append(data, batch.data...)
			return nil
		}
	}
	if err := r.scan(ctx, inorder.NewSlots(opts.Threads), opts, data, visit); err != nil {
		return Records{}, err
	}
	return r.header.records(0, data), nil
}

// roomForAll returns nil for a count that the file's size makes doubtful, as real data never shrinks this much.
func (r *Reader) roomForAll() []byte {
	const plausibleRatio = 100
	if size := r.header.Count * int64(r.header.RecordLength); size <= plausibleRatio*r.points.size {
		return make([]byte, size)
	}
	return nil
}

// scan loads each batch into its place in whole or, if that is nil, into a buffer that it reuses.
func (r *Reader) scan(ctx context.Context, slots inorder.Slots, opts ReadOptions, whole []byte, visit func(Records) error) error {
	queue := inorder.New(ctx, slots)
	defer queue.Close()
	length := int64(r.header.RecordLength)
	for b := range r.batches(opts.Only) {
		from, to := b.first*length, (b.first+b.points)*length
		var data []byte
		if whole != nil {
			data = whole[from:to]
		} else {
			data = newBuffer(int(to - from))
		}
		work := func() error { return r.named(b.load(data)) }
		finish := func() error {
			if whole == nil {
				defer recycle(data)
			}
			err := visit(r.header.records(b.first, data))
			if err == nil && opts.Progress != nil {
				opts.Progress(b.first+b.points, r.header.Count)
			}
			return err
		}
		if err := queue.Add(inorder.Job{Work: work, Finish: finish, Serial: b.continues, Bytes: len(data)}); err != nil {
			return err
		}
	}
	return queue.Flush()
}

// batch is some points that are yet to be read: a chunk, unless the file has none or that is too large.
type batch struct {
	first, points int64
	continues     bool // the chunk of the batch before, which must be loaded first
	load          func(records []byte) error
}

func (r *Reader) batches(only Fields) iter.Seq[batch] {
	length := int64(r.header.RecordLength)
	return func(yield func(batch) bool) {
		next := int64(0)
		for r.spec == nil && next < r.header.Count {
			points := min(r.header.Count-next, int64(batchPoints(r.header.RecordLength)))
			section := r.section(span{r.points.offset + next*length, points * length})
			load := func(records []byte) error {
				_, err := io.ReadFull(section, records)
				return err
			}
			if !yield(batch{next, points, false, load}) {
				return
			}
			next += points
		}
		for i, chunk := range r.chunks {
			decoder := r.spec.NewDecoder(r.src, chunk, laz.Fields(only))
			load := func(records []byte) error { return r.chunkError(i, decoder.Decode(records)) }
			for first := next; next < first+chunk.Points; {
				points := min(first+chunk.Points-next, maxBatchBytes/length)
				if !yield(batch{next, points, next > first, load}) {
					return
				}
				next += points
			}
		}
	}
}

func (r *Reader) chunkError(i int, err error) error {
	if err == nil {
		return nil
	}
	place := fmt.Sprintf("chunk %d of %d, at byte %d", i+1, len(r.chunks), r.chunks[i].Offset)
	if isDamage(err) {
		return cutShort("%s, %v", place, err)
	}
	return fmt.Errorf("%s: %w", place, err)
}

var buffers sync.Pool

// newBuffer returns size bytes of any content.
func newBuffer(size int) []byte {
	if b, ok := buffers.Get().(*[]byte); ok && cap(*b) >= size {
		return (*b)[:size]
	}
	return make([]byte, size)
}

func recycle(b []byte) { buffers.Put(&b) }
