package prepare

import "math"

const halfCell = 500 // millimetres

// surface is the low surface under a block in detail: it is what tells the ground from a kerb or low growth.
type surface struct {
	halves     grid // 0.5 m cells
	halfLow    []Packed
	halfTop    []int32
	morphology // 1 m cells
	lowPoint   []Packed
	low, top   []int32
	eroded     [2][]int32
	opened     [2][]int32
	planes     [][2]plane // fitted to 3 x 3 and 5 x 5 cells
}

// plane gives heights in metres above a cell's low point, at offsets from that point.
type plane struct {
	level, slopeX, slopeY float32
	roughness             float32
	cover                 float32 // the share of the cells that took part
}

func (p *plane) above(v vector) float32 { return v.z - p.level - p.slopeX*v.x - p.slopeY*v.y }

// build takes points in their sorted order, which settles ties.
func (s *surface) build(points []Packed, t *terrain) {
	s.halves, s.grid = gridAround(halfCell, points).padded(1), gridAround(1000, points).padded(2)
	s.halfLow, s.halfTop = filled(s.halfLow, s.halves.cells(), Packed{Z: noHeight}), filled(s.halfTop, s.halves.cells(), -noHeight)
	s.lowPoint, s.top = filled(s.lowPoint, s.cells(), Packed{Z: noHeight}), filled(s.top, s.cells(), -noHeight)
	for _, p := range points {
		half, whole := s.halves.cell(p), s.cell(p)
		s.halfTop[half], s.top[whole] = max(s.halfTop[half], p.Z), max(s.top[whole], p.Z)
		if p.Z >= s.halfLow[half].Z || p.Z < t.floor[t.cell(p)] {
			continue
		}
		s.halfLow[half] = p
		if p.Z < s.lowPoint[whole].Z {
			s.lowPoint[whole] = p
		}
	}
	s.low = resize(s.low, s.cells())
	for c := range s.low {
		s.low[c] = s.lowPoint[c].Z
	}
	s.erodeAndOpen(s.eroded[:], s.opened[:], s.low, []int{1, 2})
	s.planes = resize(s.planes, s.cells())
	for c, z := range s.low {
		if z != noHeight {
			s.planes[c] = [2]plane{s.fit(c, 1), s.fit(c, 2)}
		}
	}
}

// fit lays a plane through the low points around a cell, and lets it sink: points above it lose their weight.
func (s *surface) fit(c, radius int) plane {
	var buffer [26]vector
	count, centre := uint32(0), s.lowPoint[c]
	for dy := -radius; dy <= radius; dy++ {
		for _, q := range s.lowPoint[c+dy*s.width-radius:][:2*radius+1] {
			// What is steeper than this belongs to another surface, such as a roof. The sign bit spares a branch.
			v := q.from(centre)
			buffer[count] = v
			count += math.Float32bits(abs(v.z)-0.7-0.7*(abs(v.x)+abs(v.y))) >> 31
		}
	}
	points := buffer[:count]
	p := plane{cover: float32(len(points)) / float32((2*radius+1)*(2*radius+1))}
	for _, softness := range [3]float32{0, 1 / 0.15, 1 / 0.05} {
		var w, x, y, z, xx, xy, yy, xz, yz float32
		for _, v := range points {
			r := p.above(v)
			r = (r + abs(r)) * 0.5 * softness
			weight := 1 / (1 + r*r)
			wx, wy := weight*v.x, weight*v.y
			w, x, y, z = w+weight, x+wx, y+wy, z+weight*v.z
			xx, xy, yy, xz, yz = xx+wx*v.x, xy+wx*v.y, yy+wy*v.y, xz+wx*v.z, yz+wy*v.z
		}
		const ridge = 0.02 // keeps the plane level where the points lie on a line
		f := 1 / w
		x, y, z = x*f, y*f, z*f
		xx, xy, yy, xz, yz = xx*f-x*x+ridge, xy*f-x*y, yy*f-y*y+ridge, xz*f-x*z, yz*f-y*z
		f = 1 / (xx*yy - xy*xy)
		p.slopeX, p.slopeY = (xz*yy-yz*xy)*f, (yz*xx-xz*xy)*f
		p.level = z - p.slopeX*x - p.slopeY*y
	}
	for _, v := range points {
		p.roughness += abs(p.above(v))
	}
	p.roughness /= float32(len(points))
	return p
}
