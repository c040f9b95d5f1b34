package classify

import (
	"math/bits"

	"github.com/polder/polder/internal/prepare"
)

// coverage measures a tile's points per square metre of occupied ground, in the 2 m cells that models state their
// training density in. Its patches span about 1 km²; in a larger tile, each keeps the first place that falls to it,
// as a sample.
type coverage struct {
	patches [patchesAcross][patchesAcross]patch
	points  int64
}

type patch struct {
	at    prepare.Square
	cells uint64 // a bit for each of 8 × 8
}

const (
	groundCell    = 2000 // millimetres
	patchesAcross = 64
)

func (c *coverage) add(p *point) {
	ground := prepare.SquareAt(p.x, p.y, groundCell)
	at := prepare.Square{X: ground.X >> 3, Y: ground.Y >> 3}
	if patch := &c.patches[at.Y&(patchesAcross-1)][at.X&(patchesAcross-1)]; patch.at == at || patch.cells == 0 {
		patch.at = at
		patch.cells |= 1 << (ground.Y&7<<3 | ground.X&7)
		c.points++
	}
}

// density is not a number until a point has been added.
func (c *coverage) density() float64 {
	cells := 0
	for row := range c.patches {
		for _, patch := range &c.patches[row] {
			cells += bits.OnesCount64(patch.cells)
		}
	}
	return float64(c.points) / (float64(cells) * metres(groundCell) * metres(groundCell))
}
