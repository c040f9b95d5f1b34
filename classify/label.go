package classify

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/fusion"
)

// verdicts is the models' judgement of a run of points.
type verdicts struct {
	points        *cloud.Points // the region
	rows          []int32       // where the run's points are in it
	indices       []int64
	codes         []uint8
	probabilities []float32 // a row for each point
}

// labelling is the work on one store.
type labelling struct {
	store     *store
	meter     *meter
	turn      chan struct{} // is held while regions are started, so that earlier work finishes first; may be nil
	accept    func(verdicts) error
	codesOnly bool // accept has no use for probabilities
	acceptMu  sync.Mutex
}

// label has the models judge every point in the store that has an index.
func (c *Classifier) label(ctx context.Context, work *labelling) error {
	if err := work.store.seal(); err != nil {
		return err
	}
	density := work.store.peakDensity()
	regions, err := planRegions(work.store, c.budget, density)
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	if work.turn != nil {
		work.turn <- struct{}{}
	}
	for i := range regions {
		bytes := c.budget.regionBytes(regions[i].points, density)
		if err = c.admit(groupCtx, bytes, density); err != nil {
			break
		}
		group.Go(func() error {
			defer c.budget.regions.Release(bytes)
			return c.labelRegion(groupCtx, work, &regions[i])
		})
	}
	if work.turn != nil {
		<-work.turn
	}
	return cmp.Or(group.Wait(), err)
}

func (c *Classifier) labelRegion(ctx context.Context, work *labelling, r *region) error {
	var predictors team
	select {
	case predictors = <-c.crew.idle:
		defer func() { c.crew.idle <- predictors }()
	case <-ctx.Done():
		return ctx.Err()
	}
	input, indices, err := r.load(work.store)
	if err != nil {
		return err
	}
	predictions := make([]dgcnn.Prediction, len(predictors))
	for i, predictor := range predictors {
		predictions[i], err = predictor.Predict(ctx, input, func(points int) {
			work.meter.advance(float64(points) * labelShare / float64(len(predictors)))
		})
		if err != nil {
			return err
		}
	}
	const run = 1 << 14 // fusing in runs spares a second copy of all probabilities
	for from, total := 0, len(predictions[0].Index); from < total; from += run {
		v, err := c.judge(predictions, indices, from, min(from+run, total), work.codesOnly)
		if err == nil {
			v.points, v.rows = input.Points, predictions[0].Index[from:][:len(v.indices)]
			work.acceptMu.Lock()
			err = work.accept(v)
			work.acceptMu.Unlock()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *region) load(s *store) (input dgcnn.Region, indices []int64, err error) {
	points := &cloud.Points{
		X: make([]float64, r.points), Y: make([]float64, r.points), Z: make([]float64, r.points),
		Intensity: make([]uint16, r.points), Return: make([]uint8, r.points), Returns: make([]uint8, r.points),
	}
	indices, wanted, n := make([]int64, r.points), make([]bool, r.points), 0
	err = r.visit(s, func(p *point) {
		points.X[n], points.Y[n], points.Z[n] = metres(p.x), metres(p.y), metres(p.z)
		points.Intensity[n], points.Return[n], points.Returns[n] = p.intensity, p.number, p.returns
		indices[n], wanted[n] = p.index, p.index != noIndex
		n++
	})
	points.X, points.Y, points.Z = points.X[:n], points.Y[:n], points.Z[:n]
	points.Intensity, points.Return, points.Returns = points.Intensity[:n], points.Return[:n], points.Returns[:n]
	return dgcnn.Region{Points: points, Inner: r.inner, Tile: s.extent(), Wanted: wanted[:n]}, indices, err
}

// judge fuses rows [from, to) of the models' predictions, which are for the same points in the same order.
func (c *Classifier) judge(predictions []dgcnn.Prediction, indices []int64, from, to int, codesOnly bool) (v verdicts, err error) {
	classes := c.classes()
	members := make([]fusion.Member, len(predictions))
	for i, prediction := range predictions {
		members[i].Probabilities = prediction.Probabilities[from*len(classes) : to*len(classes)]
		members[i].Calibration = c.opts.Models[i].Calibration
	}
	lone := len(members) == 1
	if !lone || !codesOnly {
		if v.probabilities, err = fusion.Fuse(c.opts.Fusion, len(classes), members...); err != nil {
			return v, err
		}
	}
	deciding := v.probabilities
	if lone {
		deciding = members[0].Probabilities // calibrating them changes no label
	}
	labels, err := fusion.Labels(deciding, len(classes))
	v.indices, v.codes = make([]int64, len(labels)), make([]uint8, len(labels))
	for i, label := range labels {
		v.indices[i], v.codes[i] = indices[predictions[0].Index[from+i]], classes[label].Code
	}
	return v, err
}
