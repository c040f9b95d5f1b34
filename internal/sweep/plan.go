package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/polder/polder/fusion"
)

// Setting is one model of the study.
type Setting struct {
	BlockSize int `json:"block_size"` // in metres
	K         int `json:"k"`
}

func (s Setting) String() string { return fmt.Sprintf("block%d-k%d", s.BlockSize, s.K) }

var (
	blockSizes = []int{30, 50, 70}
	neighbours = []int{15, 20, 25}
	usual      = Setting{50, 20}
	fusedPairs = [][]Setting{{{30, 20}, usual}, {{50, 15}, usual}}
)

// settings lists the thesis's five, in the order of its tables 4.2 to 4.6, and for the full grid the four corners.
func settings(fullGrid bool) []Setting {
	list := []Setting{{30, 20}, usual, {70, 20}, {50, 15}, {50, 25}}
	if fullGrid {
		list = append(list, Setting{30, 15}, Setting{30, 25}, Setting{70, 15}, Setting{70, 25})
	}
	return list
}

// Trial is one way to label the test data: by one model, or by two fused under a rule.
type Trial struct {
	Settings []Setting   `json:"settings"`
	Rule     fusion.Rule `json:"rule,omitempty"`
}

func single(s Setting) Trial { return Trial{Settings: []Setting{s}} }

func fusedTrials() (trials []Trial) {
	for _, pair := range fusedPairs {
		for _, rule := range fusion.Rules() {
			trials = append(trials, Trial{pair, rule})
		}
	}
	return trials
}

// String names the trial's folder.
func (t Trial) String() string {
	if t.Rule == "" {
		return t.Settings[0].String()
	}
	return fmt.Sprintf("%s+%s-%s", t.Settings[0], t.Settings[1], t.Rule)
}

// headings returns the trial's block sizes and values of k, as in "30 & 50" and "20".
func (t Trial) headings() (blockSize, k string) {
	var sizes, ks []string
	for _, s := range t.Settings {
		sizes, ks = append(sizes, fmt.Sprint(s.BlockSize)), append(ks, fmt.Sprint(s.K))
	}
	return strings.Join(slices.Compact(sizes), " & "), strings.Join(slices.Compact(ks), " & ")
}
