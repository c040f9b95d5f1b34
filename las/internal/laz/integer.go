package laz

import (
	"math"
	"math/bits"
)

// integer codes a number by its difference from a prediction: first the magnitude k of that difference, under one
// of several contexts, then its k bits, of which the top eight are modelled.
type integer struct {
	k          uint32 // of the last number coded
	magnitudes [22]*model
	residues
}

type residues struct {
	tiny bitModel
	high [32]*model
}

func (n *integer) code32(c *coder, context uint32, predicted, v int32) int32 {
	return predicted + n.difference(c, &n.magnitudes[context], 32, v-predicted)
}

func (n *integer) code16(c *coder, context uint32, predicted, v uint16) uint16 {
	return predicted + uint16(n.difference(c, &n.magnitudes[context], 16, int32(int16(v-predicted))))
}

func (n *integer) difference(c *coder, magnitude **model, width int, d int32) int32 {
	// Magnitude k holds -(2^k - 1) to -2^(k-1) as its lower half, and 2^(k-1) + 1 to 2^k as its upper half.
	var k, residue uint32
	if c.encoding {
		negative := uint32((int64(d) - 1) >> 63)
		k = uint32(bits.Len32(uint32(d-1) ^ negative))
		residue = uint32(d-1) + 1<<(k&31)&negative
	}
	k = c.symbol(magnitude, width+1, k)
	n.k = k
	switch {
	case k == 0:
		return int32(c.bit(&n.tiny, uint32(d)))
	case k <= 8:
		residue = c.symbol(&n.high[k], 1<<k, residue)
	case k < 32:
		low := k - 8
		high := c.symbol(&n.high[k], 256, residue>>low)
		residue = high<<low | c.raw(low, residue)
	default:
		return math.MinInt32
	}
	return int32(residue + 1 - 1<<k&(residue>>((k-1)&31)-1))
}

// median predicts from the last few values. It keeps five in order, and drops the highest or the lowest by turns.
type median struct {
	values  [5]int32
	dropLow uint32
}

func (m *median) add(v int32) {
	kept := m.values[m.dropLow&1:][:4]
	a, b, c, d := kept[0], kept[1], kept[2], kept[3]
	m.dropLow = flag(int64(v) >= int64(m.values[2])+int64(m.dropLow))
	m.values[0], m.values[4] = min(a, v), max(d, v)
	m.values[1], m.values[2], m.values[3] = max(a, min(b, v)), max(b, min(c, v)), max(c, min(d, v))
}

// position codes X and Y by their steps from the last point, in one of 16 groups of alike returns.
type position struct {
	x, y  integer
	steps [16]struct{ x, y median }
}

// code returns the context for Z, since a long step goes with a large change in height.
func (p *position) code(c *coder, last, point []byte, group, single uint32) uint32 {
	steps := &p.steps[group&15]
	lastX, lastY := int32At(last, 0), int32At(last, 4)
	dx := p.x.code32(c, single, steps.x.values[2], int32At(point, 0)-lastX)
	dy := p.y.code32(c, single+min(p.x.k&^1, 20), steps.y.values[2], int32At(point, 4)-lastY)
	steps.x.add(dx)
	steps.y.add(dy)
	putInt32(point, 0, lastX+dx)
	putInt32(point, 4, lastY+dy)
	return single + min((p.x.k+p.y.k)/2&^1, 18)
}

func int32At(b []byte, at int) int32     { return int32(le.Uint32(b[at : at+4])) }
func putInt32(b []byte, at int, v int32) { le.PutUint32(b[at:at+4], uint32(v)) }

// returnLevel is how far a return is from its pulse's last, which tells which earlier height it is near.
func returnLevel(number, count uint8) uint8 { return min(max(number, count)-min(number, count), 7) }
