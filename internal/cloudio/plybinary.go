package cloudio

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
)

const (
	littleEndian = "binary_little_endian"
	bigEndian    = "binary_big_endian"
)

// scalar is the type of a PLY property.
type scalar uint8

const (
	int8Scalar scalar = iota
	uint8Scalar
	int16Scalar
	uint16Scalar
	int32Scalar
	uint32Scalar
	int64Scalar
	uint64Scalar
	float32Scalar
	float64Scalar
)

var scalarNames = [...][2]string{
	{"char", "int8"}, {"uchar", "uint8"}, {"short", "int16"}, {"ushort", "uint16"}, {"int", "int32"}, {"uint", "uint32"},
	{"int64", "int64"}, {"uint64", "uint64"}, {"float", "float32"}, {"double", "float64"},
}

func (s scalar) size() int { return [...]int{1, 1, 2, 2, 4, 4, 8, 8, 4, 8}[s] }

// scalar is the type that we write a role in.
func (r role) scalar() scalar {
	switch {
	case r <= roleZ:
		return float64Scalar
	case r == roleIntensity:
		return uint16Scalar
	case r == roleExtra:
		return float32Scalar
	}
	return uint8Scalar
}

// get reads the value at the start of b, which must have eight bytes.
func (s scalar) get(b []byte, big bool) float64 {
	unused := 64 - 8*s.size()
	bits := binary.LittleEndian.Uint64(b) << unused // the value in the top bits
	if big {
		bits = binary.BigEndian.Uint64(b)
	}
	switch {
	case s == float64Scalar:
		return math.Float64frombits(bits)
	case s == float32Scalar:
		return float64(math.Float32frombits(uint32(bits >> 32)))
	case s%2 == 0:
		return float64(int64(bits) >> unused)
	}
	return float64(bits >> unused)
}

func (s scalar) put(b []byte, v float64, big bool) {
	bits := uint64(v)
	switch s {
	case float64Scalar:
		bits = math.Float64bits(v)
	case float32Scalar:
		bits = uint64(math.Float32bits(float32(v)))
	}
	b = b[:s.size()]
	for i := range b {
		b[i] = byte(bits >> (8 * i))
	}
	if big {
		slices.Reverse(b)
	}
}

// binaryRows is the vertices of a binary PLY file.
type binaryRows struct {
	*plyHeader
	open    func() io.Reader
	offsets []int // of each property, and of the end
}

func newBinaryRows(h *plyHeader, open func() io.Reader) *binaryRows {
	r := &binaryRows{plyHeader: h, open: open, offsets: []int{0}}
	for _, t := range h.types {
		r.offsets = append(r.offsets, r.stride()+t.size())
	}
	return r
}

func (r *binaryRows) stride() int { return r.offsets[len(r.offsets)-1] }

func (r *binaryRows) blocks(visit func(block) error) (io.Reader, error) {
	src := r.open()
	for done := int64(0); done < r.count; {
		n := min(r.count-done, int64(blockBytes/r.stride()))
		size := int(n) * r.stride()
		data := make([]byte, size, size+8) // see scalar.get
		if _, err := io.ReadFull(src, data); err != nil {
			return nil, readError{err}
		}
		if err := visit(block{data, done + 1}); err != nil {
			return nil, err
		}
		done += n
	}
	return src, nil
}

func (r *binaryRows) parse(b block, picked []column) (values [][]float64, n int, err error) {
	stride, big := r.stride(), r.encoding == bigEndian
	n = len(b.data) / stride
	for _, c := range picked {
		column, t, data := make([]float64, n), r.types[c.at], b.data[r.offsets[c.at]:cap(b.data)]
		for i := range column {
			column[i] = t.get(data[i*stride:], big)
			if problem := c.role.problem(column[i]); problem != "" {
				return nil, 0, readError{fmt.Errorf("vertex %d, property %q: %g %s", b.first+int64(i), c.name, column[i], problem)}
			}
		}
		values = append(values, column)
	}
	return values, n, nil
}

func (r *binaryRows) edit(b block, edited []column, values [][]float64) []byte {
	types, offsets := slices.Clone(r.types), slices.Clone(r.offsets)
	for _, c := range edited {
		if c.at == len(types) {
			types, offsets = append(types, c.role.scalar()), append(offsets, offsets[c.at]+c.role.scalar().size())
		}
	}
	old, stride, big := r.stride(), offsets[len(types)], r.encoding == bigEndian
	out := make([]byte, len(values[0])*stride)
	for row := range values[0] {
		copy(out[row*stride:], b.data[row*old:][:old])
		for i, c := range edited {
			types[c.at].put(out[row*stride+offsets[c.at]:], values[i][row], big)
		}
	}
	return out
}

func (r *binaryRows) editHeader(_ format, edited, added []column) (string, rows, error) {
	header, err := r.edited(edited, added)
	return header, r, err
}
