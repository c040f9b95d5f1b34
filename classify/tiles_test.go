package classify

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/synth"
)

// sheet is a scene cut into tiles, which are named in the order of their indices.
type sheet struct {
	scan    *synth.Scan
	folder  string
	indices [][]int
}

func cut(t testing.TB, scan *synth.Scan, columns, rows int, size, overlap float64) sheet {
	s := sheet{scan: scan, folder: t.TempDir()}
	for i := range columns * rows {
		x, y := townX+size*float64(i%columns), townY+size*float64(i/columns)
		s.indices = append(s.indices, inside(scan, cloud.Rect{MinX: x, MinY: y, MaxX: x + size, MaxY: y + size}.Grow(overlap)))
		save(t, s.tile(s.folder, i), pick(scan, s.indices[i]))
	}
	return s
}

func (sheet) tile(folder string, i int) string {
	return filepath.Join(folder, fmt.Sprintf("%04d.laz", i))
}

// strip has four tiles in a row, each of which reaches only the next.
func strip(t *testing.T) sheet {
	return cut(t, synth.Town{X: townX, Y: townY, Width: 200, Depth: 15, Density: 1.5}.Scan(), 4, 1, 50, 0)
}

// statuses runs the sheet and returns the first letter of each tile's status.
func (s sheet) statuses(t *testing.T, c *Classifier, output string, opts TilesOptions) (letters string) {
	t.Helper()
	results, err := c.Tiles(t.Context(), []string{s.folder}, output, opts)
	for _, result := range results {
		letters += string(result.Status[0])
	}
	if strings.Contains(letters, "f") != errors.Is(err, ErrTilesFailed) || len(results) == 0 && err != nil {
		t.Fatalf("the statuses are %q and the error is %v", letters, err)
	}
	return letters
}

var withProbabilities = FileOptions{Probabilities: true}

func TestTilesEqualTheWholeInAnyNumberOfShards(t *testing.T) {
	scan := town(81, 1.5)
	whole, s := labelPoints(t, small(t), scan), cut(t, scan, 3, 3, 27, 0)
	var first string
	for _, shards := range []int{1, 2, 11} {
		c, output := small(t), t.TempDir()
		if shards == 2 {
			c.squeeze(3000)
		}
		letters := ""
		for shard := range shards {
			letters += s.statuses(t, c, output, TilesOptions{FileOptions: withProbabilities, Shard: shard, Shards: shards})
		}
		if first == "" {
			first = output
		}
		for i, indices := range s.indices {
			got, want := s.tile(output, i), s.tile(first, i)
			if letters != "wwwwwwwww" || !load(t, got).equal(whole.pick(indices)) {
				t.Fatalf("with %d shards (%s), tile %d differs from the whole", shards, letters, i)
			}
			if !sameBytes(got, want) || !sameBytes(receiptPath(got), receiptPath(want)) {
				t.Errorf("with %d shards, tile %d or its receipt has other bytes", shards, i)
			}
		}
	}
	alone := t.TempDir()
	s.statuses(t, small(t), alone, TilesOptions{FileOptions: withProbabilities, Alone: true})
	if got := load(t, s.tile(alone, 4)); got.equal(whole.pick(s.indices[4])) || !got.equal(labelPoints(t, small(t), pick(scan, s.indices[4]))) {
		t.Error("a tile had context in a run without lending")
	}
}

func TestOverlappingTilesSeeSharedPointsOnce(t *testing.T) {
	scan, output := town(80, 1.5), t.TempDir()
	s := cut(t, scan, 2, 2, 40, 6)
	s.statuses(t, small(t), output, TilesOptions{FileOptions: withProbabilities})
	whole := labelPoints(t, small(t), scan)
	for i, indices := range s.indices {
		got, want := load(t, s.tile(output, i)), whole.pick(indices)
		if share := agreement(got.Codes, want.Codes); share < 0.999 {
			t.Errorf("tile %d agrees with the whole on %.4f", i, share)
		}
	}
}

func TestTwoSurveysOfOnePlaceDoNotMix(t *testing.T) {
	c, s, output := small(t), sheet{folder: t.TempDir()}, t.TempDir()
	scans := []*synth.Scan{town(30, 2), synth.Town{Seed: 9, X: townX, Y: townY, Width: 45, Depth: 45, Density: 1}.Scan()}
	for i, scan := range scans {
		save(t, s.tile(s.folder, i), scan)
	}
	results := must(c.Tiles(t.Context(), []string{s.folder}, output, TilesOptions{FileOptions: withProbabilities}))
	for i, scan := range scans {
		if !strings.Contains(fmt.Sprint(results[i].Warnings), "another survey") {
			t.Errorf("survey %d has the warnings %q", i, results[i].Warnings)
		}
		if !load(t, s.tile(output, i)).equal(labelPoints(t, c, scan)) {
			t.Errorf("survey %d was influenced by the other", i)
		}
	}
}

