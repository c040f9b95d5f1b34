package metrics

import (
	"encoding/json"
	"math"
	"strconv"
)

// Score is a fraction from 0 to 1. It is NaN, and null in JSON, where it would divide by zero: the recall of a
// class that does not occur, for one.
type Score float64

// Defined reports whether the score has a value.
func (s Score) Defined() bool { return !math.IsNaN(float64(s)) }

// String returns a percentage such as "93.28%", or "-" for a score that is not defined.
func (s Score) String() string {
	if !s.Defined() {
		return "-"
	}
	return strconv.FormatFloat(100*float64(s), 'f', 2, 64) + "%"
}

// MarshalJSON writes the fraction, or null.
func (s Score) MarshalJSON() ([]byte, error) {
	if !s.Defined() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(s))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (s *Score) UnmarshalJSON(data []byte) error {
	*s = Score(math.NaN()) // null leaves it so
	return json.Unmarshal(data, (*float64)(s))
}

// Scores sums up a confusion matrix.
type Scores struct {
	Points          int64 `json:"points"` // those scored, without the ones left out
	OverallAccuracy Score `json:"overall_accuracy"`
	// MeanClassAccuracy is the mean recall of the classes that occur in the truth.
	MeanClassAccuracy Score `json:"mean_class_accuracy"`
	// MeanIoU is the mean over the classes that occur in the truth or in the prediction.
	MeanIoU Score         `json:"mean_iou"`
	Classes []ClassScores `json:"classes"`
}

// ClassScores holds the scores of one class against all others.
type ClassScores struct {
	Name      string `json:"name"`
	Points    int64  `json:"points"`    // in the truth
	Predicted int64  `json:"predicted"` // in the prediction
	IoU       Score  `json:"iou"`
	Precision Score  `json:"precision"`
	Recall    Score  `json:"recall"`
	F1        Score  `json:"f1"`
}

// Scores computes every score of the matrix.
func (c *Confusion) Scores() Scores {
	var scores Scores
	var right int64
	var recalls, ious []Score
	for i, name := range c.Names {
		class := ClassScores{Name: name, Points: c.Unlabelled[i]}
		for j := range c.Names {
			class.Points += c.Counts[i][j]
			class.Predicted += c.Counts[j][i]
		}
		hits := c.Counts[i][i]
		one := Binary{TruePositives: hits, FalsePositives: class.Predicted - hits, FalseNegatives: class.Points - hits}
		class.IoU, class.Precision, class.Recall, class.F1 = one.IoU(), one.Precision(), one.Recall(), one.F1()
		scores.Classes = append(scores.Classes, class)
		scores.Points += class.Points
		right += hits
		recalls, ious = append(recalls, class.Recall), append(ious, class.IoU)
	}
	scores.OverallAccuracy = ratio(right, scores.Points)
	scores.MeanClassAccuracy, scores.MeanIoU = Mean(recalls...), Mean(ious...)
	return scores
}

// Mean returns the mean of those scores that are defined.
func Mean(scores ...Score) Score {
	var sum, n Score
	for _, score := range scores {
		if score.Defined() {
			sum += score
			n++
		}
	}
	return sum / n
}

func ratio(part, whole int64) Score { return Score(part) / Score(whole) }
