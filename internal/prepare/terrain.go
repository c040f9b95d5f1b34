package prepare

const terrainCell = 2000 // millimetres

// The radii, in cells, of the erosions. Each but the last gives an opening too.
var terrainRadii = [...]int{1, 2, 4, 8, 16, 30}

// terrain is the low surface of a window and its context, and what can be read from it about where the ground is.
type terrain struct {
	morphology
	keys     []int64
	low      []int32
	floor    []int32 // points below this are low noise
	level    []int8  // how many of the eight cells beside each are about level with it
	firm     []int32 // the lowest height nearby of a cell that is level with most
	erosions [len(terrainRadii)][]int32
	openings [len(terrainRadii) - 1][]int32
	ceiling  []int32 // the highest low surface nearby
	occupied []int32 // summed-area table of the cells with points
	outlooks []outlook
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
	t.erodeAndOpen(t.erosions[:], t.openings[:], t.low, terrainRadii[:])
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
