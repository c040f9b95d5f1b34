package csrc

// #include "polder.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
)

// Target is what a batch should be scored as. The loss is PyTorch's cross-entropy with the same settings.
type Target struct {
	Labels       []int32   // a class for each point or query; -1 leaves it out
	ClassWeights []float32 // nil weighs all classes alike
	Smoothing    float32
	DropoutSeed  uint32 // picks the dropout mask; use another for each step
}

func (t Target) check(a Architecture, rows int) error {
	if err := firstError(
		checkRange("the number of rows to train on", rows, 1, MaxRows),
		checkLength("Labels", t.Labels, rows),
		checkIndices("Labels", t.Labels, -1, a.Classes),
		checkFloats("ClassWeights", t.ClassWeights, a.Classes),
	); err != nil {
		return err
	}
	if slices.Min(t.ClassWeights) < 0 {
		return errors.New("a class weight is negative")
	}
	if !(t.Smoothing >= 0 && t.Smoothing <= 1) {
		return fmt.Errorf("label smoothing is %v; it must be from 0 to 1", t.Smoothing)
	}
	return nil
}

// Gradient runs a batch forward and backward in training mode. It returns the loss, overwrites `gradient`, which is
// shaped like state.Parameters, and on success updates state.Statistics.
func (s *Session) Gradient(ctx context.Context, a Architecture, state State, batch Batch, target Target,
	gradient []float32,
) (float64, error) {
	if err := a.checkState(state); err != nil {
		return 0, err
	}
	if target.ClassWeights == nil {
		target.ClassWeights = slices.Repeat([]float32{1}, a.Classes)
	}
	rows, err := batch.check(a)
	if err = firstError(err, target.check(a, rows), checkLength("gradient", gradient, len(state.Parameters))); err != nil {
		return 0, err
	}

	var loss C.double
	statistics, shape := slices.Clone(state.Statistics), a.native()
	err = s.run(ctx, func(status *C.polder_status, session *C.polder_session, dry C.int32_t) C.int64_t {
		return C.polder_gradient(status, session, dry, shape, cFloats(state.Parameters), cFloats(statistics), batch.native(a),
			C.polder_target{cInts(target.Labels), cFloats(target.ClassWeights), C.float(target.Smoothing), C.uint32_t(target.DropoutSeed)},
			cFloats(gradient), &loss)
	})
	if err != nil {
		return 0, s.explainTrainingShortage(err, a, batch.Sizes, batch.queries(a))
	}
	if math.IsNaN(float64(loss)) || firstNonFinite(gradient) >= 0 || firstNonFinite(statistics) >= 0 {
		return 0, errors.New("the gradient is not finite: training has diverged, or the inputs are far too large")
	}
	copy(state.Statistics, statistics)
	return float64(loss), nil
}

// CheckTraining reserves the memory for training on batches of this shape, so that another program cannot take it
// later. If they cannot fit, the error says how many blocks would.
func (s *Session) CheckTraining(a Architecture, sizes []int32, queries int) error {
	_, err := countRows(sizes)
	if err = firstError(a.Validate(), err, checkRange("the number of queries", queries, min(len(a.PointHead), 1), MaxRows)); err != nil {
		return err
	}
	return s.explainTrainingShortage(s.device.insist(s.locked(func() error {
		bytes, err := s.planTraining(a, sizes, queries)
		if err != nil {
			return err
		}
		return s.reserve(bytes)
	})), a, sizes, queries)
}

func (s *Session) planTraining(a Architecture, sizes []int32, queries int) (int64, error) {
	return s.plan(func(status *C.polder_status, session *C.polder_session, dry C.int32_t) C.int64_t {
		var loss C.double
		shapes := C.polder_batch{blocks: C.int32_t(len(sizes)), queries: C.int32_t(queries), sizes: cInts(sizes)}
		return C.polder_gradient(status, session, dry, a.native(), nil, nil, shapes, C.polder_target{}, nil, &loss)
	})
}

func (s *Session) explainTrainingShortage(err error, a Architecture, sizes []int32, queries int) error {
	if !errors.Is(err, ErrOutOfMemory) {
		return err
	}
	advice := ""
	if short, ok := errors.AsType[*shortage](err); ok {
		fitting := sort.Search(len(sizes), func(last int) bool {
			var bytes int64
			failure := s.device.whileOpen(s.locked(func() (err error) {
				bytes, err = s.planTraining(a, sizes[:last+1], (queries*(last+1)+len(sizes)-1)/len(sizes))
				return err
			}))
			return failure != nil || bytes > short.room
		})
		if advice = fmt.Sprintf("; a batch of %d would fit", fitting); fitting == 0 {
			advice = "; not even one block fits, so use fewer points in a block"
		}
	}
	return fmt.Errorf("a training batch of %d blocks does not fit: %w%s", len(sizes), err, advice)
}
