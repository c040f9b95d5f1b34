package classify

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/spool"
)

// store holds points by cell. A record has X and Y from the cell's corner in 20 bits each and the two return
// numbers; Z; the intensity and the index.
type store struct {
	lattice
	records   *spool.Spool[cell]
	maxCells  int
	wanted    map[cell]int64 // the points with an index
	low, high [3]int64

	current    cell // the cell of the last point, with its corner and the wanted points not yet counted
	cornerX    int64
	cornerY    int64
	currentRun int64
}

const storedBytes = 19

var littleEndian = binary.LittleEndian

func (c *Classifier) newStore(tempDir string, expected int64) (*store, error) {
	records, err := spool.New[cell](c.budget.spools, tempDir, storedBytes, expected)
	if err != nil {
		return nil, err
	}
	s := &store{lattice: c.lattice, records: records, maxCells: c.budget.maxCells, wanted: map[cell]int64{}}
	s.low, s.high = [3]int64{math.MaxInt64, math.MaxInt64, math.MaxInt64}, [3]int64{math.MinInt64, math.MinInt64, math.MinInt64}
	s.moveTo(cell{})
	return s, nil
}

func (s *store) add(p *point) error {
	if max(uint64(p.x-s.cornerX), uint64(p.y-s.cornerY)) >= uint64(s.size) {
		if s.records.Len() >= s.maxCells {
			return fmt.Errorf("the points are scattered over more than %d squares of %g m; raise --max-memory or cut the file into tiles",
				s.maxCells, metres(s.size))
		}
		s.moveTo(s.cellAt(p.x, p.y))
	}
	record, err := s.records.Add(s.current)
	if err != nil {
		return err
	}
	if p.index != noIndex {
		s.currentRun++
	}
	littleEndian.PutUint64(record, uint64(p.x-s.cornerX)|uint64(p.y-s.cornerY)<<20|uint64(p.number)<<40|uint64(p.returns)<<48)
	littleEndian.PutUint32(record[7:], uint32(p.z))
	littleEndian.PutUint64(record[11:], uint64(p.intensity)|uint64(p.index)<<16)
	return nil
}

func (s *store) moveTo(c cell) {
	if s.currentRun > 0 {
		s.wanted[s.current] += s.currentRun
	}
	s.current, s.currentRun = c, 0
	s.cornerX, s.cornerY = s.corner(c)
}

func (s *store) extend(p *point) {
	s.low[0], s.low[1], s.low[2] = min(s.low[0], p.x), min(s.low[1], p.y), min(s.low[2], p.z)
	s.high[0], s.high[1], s.high[2] = max(s.high[0], p.x), max(s.high[1], p.y), max(s.high[2], p.z)
}

// extent is that of the points given to extend, for models whose inputs are relative to the tile.
func (s *store) extent() (e cloud.Extent) {
	for axis := range e.Min {
		e.Min[axis], e.Max[axis] = metres(s.low[axis]), metres(s.high[axis])
	}
	return e
}

// seal ends the adding.
func (s *store) seal() error {
	s.moveTo(cell{})
	return s.records.Rest()
}

// peakDensity returns the points per m² of the fullest cell with a wanted point.
func (s *store) peakDensity() float64 {
	var most int64
	for c, count := range s.records.Counts() {
		if s.wanted[c] > 0 {
			most = max(most, count)
		}
	}
	return float64(most) / (metres(s.size) * metres(s.size))
}

// read visits the points of a cell, in no fixed order.
func (s *store) read(c cell, visit func(*point) error) error {
	cornerX, cornerY := s.corner(c)
	var p point
	return s.records.Read(c, func(records []byte) error {
		for ; len(records) >= storedBytes; records = records[storedBytes:] {
			const mask = 1<<20 - 1
			head, tail := littleEndian.Uint64(records), littleEndian.Uint64(records[11:])
			p.x, p.y, p.z = cornerX+int64(head&mask), cornerY+int64(head>>20&mask), int64(int32(littleEndian.Uint32(records[7:])))
			p.number, p.returns, p.intensity, p.index = uint8(head>>40), uint8(head>>48), uint16(tail), int64(tail>>16)
			if err := visit(&p); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *store) close() { s.records.Close() }
