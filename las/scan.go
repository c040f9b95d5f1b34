package las

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	// Real data never shrinks this much. If it has, the count is believed only as far as the points decode.
	const plausibleRatio = 100
	var data []byte
	visit := func(batch Records) error {
		data = append(data, batch.data...)
		return nil
	}
	if size := r.header.Count * int64(r.header.RecordLength); size <= plausibleRatio*r.points.size {
		data = make([]byte, size)
		visit = func(Records) error { return nil }
	}
	if err := r.scan(ctx, inorder.NewSlots(opts.Threads), opts, data, visit); err != nil {
		return Records{}, err
	}
	return r.header.records(0, data), nil
}

// scan decodes each batch into its place in whole or, if that is nil, into a buffer that it reuses.
func (r *Reader) scan(ctx context.Context, slots inorder.Slots, opts ReadOptions, whole []byte, visit func(Records) error) error {
	queue := inorder.New(ctx, slots)
	defer queue.Close()
	length, next := int64(r.header.RecordLength), int64(0)
	add := func(points int64, serial bool, load func([]byte) error) error {
		first := next
		next += points
		var data []byte
		if whole != nil {
			data = whole[first*length : next*length]
		} else {
			data = newBuffer(int(points * length))
		}
		return queue.Add(inorder.Job{
			Serial: serial,
			Bytes:  len(data),
			Work:   func() error { return r.named(load(data)) },
			Finish: func() error {
				if whole == nil {
					defer recycle(data)
				}
				err := visit(r.header.records(first, data))
				if err == nil && opts.Progress != nil {
					opts.Progress(first+points, r.header.Count)
				}
				return err
			},
		})
	}

	for r.spec == nil && next < r.header.Count {
		points := min(r.header.Count-next, int64(batchPoints(r.header.RecordLength)))
		section := r.section(span{r.points.offset + next*length, points * length})
		if err := add(points, false, func(data []byte) error {
			_, err := io.ReadFull(section, data)
			return err
		}); err != nil {
			return err
		}
	}
	for i, chunk := range r.chunks {
		decoder := r.spec.NewDecoder(r.src, chunk, laz.Fields(opts.Only))
		for done := int64(0); done < chunk.Points; {
			points := min(chunk.Points-done, maxBatchBytes/length)
			if err := add(points, done > 0, func(data []byte) error {
				return r.chunkError(i, decoder.Decode(data))
			}); err != nil {
				return err
			}
			done += points
		}
	}
	return queue.Flush()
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
