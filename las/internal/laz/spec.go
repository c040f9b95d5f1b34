// Package laz is the LAZ codec: chunks of LAS points under adaptive arithmetic coding, and the table of chunks.
//
// Compressing and decompressing must predict alike, so each is written once. A coder's methods take the true
// value and return it when encoding; when decoding they ignore it and return what the stream holds.
package laz

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

var le = binary.LittleEndian

// Damage is an error in the compressed bytes, as opposed to a failure to read them or a form we do not know.
type Damage string

func (d Damage) Error() string { return string(d) }

func damagef(format string, args ...any) error { return Damage(fmt.Sprintf(format, args...)) }

// VariableChunks is the chunk size which says that the table lists the number of points in each chunk.
const VariableChunks = math.MaxUint32

// maxRecordLength bounds the memory of the models, which is some kilobytes for each extra byte.
const maxRecordLength = 2048

// Compressors.
const (
	unchunked = 1
	pointwise = 2
	layered   = 3
)

// Item types. A point is compressed as a sequence of items.
const (
	byteItem    = 0
	point10Item = 6
	timeItem    = 7
	rgbItem     = 8
	waveItem    = 9
	point14Item = 10
	rgb14Item   = 11
	rgbNIRItem  = 12
	wave14Item  = 13
	byte14Item  = 14
)

type item struct{ kind, size, version uint16 }

// Spec is the content of the "laszip encoded" record: how a file's points are compressed.
type Spec struct {
	ChunkSize   uint32
	IndexOffset int64 // of an index that lasindex appended, or -1

	compressor uint16
	items      []item
	length     int
}

// NewSpec returns the compression that LASzip uses for a point format from 0 to 10.
func NewSpec(format uint8, recordLength int, chunkSize uint32) (*Spec, error) {
	if recordLength > maxRecordLength {
		return nil, fmt.Errorf("points of %d bytes exceed the limit of %d for LAZ; use plain LAS", recordLength, maxRecordLength)
	}
	var (
		point10, time, rgb, wave    = item{point10Item, 20, 2}, item{timeItem, 8, 2}, item{rgbItem, 6, 2}, item{waveItem, 29, 1}
		point14, rgb14, nir, wave14 = item{point14Item, 30, 3}, item{rgb14Item, 6, 3}, item{rgbNIRItem, 8, 3}, item{wave14Item, 29, 3}
	)
	s := &Spec{ChunkSize: chunkSize, IndexOffset: -1, compressor: pointwise, length: recordLength}
	s.items = [][]item{
		{point10}, {point10, time}, {point10, rgb}, {point10, time, rgb}, {point10, time, wave}, {point10, time, rgb, wave},
		{point14}, {point14, rgb14}, {point14, nir}, {point14, wave14}, {point14, nir, wave14},
	}[format]
	extra := item{byteItem, uint16(recordLength), 2}
	if s.items[0] == point14 {
		s.compressor, extra.kind, extra.version = layered, byte14Item, 3
	}
	for _, it := range s.items {
		extra.size -= it.size
	}
	if extra.size > 0 {
		s.items = append(s.items, extra)
	}
	return s, nil
}

// Byte positions in the record.
const (
	atChunkSize   = 12
	atIndexCount  = 16
	atIndexOffset = 24
	atItemCount   = 32
	atItems       = 34
	itemSize      = 6
)

// ParseSpec reads the record and checks it against the header's point format and length.
func ParseSpec(data []byte, format uint8, recordLength int) (*Spec, error) {
	s, err := NewSpec(format, recordLength, 0)
	if err != nil {
		return nil, err
	}
	mismatch := damagef("the compression record does not describe points of format %d and %d bytes", format, recordLength)
	if len(data) < atItems+itemSize*len(s.items) || int(le.Uint16(data[atItemCount:])) != len(s.items) {
		return nil, mismatch
	}
	compressor, coder := le.Uint16(data), le.Uint16(data[2:])
	if compressor == unchunked && s.compressor == pointwise {
		s.compressor = unchunked
	}
	if compressor != s.compressor || coder != 0 {
		return nil, fmt.Errorf("LAZ compressor %d with coder %d is not supported for point format %d", compressor, coder, format)
	}
	if s.ChunkSize = le.Uint32(data[atChunkSize:]); s.ChunkSize == 0 {
		s.ChunkSize = VariableChunks
	}
	if int64(le.Uint64(data[atIndexCount:])) > 0 {
		s.IndexOffset = int64(le.Uint64(data[atIndexOffset:]))
	}
	oldest := uint16(1)
	if s.compressor == layered {
		oldest = 3
	}
	for i := range s.items {
		it, b := &s.items[i], data[atItems+itemSize*i:]
		if le.Uint16(b) != it.kind || le.Uint16(b[2:]) != it.size {
			return nil, mismatch
		}
		if it.version = le.Uint16(b[4:]); it.version != oldest && it.version != oldest+1 {
			return nil, fmt.Errorf("version %d of LAZ item %d is not supported", it.version, it.kind)
		}
	}
	return s, nil
}

// Bytes returns the record's content.
func (s *Spec) Bytes() []byte {
	data := make([]byte, atItems)
	le.PutUint16(data, s.compressor)
	copy(data[4:], []byte{3, 4, 3, 0}) // the LASzip release whose format this is
	le.PutUint32(data[atChunkSize:], s.ChunkSize)
	le.PutUint64(data[atIndexCount:], math.MaxUint64)
	le.PutUint64(data[atIndexOffset:], math.MaxUint64)
	le.PutUint16(data[atItemCount:], uint16(len(s.items)))
	for _, it := range s.items {
		data = le.AppendUint16(le.AppendUint16(le.AppendUint16(data, it.kind), it.size), it.version)
	}
	return data
}

// Patchable reports whether chunks in this compression can be given to [Spec.Patch].
func (s *Spec) Patchable() bool {
	return s.compressor == layered && !slices.ContainsFunc(s.items, func(it item) bool { return it.version != 3 })
}
