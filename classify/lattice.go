package classify

import (
	"math"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/prepare"
)

// cell names a square of the lattice. Points are stored by cell, and regions are cut between cells.
type cell = prepare.Square

// lattice is a grid anchored in the world, in millimetres.
type lattice struct {
	size, offset int64
	models       []*dgcnn.Model
}

// latticeFor follows the largest blocks. Where blocks blend, a cut along their edges has both sides compute two
// rows of them twice, and a cut through their middles only one.
func latticeFor(models []*dgcnn.Model) lattice {
	l := lattice{models: models}
	for _, model := range models {
		p := model.Config.Preparation
		if size := cloud.Millimetres(p.BlockSize); size > l.size {
			l.size, l.offset = size, 0
			if p.Blend > 0 {
				l.offset = size / 2
			}
		}
	}
	return l
}

func (l lattice) cellAt(x, y int64) cell { return prepare.SquareAt(x-l.offset, y-l.offset, l.size) }

func (l lattice) corner(c cell) (x, y int64) { return c.X*l.size + l.offset, c.Y*l.size + l.offset }

// span is a rectangle of cells that includes both corners.
type span struct{ low, high cell }

func (s span) holds(c cell) bool {
	return c.X >= s.low.X && c.X <= s.high.X && c.Y >= s.low.Y && c.Y <= s.high.Y
}

func (s span) meets(other span) bool {
	return s.low.X <= other.high.X && other.low.X <= s.high.X && s.low.Y <= other.high.Y && other.low.Y <= s.high.Y
}

func (s span) with(c cell) span {
	return span{cell{X: min(s.low.X, c.X), Y: min(s.low.Y, c.Y)}, cell{X: max(s.high.X, c.X), Y: max(s.high.Y, c.Y)}}
}

func (l lattice) area(s span) cloud.Rect {
	minX, minY := l.corner(s.low)
	maxX, maxY := l.corner(cell{X: s.high.X + 1, Y: s.high.Y + 1})
	return cloud.Rect{MinX: metres(minX), MinY: metres(minY), MaxX: metres(maxX), MaxY: metres(maxY)}
}

func (l lattice) covering(r cloud.Rect) span {
	return span{
		l.cellAt(cloud.Millimetres(r.MinX), cloud.Millimetres(r.MinY)),
		l.cellAt(cloud.Millimetres(r.MaxX), cloud.Millimetres(r.MaxY)),
	}
}

// needs returns the area whose points can influence a label in inner.
func (l lattice) needs(inner cloud.Rect) cloud.Rect { return l.widest(cloud.Preparation.Needs, inner) }

func (l lattice) widest(grow func(cloud.Preparation, cloud.Rect) cloud.Rect, inner cloud.Rect) cloud.Rect {
	r := inner
	for _, model := range l.models {
		n := grow(model.Config.Preparation, inner)
		r = cloud.Rect{MinX: min(r.MinX, n.MinX), MinY: min(r.MinY, n.MinY), MaxX: max(r.MaxX, n.MaxX), MaxY: max(r.MaxY, n.MaxY)}
	}
	return r
}

func metres(millimetres int64) float64 { return float64(millimetres) / 1000 }

func intersection(a, b cloud.Rect) cloud.Rect {
	return cloud.Rect{MinX: max(a.MinX, b.MinX), MinY: max(a.MinY, b.MinY), MaxX: min(a.MaxX, b.MaxX), MaxY: min(a.MaxY, b.MaxY)}
}

func squareMetres(r cloud.Rect) float64 {
	return math.Max(0, r.MaxX-r.MinX) * math.Max(0, r.MaxY-r.MinY)
}

func overlap(a, b cloud.Rect) bool { return squareMetres(intersection(a, b)) > 0 }
