package fusion

import (
	"errors"
	"fmt"
	"strings"
)

// Rule is a way to combine several models' probabilities for the same points.
type Rule string

// The rules.
const (
	// MostConfident takes, for each point, the row of the model with the highest top probability. It is the rule
	// of Bai (2020). The earlier model wins a tie.
	MostConfident Rule = "confident"
	// Mean averages the probabilities.
	Mean Rule = "mean"
	// Calibrated corrects each model by its Calibration and then averages, so that a model that is too sure of
	// itself does not outvote a better one.
	Calibrated Rule = "calibrated"
)

// DefaultRule is the rule that the empty Rule stands for.
const DefaultRule = Calibrated

// Rules returns every rule.
func Rules() []Rule { return []Rule{MostConfident, Mean, Calibrated} }

// ParseRule returns the rule of that name, or DefaultRule for an empty name.
func ParseRule(name string) (Rule, error) {
	if name == "" {
		return DefaultRule, nil
	}
	for _, rule := range Rules() {
		if strings.EqualFold(name, string(rule)) {
			return rule, nil
		}
	}
	return "", fmt.Errorf("%q is not a fusion rule; choose from %v", name, Rules())
}

// Member is one model's part in a fusion.
type Member struct {
	Probabilities []float32
	Calibration   Calibration // used by the Calibrated rule only; the zero value changes nothing
}

// Fuse returns the members' combined probabilities. It leaves the members as they are.
func Fuse(rule Rule, classes int, members ...Member) ([]float32, error) {
	rule, err := ParseRule(string(rule))
	if err != nil {
		return nil, err
	}
	if err := checkMembers(members, classes); err != nil {
		return nil, err
	}
	fused := make([]float32, len(members[0].Probabilities))
	for _, member := range members {
		switch {
		case rule == MostConfident:
			takeMoreConfident(fused, member.Probabilities, classes)
		case rule == Calibrated && !member.Calibration.isIdentity():
			addCalibrated(fused, member, classes)
		default:
			addTo(fused, member.Probabilities)
		}
	}
	if rule != MostConfident {
		scaleRow(fused, 1/float32(len(members)))
	}
	return fused, nil
}

func checkMembers(members []Member, classes int) error {
	if len(members) == 0 {
		return errors.New("there is nothing to fuse")
	}
	for i, member := range members {
		if got, want := len(member.Probabilities), len(members[0].Probabilities); got != want {
			return fmt.Errorf("model %d has %d probabilities, and model 1 has %d", i+1, got, want)
		}
		_, err := checkProbabilities(member.Probabilities, classes)
		if err == nil {
			err = member.Calibration.Validate(classes)
		}
		if err != nil {
			return fmt.Errorf("model %d: %w", i+1, err)
		}
	}
	return nil
}

func takeMoreConfident(fused, probabilities []float32, classes int) {
	for at := 0; at < len(fused); at += classes {
		held, offered := fused[at:at+classes], probabilities[at:at+classes]
		if offered[argmax(offered)] > held[argmax(held)] {
			copy(held, offered)
		}
	}
}

func addCalibrated(fused []float32, member Member, classes int) {
	row := make([]float32, classes)
	for at := 0; at < len(fused); at += classes {
		member.Calibration.correctRow(row, member.Probabilities[at:at+classes])
		addTo(fused[at:], row)
	}
}

func addTo(sums, values []float32) {
	for i, value := range values {
		sums[i] += value
	}
}
