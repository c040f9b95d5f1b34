package synth

import "math"

// A district is a square with half a street along each side. Everything in it has the district's coordinates.
const (
	districtSize = 128
	roadWidth    = 7
	frontage     = 10 // from the middle of a street to the house fronts
	plotSize     = districtSize - 2*frontage
)

type district struct {
	dice
	terrain
	town        Town
	place       frame
	column, row int
	things      []thing
	buildings   [][]Facet
}

func newDistrict(town Town, place frame, column, row int) *district {
	d := &district{dice: town.dice(forLayout, column, row), town: town, place: place, column: column, row: row}
	d.raiseHills()
	centre := newFrame(districtSize/2, districtSize/2, 0)
	if rowDice := town.dice(forCanal, 0, row); town.Relief < 1 && rowDice.chance(0.3) {
		d.canal = &canal{halfWidth: rowDice.between(4, 11), level: town.Z - town.Relief - rowDice.between(0.7, 1.6)}
		d.canalHouses(centre)
	} else {
		uses := []func(frame){d.terraces, d.terraces, d.terraces, d.villas, d.villas, d.flats, d.hall, d.park, d.park, d.farm}
		if d.chance(0.5) {
			centre = centre.turned()
		}
		uses[d.IntN(len(uses))](centre)
	}
	for range 4 {
		d.streetSide(centre.at(0, -districtSize/2+roadWidth/2))
		centre = centre.turned()
	}
	return d
}

// streetSide parks cars and plants trees along a kerb, which is the frame's x axis, with the pavement at y > 0.
func (d *district) streetSide(kerb frame) {
	parked, planted, height := d.between(0, 0.8), d.chance(0.55), d.between(6, 14)
	for x := -plotSize/2 + 3.0; x < plotSize/2; x += 6 {
		if d.chance(parked) {
			d.car(kerb.at(x, 1))
		}
	}
	for x := -plotSize/2 + 3.0; x < plotSize/2; x += d.between(10, 16) {
		if planted {
			d.tree(kerb.at(x, 2.4), height*d.between(0.8, 1.15))
		} else if d.chance(0.5) {
			d.object(kerb.at(x, 2.4), 0.3, 0.9, 6, 6.25) // a street lamp's head
		}
	}
}

// terrace builds a row of joined houses whose fronts are on the frame's x axis, with gardens behind them.
func (d *district) terrace(front frame, plotDepth float64) {
	for x := -plotSize / 2.0; x < plotSize/2-12; x += d.between(2, 5) {
		width, depth, height := d.between(5, 7), d.between(8, 11), d.between(5.3, 8.5)
		roof := d.someRoof(0, depth)
		for range min(4+d.IntN(6), int((plotSize/2-x)/width)) {
			d.building(front.at(x+width/2, depth/2), width, depth, height, roof)
			d.garden(front.at(x+width/2, depth), width, plotDepth-depth)
			x += width
		}
	}
}

func (d *district) garden(back frame, width, depth float64) {
	if d.chance(0.3) {
		reach := d.between(2, 3.5)
		d.building(back.at(0, reach/2), width*d.between(0.5, 1), reach, d.between(2.7, 3.2), block{})
	}
	if d.chance(0.4) {
		d.building(back.at(width/2-1.8, depth-1.8), 2.6, d.between(2, 3), d.between(2.2, 2.6), block{})
	} else if d.chance(0.5) {
		d.tree(back.at(0, depth-2.5), d.between(2, 9))
	}
	if d.chance(0.6) {
		d.hedge(back.at(-width/2, depth/2).turned(), depth-1)
	}
}

func (d *district) terraces(centre frame) {
	const alley = 5
	plotDepth := (plotSize/2.0 - alley) / 2
	for range 2 {
		d.terrace(centre.at(0, -plotSize/2), plotDepth)
		d.terrace(centre.at(0, -alley).turned().turned(), plotDepth)
		centre = centre.turned().turned()
	}
}

// canalHouses lines both quays with tall narrow houses that turn their gables to the water.
func (d *district) canalHouses(centre frame) {
	for range 2 {
		quay := centre.at(0, d.canal.halfWidth+1)
		d.streetSide(quay)
		for x := -plotSize / 2.0; x < plotSize/2-8; {
			width, depth := d.between(4.5, 8), d.between(11, 16)
			d.building(quay.at(x+width/2, 8+depth/2).turned(), depth, width, d.between(8, 16), d.someRoof(depth, width))
			x += width
		}
		d.terrace(centre.at(0, -plotSize/2), 17)
		centre = centre.turned().turned()
	}
}

func (d *district) villas(centre frame) {
	const side = plotSize / 4.0
	for i := range 16 {
		plot := centre.at((float64(i%4)-1.5)*side, (float64(i/4)-1.5)*side)
		for range d.IntN(4) {
			plot = plot.turned()
		}
		length, width := d.between(9, 14), d.between(7, 9)
		house := plot.at(d.between(-3, 0), d.between(-4, 0))
		d.building(house, length, width, d.between(3, 6.5), d.someRoof(length, width))
		if d.chance(0.6) {
			d.building(house.at(length/2+1.7, 0), 3.4, 6, 2.8, block{})
		}
		d.hedge(plot.at(0, -side/2+1), side-4)
		for range d.IntN(4) {
			d.tree(plot.at(d.between(-10, 10), d.between(7, 11)), d.between(2, 14))
		}
	}
}

func (d *district) flats(centre frame) {
	for _, y := range []float64{-38, 0, 38} {
		d.building(centre.at(d.between(-8, 8), y), d.between(35, 85), d.between(11, 16), d.between(10, 30), block{})
	}
	for x := -48.0; x < 48; x += 2.7 {
		if d.chance(0.55) {
			d.car(centre.at(x, 19).turned())
		}
		if d.chance(0.2) {
			d.tree(centre.at(x, d.between(-23, -15)), d.between(5, 18))
		}
	}
}

func (d *district) hall(centre frame) {
	d.paved = true
	var roof block
	if d.chance(0.3) {
		roof.ridge = d.between(1, 2)
	}
	width := d.between(40, 90)
	d.building(centre.at(0, (plotSize-width)/2), d.between(60, plotSize), width, d.between(5, 13), roof)
	for x := -50.0; x < 50; x += 3.2 {
		if d.chance(0.12) {
			d.object(centre.at(x, -45), 2.5, 12, 1, 3.9) // a lorry
		} else if d.chance(0.5) {
			d.car(centre.at(x, -49).turned())
		}
	}
}

func (d *district) park(centre frame) {
	if d.chance(0.75) {
		radius := max(12, 38-d.town.Relief)
		d.digLake(lake{x: centre.x, y: centre.y, radiusX: radius * d.between(0.55, 1), radiusY: radius * d.between(0.55, 1), phase: d.between(0, 7)})
	}
	for range 30 + d.IntN(130) {
		d.tree(centre.at(d.between(-52, 52), d.between(-52, 52)), 1.5+23*math.Pow(d.Float64(), 1.3))
	}
}

func (d *district) farm(centre frame) {
	yard := newFrame(d.between(45, 83), d.between(45, 83), d.between(0, math.Pi))
	d.building(yard.at(0, -10), 16, 9, 3.5, d.someRoof(16, 9))
	d.building(yard.at(3, 9), d.between(20, 36), d.between(12, 18), d.between(3, 4.5), block{ridge: d.between(2.5, 5)})
	d.hedge(centre.at(0, plotSize/2-2), plotSize-8)
	for x := -48.0; x < 48; x += d.between(6, 14) {
		d.tree(centre.at(x, 3-plotSize/2), d.between(12, 22))
	}
}
