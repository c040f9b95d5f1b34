package prepare

// Cover measures the ground that points occupy, in cells of 2 m. A density taken over it is not lowered by lakes,
// gaps or a stray point far away. Its zero value is ready for use.
type Cover struct{ seen []bool }

// Area returns the square metres that the points of one block occupy.
func (c *Cover) Area(points []Packed) float64 {
	if len(points) == 0 {
		return 0
	}
	g := gridAround(terrainCell, points)
	c.seen = filled(c.seen, g.cells(), false)
	cells := 0
	for _, p := range points {
		if cell := g.cell(p); !c.seen[cell] {
			c.seen[cell] = true
			cells++
		}
	}
	return float64(cells) * terrainCell * terrainCell / 1e6
}
