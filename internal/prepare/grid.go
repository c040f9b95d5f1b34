package prepare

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
func (m *morphology) erode(out, in []int32, radius int) []int32 { return m.widen(out, in, 0, radius) }

// widen turns an erosion by `done` cells into one by `radius`. out may be in.
func (m *morphology) widen(out, in []int32, done, radius int) []int32 {
	out, m.rows = resize(out, len(in)), resize(m.rows, len(in))
	if done == radius {
		copy(out, in)
	}
	w := m.width
	// Three windows of radius r, 2r+1 apart, make one of radius 3r+1.
	for ; done < radius; in = out {
		step := min(2*done+1, radius-done)
		done += step
		// All rows are taken as one, and then the cells whose windows wrapped around are mended.
		if len(in) > 2*step {
			leastOfThree(m.rows[step:len(in)-step], in, in[step:], in[2*step:])
		}
		for y := range m.height {
			from, to := in[y*w:][:w], m.rows[y*w:][:w]
			for x := range min(step, w) {
				to[x] = min(from[0], from[x], from[min(x+step, w-1)])
				to[w-1-x] = min(from[max(w-1-x-step, 0)], from[w-1-x], from[w-1])
			}
		}
		for y := range m.height {
			leastOfThree(out[y*w:][:w], m.rows[max(y-step, 0)*w:], m.rows[y*w:], m.rows[min(y+step, m.height-1)*w:])
		}
	}
	return out
}

func leastOfThree(to, a, b, c []int32) {
	a, b, c = a[:len(to)], b[:len(to)], c[:len(to)]
	for i := range to {
		to[i] = min(a[i], b[i], c[i])
	}
}

// dilate sets out to the greatest value of `in` within `radius` cells, among cells where `low` has points.
func (m *morphology) dilate(out, in, low []int32, radius int) []int32 {
	out = resize(out, len(in))
	for c, v := range in {
		if v = -v; low[c] == noHeight {
			v = noHeight
		}
		out[c] = v
	}
	m.erode(out, out, radius)
	for c, v := range out {
		out[c] = -v
	}
	return out
}

// erodeAndOpen erodes `low` by each of the rising radii, and opens it by as many of them as there are openings.
//
// An opening removes whatever is narrower than the window, and leaves slopes as they are. Its windows are centred
// on cells with points only: one that stood on a canal might see nothing but the roof beside it.
func (m *morphology) erodeAndOpen(erosions, openings [][]int32, low []int32, radii []int) {
	eroded, done := low, 0
	for i, radius := range radii {
		erosions[i] = m.widen(erosions[i], eroded, done, radius)
		if eroded, done = erosions[i], radius; i < len(openings) {
			openings[i] = m.dilate(openings[i], eroded, low, radius)
		}
	}
}
