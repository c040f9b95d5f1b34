package raster

import (
	"encoding/binary"
	"math"
)

// Files mark gaps with ±3.4e38 even when their nodata tag is rounded or lost.
const largestSample = 3.4e38

// convert fills out with one band's samples from a decoded row, starting at a
// pixel. Samples equal to missing become NaN.
func (l *layer) convert(out []float32, row []byte, pixel, band int, missing float64) {
	step := l.interleaved()
	at := pixel*step + band
	// Nearly all surface models and images take one of the first two ways.
	switch marker := float32(missing); {
	case l.bits == 32 && l.format == formatFloat:
		for i := range out {
			bits := binary.LittleEndian.Uint32(row[4*at : 4*at+4])
			if math.Float32frombits(bits) == marker || bits<<1 > math.Float32bits(largestSample)<<1 {
				bits = math.Float32bits(noData)
			}
			out[i], at = math.Float32frombits(bits), at+step
		}
	case l.bits == 8 && l.format == formatUnsigned:
		for i := range out {
			if out[i], at = float32(row[at]), at+step; out[i] == marker {
				out[i] = noData
			}
		}
	default:
		for i := range out {
			v := l.sample(row, at)
			if out[i], at = float32(v), at+step; v == missing || math.Abs(v) > largestSample {
				out[i] = noData
			}
		}
	}
}

// sample reads a float64, or an integer of any width.
func (l *layer) sample(row []byte, at int) float64 {
	var v int64
	switch l.bits {
	case 1:
		return float64(row[at/8] >> (7 - at%8) & 1)
	case 64:
		return math.Float64frombits(binary.LittleEndian.Uint64(row[8*at:]))
	case 8:
		v = int64(row[at])
	case 16:
		v = int64(binary.LittleEndian.Uint16(row[2*at:]))
	case 32:
		v = int64(binary.LittleEndian.Uint32(row[4*at:]))
	}
	if l.format == formatSigned {
		v = v << (64 - l.bits) >> (64 - l.bits)
	}
	return float64(v)
}
