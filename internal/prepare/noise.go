package prepare

const (
	pitDepth   = 2000 // millimetres; low noise lies at least this far below its surroundings
	pitRadius  = 3
	firmRadius = 10
)

// removeLowNoise raises the cells whose lowest point is noise, and records in t.floor which points are.
func (t *terrain) removeLowNoise() {
	t.floor = filled(t.floor, t.cells(), -noHeight)
	t.findSwarms()
	t.raise()
	for c, z := range t.low {
		if z == noHeight {
			continue
		}
		if level := t.support(c, z+pitDepth); level != noHeight && level > z+pitDepth {
			t.floor[c] = level - pitDepth
		}
	}
	t.raise()
}

func (t *terrain) raise() {
	for c, floor := range t.floor {
		if floor != -noHeight {
			t.low[c] = floor + pitDepth
		}
	}
}

// findSwarms finds noise that fills a volume: cells that are level with few of the eight beside them, and lie far
// below every cell nearby that is level with most.
func (t *terrain) findSwarms() {
	t.firm, t.level = filled(t.firm, t.cells(), noHeight), resize(t.level, t.cells())
	for y := range t.height {
		for x := range t.width {
			c := y*t.width + x
			z, level := t.low[c], -1
			if z == noHeight {
				continue
			}
			for row := max(y-1, 0); row <= min(y+1, t.height-1); row++ {
				for _, other := range t.low[row*t.width:][max(x-1, 0):min(x+2, t.width)] {
					if uint32(other-z+pitDepth) <= 2*pitDepth {
						level++
					}
				}
			}
			if t.level[c] = int8(level); level >= 5 {
				t.firm[c] = z
			}
		}
	}
	t.erode(t.firm, t.firm, firmRadius)
	for c, z := range t.low {
		if z != noHeight && t.level[c] < 3 && t.firm[c] != noHeight && z < t.firm[c]-pitDepth {
			t.floor[c] = t.firm[c] - pitDepth
		}
	}
}

// support returns the second lowest height around a cell, or any height up to `enough` when that is lower still.
func (t *terrain) support(c int, enough int32) int32 {
	if t.level[c] >= 5 {
		return enough
	}
	cx, cy := c%t.width, c/t.width
	first, second := int32(noHeight), int32(noHeight)
	for y := max(cy-pitRadius, 0); y <= min(cy+pitRadius, t.height-1) && second > enough; y++ {
		for x := max(cx-pitRadius, 0); x <= min(cx+pitRadius, t.width-1); x++ {
			if z := t.low[y*t.width+x]; x != cx || y != cy {
				first, second = min(first, z), min(second, max(first, z))
			}
		}
	}
	return second
}
