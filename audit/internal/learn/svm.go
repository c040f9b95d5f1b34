package learn

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/polder/polder/audit/internal/parallel"
)

// SVMConfig sets a support vector machine's regularisers. The zero value is the paper's.
type SVMConfig struct {
	C      float64 // the cost of a margin error, before the classes are balanced; default 0.1
	Lambda float64 // EasyMKL's regulariser, up to 1; default 0.5
	Seed   uint64  // for the calibration folds
}

const (
	calibrationFolds = 5
	svmTolerance     = 1e-4
)

// SVM is a trained support vector machine. It is plain data, fit for storing,
// which Predict validates.
type SVM struct {
	Weights      []float64 // per kernel; they sum to 1
	Coefficients []float64 // per training sample; 0 unless it is a support vector
	Bias         float64
	Calibration  Calibration
}

// TrainSVM trains a soft-margin SVM with balanced class weights. Each kernel is
// a symmetric matrix over the training samples; EasyMKL combines several. The
// probabilities are calibrated by five-fold cross-validation over the groups,
// which may be nil. Labels of one class give a constant probability.
func TrainSVM(ctx context.Context, kernels []*mat.Dense, y []bool, groups []int, config SVMConfig) (*SVM, error) {
	if err := checkKernels(kernels, len(y)); err != nil {
		return nil, err
	}
	if rows, _ := kernels[0].Dims(); rows != len(y) {
		return nil, fmt.Errorf("learn: the kernels have %d rows for %d training samples", rows, len(y))
	}
	c, lambda := cmp.Or(config.C, 0.1), cmp.Or(config.Lambda, 0.5)
	if !finite(c, lambda) || c < 0 || lambda < 0 || lambda > 1 {
		return nil, fmt.Errorf("learn: C (%g) must be positive, and lambda (%g) between 0 and 1", c, lambda)
	}
	lists, err := members(groups, len(y))
	if err != nil {
		return nil, err
	}
	classes := make([]int, len(y))
	for i, yes := range y {
		classes[i] = classOf(yes)
	}
	folds := max(min(calibrationFolds, len(lists)), 2)
	foldOf, err := Folds(classes, groups, folds, config.Seed)
	if err != nil {
		return nil, err
	}
	s := &SVM{}
	if s.Weights, err = easyMKL(ctx, kernels, y, lambda); err != nil {
		return nil, err
	}
	kernel := combine(kernels, s.Weights)
	if !finite(mat.Sum(kernel)) {
		return nil, errKernelNotFinite
	}
	scores := make([]float64, len(y))
	// The last job holds nothing out, and gives the machine itself.
	err = parallel.For(ctx, folds+1, nil, func(fold int) error {
		var training []int
		for i := range y {
			if foldOf[i] != fold {
				training = append(training, i)
			}
		}
		coefficients, bias, err := fitMargin(ctx, kernel, y, training, c)
		if err != nil {
			return err
		}
		if fold == folds {
			s.Coefficients, s.Bias = coefficients, bias
		}
		for i := range y {
			if foldOf[i] == fold {
				scores[i] = floats.Dot(kernel.RawRowView(i), coefficients) + bias
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.Calibration = calibrate(scores, y)
	return s, nil
}

// fitMargin solves the SVM's dual over the listed samples.
func fitMargin(ctx context.Context, kernel *mat.Dense, y []bool, training []int, c float64) (coefficients []float64, bias float64, err error) {
	labels := make([]bool, len(training))
	for j, i := range training {
		labels[j] = y[i]
	}
	weights := balancedWeights(labels)
	p := newProgram(kernel, svmTolerance)
	p.pools = [][]int{training}
	for _, i := range training {
		if y[i] {
			p.gradient[i], p.high[i] = -1, c*weights[1]
		} else {
			p.gradient[i], p.low[i] = 1, -c*weights[0]
		}
	}
	if err := p.solve(ctx); err != nil {
		return nil, 0, err
	}
	// At the optimum, minus the bias parts the gradients of the variables that
	// can still fall from those of the variables that can still rise.
	below, above := math.Inf(-1), math.Inf(1)
	for _, i := range training {
		if p.x[i] > p.low[i] {
			below = max(below, p.gradient[i])
		}
		if p.x[i] < p.high[i] {
			above = min(above, p.gradient[i])
		}
	}
	if bias = -(below + above) / 2; !finite(bias) { // there is one class only
		bias = math.Copysign(1, bias)
	}
	return p.x, bias, nil
}

// Predict returns the probability that each new sample is positive. The kernels
// come in their training order, with a row per new sample and a column per
// training sample.
func (s *SVM) Predict(kernels []*mat.Dense) ([]float64, error) {
	if err := s.Calibration.validate(); err != nil {
		return nil, fmt.Errorf("learn: the SVM is damaged: %w", err)
	}
	if len(kernels) != len(s.Weights) {
		return nil, fmt.Errorf("learn: %d kernels for an SVM trained on %d", len(kernels), len(s.Weights))
	}
	if err := checkKernels(kernels, len(s.Coefficients)); err != nil {
		return nil, err
	}
	rows, _ := kernels[0].Dims()
	probabilities := make([]float64, rows)
	for i := range probabilities {
		score := s.Bias
		for r, kernel := range kernels {
			score += s.Weights[r] * floats.Dot(kernel.RawRowView(i), s.Coefficients)
		}
		if !finite(score) {
			return nil, errKernelNotFinite
		}
		probabilities[i] = s.Calibration.probability(score)
	}
	return probabilities, nil
}
