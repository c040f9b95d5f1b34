package laz

// field codes some bytes of a point, given the same bytes of an earlier point.
type field interface {
	code(c *coder, last, point []byte, s *step)
}

// point10 is the first 20 bytes of point formats 0 to 5.
type point10 struct {
	changes *model
	position
	z, intensity, source     integer
	heights                  [8]int32
	intensities              [16]uint16
	angle                    [2]*model
	returns, class, userData [256]*model
}

// returnGroups10 is indexed by the number of returns and the return number.
var returnGroups10 = [8][8]uint8{
	{15, 14, 13, 12, 11, 10, 9, 8},
	{14, 0, 1, 3, 6, 10, 10, 9},
	{13, 1, 2, 4, 7, 11, 11, 10},
	{12, 3, 4, 5, 8, 12, 12, 11},
	{11, 6, 7, 8, 9, 13, 13, 12},
	{10, 10, 11, 12, 13, 14, 14, 13},
	{9, 10, 11, 12, 13, 14, 15, 14},
	{8, 9, 10, 11, 12, 13, 14, 15},
}

func (p *point10) code(c *coder, lastBytes, pointBytes []byte, _ *step) {
	const (
		newSource = 1 << iota
		newUserData
		newAngle
		newClass
		newIntensity
		newReturns
	)
	last, point := (*[20]byte)(lastBytes), (*[20]byte)(pointBytes)
	var changes uint32
	if c.encoding {
		group := returnGroups10[point[14]>>3&7][point[14]&7] & 15
		changes = flag(point[14] != last[14])*newReturns |
			flag(le.Uint16(point[12:]) != p.intensities[group])*newIntensity |
			flag(point[15] != last[15])*newClass |
			flag(point[16] != last[16])*newAngle |
			flag(point[17] != last[17])*newUserData |
			flag(le.Uint16(point[18:]) != le.Uint16(last[18:]))*newSource
	} else {
		point[14], point[15], point[16], point[17] = last[14], last[15], last[16], last[17]
		le.PutUint16(point[18:], le.Uint16(last[18:]))
	}
	changes = c.symbol(&p.changes, 64, changes)

	if changes&newReturns != 0 {
		point[14] = c.byte(&p.returns[last[14]], point[14])
	}
	number, count := point[14]&7, point[14]>>3&7
	group := uint32(returnGroups10[count][number]) & 15
	if changes&newIntensity != 0 {
		p.intensities[group] = p.intensity.code16(c, min(group, 3), p.intensities[group], le.Uint16(point[12:]))
	}
	le.PutUint16(point[12:], p.intensities[group])
	if changes&newClass != 0 {
		point[15] = c.byte(&p.class[last[15]], point[15])
	}
	if changes&newAngle != 0 {
		point[16] = c.byteFrom(&p.angle[point[14]>>6&1], last[16], point[16])
	}
	if changes&newUserData != 0 {
		point[17] = c.byte(&p.userData[last[17]], point[17])
	}
	if changes&newSource != 0 {
		le.PutUint16(point[18:], p.source.code16(c, 0, le.Uint16(last[18:]), le.Uint16(point[18:])))
	}

	context := p.position.code(c, last[:], point[:], group, flag(count == 1))
	height := &p.heights[returnLevel(number, count)&7]
	*height = p.z.code32(c, context, *height, int32At(point[:], 8))
	putInt32(point[:], 8, *height)
}
