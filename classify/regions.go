package classify

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/prepare"
	"github.com/polder/polder/internal/quantity"
)

// region is an area that is labelled in one go.
type region struct {
	inner  cloud.Rect
	full   cloud.Rect  // every point is loaded here; beyond it, only the lowest of each square metre
	cells  []cellCount // the occupied cells that it needs
	points int64       // at most this many are loaded
}

type cellCount struct {
	cell
	count int64
}

// Unless blocks blend, so that cuts compute some twice, a region larger than both of these gains nothing: fresh
// memory costs more than its margin does.
const (
	ampleCells  = 64
	amplePoints = 2 << 20
)

// planRegions covers the wanted points with regions that fit the budget. It looks at occupied cells only, so a
// stray point far away costs nothing.
func planRegions(s *store, b *budget, density float64) ([]region, error) {
	var wanted, all []cellCount
	for c, count := range s.records.Counts() {
		all = append(all, cellCount{c, count})
		if count := s.cells[c].wanted; count > 0 {
			wanted = append(wanted, cellCount{c, count})
		}
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	regions := s.cutRegions(nil, wanted, all, max(1, min(b.aimRegion, b.maxRegion-b.regionBytes(0, density))/b.pointBytes))
	var worst int64
	for i := range regions {
		if r := &regions[i]; b.regionBytes(r.points, density) > b.maxRegion {
			r.points = 0
			if err := r.visit(s, func(*point) { r.points++ }); err != nil {
				return nil, err
			}
			if b.regionBytes(r.points, density) > b.maxRegion {
				worst = max(worst, r.points)
			}
		}
	}
	if worst > 0 {
		return nil, fmt.Errorf("at up to %.0f points/m², %s points must be in memory together; set --max-memory to %v or more",
			density, quantity.Grouped(worst), b.capFor(worst, density))
	}
	return regions, nil
}

// cutRegions appends regions for the wanted cells, of at most `most` points unless they are a single cell.
// around holds at least the cells that they need.
func (l lattice) cutRegions(regions []region, wanted, around []cellCount, most int64) []region {
	bounds := span{wanted[0].cell, wanted[0].cell}
	for _, c := range wanted {
		bounds = bounds.with(c.cell)
	}
	r := region{inner: l.area(bounds)}
	r.full = l.widest(cloud.Preparation.NeedsInFull, r.inner)
	needed, inFull := l.covering(l.needs(r.inner)), l.covering(r.full)
	for _, c := range around {
		if inFull.holds(c.cell) {
			r.cells, r.points = append(r.cells, c), r.points+c.count
		} else if needed.holds(c.cell) {
			r.cells, r.points = append(r.cells, c), r.points+min(c.count, l.metresAcross()*l.metresAcross())
		}
	}
	limit := most
	if len(wanted) > ampleCells && l.offset == 0 {
		limit = min(most, amplePoints)
	}
	if r.points <= limit || len(wanted) == 1 {
		return append(regions, r)
	}

	along := func(c cellCount) int64 { return c.X }
	if bounds.high.Y-bounds.low.Y > bounds.high.X-bounds.low.X {
		along = func(c cellCount) int64 { return c.Y }
	}
	slices.SortFunc(wanted, func(a, b cellCount) int { return cmp.Compare(along(a), along(b)) })
	// Halving would make four regions where three will do.
	pieces := (r.points + limit - 1) / limit
	at := cutNear(wanted, along, float64(pieces/2)/float64(pieces))
	regions = l.cutRegions(regions, wanted[:at], r.cells, most)
	return l.cutRegions(regions, wanted[at:], r.cells, most)
}

// cutNear returns the place between two rows of sorted cells that leaves closest to share of the points before it.
func cutNear(cells []cellCount, row func(cellCount) int64, share float64) (at int) {
	var total, before int64
	for _, c := range cells {
		total += c.count
	}
	aim, best := int64(share*float64(total)), total+1
	for i := 1; i < len(cells); i++ {
		before += cells[i-1].count
		if miss := max(before-aim, aim-before); row(cells[i]) != row(cells[i-1]) && miss < best {
			at, best = i, miss
		}
	}
	return at
}

// metresAcross is the most squares of the world's metre grid that a cell touches along one side.
func (l lattice) metresAcross() int64 { return l.size/1000 + 2 }

// visit calls f for each point that the region loads.
func (r *region) visit(s *store, f func(*point)) error {
	full, across := boxOf(r.full), s.metresAcross()
	full.maxX, full.maxY = full.maxX+1, full.maxY+1 // with its edge
	var lowest []point
	places := make([]int32, across*across) // in lowest, from 1
	for _, c := range r.cells {
		x, y := s.corner(c.cell)
		first := prepare.SquareAt(x, y, 1000)
		placeOf := func(p *point) *int32 {
			return &places[uint64(p.y-first.Y*1000)/1000*uint64(across)+uint64(p.x-first.X*1000)/1000]
		}
		err := s.read(c.cell, func(p *point) error {
			if full.holds(p) {
				f(p)
			} else if place := placeOf(p); *place == 0 {
				lowest = append(lowest, *p)
				*place = int32(len(lowest))
			} else if held := &lowest[*place-1]; p.z < held.z || p.z == held.z && p.intensity < held.intensity {
				*held = *p
			}
			return nil
		})
		if err != nil {
			return err
		}
		for i := range lowest {
			f(&lowest[i])
			*placeOf(&lowest[i]) = 0
		}
		lowest = lowest[:0]
	}
	return nil
}
