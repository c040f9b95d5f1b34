// Package evaluate scores classified clouds against the truth, in memory that does not grow with them.
package evaluate

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/metrics"
)

// Options says how to read and score the clouds.
type Options struct {
	cloudio.Options
	Classes   metrics.Classes
	MaxMemory int64 // in bytes; 0 for no cap
	Progress  func(done, total int64)
}

// bytesPerThread covers the chunks that one decoding thread holds of each of two clouds.
const bytesPerThread = 64 << 20

// Result holds the scores of all points together.
type Result struct {
	metrics.Scores
	Confusion *metrics.Confusion `json:"confusion"`
	// LeftOutCodes counts, by code, the true points that map to no class.
	LeftOutCodes map[int]int64 `json:"left_out_codes"`
	// Withheld counts the other points left out: classify passes their codes through, which would flatter it.
	Withheld int64  `json:"withheld"`
	Tiles    []Tile `json:"tiles,omitempty"`
}

// Tile holds the scores of one pair.
type Tile struct {
	Pair
	metrics.Scores
}

// FromConfusion returns the result that a matrix stands for.
func FromConfusion(confusion *metrics.Confusion) *Result {
	return &Result{Scores: confusion.Scores(), Confusion: confusion, LeftOutCodes: map[int]int64{}}
}

// Run scores the pairs. It fails if one cannot be scored, since a total over the rest would mislead.
func Run(ctx context.Context, pairs []Pair, opts Options) (*Result, error) {
	threads := opts.Threads
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	if opts.MaxMemory > 0 {
		threads = max(1, min(threads, int(opts.MaxMemory/bytesPerThread)))
	}
	workers := max(1, min(threads, len(pairs)))
	opts.Threads = (threads + workers - 1) / workers

	r := &run{Options: opts, result: FromConfusion(metrics.NewConfusion(opts.Classes.Names())), unopened: int64(len(pairs))}
	r.result.Tiles = make([]Tile, len(pairs))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for i, pair := range pairs {
		r.result.Tiles[i].Pair = pair
		group.Go(func() error { return r.score(groupCtx, &r.result.Tiles[i]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if r.result.Scores = r.result.Confusion.Scores(); r.result.Points == 0 && len(pairs) > 0 {
		return nil, fmt.Errorf("%s: no point has a true class, so there is nothing to score; the truth comes first, then the prediction", pairs[0].Truth)
	}
	return r.result, nil
}

type run struct {
	Options
	mu               sync.Mutex
	result           *Result
	opened, unopened int64 // pairs
	known, done      int64 // points, of the opened pairs
}

func (r *run) score(ctx context.Context, tile *Tile) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	comparison, err := tile.Open(ctx, r.Options.Options)
	if err != nil {
		return err
	}
	defer comparison.Close()
	r.advance(1, comparison.Truth.Count, 0)

	confusion, lookup := metrics.NewConfusion(r.Classes.Names()), r.Classes.Lookup()
	var leftOut [256]int64
	var withheld int64
	var truths, predictions []int8
	err = comparison.Scan(ctx, func(truth *cloudio.Batch, predicted []uint8) error {
		truths, predictions = truths[:0], predictions[:0]
		for i, code := range truth.Class {
			class := lookup[code]
			if class == metrics.NoClass {
				leftOut[code]++
			} else if truth.Withheld[i] {
				class = metrics.NoClass
				withheld++
			}
			truths, predictions = append(truths, class), append(predictions, lookup[predicted[i]])
		}
		r.advance(0, 0, int64(truth.Len()))
		return confusion.Add(truths, predictions)
	})
	if err != nil {
		return err
	}
	tile.Scores = confusion.Scores()

	r.mu.Lock()
	defer r.mu.Unlock()
	for code, n := range leftOut {
		if n > 0 {
			r.result.LeftOutCodes[code] += n
		}
	}
	r.result.Withheld += withheld
	return r.result.Confusion.Merge(confusion)
}

// advance reports progress, taking the pairs not yet opened to be as large as the others.
func (r *run) advance(pairs, known, done int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.opened, r.unopened, r.known, r.done = r.opened+pairs, r.unopened-pairs, r.known+known, r.done+done
	if r.Progress != nil {
		r.Progress(r.done, r.known+r.known/r.opened*r.unopened)
	}
}
