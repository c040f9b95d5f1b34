package feature

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

func missing(sample float32) bool { return math.IsNaN(float64(sample)) }

// mean is a running mean.
type mean struct{ sum, count float64 }

func (m *mean) add(value float64) { m.sum, m.count = m.sum+value, m.count+1 }

func (m *mean) join(other mean) { m.sum, m.count = m.sum+other.sum, m.count+other.count }

// or returns the mean, or a stand-in when nothing was added.
func (m mean) or(empty float64) float64 {
	if m.count == 0 {
		return empty
	}
	return m.sum / m.count
}

// share counts how often something holds.
type share struct{ mean }

func (s *share) add(holds bool) { s.mean.add(indicator(holds)) }

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// quantile sorts the values. It is 0 for none.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	position := q * float64(len(values)-1)
	low, fraction := math.Modf(position)
	return values[int(low)]*(1-fraction) + values[int(math.Ceil(position))]*fraction
}

// summary returns the maximum, minimum, mean and median.
func summary(values []float64) []float64 {
	if len(values) == 0 {
		return make([]float64, 4)
	}
	return []float64{slices.Max(values), slices.Min(values), stat.Mean(values, nil), quantile(values, 0.5)}
}

// histogram has the paper's 20 bins. Values out of range count in the end bins.
type histogram [20]float64

func (h *histogram) add(value, low, high, weight float64) {
	h[int(max(0, min(float64(len(h)-1), (value-low)/(high-low)*float64(len(h)))))] += weight
}

func (h *histogram) normalised() []float64 {
	if total := floats.Sum(h[:]); total > 0 {
		floats.Scale(1/total, h[:])
	}
	return h[:]
}

// best returns the item with the highest positive score, or the zero value.
func best[T any](items []T, score func(T) float64) (chosen T, ok bool) {
	highest := 0.0
	for _, item := range items {
		if value := score(item); value > highest {
			chosen, highest, ok = item, value, true
		}
	}
	return chosen, ok
}

// described can be written as a fixed number of values, its zero value too.
type described interface{ values() []float64 }

// highlights gives a building, which has any number of roofs, sides or patches, a vector of fixed length: for each
// score, the highest one and the description of the item that has it.
func highlights[T described](items []T, scores ...func(T) float64) (values []float64) {
	for _, score := range scores {
		chosen, ok := best(items, score)
		highest := 0.0
		if ok {
			highest = score(chosen)
		}
		values = append(append(values, highest), chosen.values()...)
	}
	return values
}
