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
	cells     map[cell]*storedCell
	low, high [3]int64

	// In a shuffled file each point is in another cell, and asking the map would take longer than decoding it.
	recent  *[recentAcross][recentAcross]*storedCell
	current *storedCell
}

type storedCell struct {
	cornerX, cornerY int64
	wanted           int64 // the points with an index
	bucket           *spool.Bucket
}

const recentAcross = 128 // a whole AHN sheet, in blocks of 50 m

const storedBytes = 19

var littleEndian = binary.LittleEndian

func (c *Classifier) newStore(tempDir string, expected int64) (*store, error) {
	records, err := spool.New[cell](c.budget.spools, tempDir, storedBytes, expected)
	if err != nil {
		return nil, err
	}
	s := &store{lattice: c.lattice, records: records, maxCells: c.budget.maxCells, cells: map[cell]*storedCell{}}
	s.recent = new([recentAcross][recentAcross]*storedCell)
	s.low, s.high = [3]int64{math.MaxInt64, math.MaxInt64, math.MaxInt64}, [3]int64{math.MinInt64, math.MinInt64, math.MinInt64}
	return s, nil
}

func (s *store) add(p *point) error {
	if !s.holds(s.current, p) {
		if err := s.moveTo(p); err != nil {
			return err
		}
	}
	c := s.current
	record, err := s.records.AddTo(c.bucket)
	if err != nil {
		return err
	}
	if p.index != noIndex {
		c.wanted++
	}
	littleEndian.PutUint64(record, uint64(p.x-c.cornerX)|uint64(p.y-c.cornerY)<<20|uint64(p.number)<<40|uint64(p.returns)<<48)
	littleEndian.PutUint32(record[7:], uint32(p.z))
	littleEndian.PutUint64(record[11:], uint64(p.intensity)|uint64(p.index)<<16)
	return nil
}

func (s *store) holds(c *storedCell, p *point) bool {
	return c != nil && max(uint64(p.x-c.cornerX), uint64(p.y-c.cornerY)) < uint64(s.size)
}

func (s *store) moveTo(p *point) error {
	at := s.cellAt(p.x, p.y)
	recent := &s.recent[at.Y&(recentAcross-1)][at.X&(recentAcross-1)]
	if !s.holds(*recent, p) {
		*recent = s.cells[at]
	}
	if *recent == nil {
		if len(s.cells) >= s.maxCells {
			return fmt.Errorf("the points are scattered over more than %d squares of %g m; raise --max-memory or cut the file into tiles",
				s.maxCells, metres(s.size))
		}
		x, y := s.corner(at)
		*recent = &storedCell{cornerX: x, cornerY: y, bucket: s.records.Bucket(at)}
		s.cells[at] = *recent
	}
	s.current = *recent
	return nil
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
	s.recent, s.current = nil, nil
	return s.records.Rest()
}

// peakDensity returns the points per m² of the fullest cell with a wanted point.
func (s *store) peakDensity() float64 {
	var most int64
	for c, count := range s.records.Counts() {
		if s.cells[c].wanted > 0 {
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

func (s *store) close() {
	s.records.Close()
	s.cells, s.recent, s.current = nil, nil, nil
}
