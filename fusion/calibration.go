package fusion

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// Calibration corrects one model's probabilities p to softmax(ln p / Temperature), so that of the points that it
// calls 80% sure, about 80% are right. It never changes that model's own labels: a term for each class would
// learn how common the class is in the validation area, and carry that elsewhere. The zero value changes nothing.
type Calibration struct {
	Temperature float32 `json:"temperature"` // above 1 for a model that is too sure of itself
}

const (
	// One parameter is settled by this many values, and the fit then stays well under a second.
	maxFitValues = 400_000
	// The pull towards no change, worth this many points. It keeps the fit finite for a model without mistakes.
	priorPoints = 1.0
	maxLogScale = 5
)

// Calibrate fits a Calibration to a model's probabilities on validation data, by maximum likelihood. truth has a
// class index for each row; rows with a negative one are left out.
func Calibrate(probabilities []float32, truth []int8, classes int) (Calibration, error) {
	sample, err := newFitSample(probabilities, truth, classes)
	if err != nil {
		return Calibration{}, err
	}
	problem := optimize.Problem{
		Func: func(x []float64) float64 {
			loss, _ := sample.loss(x[0])
			return loss
		},
		Grad: func(gradient, x []float64) { _, gradient[0] = sample.loss(x[0]) },
	}
	settings := &optimize.Settings{GradientThreshold: 1e-5, MajorIterations: 30}
	result, err := optimize.Minimize(problem, []float64{0}, settings, &optimize.BFGS{})
	if result == nil { // with a result, an error only says that the line search could gain no more
		return Calibration{}, fmt.Errorf("fitting the calibration: %w", err)
	}
	fitted := Calibration{Temperature: float32(math.Exp(-max(-maxLogScale, min(maxLogScale, result.X[0]))))}
	return fitted, fitted.Validate(classes)
}

// Validate checks a calibration that was built by hand or decoded from JSON, for a model of that many classes.
func (c Calibration) Validate(classes int) error {
	if within := c.Temperature >= 1e-3 && c.Temperature <= 1e3; !within && !c.isIdentity() {
		return fmt.Errorf("a calibration's temperature must lie from 0.001 to 1000, not at %v", c.Temperature)
	}
	return checkClasses(classes)
}

func (c Calibration) isIdentity() bool { return c.Temperature == 0 }

func (c Calibration) correctRow(corrected, row []float32) {
	scale := 1 / c.Temperature
	for i, p := range row {
		corrected[i] = logProbability(p) * scale
	}
	softmaxRow(corrected)
}

type fitSample struct {
	logs  []float64
	truth []int8
}

func newFitSample(probabilities []float32, truth []int8, classes int) (*fitSample, error) {
	rows, err := checkProbabilities(probabilities, classes)
	if err != nil {
		return nil, err
	}
	if rows != len(truth) {
		return nil, fmt.Errorf("%d true labels do not pair with %d rows of probabilities", len(truth), rows)
	}
	labelled := 0
	for i, class := range truth {
		if int(class) >= classes {
			return nil, fmt.Errorf("point %d has class index %d, but there are %d classes", i, class, classes)
		}
		if class >= 0 {
			labelled++
		}
	}
	if labelled == 0 {
		return nil, errors.New("there are no labelled points to calibrate on")
	}
	sample := &fitSample{}
	share := float64(maxFitValues/classes) / float64(labelled)
	for i, class := range truth {
		// Steps of the golden ratio spread evenly and cannot fall in with a scan pattern.
		if _, place := math.Modf(float64(i) * math.Phi); class >= 0 && place < share {
			sample.truth = append(sample.truth, class)
			for _, p := range probabilities[i*classes:][:classes] {
				sample.logs = append(sample.logs, float64(logProbability(p)))
			}
		}
	}
	return sample, nil
}

// loss returns the mean negative log likelihood, and its slope, at logScale = -ln Temperature.
func (s *fitSample) loss(logScale float64) (loss, slope float64) {
	scale, classes := math.Exp(logScale), len(s.logs)/len(s.truth)
	loss, slope = priorPoints*logScale*logScale/2, priorPoints*logScale
	for i, class := range s.truth {
		logs := s.logs[i*classes:][:classes]
		top, sum, weighted := floats.Max(logs), 0.0, 0.0
		for _, log := range logs {
			odds := math.Exp(scale * (log - top))
			sum, weighted = sum+odds, weighted+odds*log
		}
		loss += math.Log(sum) - scale*(logs[class]-top)
		slope += scale * (weighted/sum - logs[class])
	}
	return loss / float64(len(s.truth)), slope / float64(len(s.truth))
}
