package classify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"
	"strings"

	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/cloudio"
)

// Small tiles that lie together are labelled as one cloud, since each would otherwise compute the blocks that it
// shares with its neighbours again. The labels are the same either way.
const (
	maxGroupPoints = 4 << 20
	maxGroupTiles  = 512
)

// formGroups halves the tiles by position until they make small groups. Neighbours end up close together in the
// list, so a rim is soon dropped.
func (r *run) formGroups(tiles []*tile) [][]*tile {
	if len(tiles) == 0 {
		return nil
	}
	// Enough groups for every device, and none too large for memory.
	limit := min(maxGroupPoints, pointsIn(tiles)/int64(len(r.opts.Devices)), r.budget.maxRegion/r.budget.pointBytes)
	var groups [][]*tile
	var split func([]*tile)
	split = func(tiles []*tile) {
		if len(tiles) > 1 && (len(tiles) > maxGroupTiles || pointsIn(tiles) > limit) {
			sortAlongLongerSide(tiles)
			split(tiles[:len(tiles)/2])
			split(tiles[len(tiles)/2:])
			return
		}
		var together []*tile
		for _, t := range tiles {
			if r.mixes(t) {
				together = append(together, t)
			} else {
				groups = append(groups, []*tile{t})
			}
		}
		if len(together) > 0 {
			groups = append(groups, together)
		}
	}
	split(tiles)
	return groups
}

// mixes reports whether the tile, in one cloud with others, would see exactly the points that it sees alone.
func (r *run) mixes(t *tile) bool {
	return !r.Alone && !t.overlaps && !slices.ContainsFunc(t.lenders, func(l *tile) bool { return l.overlaps }) &&
		!slices.ContainsFunc(r.opts.Models, (*dgcnn.Model).UsesTile)
}

func sortAlongLongerSide(tiles []*tile) {
	byX := func(a, b *tile) int { return cmp.Compare(a.bounds.MinX, b.bounds.MinX) }
	byY := func(a, b *tile) int { return cmp.Compare(a.bounds.MinY, b.bounds.MinY) }
	width := slices.MaxFunc(tiles, byX).bounds.MinX - slices.MinFunc(tiles, byX).bounds.MinX
	depth := slices.MaxFunc(tiles, byY).bounds.MinY - slices.MinFunc(tiles, byY).bounds.MinY
	if width >= depth {
		slices.SortStableFunc(tiles, byX)
	} else {
		slices.SortStableFunc(tiles, byY)
	}
}

// labelGroup ends each tile of the group. If the group fails, its halves are tried, until the bad tile is alone.
func (r *run) labelGroup(ctx context.Context, group []*tile, meter *meter) {
	switch err := r.labelTogether(ctx, group, meter); {
	case err == nil || ctx.Err() != nil:
	case len(group) == 1:
		if t := group[0]; !strings.Contains(err.Error(), t.path) {
			err = fmt.Errorf("%s: %w", t.path, err)
		}
		r.finish(ctx, group[0], Failed, err)
	default:
		r.labelGroup(ctx, group[:len(group)/2], meter)
		r.labelGroup(ctx, group[len(group)/2:], meter)
	}
}

// labelTogether returns an error only if it ended no tile.
func (r *run) labelTogether(ctx context.Context, group []*tile, meter *meter) error {
	// Each tile's indices start on a page of their own, so that writing it reads no other tile's answers.
	firsts, receipts, next := map[*tile]int64{}, map[*tile]*receipt{}, int64(0)
	for _, t := range group {
		firsts[t], next = next, next+(t.count+pagePoints-1)/pagePoints*pagePoints
		var err error
		if receipts[t], err = r.draftReceipt(ctx, t); err != nil {
			return err
		}
	}
	if next >= noIndex {
		return fmt.Errorf("the file has %d points, and the limit is 10^12", next)
	}
	answers, err := r.newAnswers(r.tempDir, pointsIn(group), r.Probabilities)
	if err != nil {
		return err
	}
	defer answers.records.Close()
	if err := r.judgeGroup(ctx, group, firsts, answers, meter); err != nil {
		return err
	}
	r.each(ctx, group, func(t *tile) {
		if err := r.write(ctx, t, firsts[t], answers, receipts[t], meter); err != nil {
			r.finish(ctx, t, Failed, err)
		} else {
			r.finish(ctx, t, Written, nil)
		}
	})
	return nil
}

