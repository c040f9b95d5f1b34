package inject

import (
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/plan"
	"gonum.org/v1/gonum/spatial/r2"
)

// misplaceBuilding moves the whole building by 0.8 to 3 m or, less often, by up to 8 m, or turns it (BIB).
func misplaceBuilding(c chance, p *plan.Plan) bool {
	switch {
	case c.happens(0.2):
		turn(p, c.eitherWay(10, 90))
	case c.happens(0.25):
		shift(p, r2.Scale(c.between(3, 8), c.direction()))
	default:
		shift(p, r2.Scale(c.between(0.8, 3), c.direction()))
	}
	return true
}

func turn(p *plan.Plan, degrees float64) {
	angle := degrees * math.Pi / 180
	about := r2.NewRotation(angle, p.Outline().Centroid())
	for i, roof := range p.Roofs {
		p.Roofs[i] = plan.Roof{
			Region: roof.Region.Mapped(about.Rotate),
			Plane:  plan.Plane{At: about.Rotate(roof.At), Z: roof.Z, Slope: r2.Rotate(roof.Slope, angle, r2.Vec{})},
		}
	}
}

// mergeAllFacets puts a building of several roofs under one flat roof, at any height between theirs (FUS).
func mergeAllFacets(c chance, p *plan.Plan) bool {
	several := len(p.Borders()) > 0
	p.Roofs = []plan.Roof{{Region: p.Outline(), Plane: plan.Plane{Z: c.between(heightRange(*p))}}}
	return several
}

// changeAllPlanes tilts or moves every roof alike, or gives them another pitch (FIG).
func changeAllPlanes(c chance, p *plan.Plan) bool {
	if !c.happens(0.3) || !slices.ContainsFunc(p.Roofs, func(r plan.Roof) bool { return r2.Norm(r.Slope) > 0.15 }) {
		c.changePlanes(p.Roofs)
		return true
	}
	pivot, factor := c.between(heightRange(*p)), 1+c.eitherWay(0.3, 0.9)
	if c.happens(0.25) {
		factor = -factor
	}
	for i, roof := range p.Roofs {
		p.Roofs[i].Z, p.Roofs[i].Slope = pivot+factor*(roof.Z-pivot), r2.Scale(factor, roof.Slope)
	}
	return true
}
