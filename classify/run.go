package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
)

// run is one call of File or Tiles.
type run struct {
	*Classifier
	TilesOptions
	read     cloudio.Options
	relabels [256]bool
	tempDir  string
	recipe   string              // a digest of the models and options; empty when the run keeps no receipts
	inputs   map[identity]string // every file that is read
	turn     chan struct{}

	callbackMu sync.Mutex
}

const (
	maxOpenTiles  = 128
	waitingOnDisk = 6 // small tiles spend most of their time being synced
)

// run labels this shard's part of the tiles. A tile's own failure is in its result.
func (c *Classifier) run(ctx context.Context, tiles []*tile, opts TilesOptions, receipts bool) ([]Result, error) {
	leave, err := c.enter()
	if err != nil {
		return nil, err
	}
	defer leave()
	r := &run{Classifier: c, TilesOptions: opts, inputs: map[identity]string{}, turn: make(chan struct{}, 1)}
	r.read = cloudio.Options{Units: opts.Units, Columns: opts.Columns, Threads: c.Threads()}
	r.tempDir = cmp.Or(c.opts.TempDir, os.Getenv("TMPDIR"), nearestFolder(tiles[0].output))
	if r.relabels, err = opts.relabels(); err != nil {
		return nil, err
	}
	if receipts {
		r.recipe = r.digestRecipe()
	}
	shards := max(1, opts.Shards)
	own := tiles[len(tiles)*opts.Shard/shards : len(tiles)*(opts.Shard+1)/shards]
	if tiles, err = r.addContext(tiles); err != nil {
		return nil, err
	}
	defer func() {
		for _, t := range tiles {
			t.close()
		}
	}()
	r.survey(ctx, tiles, own)
	r.work(ctx, r.triage(ctx, own))

	var results []Result
	for _, t := range own {
		if t.result.Status != "" {
			results = append(results, t.result)
		}
	}
	if len(results) < len(own) {
		return results, ctx.Err()
	}
	return results, nil
}

// nearestFolder returns the folder of path or, if that is yet to be made, the closest one above it.
func nearestFolder(path string) string {
	folder := filepath.Dir(path)
	if _, err := os.Stat(folder); err != nil && folder != path {
		return nearestFolder(folder)
	}
	return folder
}

// addContext returns the inputs followed by the context tiles that are not among them.
func (r *run) addContext(inputs []*tile) ([]*tile, error) {
	paths, err := r.contextPaths()
	if err != nil {
		return nil, err
	}
	tiles := slices.Clone(inputs)
	for _, path := range paths {
		tiles = append(tiles, &tile{path: path})
	}
	return slices.DeleteFunc(tiles, func(t *tile) bool {
		stat, err := os.Stat(t.path)
		if err != nil {
			return false // opening it will tell why
		}
		_, known := r.inputs[identify(stat)]
		t.stat, r.inputs[identify(stat)] = stat, t.path
		return known && t.isContext()
	}), nil
}

// survey reads the headers and finds who lends to whom.
func (r *run) survey(ctx context.Context, tiles, own []*tile) {
	lending := slices.ContainsFunc(r.opts.Models, func(m *dgcnn.Model) bool { return !m.UsesTile() })
	if !lending || r.Alone && len(r.Context) == 0 {
		tiles, lending = own, false
	}
	r.each(ctx, tiles, func(t *tile) { t.describe(ctx, r.read, len(tiles) <= maxOpenTiles) })
	if lending {
		r.each(ctx, r.lattice.doubtful(tiles, own, !r.Alone), func(t *tile) { t.measure(ctx, r.read) })
		r.lattice.findLenders(tiles, !r.Alone)
	}
	for _, t := range tiles {
		if t.err != nil && t.isContext() && len(own) > 0 {
			own[0].warnf("a context tile lent nothing: %v", t.err)
		}
	}
}

// each works on small tiles side by side. A large one has threads and buffers of its own, so it goes alone.
func (r *run) each(ctx context.Context, tiles []*tile, f func(*tile)) {
	const expansion = 8 // from a file's bytes to its points in memory
	room := int64(r.Threads()) * codecBytes
	memory := semaphore.NewWeighted(room)
	var running sync.WaitGroup
	for _, t := range tiles {
		bytes := room / int64(r.Threads()+waitingOnDisk)
		if t.stat != nil {
			bytes = max(bytes, min(room, expansion*t.stat.Size()))
		}
		if memory.Acquire(ctx, bytes) != nil {
			break
		}
		running.Go(func() {
			defer memory.Release(bytes)
			f(t)
		})
	}
	running.Wait()
}

// triage ends the tiles that are finished or cannot be done, and returns the others.
func (r *run) triage(ctx context.Context, own []*tile) []*tile {
	r.each(ctx, own, func(t *tile) {
		t.replace = r.Overwrite
		finished, err := false, t.err
		if err == nil {
			finished, err = r.consultReceipt(ctx, t)
		}
		if err == nil && !finished {
			err = t.use(ctx, r.read, func(file *cloudio.File) error { return r.checkOutput(t, file) })
		}
		if finished {
			r.finish(ctx, t, Skipped, nil)
		} else if err != nil {
			r.finish(ctx, t, Failed, err)
		}
	})
	return slices.DeleteFunc(slices.Clone(own), func(t *tile) bool { return t.result.Status != "" || ctx.Err() != nil })
}

func (r *run) checkOutput(t *tile, file *cloudio.File) error {
	for _, class := range r.classes() {
		if class.Code > file.MaxClass {
			return fmt.Errorf("%s: %s holds class codes up to %d, and the model writes %d for %s; convert it to point format 6 or up",
				t.path, file.Format, file.MaxClass, class.Code, class.Name)
		}
	}
	return file.CheckOutput(t.output, r.protection(t))
}

// protection names the one input that the output could be, which spares a run of n tiles n² comparisons.
func (r *run) protection(t *tile) atomicfile.Options {
	opts := atomicfile.Options{Overwrite: t.replace}
	if stat, err := os.Stat(t.output); err == nil {
		if input, is := r.inputs[identify(stat)]; is {
			opts.Inputs = []string{input}
		}
	}
	return opts
}

// work labels the tiles. While one group is labelled, the next is read and the one before is written.
func (r *run) work(ctx context.Context, tiles []*tile) {
	progress := &tally{report: r.Progress, total: pointsIn(tiles)}
	for _, t := range tiles {
		for _, lender := range t.lenders {
			lender.rim.addBorrower(t)
		}
	}
	var running errgroup.Group
	running.SetLimit(len(r.opts.Devices) + 2)
	for _, group := range r.formGroups(tiles) {
		running.Go(func() error {
			meter := progress.part(pointsIn(group))
			if ctx.Err() == nil {
				r.labelGroup(ctx, group, meter)
			}
			if ctx.Err() == nil {
				meter.finish()
			}
			for _, t := range group {
				for _, lender := range t.lenders {
					lender.rim.dropBorrower()
				}
			}
			return nil
		})
	}
	_ = running.Wait() // failures are in the tiles' results
}

// finish records how a tile ended. One that was interrupted has not ended.
func (r *run) finish(ctx context.Context, t *tile, status Status, err error) {
	if err != nil && errors.Is(err, ctx.Err()) {
		return
	}
	if err != nil {
		t.result = Result{Err: err}
	}
	t.result.Input, t.result.Output, t.result.Status = t.path, t.output, status
	if r.Finished != nil {
		r.callbackMu.Lock()
		defer r.callbackMu.Unlock()
		r.Finished(t.result)
	}
}

func pointsIn(tiles []*tile) (points int64) {
	for _, t := range tiles {
		points += t.count
	}
	return points
}
