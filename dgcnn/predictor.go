package dgcnn

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/fusion"
	"github.com/polder/polder/internal/prepare"
)

// PredictorOptions tunes a Predictor. The zero value suits most callers.
type PredictorOptions struct {
	Threads   int // 0 for all processors; it never changes a result
	Samplings int // how many times each block is thinned and labelled; 0 for what the model says
}

// Region is a set of points, and which of them to label. The others are context.
type Region struct {
	// Points should hold all that lie in Model.Needs(Inner), except for known noise. More do no harm.
	Points *cloud.Points
	Inner  cloud.Rect   // label the points in this area; the zero value means everywhere
	Wanted []bool       // optional, one for each point: label only those that are true
	Tile   cloud.Extent // of the whole file, if Model.UsesTile; the zero value means the extent of Points
}

// Prediction is the result for a Region.
type Prediction struct {
	Index         []int32   // the labelled points' places in Region.Points, ascending
	Probabilities []float32 // a row for each of them, with a column for each class
	Area          float64   // the square metres that they occupy, in cells of 2 m
}

// Predictor runs a model on a device. It is safe for concurrent use; calls share its threads.
//
// A point's probabilities are the same, bit for bit, however the area is cut into regions, in whatever order the
// points come, with any number of threads, and after a shift by whole blocks.
type Predictor struct {
	config      Config
	network     *csrc.Network
	batchPoints int
	workers     chan *worker
	sessions    chan *csrc.Session // on the device
	resources   closers

	closing sync.RWMutex
	closed  bool
}

// gpuSessions lets one batch be copied while another is computed.
const gpuSessions = 2

// NewPredictor puts the model on a device. Close the predictor before the device.
func (m *Model) NewPredictor(device *csrc.Device, options PredictorOptions) (*Predictor, error) {
	if err := m.validate(); err != nil {
		return nil, err
	}
	if device == nil {
		return nil, errors.New("the device is nil")
	}
	p := &Predictor{config: m.Config, batchPoints: device.BatchPoints()}
	if options.Samplings != 0 {
		p.config.Preparation.Samplings = options.Samplings
		if err := p.config.Validate(); err != nil {
			return nil, err
		}
	}
	if err := p.open(device, m.state, threadsOrAll(options.Threads)); err != nil {
		p.resources.close()
		return nil, err
	}
	return p, nil
}

func threadsOrAll(threads int) int {
	if threads <= 0 {
		return runtime.GOMAXPROCS(0)
	}
	return threads
}

func (p *Predictor) open(device *csrc.Device, state csrc.State, threads int) (err error) {
	if p.network, err = device.NewNetwork(p.config.Network, state); err != nil {
		return err
	}
	p.resources.add(p.network)
	workers, sessions := threads, threads
	if device.IsGPU() {
		// The extra workers prepare blocks while others wait for the card.
		workers, sessions = threads+gpuSessions, gpuSessions
	}
	p.sessions = make(chan *csrc.Session, sessions)
	for range sessions {
		session, err := device.NewSession(1)
		if err != nil {
			return err
		}
		p.resources.add(session)
		p.sessions <- session
	}
	preparers, err := newPreparers(workers, &p.resources)
	p.workers = make(chan *worker, workers)
	for _, preparer := range preparers {
		p.workers <- &worker{preparer: preparer}
	}
	return err
}

// Close waits for running calls and frees the predictor's memory.
func (p *Predictor) Close() error {
	p.closing.Lock()
	defer p.closing.Unlock()
	p.closed, p.workers = true, nil
	return p.resources.close()
}

// task is one call of Predict, as its workers share it.
type task struct {
	*Predictor
	index   *prepare.Index
	tile    cloud.Extent
	place   []int32 // of each point in Prediction.Index, or -1
	squares []prepare.Square
	next    atomic.Int64

	results  sync.Mutex
	blend    *fusion.Blend
	area     float64
	progress func(points int)
}

// Predict returns the class probabilities of a region's points. progress, if not nil, is told each time how many
// more points are done, by one goroutine at a time.
func (p *Predictor) Predict(ctx context.Context, region Region, progress func(points int)) (Prediction, error) {
	p.closing.RLock()
	defer p.closing.RUnlock()
	if p.closed || p.workers == nil {
		return Prediction{}, errors.New("the predictor is closed")
	}
	t := &task{Predictor: p, tile: region.Tile, progress: progress}
	index, err := t.choosePoints(ctx, region)
	if err != nil || len(index) == 0 {
		return Prediction{}, err
	}
	if t.blend, err = fusion.NewBlend(len(index), len(p.config.Classes)); err != nil {
		return Prediction{}, err
	}
	if t.tile == (cloud.Extent{}) && p.config.Preparation.Inputs == cloud.ThesisInputs {
		t.tile = region.Points.Extent()
	}
	if t.index, err = prepare.NewIndex(ctx, region.Points, p.config.Preparation.BlockSize); err != nil {
		return Prediction{}, err
	}
	t.squares = t.index.Squares()

	group, ctx := errgroup.WithContext(ctx)
	for range min(cap(p.workers), len(t.squares)) {
		group.Go(func() error {
			select {
			case w := <-p.workers:
				defer func() { p.workers <- w }()
				return w.work(ctx, t)
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}
	if err := group.Wait(); err != nil {
		return Prediction{}, err
	}
	t.index, t.place = nil, nil // lets the collector have them before the next large allocation
	return Prediction{Index: index, Probabilities: t.blend.Probabilities(), Area: t.area}, nil
}

// choosePoints checks the region, fills t.place and returns the points to label.
func (t *task) choosePoints(ctx context.Context, region Region) ([]int32, error) {
	points := region.Points
	if points == nil {
		return nil, errors.New("the region's points are nil")
	}
	if err := points.Validate(); err != nil {
		return nil, err
	}
	if region.Wanted != nil && len(region.Wanted) != points.Len() {
		return nil, fmt.Errorf("the region has %d points and %d values in Wanted", points.Len(), len(region.Wanted))
	}
	if inner := region.Inner; !(inner.MinX <= inner.MaxX && inner.MinY <= inner.MaxY) {
		return nil, fmt.Errorf("the region's inner area %v does not run from its least to its greatest corner", inner)
	}
	const pointsBetweenChecks = 1 << 16
	everywhere := region.Inner == cloud.Rect{} || region.Inner == cloud.Everywhere
	t.place = make([]int32, points.Len())
	count := int32(0)
	for i := range t.place {
		if i%pointsBetweenChecks == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		t.place[i] = -1
		if (region.Wanted == nil || region.Wanted[i]) && (everywhere || region.Inner.Contains(points.X[i], points.Y[i])) {
			t.place[i] = count
			count++
		}
	}
	index := make([]int32, count)
	for i, place := range t.place {
		if i%pointsBetweenChecks == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if place >= 0 {
			index[place] = int32(i)
		}
	}
	return index, nil
}
