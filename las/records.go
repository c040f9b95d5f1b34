package las

import (
	"fmt"
	"math"
)

const (
	firstExtendedFormat = 6
	legacyClassMask     = 0x1f
)

// By point format: the bytes without extra bytes, and where the time and the colour are (0 if absent).
var (
	formatLengths = [...]int{20, 28, 26, 34, 57, 63, 30, 36, 38, 59, 67}
	timeOffsets   = [...]int{0, 20, 0, 20, 20, 20, 22, 22, 22, 22, 22}
	colourOffsets = [...]int{0, 0, 20, 28, 0, 28, 0, 30, 30, 0, 30}
)

// Records is a run of points in the file's own layout.
type Records struct {
	First  int64 // the index in the file of the first point
	data   []byte
	length int
	format uint8
}

// NewRecords returns n zeroed points in the header's layout.
func (h *Header) NewRecords(n int) (Records, error) {
	if err := h.validate(); err != nil {
		return Records{}, err
	}
	if n < 0 || n > maxPoints {
		return Records{}, fmt.Errorf("cannot make %d points", n)
	}
	return h.records(0, make([]byte, n*h.RecordLength)), nil
}

func (h *Header) records(first int64, data []byte) Records {
	return Records{First: first, data: data, length: h.RecordLength, format: h.Format}
}

// Len returns the number of points.
func (r *Records) Len() int { return len(r.data) / max(r.length, 1) }

// Bytes returns the points' bytes, not a copy.
func (r *Records) Bytes() []byte { return r.data }

// At returns a view of point i. Like indexing a slice, it panics if i is out of range.
func (r *Records) At(i int) Record {
	return Record{r.data[i*r.length : (i+1)*r.length], r.format}
}

// Record is a view of one point in [Records].
type Record struct {
	data   []byte
	format uint8
}

// Bytes returns the point's bytes, not a copy.
func (r Record) Bytes() []byte { return r.data }

// XYZ returns the unscaled coordinates; see [Header.Coordinates].
func (r Record) XYZ() (x, y, z int32) {
	b := r.data[:12]
	return int32(le.Uint32(b)), int32(le.Uint32(b[4:])), int32(le.Uint32(b[8:]))
}

// SetXYZ sets the unscaled coordinates.
func (r Record) SetXYZ(x, y, z int32) {
	le.PutUint32(r.data, uint32(x))
	le.PutUint32(r.data[4:], uint32(y))
	le.PutUint32(r.data[8:], uint32(z))
}

// Intensity returns the strength of the return, on the sensor's own scale.
func (r Record) Intensity() uint16 { return le.Uint16(r.data[12:]) }

// SetIntensity sets the strength of the return.
func (r Record) SetIntensity(v uint16) { le.PutUint16(r.data[12:], v) }

// Returns gives which return of its pulse the point is, from 1, and how many the pulse had.
func (r Record) Returns() (number, count uint8) {
	b := r.data[14]
	if r.format >= firstExtendedFormat {
		return b & 15, b >> 4
	}
	return b & 7, b >> 3 & 7
}

// SetReturns sets the return number and count, capped at 7 in formats 0 to 5 and at 15 in the others.
func (r Record) SetReturns(number, count uint8) {
	if r.format >= firstExtendedFormat {
		r.data[14] = min(number, 15) | min(count, 15)<<4
	} else {
		r.data[14] = r.data[14]&0xc0 | min(number, 7) | min(count, 7)<<3
	}
}

// Class returns the class code, without the flags that share its byte in formats 0 to 5.
func (r Record) Class() uint8 {
	if r.format >= firstExtendedFormat {
		return r.data[16]
	}
	return r.data[15] & legacyClassMask
}

// SetClass sets the class code and keeps the flags. Formats 0 to 5 refuse codes over 31.
func (r Record) SetClass(code uint8) error {
	switch {
	case r.format >= firstExtendedFormat:
		r.data[16] = code
	case code > legacyClassMask:
		return classRangeError{code, r.format}
	default:
		r.data[15] = r.data[15]&^legacyClassMask | code
	}
	return nil
}

type classRangeError struct{ code, format uint8 }

func (e classRangeError) Error() string {
	return fmt.Sprintf("class code %d does not fit point format %d, which holds 0 to 31; "+
		"convert the file to LAS 1.4 with point format 6 or higher", e.code, e.format)
}

func (r Record) withheldBit() uint8 {
	if r.format >= firstExtendedFormat {
		return 1 << 2
	}
	return 1 << 7
}

// Withheld reports whether the point is marked as not to be used.
func (r Record) Withheld() bool { return r.data[15]&r.withheldBit() != 0 }

// SetWithheld marks the point as not to be used, or clears that mark.
func (r Record) SetWithheld(withheld bool) {
	r.data[15] &^= r.withheldBit()
	if withheld {
		r.data[15] |= r.withheldBit()
	}
}

// GPSTime returns the time of the pulse, or 0 in formats without one.
func (r Record) GPSTime() float64 {
	if at := timeOffsets[r.format]; at != 0 {
		return math.Float64frombits(le.Uint64(r.data[at:]))
	}
	return 0
}

// RGB returns the colour, or black in formats without one.
func (r Record) RGB() (red, green, blue uint16) {
	if at := colourOffsets[r.format]; at != 0 {
		return le.Uint16(r.data[at:]), le.Uint16(r.data[at+2:]), le.Uint16(r.data[at+4:])
	}
	return 0, 0, 0
}
