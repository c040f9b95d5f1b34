package prepare

const (
	rayCells = 24
	// A change of height between two cells that departs this far from the slope so far is a wall, not terrain.
	stepHeight = 1400
)

// outlook is what a cell sees along eight rays. A roof steps down in all of them, a bridge in some, a hill in none.
type outlook struct {
	known   bool
	lowest  [3]int32 // the lowest height on a ray: the highest of the eight, the third and the fifth
	stepped [4]int32 // the cell's height less the deepest sum of steps on a ray: the first, third, fifth and last
	// A ray that runs out of points before it steps down is blind: it cannot tell a roof that the edge of the file
	// cuts from a street. sighted is the highest `stepped` of the other rays.
	sighted    int32
	blind      float32 // the share of the rays
	down, up   float32 // the share of rays whose first step goes that way
	near, wide float32 // the share of cells with points, within 6 m and 20 m
}

// outlook is computed on demand, since only the cells under the block need one.
func (t *terrain) outlook(c int) *outlook {
	o := &t.outlooks[c]
	if o.known {
		return o
	}
	x, y := c%t.width, c/t.width
	var lowest, stepped [8]int32
	o.sighted = -noHeight
	for i, d := range [8][2]int{{1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}} {
		r := t.ray(x, y, d[0], d[1])
		lowest[i], stepped[i] = r.lowest, r.stepped
		o.down, o.up = o.down+0.125*flag(r.firstStep < 0), o.up+0.125*flag(r.firstStep > 0)
		if r.ranOut && r.stepped == t.low[c] {
			o.blind += 0.125
		} else {
			o.sighted = max(o.sighted, r.stepped)
		}
	}
	if o.blind == 1 {
		o.sighted = t.low[c]
	}
	sortEight(&lowest)
	sortEight(&stepped)
	o.lowest = [3]int32{lowest[7], lowest[5], lowest[3]}
	o.stepped = [4]int32{stepped[7], stepped[5], stepped[3], stepped[0]}
	o.near, o.wide, o.known = t.occupiedShare(x, y, 3), t.occupiedShare(x, y, 10), true
	return o
}

// sortEight is a sorting network, which has no branches to mispredict.
func sortEight(v *[8]int32) {
	for _, pair := range [...][2]uint8{
		{0, 2}, {1, 3}, {4, 6}, {5, 7}, {0, 4}, {1, 5}, {2, 6}, {3, 7}, {0, 1}, {2, 3}, {4, 5}, {6, 7},
		{2, 4}, {3, 5}, {1, 4}, {3, 6}, {1, 2}, {3, 4}, {5, 6},
	} {
		a, b := &v[pair[0]&7], &v[pair[1]&7]
		*a, *b = min(*a, *b), max(*a, *b)
	}
}

type ray struct {
	lowest, stepped, firstStep int32
	ranOut                     bool // its far half has no points
}

func (t *terrain) ray(x, y, dx, dy int) ray {
	length := rayCells
	if dx != 0 && dy != 0 {
		length = rayCells * 5 / 7
	}
	cells := min(length, cellsAhead(x, dx, t.width), cellsAhead(y, dy, t.height))

	// Empty cells are squeezed out first, without a branch: in a sparse cloud they come at random.
	var heights [rayCells + 1]int32
	c, stride, count, nearCount := y*t.width+x, dy*t.width+dx, 0, 0
	start := t.low[c]
	for i := range cells {
		c += stride
		z := t.low[c]
		heights[count] = z
		count += int(uint32(z-noHeight) >> 31)
		if i < length/2 {
			nearCount = count
		}
	}
	r := ray{lowest: start, ranOut: count == nearCount}
	previous, slope, steps, deepest := start, int32(0), int64(0), int64(0)
	for _, z := range heights[:count] {
		change := z - previous
		previous, r.lowest = z, min(r.lowest, z)
		if surprise := change - slope; uint32(change+stepHeight) <= 2*stepHeight || uint32(surprise+stepHeight) <= 2*stepHeight {
			slope += surprise / 2
			continue
		}
		steps += int64(change)
		deepest = min(deepest, steps)
		if r.firstStep == 0 {
			r.firstStep = change
		}
	}
	r.stepped = start + int32(max(deepest, -maxHeight))
	return r
}

func cellsAhead(at, step, size int) int {
	switch step {
	case 1:
		return size - 1 - at
	case -1:
		return at
	}
	return rayCells
}

func (t *terrain) occupiedShare(x, y, radius int) float32 {
	left, right := max(x-radius, 0), min(x+radius+1, t.width)
	below, above := max(y-radius, 0)*(t.width+1), min(y+radius+1, t.height)*(t.width+1)
	count := t.occupied[above+right] - t.occupied[above+left] - t.occupied[below+right] + t.occupied[below+left]
	return float32(count) / float32((2*radius+1)*(2*radius+1))
}
