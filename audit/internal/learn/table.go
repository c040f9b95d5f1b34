package learn

import (
	"context"
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/parallel"
)

// maxCuts lets a bin number fit in a byte.
const maxCuts = 255

// Table is training data prepared for TrainForest: each feature is cut into at
// most 256 bins at its quantiles. One table serves any number of labels.
type Table struct {
	samples int
	cuts    [][]float32 // per feature, ascending
	bins    [][]uint8   // per feature and sample: how many cuts the value exceeds
	groups  [][]int
}

// NewTable prepares x, which has one row per sample. NaN stands for a missing
// value, and counts as lower than every number. Groups may be nil.
func NewTable(ctx context.Context, x [][]float32, groups []int) (*Table, error) {
	if len(x) == 0 {
		return nil, errNoSamples
	}
	width := len(x[0])
	if err := checkRows(x, width); err != nil {
		return nil, err
	}
	lists, err := members(groups, len(x))
	if err != nil {
		return nil, err
	}
	t := &Table{samples: len(x), cuts: make([][]float32, width), bins: make([][]uint8, width), groups: lists}
	return t, parallel.For(ctx, width, nil, func(feature int) error {
		column := make([]float32, len(x))
		for i, row := range x {
			if column[i] = row[feature]; math.IsNaN(float64(column[i])) {
				column[i] = float32(math.Inf(-1))
			}
		}
		sorted := slices.Clone(column)
		slices.Sort(sorted)
		t.cuts[feature], t.bins[feature] = quantileCuts(sorted), make([]uint8, len(x))
		for i, v := range column {
			bin, _ := slices.BinarySearch(t.cuts[feature], v)
			t.bins[feature][i] = uint8(bin)
		}
		return nil
	})
}

// quantileCuts cuts between all distinct values if they are few enough, and
// otherwise into bins of about equal population.
func quantileCuts(sorted []float32) []float32 {
	var steps []int
	for i := 1; i < len(sorted); i++ {
		if sorted[i] > sorted[i-1] {
			steps = append(steps, i)
		}
	}
	var cuts []float32
	last := 0
	for s, i := range steps {
		left := maxCuts - len(cuts)
		low, high := sorted[i-1], sorted[i]
		endsMissing := math.IsInf(float64(low), -1)
		if left == 0 || len(steps)-s > left && (i-last)*(left+1) < len(sorted)-last && !endsMissing {
			continue
		}
		cut := low/2 + high/2
		if cut < low || cut >= high { // neighbouring floats have no middle
			cut = low
		}
		cuts, last = append(cuts, cut), i
	}
	return cuts
}
