package prepare

import "math"

// vector is an offset in metres.
type vector struct{ x, y, z float32 }

func (p Packed) from(origin Packed) vector {
	return vector{float32(p.X-origin.X) * 0.001, float32(p.Y-origin.Y) * 0.001, float32(p.Z-origin.Z) * 0.001}
}

func (a vector) minus(b vector) vector  { return vector{a.x - b.x, a.y - b.y, a.z - b.z} }
func (a vector) times(f float32) vector { return vector{a.x * f, a.y * f, a.z * f} }
func (a vector) dot(b vector) float32   { return a.x*b.x + a.y*b.y + a.z*b.z }
func (a vector) squared() float32       { return a.dot(a) }
func (a vector) cross(b vector) vector {
	return vector{a.y*b.z - a.z*b.y, a.z*b.x - a.x*b.z, a.x*b.y - a.y*b.x}
}

// moments are the weighted sums from which a covariance follows.
type moments struct {
	weight                 float32
	sum                    vector
	xx, xy, xz, yy, yz, zz float32
}

func (m *moments) addPoint(v vector) {
	m.weight++
	m.sum = vector{m.sum.x + v.x, m.sum.y + v.y, m.sum.z + v.z}
	m.xx, m.xy, m.xz = m.xx+v.x*v.x, m.xy+v.x*v.y, m.xz+v.x*v.z
	m.yy, m.yz, m.zz = m.yy+v.y*v.y, m.yz+v.y*v.z, m.zz+v.z*v.z
}

// normalise scales the weight to 1.
func (m *moments) normalise() {
	f := 1 / m.weight
	*m = moments{1, m.sum.times(f), m.xx * f, m.xy * f, m.xz * f, m.yy * f, m.yz * f, m.zz * f}
}

// add takes in normalised moments whose origin lies at `at`.
func (m *moments) add(o *moments, at vector) {
	s := vector{o.sum.x + at.x, o.sum.y + at.y, o.sum.z + at.z}
	m.weight++
	m.sum = vector{m.sum.x + s.x, m.sum.y + s.y, m.sum.z + s.z}
	m.xx += o.xx + at.x*s.x + o.sum.x*at.x
	m.xy += o.xy + at.x*s.y + o.sum.x*at.y
	m.xz += o.xz + at.x*s.z + o.sum.x*at.z
	m.yy += o.yy + at.y*s.y + o.sum.y*at.y
	m.yz += o.yz + at.y*s.z + o.sum.y*at.z
	m.zz += o.zz + at.z*s.z + o.sum.z*at.z
}

// shape describes a neighbourhood by its principal axes.
type shape struct {
	normal                   vector  // of the best plane, pointing up
	length, width, roughness float32 // standard deviations along the axes, from the largest down
}

// shape solves the characteristic cubic of the covariance in closed form.
func (m moments) shape() shape {
	m.normalise()
	s := m.sum
	xx, yy, zz := float64(m.xx-s.x*s.x), float64(m.yy-s.y*s.y), float64(m.zz-s.z*s.z)
	xy, xz, yz := float64(m.xy-s.x*s.y), float64(m.xz-s.x*s.z), float64(m.yz-s.y*s.z)
	mean := (xx + yy + zz) / 3
	a, b, c := xx-mean, yy-mean, zz-mean
	spread := math.Sqrt((a*a + b*b + c*c + 2*(xy*xy+xz*xz+yz*yz)) / 6)
	result := shape{normal: vector{z: 1}}
	if spread < 1e-9 {
		return result
	}
	determinant := a*(b*c-yz*yz) - xy*(xy*c-yz*xz) + xz*(xy*yz-b*xz)
	sin, cos := math.Sincos(math.Acos(max(-1, min(1, determinant/(2*spread*spread*spread)))) / 3)
	largest, least := mean+2*spread*cos, mean-spread*(cos+math.Sqrt(3)*sin)
	result.length, result.width, result.roughness = root(float32(largest)), root(float32(3*mean-largest-least)), root(float32(least))

	// The normal is at right angles to every row of (covariance - least). The longest cross product is the surest.
	f := 1 / spread
	r0 := vector{float32((xx - least) * f), float32(xy * f), float32(xz * f)}
	r1 := vector{r0.y, float32((yy - least) * f), float32(yz * f)}
	r2 := vector{r0.z, r1.z, float32((zz - least) * f)}
	best := float32(1e-10)
	for _, n := range [3]vector{r0.cross(r1), r0.cross(r2), r1.cross(r2)} {
		if length := n.squared(); length > best {
			best, result.normal = length, n.times(1/root(length))
		}
	}
	if result.normal.z < 0 {
		result.normal = result.normal.times(-1)
	}
	return result
}

// root is the square root, with rounding errors below zero taken as zero.
func root(v float32) float32 {
	if v <= 0 {
		return 0
	}
	return float32(math.Sqrt(float64(v)))
}

func abs(v float32) float32 { return math.Float32frombits(math.Float32bits(v) &^ (1 << 31)) }

// squash is about sign(v) * log2(1 + |v|) / 4, up to |v| = 1023. It reads the logarithm off the float's bits: the
// network needs a rising curve that keeps centimetres apart and tames tens of metres, not an exact one.
func squash(v float32) float32 {
	const one, limit = 127 << 23, 10 << 23
	size := float32(min(int32(math.Float32bits(1+abs(v)))-one, limit)) * (0.25 / (1 << 23))
	return math.Float32frombits(math.Float32bits(size) | math.Float32bits(v)&(1<<31))
}

// fine and coarse squash a difference in millimetres, with their knees at 5 cm and 25 cm.
func fine(millimetres int32) float32   { return squash(float32(millimetres) * (1.0 / 50)) }
func coarse(millimetres int32) float32 { return squash(float32(millimetres) * (1.0 / 250)) }