func TestBoundsThatAreTooWideLeaveNoSeam(t *testing.T) {
	c, scan := small(t), town(60, 2)
	whole := labelPoints(t, c, scan)
	for name, spoil := range map[string]func(sheet){
		"a stray point": func(s sheet) {
			part := pick(scan, s.indices[0])
			addPoint(part, townX+4000, townY+3000, 0, 0)
			save(t, s.tile(s.folder, 0), part)
		},
		"the survey's bounds in each header": func(s sheet) {
			bounds := must(os.ReadFile(save(t, tempFile(t, "whole.laz"), scan)))[179:227]
			for i := range s.indices {
				data := must(os.ReadFile(s.tile(s.folder, i)))
				copy(data[179:], bounds)
				check(t, os.WriteFile(s.tile(s.folder, i), data, 0o666))
			}
		},
	} {
		s := cut(t, scan, 2, 2, 30, 0)
		spoil(s)
		for _, shards := range []int{1, 4} {
			output := t.TempDir()
			for shard := range shards {
				s.statuses(t, c, output, TilesOptions{FileOptions: withProbabilities, Shard: shard, Shards: shards})
			}
			for i, indices := range s.indices {
				got := load(t, s.tile(output, i))
				if got = (Labels{got.Codes[:len(indices)], got.Probabilities[:4*len(indices)]}); !got.equal(whole.pick(indices)) {
					t.Errorf("with %s and %d shards, tile %d differs from the whole", name, shards, i)
				}
			}
		}
	}
}

func TestContextLendsAndIsNotWritten(t *testing.T) {
	c, s, output := small(t), strip(t), t.TempDir()
	opts := FileOptions{Probabilities: true, Context: []string{s.folder}}
	results := must(c.Tiles(t.Context(), []string{s.tile(s.folder, 1)}, output, TilesOptions{FileOptions: opts}))
	want := labelPoints(t, c, s.scan).pick(s.indices[1])
	if written := must(filepath.Glob(output + "/*.laz")); len(written) != 1 || results[0].Neighbours != 2 || !load(t, written[0]).equal(want) {
		t.Errorf("wrote %v with %d neighbours, or the labels are not the whole's", written, results[0].Neighbours)
	}
	if !labelFile(t, c, s.tile(s.folder, 1), opts).equal(want) {
		t.Error("one file with context differs from the whole")
	}
}

func TestARerunDoesOnlyWhatChanged(t *testing.T) {
	c, s, output := small(t), strip(t), t.TempDir()
	later := time.Now().Add(time.Hour)
	other := newClassifier(t, Options{Models: []*dgcnn.Model{smallModel(2)}})
	overwrite := FileOptions{Overwrite: true}
	for _, step := range []struct {
		name, want string
		change     func() error
		c          *Classifier
		opts       FileOptions
	}{
		{name: "the first run", want: "wwww"},
		{name: "nothing changed", want: "ssss"},
		{name: "nothing changed, with Overwrite", want: "ssss", opts: overwrite},
		{name: "files were touched", want: "ssss", change: func() error {
			return errors.Join(os.Chtimes(s.tile(s.folder, 0), later, later), os.Chtimes(s.tile(output, 3), later, later))
		}},
		{name: "an output is gone", want: "ssws", change: func() error { return os.Remove(s.tile(output, 2)) }},
		{name: "an input changed", want: "wwss", change: func() error {
			save(t, s.tile(s.folder, 0), pick(s.scan, s.indices[0][10:]))
			return nil
		}},
		{name: "a neighbour is gone", want: "ssw", change: func() error { return os.Remove(s.tile(s.folder, 3)) }},
		{name: "an output was edited", want: "sfs", change: func() error { return os.WriteFile(s.tile(output, 1), []byte("mine"), 0o666) }},
		{name: "the same, with Overwrite", want: "sws", opts: overwrite},
		{name: "other options", want: "fff", opts: FileOptions{Preserve: []uint8{9}}},
		{name: "another model", want: "fff", c: other},
		{name: "another model, with Overwrite", want: "www", c: other, opts: overwrite},
	} {
		if step.change != nil {
			check(t, step.change())
		}
		if step.c == nil {
			step.c = c
		}
		if got := s.statuses(t, step.c, output, TilesOptions{FileOptions: step.opts}); got != step.want {
			t.Fatalf("%s: got %s, want %s", step.name, got, step.want)
		}
	}
}

