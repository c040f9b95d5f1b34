package las

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

var le = binary.LittleEndian

// Encoding is how a file stores its points.
type Encoding uint8

// The encodings. COPC is LAZ whose chunks are the nodes of an indexed octree.
const (
	LAS Encoding = iota
	LAZ
	COPC
)

func (e Encoding) String() string {
	switch e {
	case LAS:
		return "LAS"
	case LAZ:
		return "LAZ"
	case COPC:
		return "COPC"
	}
	return fmt.Sprintf("Encoding(%d)", uint8(e))
}

// Header describes a file. Coordinates are in the file's own units: see [Header.CRS].
type Header struct {
	Minor          uint8 // the version is 1.Minor
	Format         uint8 // the point format, 0 to 10
	RecordLength   int   // bytes per point, extra bytes included
	Encoding       Encoding
	GlobalEncoding uint16
	Count          int64
	Scale, Offset  [3]float64
	Min, Max       [3]float64 // as stated; points may lie outside
	VLRs           []VLR      // the extended ones come last
}

// Coordinates returns the scaled position of a point.
func (h *Header) Coordinates(r Record) (x, y, z float64) {
	i, j, k := r.XYZ()
	// The conversions forbid fused multiply-adds, so that every processor gives the same bits.
	return float64(float64(i)*h.Scale[0]) + h.Offset[0],
		float64(float64(j)*h.Scale[1]) + h.Offset[1],
		float64(float64(k)*h.Scale[2]) + h.Offset[2]
}

// MaxClass returns the highest class code that the point format can hold.
func (h *Header) MaxClass() uint8 {
	if h.Format >= firstExtendedFormat {
		return math.MaxUint8
	}
	return legacyClassMask
}

// Byte positions in the header.
const (
	atGlobalEncoding = 6
	atVersion        = 24
	atSoftware       = 58
	atHeaderSize     = 94
	atPointOffset    = 96
	atVLRCount       = 100
	atFormat         = 104
	atRecordLength   = 105
	atLegacyCount    = 107
	atLegacyReturns  = 111
	atScale          = 131
	atOffset         = 155
	atBounds         = 179
	atWaveformOffset = 227
	atEVLROffset     = 235
	atEVLRCount      = 243
	atCount          = 247
	atReturns        = 255
)

const (
	signature      = "LASF"
	compressedBit  = 0x80
	formatMask     = 0x3f
	wktBit         = 1 << 4
	maxPoints      = 1 << 40
	maxCoordinate  = 1e30 // keeps every scaled coordinate finite, also as a float32
	smallestHeader = 227
)

var headerSizes = [...]int{227, 227, 227, 235, 375}

// rawHeader is a header's bytes. A rewrite changes single fields in it, so that all others survive.
type rawHeader []byte

// has reports whether the field at a position that LAS 1.minor introduced is there.
func (b rawHeader) has(minor uint8) bool {
	return b[atVersion+1] >= minor && len(b) >= headerSizes[minor]
}

func (b rawHeader) float(at int) float64 { return math.Float64frombits(le.Uint64(b[at:])) }

func (b rawHeader) setFloat(at int, v float64) { le.PutUint64(b[at:], math.Float64bits(v)) }

func (b rawHeader) parse() (Header, error) {
	h := Header{
		Minor:          b[atVersion+1],
		Format:         b[atFormat] & formatMask,
		RecordLength:   int(le.Uint16(b[atRecordLength:])),
		GlobalEncoding: le.Uint16(b[atGlobalEncoding:]),
	}
	if b[atVersion] != 1 {
		return h, fmt.Errorf("LAS %d.%d is not supported, only 1.0 to 1.4", b[atVersion], h.Minor)
	}
	if b[atFormat]&^formatMask != 0 {
		h.Encoding = LAZ
	}
	count := uint64(le.Uint32(b[atLegacyCount:]))
	if b.has(4) && le.Uint64(b[atCount:]) != 0 {
		count = le.Uint64(b[atCount:])
	}
	if count > maxPoints {
		return h, fmt.Errorf("the header claims %d points; it is damaged", count)
	}
	h.Count = int64(count)
	for axis := range 3 {
		h.Scale[axis], h.Offset[axis] = b.float(atScale+8*axis), b.float(atOffset+8*axis)
		h.Max[axis], h.Min[axis] = b.float(atBounds+16*axis), b.float(atBounds+16*axis+8)
	}
	return h, h.validate()
}

