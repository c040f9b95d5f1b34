package csrc

import (
	"errors"
	"fmt"
	"math"
)

// Limits of the native core.
const (
	MaxNeighbours = 64  // the largest k
	MaxEdgeWidth  = 256 // the widest EdgeConv layer, and the most dimensions that k-NN searches
	MaxRows       = 1 << 24

	maxThreads = 1024
)

func checkRange(name string, value, low, high int) error {
	if value < low || value > high {
		return fmt.Errorf("%s is %d; it must be from %d to %d", name, value, low, high)
	}
	return nil
}

func checkLength[T any](name string, values []T, want int) error {
	if len(values) != want {
		return fmt.Errorf("%s has %d values; it needs %d", name, len(values), want)
	}
	return nil
}

func checkFloats(name string, values []float32, want int) error {
	if err := checkLength(name, values, want); err != nil {
		return err
	}
	if i := firstNonFinite(values); i >= 0 {
		return fmt.Errorf("%s[%d] is %v; every value must be finite", name, i, values[i])
	}
	return nil
}

func firstNonFinite(values []float32) int {
	const exponent = 0x7F800000
	start := 0
	// Only a full exponent carries into the sign bit, so eight values share one branch.
	carry := func(v float32) uint32 { return math.Float32bits(v)&exponent + 1<<23 }
	for ; start+8 <= len(values); start += 8 {
		v := values[start : start+8 : start+8]
		if (carry(v[0])|carry(v[1])|carry(v[2])|carry(v[3])|carry(v[4])|carry(v[5])|carry(v[6])|carry(v[7]))>>31 != 0 {
			break
		}
	}
	for i, v := range values[start:] {
		if math.Float32bits(v)&exponent == exponent {
			return start + i
		}
	}
	return -1
}

// checkIndices requires every value to be in [low, end).
func checkIndices(name string, values []int32, low, end int) error {
	for i, v := range values {
		if int(v) < low || int(v) >= end {
			return fmt.Errorf("%s[%d] is %d; it must be from %d to %d", name, i, v, low, end-1)
		}
	}
	return nil
}

func countRows(sizes []int32) (int, error) {
	if len(sizes) == 0 {
		return 0, errors.New("the batch has no blocks")
	}
	rows := 0
	for b, size := range sizes {
		if size < 1 {
			return 0, fmt.Errorf("block %d has %d points; it needs at least one", b, size)
		}
		rows += int(size)
	}
	return rows, checkRange("the number of points", rows, 1, MaxRows)
}

// firstError keeps messages to one line, which errors.Join would not.
func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
