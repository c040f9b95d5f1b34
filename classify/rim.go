package classify

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"syscall"
)

// rim holds the points that a tile lends. They are read once for all its borrowers, and dropped after the last.
type rim struct {
	mu        sync.Mutex
	needs     []span // of each borrower
	borrowers int    // those that have not ended
	points    *store
	damage    error // why the tile can lend nothing
}

func (r *rim) addBorrower(t *tile) { r.needs, r.borrowers = append(r.needs, t.needs), r.borrowers+1 }

func (r *rim) dropBorrower() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.borrowers--; r.borrowers == 0 && r.points != nil {
		r.points.close()
		r.points = nil
	}
}

// rimOf returns the points that a tile lends, or nil if it is damaged. Trouble that may pass, such as a full disk,
// is an error: going on without the context would leave a seam that no rerun mends.
func (r *run) rimOf(ctx context.Context, lender *tile) (*store, error) {
	rim := &lender.rim
	rim.mu.Lock()
	defer rim.mu.Unlock()
	if rim.points != nil || rim.damage != nil {
		return rim.points, nil
	}
	s, err := r.newStore(r.tempDir, 0)
	if err != nil {
		return nil, err
	}
	ground, needed := boxOf(lender.ground()), map[cell]bool{}
	var last cell
	var lastNeeded bool
	var storeErr error
	err = lender.scan(ctx, r.read, func(int) {}, func(p *point, _ uint8) error {
		if c := s.cellAt(p.x, p.y); c != last || len(needed) == 0 {
			is, known := needed[c]
			if !known {
				is = slices.ContainsFunc(rim.needs, func(needs span) bool { return needs.holds(c) })
				if len(needed) < s.maxCells {
					needed[c] = is
				}
			}
			last, lastNeeded = c, is
		}
		if lastNeeded && ground.holds(p) {
			p.index = noIndex
			storeErr = s.add(p)
		}
		return storeErr
	})
	if err == nil {
		if err = s.seal(); err == nil {
			rim.points = s
			return s, nil
		}
	}
	s.close()
	if storeErr != nil || ctx.Err() != nil || mayPass(err) {
		return nil, err
	}
	rim.damage = err
	return nil, nil
}

func mayPass(err error) bool {
	return errors.As(err, new(*fs.PathError)) || errors.As(err, new(syscall.Errno))
}

// borrow adds the points that tiles outside the group lend to it.
func (r *run) borrow(ctx context.Context, s *store, group []*tile) error {
	borrowers := map[*tile][]*tile{}
	var lenders []*tile
	for _, t := range group {
		for _, lender := range t.lenders {
			if !slices.Contains(group, lender) {
				if borrowers[lender] == nil {
					lenders = append(lenders, lender)
				}
				borrowers[lender] = append(borrowers[lender], t)
			}
		}
	}
	covered := []*tile{group[0]} // a tile that overlaps another, or whose lender does, is alone in its group
	for _, lender := range lenders {
		points, err := r.rimOf(ctx, lender)
		if err != nil {
			return err
		}
		if points == nil {
			for _, t := range borrowers[lender] {
				t.result.Neighbours--
				t.warnf("a neighbour lent no context: %v", lender.rim.damage)
			}
			continue
		}
		var taken []box
		for _, t := range covered {
			if lender.overlaps && t.sharesGround(lender) {
				taken = append(taken, boxOf(t.interior()))
			}
		}
		if err := copyRim(s, points, borrowers[lender], taken); err != nil {
			return err
		}
		covered = append(covered, lender)
	}
	return nil
}

// copyRim copies the cells that the borrowers need, without the points on ground that is taken.
func copyRim(to, from *store, borrowers []*tile, taken []box) error {
	for c := range from.records.Counts() {
		if !slices.ContainsFunc(borrowers, func(t *tile) bool { return t.needs.holds(c) }) {
			continue
		}
		err := from.read(c, func(p *point) error {
			for _, ground := range taken {
				if ground.holds(p) {
					return nil
				}
			}
			return to.add(p)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
