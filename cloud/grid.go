package cloud

import "math"

const (
	noHeight = 1 << 30 // marks a cell without points; it is above every height
	noKey    = int64(noHeight) << 32
)

// grid is a raster over part of a window. Its cell edges are multiples of the cell size.
type grid struct {
	x0, y0, size  int32
	width, height int
}

// gridAround returns the smallest grid that holds the points, of which there is at least one.
func gridAround(size int32, sets ...[]Packed) grid {
	minX, minY, maxX, maxY := int32(math.MaxInt32), int32(math.MaxInt32), int32(math.MinInt32), int32(math.MinInt32)
	for _, points := range sets {
		for i := range points {
			p := &points[i]
			minX, minY, maxX, maxY = min(minX, p.X), min(minY, p.Y), max(maxX, p.X), max(maxY, p.Y)
		}
	}
	g := grid{x0: floorDiv(minX, size) * size, y0: floorDiv(minY, size) * size, size: size}
	g.width, g.height = int((maxX-g.x0)/size)+1, int((maxY-g.y0)/size)+1
	return g
}

// padded returns the grid with more cells on every side, so that a loop over neighbours needs no bounds.
func (g grid) padded(cells int) grid {
	shift := int32(cells) * g.size
	return grid{g.x0 - shift, g.y0 - shift, g.size, g.width + 2*cells, g.height + 2*cells}
}

func (g *grid) cells() int { return g.width * g.height }

func (g *grid) cell(p Packed) int {
	return int(uint32(p.Y-g.y0)/uint32(g.size))*g.width + int(uint32(p.X-g.x0)/uint32(g.size))
}

func (g *grid) centre(cell int) (x, y int32) {
	return g.x0 + int32(cell%g.width)*g.size + g.size/2, g.y0 + int32(cell/g.width)*g.size + g.size/2
}

// morphology computes erosions and openings of rasters on one grid.
type morphology struct {
	grid
	rows []int32
}

// erode sets out to the least value within `radius` cells. out may be in.
func (m *morphology) erode(out, in []int32, radius int) []int32 {
	out = resize(out, len(in))
	copy(out, in)
	m.rows = resize(m.rows, len(in))
	w := m.width
	// Three windows of radius r, 2r+1 apart, make one of radius 3r+1.
	for done := 0; done < radius; {
		step := min(2*done+1, radius-done)
		done += step
		for y := range m.height {
			from, to := out[y*w:][:w], m.rows[y*w:][:w]
			for x := range to {
				to[x] = min(from[max(x-step, 0)], from[x], from[min(x+step, w-1)])
			}
		}
		for y := range m.height {
			above, here, below := m.rows[max(y-step, 0)*w:][:w], m.rows[y*w:][:w], m.rows[min(y+step, m.height-1)*w:][:w]
			to := out[y*w:][:w]
			for x := range to {
				to[x] = min(above[x], here[x], below[x])
			}
		}
	}
	return out
}

// dilate sets out to the greatest value of `in` within `radius` cells, among cells where `low` has points.
func (m *morphology) dilate(out, in, low []int32, radius int) []int32 {
	out = resize(out, len(in))
	for c, v := range in {
		out[c] = -v
		if low[c] == noHeight {
			out[c] = noHeight
		}
	}
	m.erode(out, out, radius)
	for c, v := range out {
		out[c] = -v
	}
	return out
}

// open removes from `low` whatever is narrower than the window, and leaves slopes as they are. Windows are centred
// on cells with points only: one that stood on a canal might see nothing but the roof beside it.
func (m *morphology) open(out, low []int32, radius int) []int32 {
	out = m.erode(out, low, radius)
	return m.dilate(out, out, low, radius)
}
