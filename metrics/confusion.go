// Package metrics scores labels against the truth: confusion matrices with accuracy, IoU, precision, recall and
// F1, and the F-score and ROC area of yes-or-no decisions. It also holds Classes, the mapping between LAS class
// codes and the classes that are trained and scored.
package metrics

import (
	"errors"
	"fmt"
	"slices"
)

// Confusion counts points by true and predicted class. It is not safe for concurrent use: fill one for each
// goroutine and Merge them.
type Confusion struct {
	Names  []string  `json:"names"`
	Counts [][]int64 `json:"counts"` // Counts[truth][predicted]
	// Unlabelled counts, for each true class, the points whose prediction is no class at all. They are errors.
	Unlabelled []int64 `json:"unlabelled"`
	// LeftOut counts the points whose truth is no class. They play no part in any score.
	LeftOut int64 `json:"left_out"`
}

// NewConfusion returns an empty matrix for the named classes.
func NewConfusion(names []string) *Confusion {
	c := &Confusion{Names: slices.Clone(names), Counts: make([][]int64, len(names)), Unlabelled: make([]int64, len(names))}
	for i := range c.Counts {
		c.Counts[i] = make([]int64, len(names))
	}
	return c
}

// FromCounts returns the matrix with the given counts, whose rows are the truth.
func FromCounts(names []string, counts [][]int64) (*Confusion, error) {
	if len(counts) != len(names) {
		return nil, fmt.Errorf("%d classes need %d rows of counts, not %d", len(names), len(names), len(counts))
	}
	c := NewConfusion(names)
	for i, row := range counts {
		if len(row) != len(names) {
			return nil, fmt.Errorf("the row of %q has %d counts for %d classes", names[i], len(row), len(names))
		}
		if slices.Min(row) < 0 {
			return nil, fmt.Errorf("the row of %q has a negative count", names[i])
		}
		copy(c.Counts[i], row)
	}
	return c, nil
}

// Add counts points given as class indices, where NoClass is allowed on either side. After an error the matrix
// is as it was.
func (c *Confusion) Add(truth, predicted []int8) error {
	if len(truth) != len(predicted) {
		return lengthError(len(truth), len(predicted))
	}
	for _, indices := range [][]int8{truth, predicted} {
		for i, class := range indices {
			if class < NoClass || int(class) >= len(c.Names) {
				return fmt.Errorf("point %d has class index %d, but there are %d classes", i, class, len(c.Names))
			}
		}
	}
	for i, class := range truth {
		c.count(class, predicted[i])
	}
	return nil
}

// AddCodes counts points given as LAS codes, which classes maps to this matrix's classes.
func (c *Confusion) AddCodes(classes Classes, truth, predicted []uint8) error {
	if len(truth) != len(predicted) {
		return lengthError(len(truth), len(predicted))
	}
	if err := classes.Validate(); err != nil {
		return err
	}
	if !slices.Equal(c.Names, classes.Names()) {
		return errOtherClasses
	}
	lookup := classes.Lookup()
	for i, code := range truth {
		c.count(lookup[code], lookup[predicted[i]])
	}
	return nil
}

func (c *Confusion) count(truth, predicted int8) {
	switch {
	case truth == NoClass:
		c.LeftOut++
	case predicted == NoClass:
		c.Unlabelled[truth]++
	default:
		c.Counts[truth][predicted]++
	}
}

// Merge adds the counts of another matrix with the same classes.
func (c *Confusion) Merge(other *Confusion) error {
	if other == nil || !slices.Equal(c.Names, other.Names) {
		return errOtherClasses
	}
	for i, row := range other.Counts {
		for j, n := range row {
			c.Counts[i][j] += n
		}
		c.Unlabelled[i] += other.Unlabelled[i]
	}
	c.LeftOut += other.LeftOut
	return nil
}

var errOtherClasses = errors.New("the classes are not those of the confusion matrix")

func lengthError(truth, predicted int) error {
	return fmt.Errorf("%d true labels do not pair with %d predictions", truth, predicted)
}
