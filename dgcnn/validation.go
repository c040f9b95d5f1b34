package dgcnn

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/fusion"
	"github.com/polder/polder/internal/prepare"
	"github.com/polder/polder/metrics"
)

const (
	regionMetres      = 250 // about how wide an area is in memory at once
	calibrationPoints = 200_000
)

// siteRegion is a part of a site that is small enough for memory.
type siteRegion struct {
	site  *site
	inner cloud.Rect
	// A regular choice of its results, for the calibration.
	probabilities []float32
	truth         []int8
}

// regions cuts the sites into squares of whole blocks.
func (d *dataset) regions(blockSize float64) (regions []*siteRegion) {
	size := cloud.Millimetres(blockSize) * int64(max(1, regionMetres/blockSize))
	for _, s := range d.sites {
		squares := map[prepare.Square]bool{}
		for _, p := range s.order {
			for _, corner := range [][2]int64{{0, 0}, {0, pageSize - 1}, {pageSize - 1, 0}, {pageSize - 1, pageSize - 1}} {
				squares[prepare.SquareAt(p.at.X*pageSize+corner[0], p.at.Y*pageSize+corner[1], size)] = true
			}
		}
		edge := func(squares int64) float64 { return float64(squares*size) / 1000 }
		for _, at := range slices.SortedFunc(maps.Keys(squares), prepare.Square.Compare) {
			inner := cloud.Rect{MinX: edge(at.X), MinY: edge(at.Y), MaxX: edge(at.X + 1), MaxY: edge(at.Y + 1)}
			regions = append(regions, &siteRegion{site: s, inner: inner})
		}
	}
	return regions
}

// predict labels a region, and returns the true class of each row too.
func (d *dataset) predict(ctx context.Context, predictor *Predictor, r *siteRegion, progress func(int)) ([]float32, []int8, error) {
	var (
		points cloud.Points
		labels []int8
		wanted []bool
		buffer []prepare.Packed
	)
	err := r.site.pagesIn(predictor.config.Preparation.Needs(r.inner), func(p *page) (err error) {
		buffer, err = d.cache.read(buffer, p.runs...)
		for _, q := range buffer {
			prepare.Append(&points, q, p.at.X*pageSize, p.at.Y*pageSize)
			labels, wanted = append(labels, int8(q.Label)), append(wanted, q.Label != noLabel)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	prediction, err := predictor.Predict(ctx, Region{Points: &points, Inner: r.inner, Wanted: wanted, Tile: r.site.extent}, progress)
	for row, i := range prediction.Index {
		labels[row] = labels[i]
	}
	return prediction.Probabilities, labels[:len(prediction.Index)], err
}

// score labels every point of the dataset that has a class. It returns their confusion matrix and a calibration.
func (d *dataset) score(ctx context.Context, predictor *Predictor, progress func(done, total int64)) (*metrics.Confusion, fusion.Calibration, error) {
	var (
		lock      sync.Mutex
		confusion = metrics.NewConfusion(predictor.config.Classes.Names())
		regions   = d.regions(predictor.config.Preparation.BlockSize)
		classes   = len(d.counts)
		stride    = int(d.labelled()/calibrationPoints) + 1
		done      int64
	)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(2) // one region is read while another is labelled
	for _, r := range regions {
		group.Go(func() error {
			if err := groupCtx.Err(); err != nil {
				return err
			}
			probabilities, truth, err := d.predict(groupCtx, predictor, r, func(points int) {
				lock.Lock()
				defer lock.Unlock()
				done += int64(points)
				progress(done, d.labelled())
			})
			if err != nil || len(truth) == 0 {
				return err
			}
			predicted, err := fusion.Labels(probabilities, classes)
			if err != nil {
				return err
			}
			for row := 0; row < len(truth); row += stride {
				r.probabilities, r.truth = append(r.probabilities, probabilities[row*classes:][:classes]...), append(r.truth, truth[row])
			}
			lock.Lock()
			defer lock.Unlock()
			return confusion.Add(truth, predicted)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, fusion.Calibration{}, err
	}
	var all siteRegion
	for _, r := range regions {
		all.probabilities, all.truth = append(all.probabilities, r.probabilities...), append(all.truth, r.truth...)
	}
	calibration, err := fusion.Calibrate(all.probabilities, all.truth, classes)
	return confusion, calibration, err
}
