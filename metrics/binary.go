package metrics

import (
	"cmp"
	"errors"
	"math"
	"slices"
)

// Binary counts yes-or-no decisions. Its zero value is ready for use.
type Binary struct {
	TruePositives  int64 `json:"true_positives"`
	FalsePositives int64 `json:"false_positives"`
	FalseNegatives int64 `json:"false_negatives"`
	TrueNegatives  int64 `json:"true_negatives"`
}

// Add counts one decision.
func (b *Binary) Add(truth, predicted bool) {
	switch {
	case truth && predicted:
		b.TruePositives++
	case predicted:
		b.FalsePositives++
	case truth:
		b.FalseNegatives++
	default:
		b.TrueNegatives++
	}
}

// Precision returns the share of the predicted positives that are right.
func (b Binary) Precision() Score { return ratio(b.TruePositives, b.TruePositives+b.FalsePositives) }

// Recall returns the share of the positives that were found.
func (b Binary) Recall() Score { return ratio(b.TruePositives, b.TruePositives+b.FalseNegatives) }

// F1 returns the F-score, the harmonic mean of precision and recall.
func (b Binary) F1() Score {
	return ratio(2*b.TruePositives, 2*b.TruePositives+b.FalsePositives+b.FalseNegatives)
}

// IoU returns the intersection of the true and the predicted positives over their union.
func (b Binary) IoU() Score {
	return ratio(b.TruePositives, b.TruePositives+b.FalsePositives+b.FalseNegatives)
}

// AUC returns the area under the ROC curve: the chance that a positive scores above a negative, with ties
// counting half. It is not defined unless both occur.
func AUC(truth []bool, scores []float64) (Score, error) {
	if len(truth) != len(scores) {
		return 0, lengthError(len(truth), len(scores))
	}
	if slices.ContainsFunc(scores, math.IsNaN) {
		return 0, errors.New("a score is NaN, so the cases cannot be ranked")
	}
	order := make([]int, len(scores))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(scores[a], scores[b]) })
	var positives, negatives, halfWins int64
	for len(order) > 0 {
		var tiedPositives, tiedNegatives int64
		for score := scores[order[0]]; len(order) > 0 && scores[order[0]] == score; order = order[1:] {
			if truth[order[0]] {
				tiedPositives++
			} else {
				tiedNegatives++
			}
		}
		halfWins += tiedPositives * (2*negatives + tiedNegatives)
		positives, negatives = positives+tiedPositives, negatives+tiedNegatives
	}
	return ratio(halfWins, 2*positives*negatives), nil
}
