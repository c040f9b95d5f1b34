// Package scattering describes an image of any size by a fixed number of
// features: five statistics of each map of its Morlet scattering transform to
// order 2, with 3 scales and 8 orientations.
package scattering

import (
	"context"
	"fmt"
	"math"
	"slices"
)

const (
	scales       = 3
	orientations = 8
	scalePairs   = scales * (scales - 1) / 2
	stride       = 1 << scales // image pixels to a pixel of a map
	statistics   = 5
)

// Limits on an image. At MaxPixels the transform takes about 2 GB.
const (
	MaxPixels = 1 << 22
	MaxSide   = 1 << 13
	maxValue  = 1e15 // its square must fit in float32
)

// Kind says which motions of the image the transform averages over.
type Kind int

const (
	// Translation gives the 217 maps of Kymatio's Scattering2D, in its order.
	Translation Kind = iota
	// RotoTranslation gives 82 maps that are averaged over orientation too, so
	// that turning a building hardly changes its features.
	RotoTranslation
)

// Len returns how many features the kind gives: 1,085 or 410.
func (k Kind) Len() int {
	if k == RotoTranslation {
		return statistics * (1 + scales*angularFilters + scalePairs*angularFilters*orientations)
	}
	return statistics * (1 + scales*orientations + scalePairs*orientations*orientations)
}

// Features returns the maximum, minimum, mean, median and standard deviation of
// each scattering map of an image, whose pixels come row by row and must be
// numbers. It runs on one core, and is safe for concurrent use.
func Features(ctx context.Context, pixels []float32, width, height int, kind Kind) ([]float32, error) {
	switch {
	case kind != Translation && kind != RotoTranslation:
		return nil, fmt.Errorf("scattering: there is no kind %d", kind)
	case min(width, height) < 1 || max(width, height) > MaxSide || width*height > MaxPixels:
		return nil, fmt.Errorf("scattering: cannot take %d×%d pixels; the limits are %d in all and 1 to %d a side", width, height, MaxPixels, MaxSide)
	case len(pixels) != width*height:
		return nil, fmt.Errorf("scattering: %d values for %d×%d pixels", len(pixels), width, height)
	}
	if i := slices.IndexFunc(pixels, func(v float32) bool { return !(math.Abs(float64(v)) <= maxValue) }); i >= 0 {
		return nil, fmt.Errorf("scattering: pixel %d is %g; fill the image's gaps first", i, pixels[i])
	}
	features := make([]float32, 0, kind.Len())
	err := scatter(ctx, pixels, width, height, kind, func(values []float32) {
		if ctx.Err() == nil { // or else the values are undefined
			features = appendStatistics(features, values)
		}
	})
	if err != nil {
		return nil, err
	}
	return features, nil
}

// appendStatistics reorders values.
func appendStatistics(features, values []float32) []float32 {
	lowest, highest, sum, squares := values[0], values[0], 0.0, 0.0
	for _, v := range values {
		if sum += float64(v); v < lowest {
			lowest = v
		} else if v > highest {
			highest = v
		}
	}
	mean := sum / float64(len(values))
	for _, v := range values {
		squares += (float64(v) - mean) * (float64(v) - mean)
	}
	return append(features, highest, lowest, float32(mean), median(values), float32(math.Sqrt(squares/float64(len(values)))))
}

// median selects, since sorting the maps would take longer than computing them.
func median(values []float32) float32 {
	middle := len(values) / 2
	for low, high := 0, len(values); high-low > 1; {
		pivot := values[(low+high)/2]
		if below := low + moveBelow(values[low:high], pivot); middle < below {
			high = below
		} else if below > low {
			low = below
		} else if low += moveBelow(values[low:high], math.Nextafter32(pivot, math.MaxFloat32)); middle < low {
			break // the middle is among the pivot's equals
		}
	}
	if len(values)%2 == 1 {
		return values[middle]
	}
	return (slices.Max(values[:middle]) + values[middle]) / 2
}

// moveBelow moves the values under the pivot to the front, without branching on them, and counts them.
func moveBelow(values []float32, pivot float32) (count int) {
	for i, v := range values {
		values[i], values[count] = values[count], v
		step := 0
		if v < pivot {
			step = 1
		}
		count += step
	}
	return count
}
