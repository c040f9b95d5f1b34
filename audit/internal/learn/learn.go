// Package learn holds the binary classifiers of the building audit: a random
// forest on explicit features, and a support vector machine on precomputed
// kernels, which EasyMKL combines when there are several.
//
// Both give calibrated probabilities, fitted on predictions that were held out
// within the training data. Samples may carry a group number; a group, such as
// the copies of one building, is always held out whole. Training is repeatable
// for a seed, and trained models are safe for concurrent use.
package learn

import (
	"errors"
	"fmt"
	"math"
)

var errNoSamples = errors.New("learn: there are no samples")

// members lists the samples of each group, in order of first appearance.
// With nil groups, each sample is a group of its own.
func members(groups []int, samples int) ([][]int, error) {
	if groups != nil && len(groups) != samples {
		return nil, fmt.Errorf("learn: %d group numbers for %d samples", len(groups), samples)
	}
	var lists [][]int
	position := map[int]int{}
	for i := range samples {
		group := i
		if groups != nil {
			group = groups[i]
		}
		at, seen := position[group]
		if !seen {
			at = len(lists)
			position[group] = at
			lists = append(lists, nil)
		}
		lists[at] = append(lists[at], i)
	}
	return lists, nil
}

// checkRows requires rows of the given width, without infinities.
func checkRows(x [][]float32, width int) error {
	if width == 0 {
		return errors.New("learn: there are no features")
	}
	for i, row := range x {
		if len(row) != width {
			return fmt.Errorf("learn: sample %d has %d features, not %d", i, len(row), width)
		}
		for j, v := range row {
			if math.IsInf(float64(v), 0) {
				return fmt.Errorf("learn: feature %d of sample %d is infinite", j, i)
			}
		}
	}
	return nil
}

func countTrue(y []bool) int {
	count := 0
	for _, yes := range y {
		count += classOf(yes)
	}
	return count
}

func classOf(yes bool) int {
	if yes {
		return 1
	}
	return 0
}

// balancedWeights gives the negative and the positive class the same total weight.
func balancedWeights(y []bool) [2]float64 {
	n, positives := len(y), countTrue(y)
	return [2]float64{float64(n) / float64(2*max(n-positives, 1)), float64(n) / float64(2*max(positives, 1))}
}

func finite(values ...float64) bool {
	for _, v := range values {
		if v-v != 0 {
			return false
		}
	}
	return true
}
