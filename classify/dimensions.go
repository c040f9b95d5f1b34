package classify

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/polder/polder/fusion"
	"github.com/polder/polder/metrics"
)

const (
	entropyDimension = "entropy"
	maxNameBytes     = 31 // of a LAS extra dimension
)

// dimensionNames returns the extra dimensions for probabilities, such as prob_2_ground, and then that for entropy.
// The code is in the name so that a file can be fused without its model.
func dimensionNames(classes metrics.Classes) []string {
	plain := func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return unicode.ToLower(r)
		}
		return '_'
	}
	var names []string
	for _, class := range classes {
		name := fmt.Sprintf("prob_%d_%s", class.Code, strings.Map(plain, class.Name))
		names = append(names, name[:min(len(name), maxNameBytes)])
	}
	return append(names, entropyDimension)
}

// codeOfDimension reports which class an extra dimension holds the probability of, if any.
func codeOfDimension(name string) (code uint8, ok bool) {
	_, err := fmt.Sscanf(name, "prob_%d_", &code)
	return code, err == nil
}

// fillDimensions spreads rows of probabilities over the dimensions that dimensionNames lists.
func fillDimensions(extra [][]float32, probabilities []float32) error {
	classes := len(extra) - 1
	entropy, err := fusion.Entropy(probabilities, classes)
	if err != nil {
		return err
	}
	copy(extra[classes], entropy)
	for class, values := range extra[:classes] {
		for i := range values {
			values[i] = probabilities[i*classes+class]
		}
	}
	return nil
}
