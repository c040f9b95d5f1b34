package laz

// rgb codes each byte of a colour that changed, predicting green from red's change and blue from both.
type rgb struct {
	changes *model
	bytes   [6]*model
}

func (r *rgb) code(c *coder, lastBytes, pointBytes []byte, _ *step) {
	const coloured = 1 << 6
	last, point := (*[6]byte)(lastBytes), (*[6]byte)(pointBytes)
	var changes uint32
	if c.encoding {
		red := le.Uint16(point[:])
		changes = changedBytes(last[:], point[:]) |
			(flag(red != le.Uint16(point[2:]))|flag(red != le.Uint16(point[4:])))*coloured
	} else {
		*point = *last
	}
	changes = c.symbol(&r.changes, 128, changes)
	for i := range 2 {
		if changes>>i&1 != 0 {
			point[i] = c.byteFrom(&r.bytes[i], last[i], point[i])
		}
	}
	if changes&coloured == 0 {
		point[2], point[3], point[4], point[5] = point[0], point[1], point[0], point[1]
		return
	}
	for red := range 2 {
		green, blue := red+2, red+4
		shift := int(point[red]) - int(last[red])
		if changes>>green&1 != 0 {
			point[green] = c.byteFrom(&r.bytes[green], clampByte(int(last[green])+shift), point[green])
		}
		if changes>>blue&1 != 0 {
			shift = (shift + int(point[green]) - int(last[green])) / 2
			point[blue] = c.byteFrom(&r.bytes[blue], clampByte(int(last[blue])+shift), point[blue])
		}
	}
}

func clampByte(v int) uint8 { return uint8(min(max(v, 0), 255)) }

func changedBytes(last, point []byte) (mask uint32) {
	for i := range point {
		mask |= flag(point[i] != last[i]) << (i & 31)
	}
	return mask
}

// infrared codes each of the two bytes of the near-infrared band that changed.
type infrared struct {
	changes *model
	bytes   [2]*model
}

func (n *infrared) code(c *coder, last, point []byte, _ *step) {
	changes := c.symbol(&n.changes, 4, changedBytes(last, point))
	for i := range 2 {
		if changes>>i&1 != 0 {
			point[i] = c.byteFrom(&n.bytes[i], last[i], point[i])
		} else {
			point[i] = last[i]
		}
	}
}

// extraBytes has a model for the change of each byte.
type extraBytes struct{ models []*model }

func newExtraBytes(seed []byte) field { return &extraBytes{make([]*model, len(seed))} }

func (e *extraBytes) code(c *coder, last, point []byte, _ *step) {
	for i := range point {
		point[i] = c.byteFrom(&e.models[i], last[i], point[i])
	}
}

// wavePacket codes where a point's waveform is stored, and the ray along which it was recorded.
type wavePacket struct {
	descriptor                  *model
	placements                  [4]*model
	placement                   uint32
	jump                        int32
	jumps, size, location, rays integer
}

func (w *wavePacket) code(c *coder, last, point []byte, _ *step) {
	const (
		samePacket = iota
		nextPacket
		nearPacket
		farPacket
	)
	const atOffset, atSize, atLocation, atRay = 1, 9, 13, 17
	point[0] = c.byte(&w.descriptor, point[0])

	lastOffset, offset := le.Uint64(last[atOffset:]), le.Uint64(point[atOffset:])
	jump, lastSize := int64(offset-lastOffset), le.Uint32(last[atSize:])
	placement := uint32(nearPacket)
	switch {
	case !fitsInt32(jump):
		placement = farPacket
	case jump == 0:
		placement = samePacket
	case jump == int64(lastSize):
		placement = nextPacket
	}
	w.placement = c.symbol(&w.placements[w.placement], 4, placement)
	switch w.placement {
	case samePacket:
		offset = lastOffset
	case nextPacket:
		offset = lastOffset + uint64(lastSize)
	case nearPacket:
		w.jump = w.jumps.code32(c, 0, w.jump, int32(jump))
		offset = lastOffset + uint64(w.jump)
	case farPacket:
		offset = c.raw64(offset)
	}
	le.PutUint64(point[atOffset:], offset)

	word := func(n *integer, context uint32, at int) {
		putInt32(point, at, n.code32(c, context, int32At(last, at), int32At(point, at)))
	}
	word(&w.size, 0, atSize)
	word(&w.location, 0, atLocation)
	for axis := range 3 {
		word(&w.rays, uint32(axis), atRay+4*axis)
	}
}
