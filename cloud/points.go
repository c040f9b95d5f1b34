// Package cloud holds lidar points in metres and prepares them for the network: thinning, blocks and features.
package cloud

// Points is a cloud with one slice per attribute. X, Y and Z are in metres. The other slices are either as long
// as X or nil, when the source does not have them.
type Points struct {
	X, Y, Z   []float64
	Intensity []uint16
	Return    []uint8 // which return of its pulse the point is, from 1
	Returns   []uint8 // how many returns its pulse had
}

// Len returns the number of points.
func (p *Points) Len() int { return len(p.X) }
