package prepare

import "github.com/polder/polder/cloud"

// Packed is a point in 16 bytes. X and Y are millimetres from a nearby origin; Z is millimetres from the datum.
type Packed struct {
	X, Y, Z   int32
	Intensity uint16
	Echo      uint8 // the return number times 16, plus the number of returns
	Label     uint8 // for training; it never reaches a feature
}

// Heights are clamped to 500 km, so that any two can be subtracted in an int32.
const maxHeight = 500_000_000

// Square names a square of a grid that is anchored at the world's origin.
type Square struct{ X, Y int64 }

// SquareAt returns the square, `size` millimetres wide, that holds a position in millimetres.
func SquareAt(x, y, size int64) Square { return Square{floorDiv(x, size), floorDiv(y, size)} }

// Compare orders squares by row, then by column.
func (s Square) Compare(other Square) int {
	switch {
	case s == other:
		return 0
	case s.Y < other.Y || s.Y == other.Y && s.X < other.X:
		return -1
	}
	return 1
}

func floorDiv[T int32 | int64](a, b T) T {
	q := a / b
	if a%b < 0 {
		q--
	}
	return q
}

// pack returns point i relative to an origin in millimetres.
func pack(p *cloud.Points, i int, originX, originY int64) Packed {
	q := Packed{
		X: int32(cloud.Millimetres(p.X[i]) - originX),
		Y: int32(cloud.Millimetres(p.Y[i]) - originY),
		Z: int32(max(-maxHeight, min(maxHeight, cloud.Millimetres(p.Z[i])))),
	}
	if len(p.Intensity) > 0 {
		q.Intensity = p.Intensity[i]
	}
	if len(p.Return) > 0 {
		q.Echo = min(p.Return[i], 15) << 4
	}
	if len(p.Returns) > 0 {
		q.Echo |= min(p.Returns[i], 15)
	}
	return q
}

// Return tells which return of its pulse the point is, from 1, or 0 where that is unknown.
func (p Packed) Return() uint8 { return p.Echo >> 4 }

// Returns tells how many returns its pulse had.
func (p Packed) Returns() uint8 { return p.Echo & 15 }

// depthKey orders points by height, with ties settled by what the points hold and never by their order.
func (p Packed) depthKey() int64 { return int64(p.Z)<<32 | int64(p.Intensity) }

// resize returns a slice of n elements with any content, reusing the memory of s where it can.
func resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, n+n/4)
	}
	return s[:n]
}

// filled is resize with every element set to value.
func filled[T any](s []T, n int, value T) []T {
	s = resize(s, n)
	for i := range s {
		s[i] = value
	}
	return s
}

// Append adds a packed point, whose origin is given in millimetres, to a cloud that has every attribute.
func Append(p *cloud.Points, q Packed, originX, originY int64) {
	p.X, p.Y = append(p.X, float64(originX+int64(q.X))/1000), append(p.Y, float64(originY+int64(q.Y))/1000)
	p.Z, p.Intensity = append(p.Z, float64(q.Z)/1000), append(p.Intensity, q.Intensity)
	p.Return, p.Returns = append(p.Return, q.Return()), append(p.Returns, q.Returns())
}
