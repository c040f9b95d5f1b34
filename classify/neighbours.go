package classify

import (
	"cmp"
	"slices"

	"github.com/polder/polder/cloud"
)

// Headers round their bounds, so a point may lie this many metres outside.
const boundsSlack = 0.011

// ground is where a tile's points may lie. It lends none from elsewhere.
func (t *tile) ground() cloud.Rect { return t.bounds.Grow(boundsSlack) }

// interior is the ground on which a tile is taken to have every point itself. Tiles that are cut with an overlap
// would otherwise see the shared points twice. It stops short of the ground of a tile that only touches it.
func (t *tile) interior() cloud.Rect { return t.bounds.Grow(-2 * boundsSlack) }

func (t *tile) sharesGround(other *tile) bool {
	return overlap(t.interior(), other.ground()) || overlap(t.ground(), other.interior())
}

// samePlace tells two surveys or copies of one place, which must not mix, from neighbours with an overlap.
func (t *tile) samePlace(other *tile) bool {
	a, b := t.ground(), other.ground()
	return squareMetres(intersection(a, b)) > 0.75*min(squareMetres(a), squareMetres(b))
}

// findLenders gives each input the tiles that lie within its reach. Only headers decide, so that every shard and
// every rerun finds the same ones without reading a point.
func (l lattice) findLenders(tiles []*tile, inputsLend bool) {
	type entry struct {
		*tile
		rank int
		lies span
	}
	var entries []entry
	for rank, t := range tiles {
		if t.err == nil && t.count > 0 {
			t.needs = l.covering(l.needs(t.ground()))
			entries = append(entries, entry{t, rank, l.covering(t.ground())})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.needs.low.X, b.needs.low.X) })

	found := make([][]int, len(tiles))
	offer := func(to, from entry) {
		isContext := from.output == ""
		if to.output != "" && to.needs.meets(from.lies) && overlap(l.needs(to.ground()), from.ground()) &&
			(isContext || inputsLend && !to.samePlace(from.tile)) {
			found[to.rank] = append(found[to.rank], from.rank)
		}
	}
	for i, a := range entries {
		for _, b := range entries[i+1:] {
			if b.needs.low.X > a.needs.high.X {
				break
			}
			if !a.needs.meets(b.needs) {
				continue
			}
			if a.sharesGround(b.tile) || a.samePlace(b.tile) {
				a.overlaps, b.overlaps = true, true
			}
			offer(a, b)
			offer(b, a)
		}
	}
	for rank, lenders := range found {
		slices.Sort(lenders)
		for _, lender := range lenders {
			tiles[rank].lenders = append(tiles[rank].lenders, tiles[lender])
		}
	}
}
