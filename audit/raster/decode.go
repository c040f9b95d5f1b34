package raster

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"golang.org/x/image/tiff/lzw"
)

// decode returns a piece's rows as little-endian samples, or nil if a sparse
// file leaves its block out.
func (p piece) decode() ([]byte, error) {
	l := p.layer
	offset, size, wanted := l.offsets[p.block], l.sizes[p.block], p.rows*l.rowBytes()
	if size == 0 {
		return nil, nil
	}
	if l.compression == compressionNone {
		skip := min(uint64(p.firstRow*l.rowBytes()), size)
		offset, size = offset+skip, min(size-skip, uint64(wanted))
	}
	data, err := l.bytes(offset, size, l.blockName(p.block))
	if err != nil {
		return nil, err
	}
	if data, err = l.decompress(data, p.rows); err == nil && len(data) < wanted {
		err = errors.New("it ends early")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, so download the file again: %w", l.blockName(p.block), err)
	}
	for row := range slices.Chunk(data[:wanted], l.rowBytes()) {
		l.restoreRow(row)
	}
	return data[:wanted], nil
}

func (l *layer) decompress(data []byte, rows int) ([]byte, error) {
	limit := l.blockHeight * l.rowBytes()
	var stream io.ReadCloser
	switch l.compression {
	case compressionNone:
		return data, nil
	case compressionJPEG:
		return l.decodeJPEG(data, rows)
	case compressionPackBits:
		return unpackBits(data, limit), nil
	case compressionLZW:
		// Some writers leave out the end code, so stop at the last row.
		stream, limit = lzw.NewReader(bytes.NewReader(data), lzw.MSB, 8), rows*l.rowBytes()
	default:
		var err error
		if stream, err = zlib.NewReader(bytes.NewReader(data)); err != nil {
			return nil, err
		}
		limit++ // reading to the end checks the checksum
	}
	defer stream.Close()
	// The buffer grows with what the stream really yields, not with what the tags promise.
	out := bytes.NewBuffer(make([]byte, 0, min(limit, 16*len(data))+bytes.MinRead))
	_, err := out.ReadFrom(io.LimitReader(stream, int64(limit)))
	return out.Bytes(), err
}

func unpackBits(data []byte, limit int) (out []byte) {
	for len(data) > 1 && len(out) < limit {
		switch n := int(int8(data[0])); {
		case n >= 0:
			end := min(n+2, len(data))
			out, data = append(out, data[1:end]...), data[end:]
		case n == -128:
			data = data[1:]
		default:
			out, data = append(out, bytes.Repeat(data[1:2], 1-n)...), data[2:]
		}
	}
	return out
}

// restoreRow undoes the predictor and the file's byte order.
func (l *layer) restoreRow(row []byte) {
	size, stride, predictor := l.bits/8, l.interleaved(), l.predictor
	if l.compression == compressionNone || l.compression == compressionJPEG || l.compression == compressionPackBits {
		predictor = predictorNone
	}
	if predictor == predictorFloat {
		// The row holds the highest byte of every sample, then the next, all as differences.
		accumulate(row, 1, stride)
		planes, count := slices.Clone(row), len(row)/size
		for b := range size {
			for i, v := range planes[b*count : (b+1)*count] {
				row[i*size+size-1-b] = v
			}
		}
		return
	}
	if l.order == binary.BigEndian && size > 1 {
		for sample := range slices.Chunk(row, size) {
			slices.Reverse(sample)
		}
	}
	if predictor == predictorHorizontal {
		accumulate(row, size, stride)
	}
}

// accumulate adds to each little-endian integer the one that stands stride places before it.
func accumulate(row []byte, size, stride int) {
	back := size * stride
	if size == 1 {
		for i := back; i < len(row); i++ {
			row[i] += row[i-back]
		}
		return
	}
	for i := back; i < len(row); i += size {
		carry := 0
		for b := i; b < i+size; b++ {
			carry += int(row[b]) + int(row[b-back])
			row[b], carry = byte(carry), carry>>8
		}
	}
}

// convert fills out with one band's samples from a decoded row, starting at a
// pixel. Samples equal to missing become NaN.
func (l *layer) convert(out []float32, row []byte, pixel, band int, missing float64) {
	le, step := binary.LittleEndian, l.interleaved()
	at := pixel*step + band
	for i := range out {
		var v float64
		switch {
		case l.bits == 1:
			v = float64(row[at/8] >> (7 - at%8) & 1)
		case l.bits == 8:
			v = float64(row[at])
		case l.bits == 16:
			v = float64(le.Uint16(row[2*at:]))
		case l.bits == 64:
			v = math.Float64frombits(le.Uint64(row[8*at:]))
		case l.format == formatFloat:
			v = float64(math.Float32frombits(le.Uint32(row[4*at:])))
		default:
			v = float64(le.Uint32(row[4*at:]))
		}
		if l.format == formatSigned && v >= float64(int64(1)<<(l.bits-1)) {
			v -= float64(int64(1) << l.bits)
		}
		// Files mark gaps with ±3.4e38 even when their nodata tag is rounded or lost.
		if v == missing || math.Abs(v) > 3.4e38 {
			v = math.NaN()
		}
		out[i], at = float32(v), at+step
	}
}
