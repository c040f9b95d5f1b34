package inject

import (
	"slices"

	"github.com/polder/polder/audit/internal/plan"
	"gonum.org/v1/gonum/spatial/r2"
)

// An error must change the model's height over minChange m² or, on a shed, over minShare of its roof.
const minChange, minShare = 4, 0.15

// mergeFacets puts two touching roofs under one plane (FUS).
func mergeFacets(c chance, p *plan.Plan) bool {
	borders := p.Borders()
	i, ok := pick(c, borders, func(border plan.Border) float64 {
		if _, _, enclosed := p.Encloses(border); enclosed {
			return 0 // that would be FIT
		}
		return atLeast(minChange, min(p.Roofs[border.A].Region.Area(), p.Roofs[border.B].Region.Area()))
	})
	if !ok {
		return false
	}
	a, b := p.Roofs[borders[i].A], p.Roofs[borders[i].B]
	switch {
	case c.happens(0.5):
		fuse(p, borders[i], meanPlane(a, b))
	case a.Region.Area() > b.Region.Area():
		fuse(p, borders[i], a.Plane)
	default:
		fuse(p, borders[i], b.Plane)
	}
	return true
}

// splitFacet cuts a roof in two, whose planes then differ as two fits to the same points would (FOS).
func splitFacet(c chance, p *plan.Plan) bool {
	i, ok := c.roof(*p, 8)
	if !ok {
		return false
	}
	roof := p.Roofs[i]
	direction, level, ok := c.across(roof.Region, 1)
	if !ok {
		return false
	}
	kept, cut := roof.Region.Split(direction, level)
	if min(kept.Area(), cut.Area()) < 2 {
		return false
	}
	half := plan.Roof{Region: cut, Plane: roof.Plane}
	half.Plane = tilted(half, min(1.5, c.between(0, 15)/cut.Length()), c.direction())
	half.Z += c.between(-0.04, 0.04)
	p.Roofs[i].Region = kept
	p.Roofs = append(p.Roofs, half)
	return true
}

// misplaceBorder moves the edge between two roofs by 1 to 2.5 m (FIB).
func misplaceBorder(c chance, p *plan.Plan) bool { return moveBorder(c, p, c.between(1, 2.5)) }

// moveBorder hands a strip of one roof to the roof beside it.
func moveBorder(c chance, p *plan.Plan, distance float64) bool {
	borders := p.Borders()
	i, ok := pick(c, borders, func(border plan.Border) float64 { return atLeast(2, border.Segments.Length()) })
	if !ok {
		return false
	}
	loser, gainer, segments := borders[i].A, borders[i].B, borders[i].Segments
	if c.happens(0.5) {
		loser, gainer, segments = gainer, loser, segments.Reversed()
	}
	edge, ok := c.side(segments, 1)
	if !ok {
		return false
	}
	region := p.Roofs[loser].Region
	kept, given := region.Split(edge.Outward(), r2.Dot(edge[0], edge.Outward())-distance)
	if given.Area() > min(1.5*distance*segments.Length(), 0.6*region.Area()) || len(given.Pieces()) != 1 {
		return false
	}
	p.Roofs[loser].Region, p.Roofs[gainer].Region = kept, slices.Concat(p.Roofs[gainer].Region, given)
	return true
}

// changeIsland drops a roof that lies within another, such as a dormer's, or adds one where there is none (FIT).
func changeIsland(c chance, p *plan.Plan) bool {
	borders := p.Borders()
	if i, ok := pick(c, borders, func(border plan.Border) float64 {
		if inner, _, enclosed := p.Encloses(border); enclosed {
			return atLeast(minChange, p.Roofs[inner].Region.Area())
		}
		return 0
	}); ok && c.happens(0.8) {
		_, outer, _ := p.Encloses(borders[i])
		fuse(p, borders[i], p.Roofs[outer].Plane)
		return true
	}
	return addIsland(c, p)
}

func addIsland(c chance, p *plan.Plan) bool {
	i, ok := c.roof(*p, 12)
	if !ok {
		return false
	}
	roof := p.Roofs[i]
	island, ok := c.inscribe(roof.Region, 1.9, 4, 0.25)
	if ok {
		p.Roofs[i].Region = plan.Union(roof.Region, island.Reversed())
		top := plan.Plane{Z: roof.Height(island.Centroid()) + c.between(0.8, 2.5)}
		p.Roofs = append(p.Roofs, plan.Roof{Region: island, Plane: top})
	}
	return ok
}

// changePlane tilts a roof by 10° to 30°, or raises or lowers it by 0.5 to 2 m (FIG).
func changePlane(c chance, p *plan.Plan) bool {
	i, ok := c.roof(*p, 6)
	if ok {
		c.changePlanes(p.Roofs[i : i+1])
	}
	return ok
}

func (c chance) changePlanes(roofs []plan.Roof) {
	tilt, sideways := c.happens(0.6), c.happens(0.3)
	degrees, height, direction := c.eitherWay(10, 30), c.eitherWay(0.5, 2), c.direction()
	for i, roof := range roofs {
		switch {
		case !tilt:
			roofs[i].Z += height
		case sideways || r2.Norm(roof.Slope) < 0.1:
			roofs[i].Plane = tilted(roof, degrees, direction)
		default:
			roofs[i].Plane = tilted(roof, degrees, r2.Unit(roof.Slope))
		}
	}
}

// furnish gives some buildings a true dormer or light well, in the rasters and in the model alike. Many city models
// have almost none, and a learner would then take every one for the injector's.
func (c chance) furnish(p plan.Plan) plan.Plan {
	if c.happens(0.25) {
		p, _ = c.try(p, addIsland, 0)
	}
	if c.happens(0.1) {
		p, _ = c.try(p, cutCourtyard, 0)
	}
	return p
}

// harmless are the same kinds of edit at sizes within a survey's tolerance. Every building gets some, so that
// the traces of editing say nothing about its label.
var harmless = []edit{
	func(c chance, p *plan.Plan) bool { return moveSide(c, p, c.eitherWay(0.05, 0.25)) },
	func(c chance, p *plan.Plan) bool { return moveBorder(c, p, c.between(0.05, 0.25)) },
	func(c chance, p *plan.Plan) bool {
		shift(p, r2.Scale(c.between(0, 0.2), c.direction()))
		raise(p, c.between(-0.08, 0.08))
		return true
	},
	func(c chance, p *plan.Plan) bool {
		i, ok := c.roof(*p, 2)
		if ok && r2.Norm(p.Roofs[i].Slope) > 0.05 {
			// The far end of the roof moves by 12 cm at most.
			p.Roofs[i].Plane = tilted(p.Roofs[i], min(2, c.between(0, 20)/p.Roofs[i].Region.Length()), c.direction())
		}
		return ok
	},
}
