package learn

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// Scaler standardises features by their training mean and deviation. It is
// plain data, fit for storing, which Apply validates.
type Scaler struct {
	Mean  []float64
	Scale []float64 // one over the deviation, or 0 for a constant feature
}

// FitScaler measures x, which has one row per sample, leaving out NaN.
func FitScaler(x [][]float32) (*Scaler, error) {
	if len(x) == 0 {
		return nil, errNoSamples
	}
	width := len(x[0])
	if err := checkRows(x, width); err != nil {
		return nil, err
	}
	s := &Scaler{Mean: make([]float64, width), Scale: make([]float64, width)}
	var known []float64
	for feature := range width {
		known = known[:0]
		for _, row := range x {
			if v := float64(row[feature]); !math.IsNaN(v) {
				known = append(known, v)
			}
		}
		if len(known) == 0 {
			continue
		}
		// A deviation within float32 rounding is no signal to magnify.
		if mean, deviation := stat.PopMeanStdDev(known, nil); deviation > 1e-7*math.Abs(mean) {
			s.Mean[feature], s.Scale[feature] = mean, 1/deviation
		}
	}
	return s, nil
}

// Apply standardises x. NaN becomes 0, the training mean.
func (s *Scaler) Apply(x [][]float32) (*mat.Dense, error) {
	if len(s.Mean) != len(s.Scale) || !finite(s.Mean...) || !finite(s.Scale...) {
		return nil, errors.New("learn: the scaler is damaged")
	}
	if len(x) == 0 {
		return nil, errNoSamples
	}
	if err := checkRows(x, len(s.Mean)); err != nil {
		return nil, err
	}
	scaled := mat.NewDense(len(x), len(s.Mean), nil)
	for i, row := range x {
		to := scaled.RawRowView(i)
		for j, v := range row {
			if !math.IsNaN(float64(v)) {
				to[j] = (float64(v) - s.Mean[j]) * s.Scale[j]
			}
		}
	}
	return scaled, nil
}