func TestABadTileStopsNoOther(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"empty":         func([]byte) []byte { return nil },
		"cut short":     func(data []byte) []byte { return data[:len(data)/2] },
		"damaged chunk": func(data []byte) []byte { clear(data[len(data)/3 : len(data)/2]); return data },
		"billions of points": func(data []byte) []byte {
			littleEndian.PutUint64(data[247:], 9e9)
			return data
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, s, output := small(t), strip(t), t.TempDir()
			bad, opts := s.tile(s.folder, 1), TilesOptions{FileOptions: withProbabilities}
			sound := must(os.ReadFile(bad))
			check(t, os.WriteFile(bad, damage(slices.Clone(sound)), 0o666))
			results, err := c.Tiles(t.Context(), []string{s.folder}, output, opts)
			if !errors.Is(err, ErrTilesFailed) || !strings.HasPrefix(results[1].Err.Error(), bad) || exists(s.tile(output, 1)) {
				t.Fatalf("got %v and %+v", err, results)
			}
			if !load(t, s.tile(output, 0)).equal(labelPoints(t, c, pick(s.scan, s.indices[0]))) {
				t.Error("part of the bad tile was lent")
			}
			if got := s.statuses(t, c, output, opts); got != "sfss" {
				t.Errorf("a rerun gave %s", got)
			}
			check(t, os.WriteFile(bad, sound, 0o666))
			if got := s.statuses(t, c, output, opts); got != "wwws" {
				t.Errorf("after the repair, a rerun gave %s", got)
			}
		})
	}
}

func TestAWrongHeaderGivesTheSameBytesInAnyShard(t *testing.T) {
	c, s, together, apart := small(t), strip(t), t.TempDir(), t.TempDir()
	data := must(os.ReadFile(s.tile(s.folder, 1)))
	littleEndian.PutUint64(data[179:], math.Float64bits(townX+60)) // the greatest X
	check(t, os.WriteFile(s.tile(s.folder, 1), data, 0o666))
	results := must(c.Tiles(t.Context(), []string{s.folder}, together, TilesOptions{FileOptions: withProbabilities}))
	if !strings.Contains(fmt.Sprint(results[1].Warnings), "outside the tile's bounds") || results[1].Kept != 0 {
		t.Errorf("got %+v", results[1])
	}
	for shard := range 4 {
		s.statuses(t, c, apart, TilesOptions{FileOptions: withProbabilities, Shard: shard, Shards: 4})
		if !sameBytes(s.tile(together, shard), s.tile(apart, shard)) {
			t.Errorf("tile %d differs", shard)
		}
	}
}

func TestNoInputOrOtherOutputIsReplaced(t *testing.T) {
	c, a, b, output := small(t), strip(t), cut(t, town(20, 1), 1, 1, 20, 0), t.TempDir()
	if _, err := c.Tiles(t.Context(), []string{a.folder, b.folder}, output, TilesOptions{}); err == nil || !strings.Contains(err.Error(), "both be written") {
		t.Errorf("two inputs of one name gave %v", err)
	}
	a.statuses(t, c, output, TilesOptions{})
	if results, _ := c.Tiles(t.Context(), []string{b.folder}, output, TilesOptions{}); !errors.Is(results[0].Err, atomicfile.ErrExists) {
		t.Errorf("another run's output of the same name gave %v", results[0].Err)
	}

	overwrite := TilesOptions{FileOptions: FileOptions{Overwrite: true}}
	linked := t.TempDir()
	check(t, errors.Join(os.Symlink(a.tile(a.folder, 3), a.tile(linked, 0)), os.Link(a.tile(a.folder, 2), a.tile(linked, 1))))
	for folder, want := range map[string]string{a.folder: "ffff", linked: "ffww"} {
		if got := a.statuses(t, c, folder, overwrite); got != want {
			t.Errorf("writing onto inputs gave %s, want %s", got, want)
		}
	}
}

func TestProgressAndObserveCoverEachPointOnce(t *testing.T) {
	s, seen := strip(t), map[string]int{}
	var last, total int64
	opts := FileOptions{
		Progress: func(done, all int64) {
			if done < last {
				t.Errorf("progress went back from %d to %d", last, done)
			}
			last, total = done, all
		},
		Observe: func(input string, points *cloud.Points, rows []int32, _ []float32) {
			for _, row := range rows {
				if s.tile(s.folder, int(points.X[row]-townX)/50) == input {
					seen[input]++
				}
			}
		},
	}
	s.statuses(t, small(t), t.TempDir(), TilesOptions{FileOptions: opts})
	if last != total || total != int64(s.scan.Len()) {
		t.Errorf("progress ended at %d of %d, for %d points", last, total, s.scan.Len())
	}
	for i, indices := range s.indices {
		if got := seen[s.tile(s.folder, i)]; got != len(indices) {
			t.Errorf("%d of tile %d's %d points were observed", got, i, len(indices))
		}
	}
}
