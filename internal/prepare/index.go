package prepare

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/polder/polder/cloud"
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
	rims   [4][]int32 // the points near its west, east, south and north side
}

// rimShare is the part of a square's width that each of its rims covers.
const rimShare = 8

// summarise is left until a neighbour needs it, and to that block's goroutine.
func (s *indexSquare) summarise(size int32) {
	s.lowest = Lowest(s.points)
	rim := size / rimShare
	for i, q := range s.points {
		for side, distance := range [4]int32{q.X, size - 1 - q.X, q.Y, size - 1 - q.Y} {
			if distance < rim {
				s.rims[side] = append(s.rims[side], int32(i))
			}
		}
	}
}

// rimFacing returns the rim towards a block, from which the square lies that many columns and rows away.
func (s *indexSquare) rimFacing(column, row int64) []int32 {
	if column != 0 {
		return s.rims[(1-column)/2]
	}
	return s.rims[2+(1-row)/2]
}

// NewIndex sorts valid points into squares that are `metres` wide. It fails only when ctx is cancelled.
func NewIndex(ctx context.Context, points *cloud.Points, metres float64) (*Index, error) {
	index := &Index{size: cloud.Millimetres(metres), squares: map[Square]*indexSquare{}}
	if err := index.visit(ctx, points, func(s *indexSquare, _ Square, from, to int) { s.count += to - from }); err != nil {
		return nil, err
	}
	packed, sources := make([]Packed, points.Len()), make([]int32, points.Len())
	for _, s := range index.squares {
		s.points, packed = packed[:0:s.count], packed[s.count:]
		s.sources, sources = sources[:0:s.count], sources[s.count:]
	}
	return index, index.visit(ctx, points, func(s *indexSquare, at Square, from, to int) {
		for i := from; i < to; i++ {
			s.points = append(s.points, pack(points, i, at.X*index.size, at.Y*index.size))
			s.sources = append(s.sources, int32(i))
		}
	})
}

// visit calls f for each run of points in one square. Scanners write long runs, which spares the map.
func (x *Index) visit(ctx context.Context, points *cloud.Points, f func(s *indexSquare, at Square, from, to int)) error {
	const pointsBetweenChecks = 1 << 16
	for from, end := 0, 0; from < points.Len(); {
		if from == end {
			if err := ctx.Err(); err != nil {
				return err
			}
			end = min(from+pointsBetweenChecks, points.Len())
		}
		at := SquareAt(cloud.Millimetres(points.X[from]), cloud.Millimetres(points.Y[from]), x.size)
		to := from + 1
		for to < end && uint64(cloud.Millimetres(points.X[to])-at.X*x.size) < uint64(x.size) &&
			uint64(cloud.Millimetres(points.Y[to])-at.Y*x.size) < uint64(x.size) {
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
	return nil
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

// Gather fills the window of the block on a square.
func (x *Index) Gather(w *Window, at Square, p cloud.Preparation, tile cloud.Extent) {
	own, _ := x.Square(at)
	expected := int(float64(len(own)) * (1 + 4*p.Margin/p.BlockSize))
	w.Core, w.Sources, w.Around = resize(w.Core, expected)[:0], resize(w.Sources, expected)[:0], w.Around[:0]
	half := x.size / 2
	w.SetTile(tile, at.X*x.size+half, at.Y*x.size+half)
	margin, context := cloud.Millimetres(p.Margin), cloud.Millimetres(p.Margin+p.Context)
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
			take := func(i int32) {
				q := s.points[i]
				if q.X, q.Y = q.X+dx, q.Y+dy; core.holds(q) {
					w.Core, w.Sources = append(w.Core, q), append(w.Sources, s.sources[i])
				}
			}
			ring := max(row, -row, column, -column)
			if ring > 0 {
				s.once.Do(func() { s.summarise(int32(x.size)) })
			}
			if ring == 0 || ring == 1 && margin > x.size/rimShare {
				for i := range int32(len(s.points)) {
					take(i)
				}
			} else if ring == 1 {
				for _, i := range s.rimFacing(column, row) {
					take(i)
				}
			}
			if context == margin || ring == 0 {
				continue
			}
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
