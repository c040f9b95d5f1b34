package las

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/polder/polder/internal/inorder"
	"github.com/polder/polder/las/internal/laz"
)

// Edit says what [Reader.Rewrite] changes.
type Edit struct {
	// Encoding is that of the output. COPC needs a COPC input.
	Encoding Encoding
	// Extra names float32 extra dimensions to add, or to replace if the file has them.
	Extra []string
	// Fill is called in file order, on the caller's goroutine, for the points from index first on. It finds their
	// codes in classes and changes what it likes, and sets extra[d][i] to dimension d of point first+i.
	// If it is nil, the points are copied.
	Fill func(first int64, classes []uint8, extra [][]float32) error

	Threads  int
	Progress func(done, total int64)
}

// Rewrite copies the file to dst, which must be empty, with new class codes and extra dimensions. Every other
// byte of every point, their order and all other records survive, except indexes that would be stale.
// The bytes written do not depend on the number of threads.
func (r *Reader) Rewrite(ctx context.Context, dst io.WriteSeeker, edit Edit) error {
	h := r.Header()
	h.Encoding = edit.Encoding
	dims, err := h.AddDimensions(edit.Extra...)
	if err != nil {
		return r.named(err)
	}
	var index hierarchy
	if edit.Encoding == COPC {
		if index, err = r.readHierarchy(); err != nil {
			return r.named(err)
		}
	}
	patch := edit.Encoding != LAS && r.canPatch()
	slots := inorder.NewSlots(edit.Threads)
	out, err := newOutput(ctx, dst, slots, h, slices.Clone(r.raw), edit.Encoding == COPC || patch && !r.hasUsualChunks(h))
	if err != nil {
		return r.named(err)
	}
	defer out.queue.Close()
	out.source = r
	if err := out.begin(r.beforePoints); err != nil {
		return err
	}

	opts := ReadOptions{Progress: edit.Progress}
	if patch {
		opts.Only = FieldClass
	}
	e := editor{header: h, dims: dims, fill: edit.Fill, extra: make([][]float32, len(dims))}
	chunk := 0
	err = r.scan(ctx, slots, opts, nil, func(batch Records) error {
		batch, err := e.apply(batch)
		if _, unfit := errors.AsType[classRangeError](err); unfit {
			return r.named(err)
		}
		if err != nil {
			return err
		}
		if !patch && edit.Encoding != COPC {
			return out.addPoints(batch.data)
		}
		out.filling = append(newBuffer(len(batch.data))[:0], batch.data...)
		encode := out.encode
		if patch {
			encode = r.patcher(chunk, out.spec, dims)
		}
		chunk++
		return out.endChunk(encode)
	})
	if err != nil {
		return err
	}
	if err := out.endPoints(); err != nil {
		return err
	}
	if err := out.copySpan(r.afterPoints); err != nil {
		return err
	}
	if edit.Encoding == COPC {
		index.attach(out)
	}
	r.fillInCount(out.raw)
	return out.finish(r.afterEVLRs)
}

// canPatch reports whether the layers that an edit leaves alone can be copied without being decoded.
func (r *Reader) canPatch() bool { return r.spec != nil && r.spec.Patchable() && r.chunksFitBatches() }

func (r *Reader) chunksFitBatches() bool {
	return !slices.ContainsFunc(r.chunks, func(c laz.Chunk) bool {
		return c.Points*int64(r.header.RecordLength) > maxBatchBytes || c.Size > 2*maxBatchBytes
	})
}

// hasUsualChunks reports whether the chunks are those that we would make for a file with header h.
func (r *Reader) hasUsualChunks(h *Header) bool {
	return int(r.spec.ChunkSize) == batchPoints(h.RecordLength)
}

func (r *Reader) patcher(chunk int, spec *laz.Spec, dims []Dimension) func([]byte) ([]byte, error) {
	return func(records []byte) ([]byte, error) {
		old, err := r.read(span{r.chunks[chunk].Offset, r.chunks[chunk].Size}, "a chunk")
		if err != nil {
			return nil, r.named(err)
		}
		encoded, err := spec.Patch(r.spec, old, records, func(at int) bool {
			return slices.ContainsFunc(dims, func(d Dimension) bool { return at >= d.offset && at < d.offset+d.size })
		})
		return encoded, r.named(r.chunkError(chunk, err))
	}
}

// fillInCount mends a header whose writer left the count out, since other readers would find no points.
func (r *Reader) fillInCount(raw rawHeader) {
	if raw.has(4) {
		le.PutUint64(raw[atCount:], uint64(r.header.Count))
	} else {
		le.PutUint32(raw[atLegacyCount:], uint32(r.header.Count))
	}
}

// editor applies an edit to one batch after another.
type editor struct {
	header *Header // of the output
	dims   []Dimension
	fill   func(first int64, classes []uint8, extra [][]float32) error

	widened []byte
	classes []uint8
	extra   [][]float32
}

func (e *editor) apply(batch Records) (Records, error) {
	n := batch.Len()
	if length := e.header.RecordLength; length != batch.length {
		e.widened = zeroed(e.widened, n*length)
		for i := range n {
			copy(e.widened[i*length:], batch.At(i).data)
		}
		batch = e.header.records(batch.First, e.widened)
	}
	if e.fill == nil {
		return batch, nil
	}
	e.classes = zeroed(e.classes, n)
	for i := range e.classes {
		e.classes[i] = batch.At(i).Class()
	}
	for d := range e.extra {
		e.extra[d] = zeroed(e.extra[d], n)
	}
	if err := e.fill(batch.First, e.classes, slices.Clone(e.extra)); err != nil {
		return batch, err
	}
	for i, code := range e.classes {
		if err := batch.At(i).SetClass(code); err != nil {
			return batch, err
		}
	}
	for d := range e.dims {
		for i, v := range e.extra[d] {
			e.dims[d].Set(batch.At(i), v)
		}
	}
	return batch, nil
}

func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}
