package oracle

import (
	"fmt"
	"math"
	"slices"

	"github.com/polder/polder/csrc"
)

// Compare bounds every value's error by a share of the largest expected value. NaN fails.
func Compare[T float32 | float64](got []float32, want []T, tolerance float64) error {
	if len(got) != len(want) {
		return fmt.Errorf("there are %d values, not %d", len(got), len(want))
	}
	largest := 1e-3
	for _, v := range want {
		largest = max(largest, math.Abs(float64(v)))
	}
	for i := range want {
		if !(math.Abs(float64(got[i])-float64(want[i])) <= tolerance*largest) {
			return fmt.Errorf("value %d is %v, not %v (the largest is %v)", i, got[i], want[i], largest)
		}
	}
	return nil
}

// CheckNeighbours judges one row's list by distances, so that near-ties may swap.
func CheckNeighbours(points []float32, dim int, sizes []int32, row int, list []int32) error {
	distance := func(j int) (sum float64) {
		for d := range dim {
			gap := float64(points[row*dim+d]) - float64(points[j*dim+d])
			sum += gap * gap
		}
		return sum
	}
	first, end := blockSpan(sizes, row)
	var want []float64
	for j := first; j < end; j++ {
		want = append(want, distance(j))
	}
	slices.Sort(want)
	for slot, j := range list {
		switch own := slot == 0 || slot >= len(want); {
		case own && int(j) != row:
			return fmt.Errorf("point %d has %d in slot %d, not itself", row, j, slot)
		case own:
		case int(j) < first || int(j) >= end || slices.Contains(list[:slot], j):
			return fmt.Errorf("point %d has %d in slot %d, which is a repeat or outside its block", row, j, slot)
		case !(math.Abs(distance(int(j))-want[slot]) <= 1e-5*want[slot]):
			return fmt.Errorf("point %d has %v in slot %d, not the squared distance %v", row, distance(int(j)), slot, want[slot])
		}
	}
	return nil
}

// EdgeConv returns one row of csrc.Session.EdgeConv.
func EdgeConv(features []float32, dim int, graph csrc.Graph, layers []csrc.EdgeLayer, row int) []float64 {
	largest := slices.Repeat([]float64{math.Inf(-1)}, layers[len(layers)-1].Width)
	for _, j := range graph.Neighbours[row*graph.K:][:graph.K] {
		x := widen(slices.Concat(features[int(j)*dim:][:dim], features[row*dim:][:dim]))
		for d := range dim {
			x[d] -= x[dim+d]
		}
		for _, layer := range layers {
			y := make([]float64, layer.Width)
			copy(y, widen(layer.Bias))
			for c := range y {
				for i := range x {
					y[c] += x[i] * float64(layer.Weights[i*layer.Width+c])
				}
				y[c] = max(y[c], 0.2*y[c])
			}
			x = y
		}
		for c := range largest {
			largest[c] = max(largest[c], x[c])
		}
	}
	return largest
}
