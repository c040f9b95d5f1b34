package plan

import (
	"image"
	"math"
	"slices"

	"github.com/polder/polder/audit/raster"
	"gonum.org/v1/gonum/spatial/r2"
)

// GridOver returns a grid of square pixels that covers a box and has a pixel corner at anchor.
func GridOver(box r2.Box, pixel float64, anchor r2.Vec) raster.Grid {
	world := raster.Grid{Left: anchor.X, Top: anchor.Y, PixelWidth: pixel, PixelHeight: pixel}
	return world.Sub(world.Window(box.Min.X, box.Min.Y, box.Max.X, box.Max.Y))
}

// BoxOf returns what a grid covers.
func BoxOf(grid raster.Grid) r2.Box { return r2.NewBox(grid.Bounds()) }

// Overlap reports whether two boxes share an area.
func Overlap(a, b r2.Box) bool {
	return a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y
}

// Centre returns the centre of pixel number i, counted row by row.
func Centre(grid raster.Grid, i int) r2.Vec {
	x, y := grid.Centre(i%grid.Width, i/grid.Width)
	return r2.Vec{X: x, Y: y}
}

// PixelAt returns the number of the pixel that holds a point, or -1.
func PixelAt(grid raster.Grid, v r2.Vec) int {
	column, row := (v.X-grid.Left)/grid.PixelWidth, (grid.Top-v.Y)/grid.PixelHeight
	if !(column >= 0 && row >= 0 && column < float64(grid.Width) && row < float64(grid.Height)) {
		return -1
	}
	return int(row)*grid.Width + int(column)
}

// Scan visits each pixel whose centre is in the region.
func (r Region) Scan(grid raster.Grid, visit func(pixel int, centre r2.Vec)) {
	if len(r) == 0 {
		return
	}
	box := r.Bounds(0)
	window := grid.Window(box.Min.X, box.Min.Y, box.Max.X, box.Max.Y).Intersect(image.Rect(0, 0, grid.Width, grid.Height))
	var crossings []float64
	for row := window.Min.Y; row < window.Max.Y; row++ {
		left, y := grid.Centre(0, row)
		crossings = crossings[:0]
		for _, s := range r {
			if s[0].Y > s[1].Y {
				s = s.Reversed() // so that the regions on both sides get the same crossing
			}
			if s[0].Y <= y && y < s[1].Y {
				crossings = append(crossings, math.Ceil((s.At((y-s[0].Y)/(s[1].Y-s[0].Y)).X-left)/grid.PixelWidth))
			}
		}
		slices.Sort(crossings)
		for i := 1; i < len(crossings); i += 2 {
			for column := max(0, int(crossings[i-1])); column < min(grid.Width, int(crossings[i])); column++ {
				visit(row*grid.Width+column, r2.Vec{X: left + float64(column)*grid.PixelWidth, Y: y})
			}
		}
	}
}

// Outside is the Roof of a pixel that the building does not cover.
const Outside = -1

// View is a plan on a grid.
type View struct {
	raster.Grid
	Roof   []int32   // the highest roof over each pixel, or Outside
	Height []float64 // that roof's height; the floor's outside
}

// View draws the plan from above.
func (p Plan) View(grid raster.Grid) View {
	pixels := grid.Width * grid.Height
	v := View{grid, slices.Repeat([]int32{Outside}, pixels), slices.Repeat([]float64{p.Floor}, pixels)}
	for i, roof := range p.Roofs {
		roof.Region.Scan(grid, func(pixel int, centre r2.Vec) {
			if z := roof.Height(centre); v.Roof[pixel] == Outside || z > v.Height[pixel] {
				v.Roof[pixel], v.Height[pixel] = int32(i), z
			}
		})
	}
	return v
}

// RoofAt returns the roof over a point, or Outside.
func (v *View) RoofAt(point r2.Vec) int32 {
	if pixel := PixelAt(v.Grid, point); pixel >= 0 {
		return v.Roof[pixel]
	}
	return Outside
}