func (r *run) judgeGroup(ctx context.Context, group []*tile, firsts map[*tile]int64, answers answers, meter *meter) error {
	// The answers' room is counted with the points', since both lie in the same folder.
	s, err := r.newStore(r.tempDir, pointsIn(group)*int64(storedBytes+answers.recordBytes())/storedBytes)
	if err != nil {
		return err
	}
	defer s.close()
	for _, t := range group {
		t.result.Neighbours = len(t.lenders)
		if err := r.ingest(ctx, s, t, firsts[t], len(group) == 1, meter); err != nil {
			return err
		}
	}
	if err := r.borrow(ctx, s, group); err != nil {
		return err
	}
	work := &labelling{store: s, meter: meter, turn: r.turn, codesOnly: !r.Probabilities && r.Observe == nil}
	work.accept = func(v verdicts) error {
		if r.Observe != nil {
			r.observe(v, group, firsts)
		}
		return answers.accept(v)
	}
	return r.label(ctx, work)
}

func (r *run) observe(v verdicts, group []*tile, firsts map[*tile]int64) {
	r.callbackMu.Lock()
	defer r.callbackMu.Unlock()
	for from, to, classes := 0, 0, len(r.classes()); from < len(v.indices); from = to {
		t := group[sort.Search(len(group), func(i int) bool { return firsts[group[i]] > v.indices[from] })-1]
		for first := firsts[t]; to < len(v.indices) && uint64(v.indices[to]-first) < uint64(t.count); {
			to++
		}
		r.Observe(t.path, v.points, v.rows[from:to], v.probabilities[from*classes:to*classes])
	}
}

// ingest stores a tile's points, with indices from first on.
func (r *run) ingest(ctx context.Context, s *store, t *tile, first int64, alone bool, meter *meter) error {
	var covered coverage
	var outside int64
	ground := boxOf(t.ground())
	advance := func(points int) { meter.advance(float64(points) * readShare) }
	err := t.scan(ctx, r.read, advance, func(p *point, code uint8) error {
		if p.index += first; !r.relabels[code] {
			p.index = noIndex
		}
		if !ground.holds(p) {
			outside++
		}
		covered.add(p)
		s.extend(p)
		return s.add(p)
	})
	if err != nil {
		return err
	}
	if outside > 0 && !alone {
		return errors.New("the tile would mingle with others that its header does not foresee")
	}
	if outside > 0 && len(r.inputs) > 1 && !r.Alone {
		t.warnf("%d points lie outside the tile's bounds, and neither lend nor borrow context", outside)
	}
	for _, model := range r.opts.Models {
		if warning := model.Unfamiliar(covered.density()); covered.points > 0 && warning != "" {
			t.warnf("%s", warning)
			break
		}
	}
	return nil
}

func (r *run) write(ctx context.Context, t *tile, first int64, answers answers, receipt *receipt, meter *meter) error {
	var counter classCounter
	edit := cloudio.Edit{Fill: func(from int64, codes []uint8, extra [][]float32) error {
		probabilities, judged, err := answers.fill(first+from, codes)
		if err == nil && r.Probabilities {
			err = fillDimensions(extra, probabilities)
		}
		counter.add(codes, judged)
		meter.advance(float64(len(codes)) * writeShare)
		return err
	}}
	if r.Probabilities {
		edit.Extra = dimensionNames(r.classes())
	}
	opts := r.protection(t)
	opts.BeforeRename = func(written *os.File) error {
		t.result.Counts = counter.counts()
		return receipt.issue(ctx, t, written)
	}
	return t.use(ctx, r.read, func(file *cloudio.File) error { return file.Rewrite(ctx, t.output, opts, edit) })
}

type classCounter struct {
	codes  [256]int64
	judged int64
}

func (c *classCounter) add(codes []uint8, judged int64) {
	c.judged += judged
	for _, code := range codes {
		c.codes[code]++
	}
}

func (c *classCounter) counts() Counts {
	counts := Counts{Classes: map[uint8]int64{}}
	for code, points := range c.codes {
		if points > 0 {
			counts.Classes[uint8(code)] = points
			counts.Points += points
		}
	}
	counts.Kept = counts.Points - c.judged
	return counts
}