func (h *Header) validate() error {
	switch {
	case int(h.Minor) >= len(headerSizes):
		return fmt.Errorf("LAS 1.%d is not supported, only 1.0 to 1.4", h.Minor)
	case int(h.Format) >= len(formatLengths):
		return fmt.Errorf("point format %d is not supported, only 0 to 10", h.Format)
	case h.RecordLength < formatLengths[h.Format] || h.RecordLength > math.MaxUint16:
		return fmt.Errorf("a point of format %d takes %d to 65535 bytes, not %d",
			h.Format, formatLengths[h.Format], h.RecordLength)
	}
	for axis := range 3 {
		if !(math.Abs(h.Scale[axis])*(1<<31)+math.Abs(h.Offset[axis]) < maxCoordinate) || h.Scale[axis] == 0 {
			return fmt.Errorf("the header's scale %g and offset %g for %c give no usable coordinates",
				h.Scale[axis], h.Offset[axis], "XYZ"[axis])
		}
	}
	return nil
}

// newRawHeader leaves the date unset, so that the same points always give the same bytes.
func newRawHeader(h *Header) rawHeader {
	b := make(rawHeader, headerSizes[h.Minor])
	copy(b, signature)
	le.PutUint16(b[atGlobalEncoding:], h.GlobalEncoding)
	b[atVersion], b[atVersion+1] = 1, h.Minor
	copy(b[atSoftware:], "Polder")
	le.PutUint16(b[atHeaderSize:], uint16(len(b)))
	for axis := range 3 {
		b.setFloat(atScale+8*axis, h.Scale[axis])
		b.setFloat(atOffset+8*axis, h.Offset[axis])
	}
	return b
}

// summary is what a header says about its points.
type summary struct {
	count    int64
	byReturn [16]int64
	min, max [3]int32
}

func (s *summary) add(records Records) {
	low, high := s.min, s.max
	if s.count == 0 && records.Len() > 0 {
		low[0], low[1], low[2] = records.At(0).XYZ()
		high = low
	}
	for i := range records.Len() {
		r := records.At(i)
		x, y, z := r.XYZ()
		low[0], low[1], low[2] = min(low[0], x), min(low[1], y), min(low[2], z)
		high[0], high[1], high[2] = max(high[0], x), max(high[1], y), max(high[2], z)
		number, _ := r.Returns()
		s.byReturn[number&15]++
	}
	s.min, s.max = low, high
	s.count += int64(records.Len())
}

func (b rawHeader) setSummary(h *Header, s *summary) error {
	for axis := range 3 {
		low := float64(float64(s.min[axis])*h.Scale[axis]) + h.Offset[axis]
		high := float64(float64(s.max[axis])*h.Scale[axis]) + h.Offset[axis]
		b.setFloat(atBounds+16*axis, max(low, high))
		b.setFloat(atBounds+16*axis+8, min(low, high))
	}
	if h.Format < firstExtendedFormat && s.count <= math.MaxUint32 {
		le.PutUint32(b[atLegacyCount:], uint32(s.count))
		for i, n := range s.byReturn[1:6] {
			le.PutUint32(b[atLegacyReturns+4*i:], uint32(n))
		}
	} else if !b.has(4) {
		return errors.New("this many points need LAS 1.4")
	}
	if b.has(4) {
		le.PutUint64(b[atCount:], uint64(s.count))
		for i, n := range s.byReturn[1:] {
			le.PutUint64(b[atReturns+8*i:], uint64(n))
		}
	}
	return nil
}
