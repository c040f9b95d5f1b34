package prepare

// twinHeight is in millimetres, and no more than a scanner's noise.
const twinHeight = 30

// Twins returns for each row the row whose result it can take. The slice lasts until the next call.
//
// Twins lie in one voxel and one cell of 0.5 m, within 3 cm in height, and are the same kind of return. The network
// could hardly tell them apart, and in a dense cloud most points have several. It needs the local inputs.
func (b *Block) Twins() []int32 {
	b.twins = resize(b.twins, len(b.points))
	halves := &b.surface.halves
	for i := range b.voxels {
		// Members rise in height, so each quarter of the voxel has one group that is still open.
		for _, row := range b.voxels[i].members {
			p := b.points[row]
			x, y := uint32(p.X-halves.x0)/halfCell, uint32(p.Y-halves.y0)/halfCell
			g := &b.groups[x&1|y&1<<1]
			if kind := x<<20 | y<<8 | uint32(p.Echo); len(g.rows) == 0 || kind != g.kind || p.Z-g.bottom > twinHeight {
				g.close(b.twins)
				g.kind, g.bottom = kind, p.Z
			}
			g.rows = append(g.rows, row)
		}
		for quarter := range b.groups {
			b.groups[quarter].close(b.twins)
		}
	}
	return b.twins
}

type twinGroup struct {
	kind   uint32 // the cell and the echo
	bottom int32
	rows   []int32
}

// close lets the middle row speak for the group.
func (g *twinGroup) close(twins []int32) {
	for _, row := range g.rows {
		twins[row] = g.rows[len(g.rows)/2]
	}
	g.rows = g.rows[:0]
}
