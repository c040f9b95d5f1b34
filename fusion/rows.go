// Package fusion turns a network's outputs into class probabilities and combines them: across models of
// different scales with Fuse, and across overlapping blocks with Blend.
//
// Probabilities are flat float32 slices with one row for each point and one column for each class.
package fusion

import (
	"fmt"
	"math"
)

const maxClasses = math.MaxInt8

// Softmax turns rows of logits into probabilities, in place. A logit that is NaN or infinite is an error.
func Softmax(logits []float32, classes int) error {
	if _, err := countRows(logits, classes); err != nil {
		return err
	}
	for i, logit := range logits {
		if logit-logit != 0 {
			return fmt.Errorf("point %d has a logit of %v", i/classes, logit)
		}
	}
	for ; len(logits) > 0; logits = logits[classes:] {
		softmaxRow(logits[:classes])
	}
	return nil
}

func softmaxRow(row []float32) {
	top := row[0]
	for _, logit := range row[1:] {
		top = max(top, logit)
	}
	var sum float32
	for i, logit := range row {
		row[i] = expNegative(logit - top)
		sum += row[i]
	}
	scaleRow(row, 1/sum)
}

func scaleRow(row []float32, factor float32) {
	for i := range row {
		row[i] *= factor
	}
}

// Labels returns the index of each row's most probable class. The first one wins a tie.
func Labels(probabilities []float32, classes int) ([]int8, error) {
	rows, err := checkProbabilities(probabilities, classes)
	if err != nil {
		return nil, err
	}
	labels := make([]int8, rows)
	for i := range labels {
		labels[i] = int8(argmax(probabilities[i*classes:][:classes]))
	}
	return labels, nil
}

func argmax(row []float32) int {
	best, top := 0, row[0]
	for i, p := range row {
		if p > top {
			best, top = i, p
		}
	}
	return best
}

// Entropy returns each row's entropy in nats: 0 for certainty, up to ln(classes) for a blind guess.
func Entropy(probabilities []float32, classes int) ([]float32, error) {
	rows, err := checkProbabilities(probabilities, classes)
	if err != nil {
		return nil, err
	}
	entropy := make([]float32, rows)
	for i := range entropy {
		var sum float32
		for _, p := range probabilities[i*classes:][:classes] {
			sum -= p * logProbability(p)
		}
		entropy[i] = max(sum, 0)
	}
	return entropy, nil
}

func checkClasses(classes int) error {
	if classes < 1 || classes > maxClasses {
		return fmt.Errorf("there must be 1 to %d classes, not %d", maxClasses, classes)
	}
	return nil
}

func countRows(values []float32, classes int) (int, error) {
	if err := checkClasses(classes); err != nil {
		return 0, err
	}
	if len(values)%classes != 0 {
		return 0, fmt.Errorf("%d values do not make whole rows of %d classes", len(values), classes)
	}
	return len(values) / classes, nil
}

func checkProbabilities(probabilities []float32, classes int) (rows int, err error) {
	if rows, err = countRows(probabilities, classes); err != nil {
		return 0, err
	}
	const rounding = 1e-3
	for i, p := range probabilities {
		if !(p >= 0 && p <= 1+rounding) {
			return 0, fmt.Errorf("point %d has a probability of %v; pass logits through Softmax first", i/classes, p)
		}
	}
	return rows, nil
}
