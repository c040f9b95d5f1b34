package classify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/metrics"
)

// FileOptions says how files are read and written. The zero value relabels every point but noise and withheld ones.
type FileOptions struct {
	// Overwrite replaces outputs that exist. An input is never replaced.
	Overwrite bool
	// Probabilities adds an extra dimension for each class, such as prob_2_ground, and one named entropy. They are
	// zero for points that keep their code.
	Probabilities bool
	// Points whose input code is in Preserve keep it. If Only is not empty, so do those whose code is not in it.
	// They still serve as context for the others.
	Preserve, Only []uint8
	// Context names files, folders or glob patterns of tiles that lend their edges and get no output.
	Context []string
	// Units overrides what the files state: "m", "ft" or "us-ft", or horizontal and vertical apart, as in "ft,m".
	Units string
	// Columns names the columns of text files in order, as in "x,y,z,-,class".
	Columns string
	// Progress is called with counts of points, from one goroutine at a time.
	Progress func(done, total int64)
	// Observe is shown each run of an input's points as it is judged: rows are the indices into points that have a
	// row of probabilities each. It is called from one goroutine at a time, and must not keep its arguments.
	Observe func(input string, points *cloud.Points, rows []int32, probabilities []float32)
}

// TilesOptions says how to run over many tiles.
type TilesOptions struct {
	FileOptions
	// Alone stops the inputs from lending to each other.
	Alone bool
	// With Shards above 1, the run writes only part Shard, counted from 0, of the tiles in the order of their names.
	// The others still lend, so the bytes are the same for any number of shards.
	Shard, Shards int
	// Finished is called for each tile as it ends, from one goroutine at a time.
	Finished func(Result)
}

// Status is what became of a tile.
type Status string

// The statuses.
const (
	Written Status = "written"
	Skipped Status = "skipped" // an earlier run made the same output
	Failed  Status = "failed"
)

// Result describes one tile.
type Result struct {
	Input  string `json:"input"`
	Output string `json:"output"`
	Status Status `json:"status"`
	Counts
	Neighbours int      `json:"neighbours"` // tiles that lent context
	Warnings   []string `json:"warnings,omitempty"`
	Err        error    `json:"-"` // why it failed
}

// Counts describes the points of an output.
type Counts struct {
	Points  int64           `json:"points"`
	Kept    int64           `json:"kept"`    // points that kept their input code without being judged
	Classes map[uint8]int64 `json:"classes"` // the points of each code
}

// ErrTilesFailed is wrapped by the error of a run in which some tiles failed and the others were finished.
var ErrTilesFailed = errors.New("tiles failed")

// File labels one file. The output's name tells its format, and it is written whole or not at all.
func (c *Classifier) File(ctx context.Context, input, output string, opts FileOptions) (Result, error) {
	results, err := c.run(ctx, []*tile{{path: input, output: output}}, TilesOptions{FileOptions: opts}, false)
	if err != nil {
		return Result{Input: input, Output: output, Status: Failed, Err: err}, err
	}
	return results[0], results[0].Err
}

// Tiles labels files, folders and glob patterns into a folder, under their own names. It skips tiles that an
// earlier run finished from the same input, neighbours, models and options, and goes on after a tile that fails.
// It returns a result for each tile that ended, in the order of their names, even with an error.
func (c *Classifier) Tiles(ctx context.Context, inputs []string, folder string, opts TilesOptions) ([]Result, error) {
	if opts.Shards < 0 || opts.Shard < 0 || opts.Shard >= max(1, opts.Shards) {
		return nil, fmt.Errorf("there is no shard %d of %d; they are counted from 0", opts.Shard, opts.Shards)
	}
	tiles, err := listTiles(inputs, folder)
	if err != nil {
		return nil, err
	}
	results, err := c.run(ctx, tiles, opts, true)
	failed := slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Err == nil })
	if err == nil && len(failed) > 0 {
		err = fmt.Errorf("%d of %d %w", len(failed), len(results), ErrTilesFailed)
	}
	return results, err
}

// CountTiles returns how many tiles [Classifier.Tiles] would find in all shards together, or why it would refuse
// them all. It reads no tile.
func CountTiles(inputs []string, folder string, opts TilesOptions) (int, error) {
	if _, err := opts.relabels(); err != nil {
		return 0, err
	}
	if _, err := opts.contextPaths(); err != nil {
		return 0, err
	}
	tiles, err := listTiles(inputs, folder)
	return len(tiles), err
}

func (o FileOptions) contextPaths() ([]string, error) {
	paths, err := cloudio.Expand(o.Context...)
	if err != nil {
		return nil, fmt.Errorf("--context %w", err)
	}
	return paths, nil
}

// relabels tells for each input code whether its points are judged.
func (o FileOptions) relabels() (table [256]bool, err error) {
	for _, code := range o.Only {
		if metrics.IsNoise(code) {
			return table, fmt.Errorf("--only %d: noise always keeps its code", code)
		}
		if slices.Contains(o.Preserve, code) {
			return table, fmt.Errorf("code %d is in both --only and --preserve", code)
		}
	}
	for code := range table {
		table[code] = !slices.Contains(o.Preserve, uint8(code)) && (len(o.Only) == 0 || slices.Contains(o.Only, uint8(code)))
	}
	return table, nil
}
