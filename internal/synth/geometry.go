package synth

import "math"

// Vec is x, y and z.
type Vec = [3]float64

func dot(a, b Vec) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] }

// frame is a system of coordinates that is shifted and turned about the vertical within an outer one.
type frame struct{ x, y, sin, cos float64 }

func newFrame(x, y, angle float64) frame {
	sin, cos := math.Sincos(angle)
	return frame{x, y, sin, cos}
}

func (f frame) toOuter(v Vec) Vec {
	return Vec{f.x + f.cos*v[0] - f.sin*v[1], f.y + f.sin*v[0] + f.cos*v[1], v[2]}
}

func (f frame) toLocal(v Vec) Vec {
	x, y := v[0]-f.x, v[1]-f.y
	return Vec{f.cos*x + f.sin*y, f.cos*y - f.sin*x, v[2]}
}

// at returns the frame with the same axes whose origin is this frame's (x, y).
func (f frame) at(x, y float64) frame {
	origin := f.toOuter(Vec{x, y})
	return frame{origin[0], origin[1], f.sin, f.cos}
}

// turned returns the frame turned a quarter anticlockwise.
func (f frame) turned() frame { return frame{f.x, f.y, f.cos, -f.sin} }

// box bounds points. Its zero value is empty.
type box struct {
	low, high Vec
	filled    bool
}

func (b *box) include(v Vec) {
	if !b.filled {
		*b = box{v, v, true}
	}
	for axis := range v {
		b.low[axis], b.high[axis] = min(b.low[axis], v[axis]), max(b.high[axis], v[axis])
	}
}

// ray is a pulse's path, followed upwards: at height h over its foot it is at foot + h·up, where up[2] is 1.
type ray struct{ foot, up Vec }

func (r ray) at(height float64) Vec {
	return Vec{r.foot[0] + height*r.up[0], r.foot[1] + height*r.up[1], r.foot[2] + height}
}

// shape is a convex body.
type shape interface {
	// cross returns the heights over the ray's foot between which it is inside; top ≤ bottom for a miss.
	cross(r ray) (top, bottom float64)
	bounds() box
}

type ellipsoid struct {
	centre             Vec
	radius, halfHeight float64
}

func (e ellipsoid) cross(r ray) (top, bottom float64) {
	wide, tall := 1/e.radius, 1/e.halfHeight
	from := Vec{(r.foot[0] - e.centre[0]) * wide, (r.foot[1] - e.centre[1]) * wide, (r.foot[2] - e.centre[2]) * tall}
	along := Vec{r.up[0] * wide, r.up[1] * wide, tall}
	a, b := dot(along, along), dot(from, along)
	discriminant := b*b - a*(dot(from, from)-1)
	if discriminant <= 0 {
		return 0, 0
	}
	root := math.Sqrt(discriminant)
	return (root - b) / a, (-root - b) / a
}

func (e ellipsoid) bounds() box {
	x, y, z := e.centre[0], e.centre[1], e.centre[2]
	return box{Vec{x - e.radius, y - e.radius, z - e.halfHeight}, Vec{x + e.radius, y + e.radius, z + e.halfHeight}, true}
}

// plane bounds the half-space dot(normal, v) ≤ offset.
type plane struct {
	normal Vec
	offset float64
}

// planeOf returns the plane of a flat ring that runs anticlockwise as seen from outside.
func planeOf(ring []Vec) plane {
	var normal Vec
	for i, a := range ring {
		b := ring[(i+1)%len(ring)]
		for axis := range normal {
			u, v := (axis+1)%3, (axis+2)%3
			normal[axis] += (a[u] - b[u]) * (a[v] + b[v] - 2*ring[0][v])
		}
	}
	length := math.Sqrt(dot(normal, normal))
	normal = Vec{normal[0] / length, normal[1] / length, normal[2] / length}
	return plane{normal, dot(normal, ring[0])}
}

type polyhedron struct {
	planes []plane
	extent box
}

func newPolyhedron(facets []Facet) *polyhedron {
	p := &polyhedron{}
	for _, facet := range facets {
		p.planes = append(p.planes, planeOf(facet.Ring))
		for _, corner := range facet.Ring {
			p.extent.include(corner)
		}
	}
	return p
}

func (p *polyhedron) cross(r ray) (top, bottom float64) {
	top, bottom = math.Inf(1), math.Inf(-1)
	for i := range p.planes {
		side := &p.planes[i]
		room, approach := side.offset-dot(side.normal, r.foot), dot(side.normal, r.up)
		if limit := room / approach; approach >= 0 && limit < top {
			top = limit
		} else if approach < 0 && limit > bottom {
			bottom = limit
		}
	}
	return top, bottom
}

func (p *polyhedron) bounds() box { return p.extent }
