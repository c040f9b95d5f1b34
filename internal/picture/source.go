package picture

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/evaluate"
	"github.com/polder/polder/metrics"
)

// Visit takes a batch and, unless the picture is by class, each point's heat: from 0 for all is well to 1 for
// look here, or negative for none.
type Visit func(points *cloudio.Batch, heat []float32) error

// Source is a cloud and what to show of it. It may be scanned more than once.
type Source struct {
	Info    cloudio.Info
	Scan    func(context.Context, Visit) error
	Ramp    *Ramp           // how heat is coloured; nil colours by class
	Classes metrics.Classes // if set, codes are drawn and named as their classes
}

const noHeat = -1

// ByClass shows the points' classes.
func ByClass(file *cloudio.File, classes metrics.Classes) Source {
	return Source{Info: file.Info, Classes: classes, Scan: func(ctx context.Context, visit Visit) error {
		return file.Scan(ctx, func(b *cloudio.Batch) error { return visit(b, nil) })
	}}
}

// ByError shows where the prediction differs from the truth.
func ByError(pair *evaluate.Comparison, classes metrics.Classes) Source {
	lookup := classes.Lookup()
	return Source{Info: pair.Truth.Info, Ramp: &errorRamp, Scan: func(ctx context.Context, visit Visit) error {
		var heat []float32
		return pair.Scan(ctx, func(truth *cloudio.Batch, predicted []uint8) error {
			heat = zeroed(heat, truth.Len())
			for i, code := range truth.Class {
				if lookup[code] == metrics.NoClass {
					heat[i] = noHeat
				} else if lookup[code] != lookup[predicted[i]] {
					heat[i] = 1
				}
			}
			return visit(truth, heat)
		})
	}}
}

// probabilityPrefix starts the names of the extra dimensions that classify writes.
const probabilityPrefix = "prob_"

// ByConfidence shows the probability of each point's class, as classify --probabilities stored it.
func ByConfidence(file *cloudio.File) (Source, error) {
	dimensions := slices.DeleteFunc(slices.Clone(file.Extra), func(name string) bool { return !strings.HasPrefix(name, probabilityPrefix) })
	if len(dimensions) == 0 {
		return Source{}, fmt.Errorf("%s: it holds no class probabilities; classify with --probabilities", file.Path)
	}
	return byConfidence(file, func(b *cloudio.Batch, i int) (top float32) {
		for _, probabilities := range b.Extra {
			top = max(top, probabilities[i])
		}
		return top
	}, dimensions...), nil
}

// ByConfidenceAt shows a confidence that is known by place, and 0 where it is not known.
func ByConfidenceAt(file *cloudio.File, confidence func(x, y float64) float32) Source {
	return byConfidence(file, func(b *cloudio.Batch, i int) float32 { return confidence(b.X[i], b.Y[i]) })
}

func byConfidence(file *cloudio.File, confidence func(*cloudio.Batch, int) float32, dimensions ...string) Source {
	return Source{Info: file.Info, Ramp: &doubtRamp, Scan: func(ctx context.Context, visit Visit) error {
		var heat []float32
		return file.Scan(ctx, func(b *cloudio.Batch) error {
			heat = zeroed(heat, b.Len())
			for i := range heat {
				heat[i] = noHeat
				if p := confidence(b, i); p > 0 {
					heat[i] = max(0, 1-p)
				}
			}
			return visit(b, heat)
		}, dimensions...)
	}}
}

func zeroed(heat []float32, n int) []float32 { return append(heat[:0], make([]float32, n)...) }
