package cloud

import (
	"maps"
	"slices"
	"sync"
)

// Index holds a cloud sorted into the squares of a grid. Only squares with points take memory.
// It is safe for concurrent use.
type Index struct {
	size    int64 // of a square, in millimetres
	squares map[Square]*indexSquare
}

type indexSquare struct {
	points  []Packed // from the square's lower corner
	sources []int32
	count   int

	once   sync.Once
	lowest []Packed
}

// NewIndex sorts valid points into squares that are `metres` wide.
func NewIndex(points *Points, metres float64) *Index {
	index := &Index{size: Millimetres(metres), squares: map[Square]*indexSquare{}}
	index.visit(points, func(s *indexSquare, _ Square, from, to int) { s.count += to - from })
	packed, sources := make([]Packed, points.Len()), make([]int32, points.Len())
	for _, s := range index.squares {
		s.points, packed = packed[:0:s.count], packed[s.count:]
		s.sources, sources = sources[:0:s.count], sources[s.count:]
	}
	index.visit(points, func(s *indexSquare, at Square, from, to int) {
		for i := from; i < to; i++ {
			s.points = append(s.points, points.pack(i, at.X*index.size, at.Y*index.size))
			s.sources = append(s.sources, int32(i))
		}
	})
	return index
}

// visit calls f for each run of points in one square. Scanners write long runs, which spares the map.
func (x *Index) visit(points *Points, f func(s *indexSquare, at Square, from, to int)) {
	for from := 0; from < points.Len(); {
		at := SquareAt(Millimetres(points.X[from]), Millimetres(points.Y[from]), x.size)
		to := from + 1
		for to < points.Len() && uint64(Millimetres(points.X[to])-at.X*x.size) < uint64(x.size) &&
			uint64(Millimetres(points.Y[to])-at.Y*x.size) < uint64(x.size) {
			to++
		}
		s := x.squares[at]
		if s == nil {
			s = &indexSquare{}
			x.squares[at] = s
		}
		f(s, at, from, to)
		from = to
	}
}

// Squares returns the squares that have points, in order.
func (x *Index) Squares() []Square { return slices.SortedFunc(maps.Keys(x.squares), Square.Compare) }

// Square returns a square's points, relative to its lower corner, and where each stands in the cloud.
func (x *Index) Square(at Square) (points []Packed, sources []int32) {
	if s := x.squares[at]; s != nil {
		return s.points, s.sources
	}
	return nil, nil
}

// Window is what one block is prepared from. X and Y are relative to the block's centre.
type Window struct {
	Core    []Packed // the block and its margin
	Sources []int32  // where each point of Core stands in the cloud, when the window comes from an Index
	Around  []Packed // the context beyond the margin
	Tile    Extent   // in metres, with x and y relative to the centre too
}

// SetTile records the tile's extent for a window whose centre is at (x, y) millimetres.
func (w *Window) SetTile(tile Extent, x, y int64) {
	for axis, origin := range [3]int64{x, y, 0} {
		w.Tile.Min[axis] = float64(Millimetres(tile.Min[axis])-origin) / 1000
		w.Tile.Max[axis] = float64(Millimetres(tile.Max[axis])-origin) / 1000
	}
}

// Gather fills the window of the block on a square.
func (x *Index) Gather(w *Window, at Square, p Preparation, tile Extent) {
	w.Core, w.Sources, w.Around = w.Core[:0], w.Sources[:0], w.Around[:0]
	half := x.size / 2
	w.SetTile(tile, at.X*x.size+half, at.Y*x.size+half)
	margin, context := Millimetres(p.Margin), Millimetres(p.Margin+p.Context)
	core := span{int32(-half - margin), uint32(x.size + 2*margin)}
	around := span{int32(-half - context), uint32(x.size + 2*context)}
	rings := (context + x.size - 1) / x.size
	for row := -rings; row <= rings; row++ {
		for column := -rings; column <= rings; column++ {
			s := x.squares[Square{at.X + column, at.Y + row}]
			if s == nil {
				continue
			}
			dx, dy := int32(column*x.size-half), int32(row*x.size-half)
			if max(row, -row, column, -column) <= min(margin, 1) {
				for i, q := range s.points {
					if q.X, q.Y = q.X+dx, q.Y+dy; core.holds(q) {
						w.Core, w.Sources = append(w.Core, q), append(w.Sources, s.sources[i])
					}
				}
			}
			if context == margin || row == 0 && column == 0 {
				continue
			}
			s.once.Do(func() { s.lowest = Lowest(s.points) })
			for _, q := range s.lowest {
				if q.X, q.Y = q.X+dx, q.Y+dy; around.holds(q) && !core.holds(q) {
					w.Around = append(w.Around, q)
				}
			}
		}
	}
}

// span is a square around a window's centre.
type span struct {
	low   int32
	width uint32
}

func (s span) holds(p Packed) bool { return max(uint32(p.X-s.low), uint32(p.Y-s.low)) < s.width }

// Lowest reduces one or more points to the lowest of each square metre, which is all that Window.Around needs.
func Lowest(points []Packed) []Packed {
	g := gridAround(1000, points)
	keys := filled([]int64(nil), g.cells(), noKey)
	count := 0
	for _, p := range points {
		c := g.cell(p)
		if keys[c] == noKey {
			count++
		}
		keys[c] = min(keys[c], p.depthKey())
	}
	lowest := make([]Packed, 0, count)
	for c, key := range keys {
		if key != noKey {
			x, y := g.centre(c)
			lowest = append(lowest, Packed{X: x, Y: y, Z: int32(key >> 32), Intensity: uint16(key)})
		}
	}
	return lowest
}

// Resample moves the window from one sampling to the next, which is counted from 1: it turns the points a quarter
// or mirrors them, and shifts them off the grids. Thesis inputs tell where a point lies, so they are only shifted.
func (w *Window) Resample(p Preparation, next int) {
	// Steps of the plastic number's sequence spread any number of samplings evenly over a cell.
	dx, dy := int32(754.9*p.Spacing), int32(569.8*p.Spacing)
	for _, points := range [][]Packed{w.Core, w.Around} {
		for i := range points {
			q := &points[i]
			switch {
			case p.Inputs == ThesisInputs:
			case next%4 == 0:
				q.X = -q.X
			default:
				q.X, q.Y = -q.Y, q.X
			}
			q.X, q.Y = q.X+dx, q.Y+dy
		}
	}
	for axis, shift := range [2]int32{dx, dy} {
		w.Tile.Min[axis] += float64(shift) / 1000
		w.Tile.Max[axis] += float64(shift) / 1000
	}
}
