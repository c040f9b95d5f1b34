package laz

import (
	"bytes"
	"slices"
)

// Encode returns one chunk with the records, of which there must be at least one. It stores each of their bytes
// back as it codes it, so no other goroutine may use them meanwhile.
func (s *Spec) Encode(records []byte) []byte {
	work := newWorkspace()
	defer work.release()
	first := records[:s.length]
	if s.compressor == layered {
		codec := s.newLayeredCodec(work, first)
		codec.leadCoder = work.newEncoder()
		return codec.encode(first, records, make([][]byte, 1+len(codec.layers)), func(*layer) bool { return true })
	}
	c := work.newEncoder()
	encodeRuns(s.newPointwiseCodec(c, first), records, s.length)
	return slices.Concat(first, c.finishEncoding())
}

// Patch is Encode for records that were decoded from chunk, in the patchable compression old, and then had their
// classes changed, and those extra bytes changed or appended for whose positions changed is true. It copies all
// other layers, so the records need to hold only the first layer besides.
func (s *Spec) Patch(old *Spec, chunk, records []byte, changed func(at int) bool) ([]byte, error) {
	work := newWorkspace()
	defer work.release()
	first := records[:s.length]
	before := old.newLayeredCodec(work, first)
	if len(chunk) < before.headSize() {
		return nil, Damage("ends early")
	}
	offsets, err := before.parseHead(chunk, Chunk{Size: int64(len(chunk)), Points: int64(len(records) / s.length)})
	if err != nil {
		return nil, err
	}
	codec := s.newLayeredCodec(work, first)
	streams := make([][]byte, 1+len(codec.layers))
	for i := range offsets[1:] {
		streams[i] = chunk[offsets[i]:offsets[i+1]]
	}
	return codec.encode(first, records, streams, func(l *layer) bool { return l.attribute == Class || changed(l.offset) }), nil
}

// encode replaces the chosen streams and joins them all into a chunk.
func (l *layeredCodec) encode(first, records []byte, streams [][]byte, chosen func(*layer) bool) []byte {
	for i := range l.layers {
		if layer := &l.layers[i]; chosen(layer) {
			streams[1+i] = nil
			// Other writers never leave Z empty, so other readers may not expect it.
			if layer.attribute == Z || !layer.constant(records, l.length) {
				layer.start(l.work.newEncoder(), first)
			}
		}
	}
	encodeRuns(l, records, l.length)
	if l.leadCoder != nil {
		streams[0] = l.leadCoder.finishEncoding()
	}
	for i := range l.layers {
		if c := l.layers[i].coder; c != nil {
			streams[1+i] = c.finishEncoding()
		}
	}
	head := le.AppendUint32(slices.Clone(first), uint32(len(records)/l.length))
	for _, stream := range streams {
		head = le.AppendUint32(head, uint32(len(stream)))
	}
	return bytes.Join(slices.Insert(streams, 0, head), nil)
}

func encodeRuns(codec chunkCodec, records []byte, length int) {
	for run := range slices.Chunk(records[length:], runPoints*length) {
		_ = codec.codeRun(run) // only decoding can fail
	}
}
