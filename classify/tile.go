package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/metrics"
)

// tile is one file of a run: an input, or context.
type tile struct {
	path, output string // context has no output
	stat         fs.FileInfo
	err          error // why it cannot be opened
	count        int64
	bounds       cloud.Rect    // the header's word, unless that is doubtful
	file         *cloudio.File // kept open in small runs, since opening a text file takes a pass over it

	needs    span    // the cells whose points can influence its labels
	lenders  []*tile // in the order of the run's tiles
	overlaps bool    // it shares ground with another tile
	rim      rim

	hashMu sync.Mutex
	hash   string

	replace bool // its output may be replaced
	result  Result
}

func (t *tile) isContext() bool { return t.output == "" }

// listTiles returns the inputs in the order of their outputs' names.
func listTiles(inputs []string, folder string) ([]*tile, error) {
	if len(inputs) == 0 || folder == "" {
		return nil, errors.New("name at least one input, and a folder for the outputs")
	}
	if info, err := os.Stat(folder); err == nil && !info.IsDir() || err != nil && cloudio.IsCloud(folder) {
		return nil, fmt.Errorf("%s: the output must be a folder, unless the input is one file", folder)
	}
	// Among many names, one that is missing is a bad tile like any other.
	var present, missing []string
	for _, input := range inputs {
		if _, err := os.Stat(input); err != nil && len(inputs) > 1 && cloudio.IsCloud(input) && !strings.ContainsAny(input, "*?[") {
			missing = append(missing, input)
		} else {
			present = append(present, input)
		}
	}
	paths, err := cloudio.Expand(present...)
	if err != nil {
		return nil, err
	}
	slices.Sort(missing)
	var tiles []*tile
	for _, path := range append(paths, slices.Compact(missing)...) {
		tiles = append(tiles, &tile{path: path, output: filepath.Join(folder, filepath.Base(path))})
	}
	slices.SortStableFunc(tiles, func(a, b *tile) int { return cmp.Compare(a.output, b.output) })
	for i := 1; i < len(tiles); i++ {
		if a, b := tiles[i-1], tiles[i]; a.output == b.output {
			return nil, fmt.Errorf("%s and %s would both be written to %s; rename one, or give them a run and a folder each",
				a.path, b.path, a.output)
		}
	}
	return tiles, nil
}

// identity tells files apart under any name.
type identity struct{ device, inode uint64 }

func identify(info fs.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	return identity{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev differs by platform
}

// describe reads the tile's header.
func (t *tile) describe(ctx context.Context, opts cloudio.Options, keepOpen bool) {
	if t.file, t.err = cloudio.Open(ctx, t.path, opts); t.err != nil {
		return
	}
	f := t.file
	within := func(v float64) float64 { return max(-maxMetres, min(maxMetres, v)) }
	t.count = f.Count
	t.bounds = cloud.Rect{MinX: within(f.Min[0]), MinY: within(f.Min[1]), MaxX: within(f.Max[0]), MaxY: within(f.Max[1])}
	if !keepOpen {
		t.close()
	}
}

// use calls f with the open file.
func (t *tile) use(ctx context.Context, opts cloudio.Options, f func(*cloudio.File) error) error {
	if t.file != nil {
		return f(t.file)
	}
	file, err := cloudio.Open(ctx, t.path, opts)
	if err != nil {
		return err
	}
	defer file.Close()
	if now, err := os.Stat(t.path); err != nil || stampOf(now) != stampOf(t.stat) {
		return &fs.PathError{Op: "read", Path: t.path, Err: errors.New("the file changed during the run; run again")}
	}
	return f(file)
}

// scan visits the tile's points other than noise and withheld ones, each with its index in the file and its code.
func (t *tile) scan(ctx context.Context, opts cloudio.Options, progress func(points int), visit func(*point, uint8) error) error {
	return t.use(ctx, opts, func(file *cloudio.File) error {
		return file.Scan(ctx, func(b *cloudio.Batch) error {
			var p point
			for i, code := range b.Class {
				if b.Withheld[i] || metrics.IsNoise(code) {
					continue
				}
				if err := p.set(&b.Points, i, b.First); err != nil {
					return fmt.Errorf("%s: %w", t.path, err)
				}
				if err := visit(&p, code); err != nil {
					return err
				}
			}
			progress(b.Len())
			return nil
		})
	})
}

func (t *tile) close() {
	if t.file != nil {
		t.file.Close()
		t.file = nil
	}
}

func (t *tile) warnf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(t.result.Warnings, text) {
		t.result.Warnings = append(t.result.Warnings, text)
	}
}
