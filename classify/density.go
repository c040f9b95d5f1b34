package classify

import (
	"math/bits"

	"github.com/polder/polder/internal/prepare"
)

// coverage measures a tile's points per square metre of occupied ground, in the 2 m cells that models state their
// training density in. Past maxPatches it goes on with the patches it has, as a sample.
type coverage struct {
	patches map[prepare.Square]*uint64 // a bit for each of 8 × 8 cells
	points  int64

	at      prepare.Square
	current *uint64
}

const (
	groundCell = 2000 // millimetres
	maxPatches = 1 << 14
)

func (c *coverage) add(p *point) {
	ground := prepare.SquareAt(p.x, p.y, groundCell)
	if at := (prepare.Square{X: ground.X >> 3, Y: ground.Y >> 3}); at != c.at || c.patches == nil {
		if c.patches == nil {
			c.patches = map[prepare.Square]*uint64{}
		}
		if c.at, c.current = at, c.patches[at]; c.current == nil && len(c.patches) < maxPatches {
			c.current = new(uint64)
			c.patches[at] = c.current
		}
	}
	if c.current != nil {
		*c.current |= 1 << (ground.Y&7<<3 | ground.X&7)
		c.points++
	}
}

// density is not a number until a point has been added.
func (c *coverage) density() float64 {
	cells := 0
	for _, patch := range c.patches {
		cells += bits.OnesCount64(*patch)
	}
	return float64(c.points) / (float64(cells) * metres(groundCell) * metres(groundCell))
}
