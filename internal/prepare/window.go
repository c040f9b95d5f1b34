package prepare

import "github.com/polder/polder/cloud"

// Window is what one block is prepared from. X and Y are relative to the block's centre.
type Window struct {
	Core    []Packed     // the block and its margin
	Sources []int32      // where each point of Core stands in the cloud, when the window comes from an Index
	Around  []Packed     // the context beyond the margin
	Tile    cloud.Extent // in metres, with x and y relative to the centre too
}

// SetTile records the tile's extent for a window whose centre is at (x, y) millimetres.
func (w *Window) SetTile(tile cloud.Extent, x, y int64) {
	for axis, origin := range [3]int64{x, y, 0} {
		w.Tile.Min[axis] = float64(cloud.Millimetres(tile.Min[axis])-origin) / 1000
		w.Tile.Max[axis] = float64(cloud.Millimetres(tile.Max[axis])-origin) / 1000
	}
}

// Resample moves the window from one sampling to the next, which is counted from 1: it turns the points a quarter
// or mirrors them, and shifts them off the grids. Thesis inputs tell where a point lies, so they are only shifted.
func (w *Window) Resample(p cloud.Preparation, next int) {
	// Steps of the plastic number's sequence spread any number of samplings evenly over a cell.
	dx, dy := int32(754.9*p.Spacing), int32(569.8*p.Spacing)
	for _, points := range [][]Packed{w.Core, w.Around} {
		for i := range points {
			q := &points[i]
			switch {
			case p.Inputs == cloud.ThesisInputs:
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
