package learn

import (
	"cmp"
	"errors"
	"math"
	"slices"
)

// Calibration turns a classifier's score into a probability by Platt's sigmoid.
type Calibration struct {
	Slope  float64
	Offset float64
	// Threshold is the probability from which answering yes gave the best
	// F-score on the held-out training samples. For a rare label it lies well
	// under one half.
	Threshold float64
}

func (c Calibration) probability(score float64) float64 {
	return 1 / (1 + math.Exp(-(c.Slope*score + c.Offset)))
}

func (c Calibration) validate() error {
	if !finite(c.Slope, c.Offset, c.Threshold) || c.Threshold < 0 || c.Threshold > 1 {
		return errors.New("its calibration is out of range")
	}
	return nil
}

// calibrate fits the sigmoid to held-out scores.
func calibrate(scores []float64, y []bool) Calibration {
	positives := float64(countTrue(y))
	negatives := float64(len(y)) - positives
	c := Calibration{Offset: math.Log((positives + 1) / (negatives + 1))}
	if positives > 0 && negatives > 0 {
		// Platt's softened targets keep the slope finite on separable scores.
		targets := [2]float64{1 / (negatives + 2), (positives + 1) / (positives + 2)}
		// A falling sigmoid would only have learned the noise of the folds.
		if fitted := fitSigmoid(c, scores, y, targets); fitted.Slope > 0 {
			c = fitted
		}
	}
	c.Threshold = bestThreshold(c, scores, y)
	return c
}

// fitSigmoid minimises the cross-entropy by Newton's method with step halving.
func fitSigmoid(c Calibration, scores []float64, y []bool, targets [2]float64) Calibration {
	loss := func(c Calibration) (sum float64) {
		for i, s := range scores {
			z := c.Slope*s + c.Offset
			sum += max(z, 0) + math.Log1p(math.Exp(-math.Abs(z))) - targets[classOf(y[i])]*z
		}
		return sum
	}
	current := loss(c)
	for range 100 {
		const ridge = 1e-10 // for scores that are all equal
		gs, gOffset, hss, hso, hoo := 0.0, 0.0, ridge, 0.0, ridge
		for i, s := range scores {
			p := c.probability(s)
			miss, curvature := p-targets[classOf(y[i])], p*(1-p)
			gs, gOffset = gs+miss*s, gOffset+miss
			hss, hso, hoo = hss+curvature*s*s, hso+curvature*s, hoo+curvature
		}
		det := hss*hoo - hso*hso
		slope, offset := (hoo*gs-hso*gOffset)/det, (hss*gOffset-hso*gs)/det
		improved := false
		for step := 1.0; step > 1e-6 && !improved; step /= 2 {
			next := Calibration{Slope: c.Slope - step*slope, Offset: c.Offset - step*offset}
			if l := loss(next); l < current-1e-10 {
				c, current, improved = next, l, true
			}
		}
		if !improved {
			break
		}
	}
	return c
}

// bestThreshold returns the cut with the best F-score, midway between the last
// probability that it accepts and the first that it rejects.
func bestThreshold(c Calibration, scores []float64, y []bool) float64 {
	type sample struct {
		p   float64
		yes bool
	}
	ranked := make([]sample, len(scores), len(scores)+1)
	for i, s := range scores {
		ranked[i] = sample{c.probability(s), y[i]}
	}
	slices.SortFunc(ranked, func(a, b sample) int { return cmp.Compare(b.p, a.p) })
	ranked = append(ranked, sample{})
	threshold, best, hits, positives := 1.0, 0.0, 0, countTrue(y)
	for i := range scores {
		hits += classOf(ranked[i].yes)
		if f := float64(2*hits) / float64(i+1+positives); f > best && ranked[i+1].p < ranked[i].p {
			threshold, best = (ranked[i].p+ranked[i+1].p)/2, f
		}
	}
	return threshold
}
