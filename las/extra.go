package las

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// The layout of one descriptor in the Extra Bytes record.
const (
	descriptorSize = 192
	atDataType     = 2
	atOptions      = 3
	atName         = 4
	nameSize       = 32
	atNoData       = 40
	atValueScale   = 112
	atValueOffset  = 136
	atDescription  = 160

	scaleOption  = 1 << 3
	offsetOption = 1 << 4
)

// Data types. Those over float64Type are arrays of two or three, which LAS 1.4 has deprecated.
const (
	opaqueType = iota
	uint8Type
	int8Type
	uint16Type
	int16Type
	uint32Type
	int32Type
	uint64Type
	int64Type
	float32Type
	float64Type
)

// Dimension is a named number in the extra bytes of each point.
type Dimension struct {
	Name string

	offset, size int
	dataType     uint8
	scale, shift float64
}

// Dimensions lists the extra dimensions that are single numbers and lie inside the point.
func (h *Header) Dimensions() []Dimension {
	dims, _ := h.describedBytes()
	return slices.DeleteFunc(dims, func(d Dimension) bool { return d.dataType == opaqueType || d.dataType > float64Type })
}

// describedBytes returns the dimensions that fit in a point, and their descriptors. Some writers spread those over
// several records.
func (h *Header) describedBytes() (dims []Dimension, descriptors []byte) {
	if h.validate() != nil {
		return nil, nil
	}
	offset := formatLengths[h.Format]
	for _, v := range h.VLRs {
		if v.key() != extraBytesRecord {
			continue
		}
		for b := range slices.Chunk(v.Data[:len(v.Data)/descriptorSize*descriptorSize], descriptorSize) {
			d := parseDescriptor(b, offset)
			if offset += d.size; offset > h.RecordLength || d.dataType > 3*float64Type {
				return dims, descriptors
			}
			dims, descriptors = append(dims, d), append(descriptors, b...)
		}
	}
	return dims, descriptors
}

func parseDescriptor(b []byte, offset int) Dimension {
	d := Dimension{Name: cString(b[atName:][:nameSize]), offset: offset, dataType: b[atDataType], scale: 1}
	if d.dataType == opaqueType {
		d.size = int(b[atOptions])
		return d
	}
	d.size = [...]int{1, 1, 2, 2, 4, 4, 8, 8, 4, 8}[(d.dataType-1)%10] * int((d.dataType-1)/10+1)
	if b[atOptions]&scaleOption != 0 {
		d.scale = math.Float64frombits(le.Uint64(b[atValueScale:]))
	}
	if b[atOptions]&offsetOption != 0 {
		d.shift = math.Float64frombits(le.Uint64(b[atValueOffset:]))
	}
	return d
}

func newDescriptor(name string, dataType, options uint8) []byte {
	b := make([]byte, descriptorSize)
	b[atDataType], b[atOptions] = dataType, options
	copy(b[atName:], name)
	return b
}

// AddDimensions lengthens the header's points by a float32 for each name that they do not have yet, and returns
// the dimensions in the order of names.
func (h *Header) AddDimensions(names ...string) ([]Dimension, error) {
	if err := h.validate(); err != nil || len(names) == 0 {
		return nil, err
	}
	dims, descriptors := h.describedBytes()
	end := formatLengths[h.Format]
	for _, d := range dims {
		end += d.size
	}
	// Readers find a dimension by adding up those before it, so bytes that nothing describes get a descriptor.
	for end < h.RecordLength {
		size := min(h.RecordLength-end, math.MaxUint8)
		descriptor := newDescriptor(fmt.Sprintf("unnamed_%d", end), opaqueType, uint8(size))
		dims, descriptors = append(dims, parseDescriptor(descriptor, end)), append(descriptors, descriptor...)
		end += size
	}
	added := make([]Dimension, len(names))
	for i, name := range names {
		if name == "" || len(name) > nameSize || strings.ContainsRune(name, 0) || slices.Contains(names[:i], name) {
			return nil, fmt.Errorf("extra dimension %q needs a name of its own, of 1 to %d bytes", name, nameSize)
		}
		at := slices.IndexFunc(dims, func(d Dimension) bool { return d.Name == name })
		if at < 0 {
			at, descriptors = len(dims), append(descriptors, newDescriptor(name, float32Type, 0)...)
			dims = append(dims, Dimension{offset: end, dataType: float32Type})
			end += 4
		}
		if t := dims[at].dataType; t != float32Type && t != float64Type {
			return nil, fmt.Errorf("the extra dimension %q exists and is not a float, so it cannot be replaced", name)
		}
		descriptor := descriptors[at*descriptorSize:][:descriptorSize]
		descriptor[atOptions] = 0 // the old range and scale do not hold for new values
		clear(descriptor[atNoData:atDescription])
		added[i] = parseDescriptor(descriptor, dims[at].offset)
	}
	if end > math.MaxUint16 || len(descriptors) > math.MaxUint16 {
		return nil, fmt.Errorf("a LAS file has no room for %d extra dimensions in points of %d bytes", len(dims), end)
	}
	describes := func(v VLR) bool { return v.key() == extraBytesRecord }
	record, at := extraBytesRecord.with("Extra dimensions", nil), slices.IndexFunc(h.VLRs, describes)
	if at >= 0 {
		record = h.VLRs[at]
	} else {
		at = len(h.VLRs)
	}
	record.Data = descriptors
	h.VLRs = slices.Insert(slices.DeleteFunc(slices.Clone(h.VLRs), describes), at, record)
	h.RecordLength = end
	return added, nil
}

// Value returns the dimension's scaled value in a point, or NaN if the point is too short to have it.
func (d *Dimension) Value(r Record) float64 {
	if d.offset+d.size > len(r.data) {
		return math.NaN()
	}
	var v float64
	switch b := r.data[d.offset:]; d.dataType {
	case uint8Type:
		v = float64(b[0])
	case int8Type:
		v = float64(int8(b[0]))
	case uint16Type:
		v = float64(le.Uint16(b))
	case int16Type:
		v = float64(int16(le.Uint16(b)))
	case uint32Type:
		v = float64(le.Uint32(b))
	case int32Type:
		v = float64(int32(le.Uint32(b)))
	case uint64Type:
		v = float64(le.Uint64(b))
	case int64Type:
		v = float64(int64(le.Uint64(b)))
	case float32Type:
		v = float64(math.Float32frombits(le.Uint32(b)))
	case float64Type:
		v = math.Float64frombits(le.Uint64(b))
	}
	return float64(v*d.scale) + d.shift
}

// Set stores v in a dimension that [Header.AddDimensions] returned. It leaves a point alone that lacks it.
func (d *Dimension) Set(r Record, v float32) {
	switch {
	case d.offset+d.size > len(r.data):
	case d.dataType == float32Type:
		le.PutUint32(r.data[d.offset:], math.Float32bits(v))
	case d.dataType == float64Type:
		le.PutUint64(r.data[d.offset:], math.Float64bits(float64(v)))
	}
}
