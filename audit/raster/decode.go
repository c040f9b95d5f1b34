package raster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/image/tiff/lzw"
)

// maxZSTDWindow limits the history that a frame may ask for, to that of the highest level.
const maxZSTDWindow = 128 << 20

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
	scratch := make([]byte, l.rowBytes())
	for row := range slices.Chunk(data[:wanted], l.rowBytes()) {
		l.restoreRow(row, scratch)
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
	case compressionZSTD:
		decoder, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZSTDWindow))
		if err != nil {
			return nil, err
		}
		stream = decoder.IOReadCloser()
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
func (l *layer) restoreRow(row, scratch []byte) {
	size, stride, predictor := l.bits/8, l.interleaved(), l.predictor
	if l.compression == compressionNone || l.compression == compressionJPEG || l.compression == compressionPackBits {
		predictor = predictorNone
	}
	if predictor == predictorFloat {
		// The row holds the highest byte of every sample, then the next, all as differences.
		accumulate(row, 1, stride)
		count := copy(scratch, row) / size
		for b := 0; b < size; b += 4 {
			p0, p1, p2, p3 := scratch[b*count:][:count], scratch[(b+1)*count:][:count], scratch[(b+2)*count:][:count], scratch[(b+3)*count:][:count]
			for i, v := range p0 {
				binary.LittleEndian.PutUint32(row[i*size+size-4-b:], uint32(v)<<24|uint32(p1[i])<<16|uint32(p2[i])<<8|uint32(p3[i]))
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
		for first := range stride {
			var sum byte
			for i := first; i < len(row); i += stride {
				sum += row[i]
				row[i] = sum
			}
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
