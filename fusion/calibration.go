package fusion

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// Calibration corrects one model's probabilities p to softmax(ln p / Temperature + Bias), so that of the points
// that it calls 80% sure, about 80% are right. The zero value changes nothing.
type Calibration struct {
	Temperature float32   `json:"temperature"`    // above 1 for a model that is too sure of itself
	Bias        []float32 `json:"bias,omitempty"` // one for each class
}

const (
	// A handful of parameters is settled by this many points, and the fit then stays well under a second.
	maxFitValues = 400_000
	// The pull towards no change, worth this many points. It keeps the fit finite when the model makes no
	// mistake or a class is absent.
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
		Func: func(x []float64) float64 { return sample.loss(make([]float64, len(x)), x) },
		Grad: func(gradient, x []float64) { sample.loss(gradient, x) },
	}
	settings := &optimize.Settings{GradientThreshold: 1e-5, MajorIterations: 60}
	result, err := optimize.Minimize(problem, make([]float64, 1+classes), settings, &optimize.BFGS{})
	if result == nil { // with a result, an error only says that the line search could gain no more
		return Calibration{}, fmt.Errorf("fitting the calibration: %w", err)
	}
	fitted := Calibration{Temperature: float32(math.Exp(-max(-maxLogScale, min(maxLogScale, result.X[0]))))}
	for _, bias := range result.X[1:] {
		fitted.Bias = append(fitted.Bias, float32(bias))
	}
	return fitted, fitted.Validate(classes)
}

// Validate checks a calibration that was built by hand or decoded from JSON.
func (c Calibration) Validate(classes int) error {
	if c.isIdentity() {
		return nil
	}
	if !(c.Temperature >= 1e-3 && c.Temperature <= 1e3) {
		return fmt.Errorf("a calibration's temperature must lie from 0.001 to 1000, not at %v", c.Temperature)
	}
	if len(c.Bias) != 0 && len(c.Bias) != classes {
		return fmt.Errorf("the calibration has %d biases for %d classes", len(c.Bias), classes)
	}
	for _, bias := range c.Bias {
		if bias-bias != 0 {
			return fmt.Errorf("the calibration has a bias of %v", bias)
		}
	}
	return nil
}

func (c Calibration) isIdentity() bool { return c.Temperature == 0 && len(c.Bias) == 0 }

func (c Calibration) correctRow(corrected, row []float32) {
	scale := 1 / c.Temperature
	for i, p := range row {
		corrected[i] = logProbability(p) * scale
	}
	addTo(corrected, c.Bias)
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

// loss returns the mean negative log likelihood, and fills its gradient, at x = (-ln Temperature, Bias...).
func (s *fitSample) loss(gradient, x []float64) float64 {
	scale, bias := math.Exp(x[0]), x[1:]
	floats.ScaleTo(gradient, priorPoints, x)
	loss := priorPoints * floats.Dot(x, x) / 2
	odds := make([]float64, len(bias))
	for i, class := range s.truth {
		logs := s.logs[i*len(bias):][:len(bias)]
		floats.AddScaledTo(odds, bias, scale, logs)
		top, sum := floats.Max(odds), 0.0
		loss -= odds[class] - top
		for j := range odds {
			odds[j] = math.Exp(odds[j] - top)
			sum += odds[j]
		}
		loss += math.Log(sum)
		odds[class] -= sum
		for j, excess := range odds {
			gradient[0] += excess / sum * scale * logs[j]
			gradient[1+j] += excess / sum
		}
	}
	floats.Scale(1/float64(len(s.truth)), gradient)
	return loss / float64(len(s.truth))
}
