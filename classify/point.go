package classify

import (
	"fmt"
	"math"

	"github.com/polder/polder/cloud"
)

// point is what the models read of a point, in millimetres.
type point struct {
	x, y, z         int64
	intensity       uint16
	number, returns uint8
	index           int64 // where its answer goes, or noIndex for a point that is only context
}

const (
	noIndex = 1<<40 - 1

	maxMetres       = 1e12
	maxHeightMetres = 2e6 // greater heights are stored as this, which the models cannot tell apart either
)

// set makes p point i of points, whose point 0 has the index first.
func (p *point) set(points *cloud.Points, i int, first int64) error {
	x, y, z := points.X[i], points.Y[i], points.Z[i]
	if usable := math.Abs(x) < maxMetres && math.Abs(y) < maxMetres && math.Abs(z) < maxMetres; !usable {
		return fmt.Errorf("point %d lies at (%g, %g, %g); coordinates must be finite and within %g m",
			first+int64(i), x, y, z, maxMetres)
	}
	p.x, p.y, p.index = cloud.Millimetres(x), cloud.Millimetres(y), first+int64(i)
	p.z = max(-maxHeightMetres*1000, min(maxHeightMetres*1000, cloud.Millimetres(z)))
	p.intensity, p.number, p.returns = optional(points.Intensity, i), optional(points.Return, i), optional(points.Returns, i)
	return nil
}

func optional[T any](values []T, i int) (v T) {
	if i < len(values) {
		v = values[i]
	}
	return v
}

// box is a cloud.Rect in millimetres, which is quicker to ask about every point.
type box struct{ minX, minY, maxX, maxY int64 }

func boxOf(r cloud.Rect) box {
	return box{cloud.Millimetres(r.MinX), cloud.Millimetres(r.MinY), cloud.Millimetres(r.MaxX), cloud.Millimetres(r.MaxY)}
}

func (b *box) holds(p *point) bool {
	return p.x >= b.minX && p.x < b.maxX && p.y >= b.minY && p.y < b.maxY
}
