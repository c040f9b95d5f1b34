package laz

// The items of version 1, which libLAS wrote until 2011. The point and the time can only be decoded.

type point10v1 struct {
	x, y, z, intensity, angle, source integer
	changes                           *model
	returns, class, userData          [256]*model
	dx, dy                            [3]int32
	oldest                            int
}

func medianOf3(v [3]int32) int32 { return max(min(v[0], v[1]), min(max(v[0], v[1]), v[2])) }

func (p *point10v1) code(c *coder, last, point []byte, _ *step) {
	copy(point, last)
	dx := p.x.code32(c, 0, medianOf3(p.dx), 0)
	dy := p.y.code32(c, min(p.x.k, 19), medianOf3(p.dy), 0)
	k := (p.x.k + p.y.k) / 2
	putInt32(point, 0, int32At(last, 0)+dx)
	putInt32(point, 4, int32At(last, 4)+dy)
	putInt32(point, 8, p.z.code32(c, min(k, 19), int32At(last, 8), 0))
	p.dx[p.oldest], p.dy[p.oldest], p.oldest = dx, dy, (p.oldest+1)%3

	changes := c.symbol(&p.changes, 64, 0)
	if changes&32 != 0 {
		le.PutUint16(point[12:], p.intensity.code16(c, 0, le.Uint16(last[12:]), 0))
	}
	if changes&16 != 0 {
		point[14] = c.byte(&p.returns[last[14]], 0)
	}
	if changes&8 != 0 {
		point[15] = c.byte(&p.class[last[15]], 0)
	}
	if changes&4 != 0 {
		point[16] += uint8(p.angle.difference(c, &p.angle.magnitudes[flag(k < 3)], 8, 0))
	}
	if changes&2 != 0 {
		point[17] = c.byte(&p.userData[last[17]], 0)
	}
	if changes&1 != 0 {
		le.PutUint16(point[18:], p.source.code16(c, 0, le.Uint16(last[18:]), 0))
	}
}

type gpsTimeV1 struct {
	sequence
	first, multiple *model
	steps           integer
}

func (g *gpsTimeV1) code(c *coder, last, point []byte, _ *step) {
	const largestMultiple, wholeTime, alphabet = 509, 510, 512
	g.time = int64(le.Uint64(last))
	if g.step == 0 {
		switch c.symbol(&g.first, 3, 0) {
		case 1:
			g.step = g.steps.code32(c, 0, 0, 0)
			g.time += int64(g.step)
		case 2:
			g.time = int64(c.raw64(0))
		}
	} else {
		switch multiple := int32(c.symbol(&g.multiple, alphabet, 0)); {
		case multiple == 1:
			g.step, g.outliers = g.steps.code32(c, 1, g.step, 0), 0
			g.time += int64(g.step)
		case multiple <= largestMultiple:
			context, predicted := 3+flag(multiple >= 10)+flag(multiple >= 50), multiple*g.step
			if multiple == 0 {
				context, predicted = 2, g.step/4
			}
			step := g.steps.code32(c, context, predicted, 0)
			g.time += int64(step)
			if multiple == 0 || multiple == largestMultiple {
				g.noteOutlier(step)
			}
		case multiple == wholeTime:
			g.time = int64(c.raw64(0))
		}
	}
	le.PutUint64(point, uint64(g.time))
}

// bytesV1 codes extra bytes, and the bytes of a colour, where a mask comes first that tells which have changed.
type bytesV1 struct {
	masked     bool
	mask       *model
	magnitudes []*model
	changes    integer
}

func (b *bytesV1) code(c *coder, last, point []byte, _ *step) {
	var mask uint32
	if b.masked {
		mask = c.symbol(&b.mask, 64, changedBytes(last, point))
	}
	for i := range point {
		var change int32
		if !b.masked || mask>>i&1 != 0 {
			change = b.changes.difference(c, &b.magnitudes[i], 8, int32(int8(point[i]-last[i])))
		}
		point[i] = last[i] + uint8(change)
	}
}
