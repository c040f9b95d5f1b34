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

// eachPair visits the tiles that may lie within each other's reach, by their places in tiles and in both orders.
func (l lattice) eachPair(tiles []*tile, visit func(a, b int)) {
	var order []int
	for i, t := range tiles {
		if t.err == nil && t.count > 0 {
			t.needs, order = l.covering(l.needs(t.ground())), append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(tiles[a].needs.low.X, tiles[b].needs.low.X) })
	for i, a := range order {
		for _, b := range order[i+1:] {
			if tiles[b].needs.low.X > tiles[a].needs.high.X {
				break
			}
			if tiles[a].needs.meets(tiles[b].needs) {
				visit(a, b)
				visit(b, a)
			}
		}
	}
}

// doubtful returns the tiles that matter to own and that seem to lie on top of another. Often a stray point has
// stretched a header's bounds, or a tiler has given each tile those of the whole survey.
func (l lattice) doubtful(tiles, own []*tile, inputsLend bool) []*tile {
	isOwn, nearOwn, doubled := map[*tile]bool{}, make([]bool, len(tiles)), make([]bool, len(tiles))
	for _, t := range own {
		isOwn[t] = true
	}
	l.eachPair(tiles, func(a, b int) {
		if inputsLend || tiles[a].isContext() || tiles[b].isContext() {
			nearOwn[a] = nearOwn[a] || isOwn[tiles[b]]
			doubled[a] = doubled[a] || tiles[a].samePlace(tiles[b])
		}
	})
	var found []*tile
	for i, t := range tiles {
		if doubled[i] && (nearOwn[i] || isOwn[t]) {
			found = append(found, t)
		}
	}
	return found
}

// findLenders gives each input the tiles that lie within its reach. Only bounds decide, so that every shard and
// every rerun finds the same ones.
func (l lattice) findLenders(tiles []*tile, inputsLend bool) {
	found, doubled := make([][]int, len(tiles)), make([]bool, len(tiles))
	l.eachPair(tiles, func(a, b int) {
		to, from := tiles[a], tiles[b]
		to.overlaps = to.overlaps || to.sharesGround(from) || to.samePlace(from)
		switch {
		case to.isContext() || !inputsLend && !from.isContext():
		case !from.isContext() && to.samePlace(from):
			doubled[a] = true
		case overlap(l.needs(to.ground()), from.ground()):
			found[a] = append(found[a], b)
		}
	})
	for i, t := range tiles {
		slices.Sort(found[i])
		for _, lender := range found[i] {
			t.lenders = append(t.lenders, tiles[lender])
		}
		if doubled[i] {
			t.warnf("another input covers the same ground, so it is taken for another survey and lends no context")
		}
	}
}
