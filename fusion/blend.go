package fusion

import (
	"fmt"
	"math"
)

const (
	// Sums are whole multiples of 1/blendUnit: whole numbers add to the same total in any order, floats do not.
	blendUnit = 1 << 23
	// Smaller weights count as this, so that a point seen only at the very edge of a block keeps its precision.
	minWeight = 1.0 / 1024
)

// Blend averages the probabilities that overlapping blocks give to the same points. The result is the same, bit
// for bit, in whatever order the blocks are added. It is not safe for concurrent use.
type Blend struct {
	classes int
	sums    []uint32
}

// NewBlend returns an empty blend for that many points.
func NewBlend(points, classes int) (*Blend, error) {
	if err := checkClasses(classes); err != nil {
		return nil, err
	}
	if points < 0 || points > math.MaxInt32 {
		return nil, fmt.Errorf("cannot blend %d points", points)
	}
	return &Blend{classes: classes, sums: make([]uint32, points*classes)}, nil
}

// Add takes one block: row i of probabilities belongs to point points[i], and counts with weights[i], from 0
// to 1. With nil weights every row counts fully. A point may be in up to 500 blocks.
func (b *Blend) Add(points []int32, probabilities, weights []float32) error {
	rows, err := checkProbabilities(probabilities, b.classes)
	if err != nil {
		return err
	}
	if rows != len(points) || weights != nil && len(weights) != rows {
		return fmt.Errorf("%d points do not pair with %d rows and %d weights", len(points), rows, len(weights))
	}
	for i, point := range points {
		weight := float32(1)
		if weights != nil {
			weight = weights[i]
		}
		if !(weight >= 0 && weight <= 1) {
			return fmt.Errorf("point %d has weight %v, outside 0 to 1", point, weight)
		}
		if point < 0 || int(point)*b.classes >= len(b.sums) {
			return fmt.Errorf("point %d is not among the blend's %d", point, len(b.sums)/b.classes)
		}
		units := max(weight, minWeight) * blendUnit
		sums := b.sums[int(point)*b.classes:][:b.classes]
		for j, p := range probabilities[i*b.classes:][:b.classes] {
			share := uint32(p*units + 0.5)
			if sums[j] += share; sums[j] < share {
				return fmt.Errorf("point %d is in more than 500 blocks", point)
			}
		}
	}
	return nil
}

// Probabilities returns the weighted mean for every point. A point that was in no block gets equal ones.
func (b *Blend) Probabilities() []float32 {
	blended := make([]float32, len(b.sums))
	for at := 0; at < len(blended); at += b.classes {
		row := blended[at : at+b.classes]
		var total float32
		for j, sum := range b.sums[at : at+b.classes] {
			row[j] = float32(max(sum, 1)) // never 0, so that there is always a total to divide by
			total += row[j]
		}
		scaleRow(row, 1/total)
	}
	return blended
}

// Taper returns the weight of a point that lies inside a block by the given distance from its edge, where
// neighbouring blocks share a strip of width overlap. Across the strip, the two blocks' weights sum to 1.
// Multiply the tapers along x and y.
func Taper(inside, overlap float32) float32 {
	if inside >= overlap {
		return 1
	}
	if inside <= 0 {
		return 0
	}
	t := inside / overlap
	return min(1, t*t*(3-2*t))
}
