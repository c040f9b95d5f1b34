package synth

import (
	"fmt"
	"math"
)

// Surface is a facet's part in its building, named as in CityJSON.
type Surface string

// The kinds of surface.
const (
	GroundSurface Surface = "GroundSurface"
	WallSurface   Surface = "WallSurface"
	RoofSurface   Surface = "RoofSurface"
)

// Facet is a flat polygon. Its ring runs anticlockwise as seen from outside, and does not repeat its first corner.
type Facet struct {
	Surface Surface
	Ring    []Vec
}

// Building is a closed convex solid. Like a real LoD2 model, it lacks the chimneys, dormers and roof-top plant
// that the scan shows.
type Building struct {
	ID     string
	Facets []Facet
}

// Buildings returns the buildings that lie wholly within the town, in the scan's coordinates.
func (t Town) Buildings() []Building {
	t = t.withDefaults()
	var buildings []Building
	for d := range t.districts() {
		for i, facets := range d.buildings {
			inside := true
			for _, facet := range facets {
				for j, corner := range facet.Ring {
					facet.Ring[j] = d.place.toOuter(corner)
					inside = inside && t.contains(facet.Ring[j])
				}
			}
			if inside {
				buildings = append(buildings, Building{fmt.Sprintf("building_%d_%d_%d", d.column, d.row, i), facets})
			}
		}
	}
	return buildings
}

// block is a box under a roof, centred on its frame, with any ridge along x.
type block struct {
	frame
	length, width float64 // along x and y
	base, eaves   float64
	ridge         float64 // its height over the eaves; 0 for a flat roof
	hip           float64 // how far the ridge stops short of each end; 0 for gables
	lean          float64 // how far a roof without a ridge rises along y
}

func (b block) facets() []Facet {
	x, y := b.length/2, b.width/2
	corner := func(x, y, z float64) Vec { return b.toOuter(Vec{x, y, z}) }
	low := []Vec{corner(-x, -y, b.base), corner(x, -y, b.base), corner(x, y, b.base), corner(-x, y, b.base)}
	high := []Vec{corner(-x, -y, b.eaves), corner(x, -y, b.eaves), corner(x, y, b.eaves+b.lean), corner(-x, y, b.eaves+b.lean)}
	west, east := corner(b.hip-x, 0, b.eaves+b.ridge), corner(x-b.hip, 0, b.eaves+b.ridge)

	facets := []Facet{{GroundSurface, []Vec{low[3], low[2], low[1], low[0]}}}
	for i, end := range []*Vec{nil, &east, nil, &west} {
		next := (i + 1) % 4
		wall := []Vec{low[i], low[next], high[next], high[i]}
		switch {
		case end == nil || b.ridge == 0:
		case b.hip == 0:
			wall = []Vec{low[i], low[next], high[next], *end, high[i]}
		default:
			facets = append(facets, Facet{RoofSurface, []Vec{high[i], high[next], *end}})
		}
		facets = append(facets, Facet{WallSurface, wall})
	}
	if b.ridge == 0 {
		return append(facets, Facet{RoofSurface, high})
	}
	return append(facets, Facet{RoofSurface, []Vec{high[0], high[1], east, west}}, Facet{RoofSurface, []Vec{high[2], high[3], west, east}})
}

// building puts up a block of the given wall height, with what usually stands on such a roof.
func (d *district) building(at frame, length, width, height float64, roof block) {
	low, high := d.groundRange(at, length, width)
	b := roof
	b.frame, b.length, b.width, b.base, b.eaves = at, length, width, low, max(low+height, high+2.2)
	d.buildings = append(d.buildings, b.facets())
	brightness := d.between(35, 150)
	part := func(part block) {
		d.things = append(d.things, thing{shape: newPolyhedron(part.facets()), code: CodeBuilding, brightness: brightness})
	}
	footed := b
	footed.base-- // so that no pulse slips in under a wall where the ground dips between the corners
	part(footed)
	switch {
	case b.ridge > 2 && length > 4:
		chimney := at.at(d.between(-0.8, 0.8)*(length/2-b.hip), d.between(-1, 1))
		part(block{frame: chimney, length: 0.6, width: 0.7, base: b.eaves, eaves: b.eaves + b.ridge + d.between(0.3, 1)})
		if b.hip == 0 && d.chance(0.4) {
			dormer := at.at(0, math.Copysign(width/4, d.between(-1, 1)))
			part(block{frame: dormer, length: d.between(0.3, 0.6) * min(length, 8), width: width / 3, base: b.eaves, eaves: b.eaves + 0.75*b.ridge})
		}
	case b.ridge == 0 && b.lean == 0:
		for range d.IntN(1 + min(8, int(length*width/120))) {
			plant := at.at(d.between(-0.35, 0.35)*length, d.between(-0.3, 0.3)*width)
			part(block{frame: plant, length: d.between(1, 3.5), width: d.between(1, 3), base: b.eaves, eaves: b.eaves + d.between(0.6, 2.6)})
		}
	}
}

// someRoof picks a roof for a house.
func (d *district) someRoof(length, width float64) block {
	ridge := width / 2 * math.Tan(d.between(30, 52)*math.Pi/180)
	switch kind := d.Float64(); {
	case kind < 0.22:
		return block{}
	case kind < 0.3:
		return block{lean: width * d.between(0.1, 0.25)}
	case kind < 0.6 && length > width:
		return block{ridge: ridge, hip: width * d.between(0.3, 0.45)}
	}
	return block{ridge: ridge}
}
