// Package cloud holds lidar points in metres, and the settings by which a model thins them and cuts them into blocks.
package cloud

import (
	"fmt"
	"math"
)

// Points is a cloud with one slice per attribute. X, Y and Z are in metres. The other slices are either as long
// as X or nil, when the source does not have them.
type Points struct {
	X, Y, Z   []float64
	Intensity []uint16
	Return    []uint8 // which return of its pulse the point is, from 1
	Returns   []uint8 // how many returns its pulse had
}

// maxMetres keeps a coordinate in millimetres exact in a float64.
const maxMetres = 1e12

// Len returns the number of points.
func (p *Points) Len() int { return len(p.X) }

// Validate reports slices of unequal length, and coordinates that are not finite or lie beyond 1e12 m.
func (p *Points) Validate() error {
	n := len(p.X)
	if len(p.Y) != n || len(p.Z) != n {
		return fmt.Errorf("the slices X, Y and Z have %d, %d and %d values; they must be equally long", n, len(p.Y), len(p.Z))
	}
	for i, length := range []int{len(p.Intensity), len(p.Return), len(p.Returns)} {
		if length != 0 && length != n {
			return fmt.Errorf("%s has %d values for %d points", []string{"Intensity", "Return", "Returns"}[i], length, n)
		}
	}
	if n > math.MaxInt32 {
		return fmt.Errorf("%d points are too many to hold at once; the limit is %d", n, math.MaxInt32)
	}
	for i, x := range p.X {
		if usable := math.Abs(x) <= maxMetres && math.Abs(p.Y[i]) <= maxMetres && math.Abs(p.Z[i]) <= maxMetres; !usable {
			return fmt.Errorf("point %d lies at (%g, %g, %g); coordinates must be finite and within %g m", i, x, p.Y[i], p.Z[i], maxMetres)
		}
	}
	return nil
}

// Extent is the box around a cloud: the least and greatest x, y and z.
type Extent struct{ Min, Max [3]float64 }

// Extent returns the box around the points, which is all zero when there are none.
func (p *Points) Extent() Extent {
	var e Extent
	for axis, values := range [][]float64{p.X, p.Y, p.Z} {
		for i, v := range values {
			if i == 0 || v < e.Min[axis] {
				e.Min[axis] = v
			}
			if i == 0 || v > e.Max[axis] {
				e.Max[axis] = v
			}
		}
	}
	return e
}

// Union returns the box around both.
func (e Extent) Union(other Extent) Extent {
	for axis := range 3 {
		e.Min[axis], e.Max[axis] = min(e.Min[axis], other.Min[axis]), max(e.Max[axis], other.Max[axis])
	}
	return e
}

// Rect is an area in metres. It holds its lower edges and not its upper ones.
type Rect struct{ MinX, MinY, MaxX, MaxY float64 }

// Everywhere holds every point.
var Everywhere = Rect{math.Inf(-1), math.Inf(-1), math.Inf(1), math.Inf(1)}

// Contains reports whether the area holds (x, y), with both rounded to millimetres as blocks round them.
func (r Rect) Contains(x, y float64) bool {
	x, y = rounded(x), rounded(y)
	return x >= rounded(r.MinX) && x < rounded(r.MaxX) && y >= rounded(r.MinY) && y < rounded(r.MaxY)
}

// Grow returns the area with `metres` added on every side.
func (r Rect) Grow(metres float64) Rect {
	return Rect{r.MinX - metres, r.MinY - metres, r.MaxX + metres, r.MaxY + metres}
}

// Millimetres rounds metres as blocks do. The rounding point is one that no file's scale lands on, so that the
// float64 error in a shifted coordinate cannot tip it.
func Millimetres(metres float64) int64 { return int64(rounded(metres)) }

func rounded(metres float64) float64 { return math.Floor(metres*1000 + 0.50314159) }
