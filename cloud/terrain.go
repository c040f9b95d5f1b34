package cloud

import "slices"

const (
	terrainCell = 2000 // millimetres
	rayCells    = 24
	// A change of height between two cells that departs this far from the slope so far is a wall, not terrain.
	stepHeight = 1400
)

var (
	erosionRadii = [...]int{2, 8, 30}
	openingRadii = [...]int{1, 2, 4, 8, 16}
)

// terrain is the low surface of a window and its context, and what can be read from it about where the ground is.
type terrain struct {
	morphology
	keys     []int64
	low      []int32
	floor    []int32 // points below this are low noise
	level    []int8  // how many of the eight cells beside each are about level with it
	firm     []int32 // the lowest height nearby of a cell that is level with most
	erosions [len(erosionRadii)][]int32
	openings [len(openingRadii)][]int32
	ceiling  []int32 // the highest low surface nearby
	occupied []int32 // summed-area table of the cells with points
	outlooks []outlook
}

// outlook is what a cell sees along eight rays. A roof steps down in all of them, a bridge in some, a hill in none.
type outlook struct {
	known      bool
	lowest     [3]int32 // the lowest height on a ray: the highest of the eight, the third and the fifth
	stepped    [4]int32 // the cell's height less the deepest sum of steps on a ray: the first, third, fifth and last
	down, up   float32  // the share of rays whose first step goes that way
	near, wide float32  // the share of cells with points, within 6 m and 20 m
}

func (t *terrain) build(core, around []Packed) {
	t.grid = gridAround(terrainCell, core, around)
	t.keys = filled(t.keys, t.cells(), noKey)
	for _, points := range [][]Packed{core, around} {
		for _, p := range points {
			c := t.cell(p)
			t.keys[c] = min(t.keys[c], p.depthKey())
		}
	}
	t.low = resize(t.low, t.cells())
	for c, key := range t.keys {
		t.low[c] = int32(key >> 32)
	}
	t.removeLowNoise()
	for i, radius := range erosionRadii {
		t.erosions[i] = t.erode(t.erosions[i], t.low, radius)
	}
	for i, radius := range openingRadii {
		t.openings[i] = t.open(t.openings[i], t.low, radius)
	}
	t.ceiling = t.dilate(t.ceiling, t.low, t.low, 4)
	t.occupied = filled(t.occupied, (t.width+1)*(t.height+1), 0)
	for y := range t.height {
		inRow := int32(0)
		for x := range t.width {
			if t.low[y*t.width+x] != noHeight {
				inRow++
			}
			t.occupied[(y+1)*(t.width+1)+x+1] = t.occupied[y*(t.width+1)+x+1] + inRow
		}
	}
	t.outlooks = filled(t.outlooks, t.cells(), outlook{})
}

// outlook is computed on demand, since only the cells under the block need one.
func (t *terrain) outlook(c int) *outlook {
	o := &t.outlooks[c]
	if o.known {
		return o
	}
	x, y := c%t.width, c/t.width
	var lowest, stepped [8]int32
	for i, d := range [8][2]int{{1, 0}, {1, 1}, {0, 1}, {-1, 1}, {-1, 0}, {-1, -1}, {0, -1}, {1, -1}} {
		var first int32
		lowest[i], stepped[i], first = t.ray(x, y, d[0], d[1])
		if first < 0 {
			o.down += 0.125
		} else if first > 0 {
			o.up += 0.125
		}
	}
	slices.Sort(lowest[:])
	slices.Sort(stepped[:])
	o.lowest = [3]int32{lowest[7], lowest[5], lowest[3]}
	o.stepped = [4]int32{stepped[7], stepped[5], stepped[3], stepped[0]}
	o.near, o.wide, o.known = t.occupiedShare(x, y, 3), t.occupiedShare(x, y, 10), true
	return o
}

func (t *terrain) ray(x, y, dx, dy int) (lowest, stepped, firstStep int32) {
	start := t.low[y*t.width+x]
	previous, slope, steps, deepest := start, int32(0), int64(0), int64(0)
	lowest = start
	cells := rayCells
	if dx != 0 && dy != 0 {
		cells = rayCells * 5 / 7
	}
	for range cells {
		if x, y = x+dx, y+dy; uint(x) >= uint(t.width) || uint(y) >= uint(t.height) {
			break
		}
		z := t.low[y*t.width+x]
		if z == noHeight {
			continue
		}
		change := z - previous
		previous, lowest = z, min(lowest, z)
		if surprise := change - slope; max(surprise, -surprise) <= stepHeight || max(change, -change) <= stepHeight {
			slope += surprise / 2
			continue
		}
		steps += int64(change)
		deepest = min(deepest, steps)
		if firstStep == 0 {
			firstStep = change
		}
	}
	return lowest, start + int32(max(deepest, -maxHeight)), firstStep
}

func (t *terrain) occupiedShare(x, y, radius int) float32 {
	left, right := max(x-radius, 0), min(x+radius+1, t.width)
	below, above := max(y-radius, 0)*(t.width+1), min(y+radius+1, t.height)*(t.width+1)
	count := t.occupied[above+right] - t.occupied[above+left] - t.occupied[below+right] + t.occupied[below+left]
	return float32(count) / float32((2*radius+1)*(2*radius+1))
}
