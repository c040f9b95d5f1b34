package synth

import (
	"math"
	"slices"
)

const (
	// Slanted pulses that strike a district's roofs may be aimed at ground this far outside it.
	scanMargin = 8
	cellSize   = 4
	cellSide   = (districtSize + 2*scanMargin) / cellSize

	flightLines   = 2
	maxReturns    = 5
	echoSpacing   = 1.0  // metres; nearer echoes merge
	rangeNoise    = 0.02 // metres
	leafStops     = 0.27 // the share of echoes from leaves that use up the pulse
	waterAnswered = 0.12 // the share of pulses that water returns straight below the aircraft
)

// scanner flies over one district once, at one slant.
type scanner struct {
	*district
	pulses dice
	up     Vec
	cells  [][]*thing // what a pulse aimed at each cell may strike
	echoes []echo
}

type echo struct {
	height     float64 // over the ray's foot
	brightness float64
	code       uint8
}

// survey appends the points that lie within both the district and the town.
func (d *district) survey(scan *Scan) {
	pulses := d.town.dice(forPulses, d.column, d.row)
	heading := pulses.between(0, 2*math.Pi)
	spacing := math.Sqrt(flightLines / d.town.Density)
	for range flightLines {
		heading += pulses.between(2, 4)
		slant := pulses.between(0.05, 0.3)
		s := scanner{district: d, pulses: pulses, up: Vec{slant * math.Cos(heading), slant * math.Sin(heading), 1}}
		s.sortThingsIntoCells()
		answered := waterAnswered * (1.2 - 3*slant)
		const end = districtSize + scanMargin
		for y := -scanMargin - spacing*pulses.Float64(); y < end; y += spacing {
			for x := -scanMargin - spacing*pulses.Float64(); x < end; x += spacing {
				s.fire(scan, x+spacing*pulses.between(-0.2, 0.2), y+spacing*pulses.between(-0.35, 0.35), answered)
			}
		}
	}
}

func cellOf(metres float64) int { return max(0, min(cellSide-1, int((metres+scanMargin)/cellSize))) }

func (s *scanner) sortThingsIntoCells() {
	s.cells = make([][]*thing, cellSide*cellSide)
	lowest := slices.Min(s.heights)
	if s.canal != nil {
		lowest = s.canal.level
	}
	for i := range s.things {
		shadow := s.things[i].bounds()
		height := shadow.high[2] - lowest
		for _, corner := range []Vec{shadow.low, shadow.high} {
			shadow.include(Vec{corner[0] - height*s.up[0], corner[1] - height*s.up[1]})
		}
		for row := cellOf(shadow.low[1]); row <= cellOf(shadow.high[1]); row++ {
			for column := cellOf(shadow.low[0]); column <= cellOf(shadow.high[0]); column++ {
				s.cells[row*cellSide+column] = append(s.cells[row*cellSide+column], &s.things[i])
			}
		}
	}
}

// fire aims one pulse at the ground at (x, y) and records its returns.
func (s *scanner) fire(scan *Scan, x, y, waterAnswers float64) {
	if min(x, y) < -scanMargin || max(x, y) >= districtSize+scanMargin {
		return
	}
	ground, cover := s.surface(x, y)
	r := ray{Vec{x, y, ground}, s.up}
	nearby := s.cells[cellOf(y)*cellSide+cellOf(x)]

	last, noise := echo{0, cover.brightness, cover.code}, cover.roughness
	for _, t := range nearby {
		if t.gap == 0 {
			if top, bottom := t.cross(r); top > bottom && top > last.height {
				last, noise = echo{top, t.brightness, t.code}, rangeNoise
			}
		}
	}
	s.findLeafEchoes(r, nearby, last.height)
	if last.code != CodeWater || s.pulses.chance(waterAnswers) {
		last.height += noise * s.pulses.NormFloat64()
		s.echoes = append(s.echoes, last)
	}
	returns := s.detect()
	for i, e := range returns {
		local := r.at(e.height)
		at := s.place.toOuter(local)
		for axis := range at {
			at[axis] = math.Floor(at[axis]*1000+0.5) / 1000
		}
		intensity := e.brightness * max(0.1, 1+0.2*s.pulses.NormFloat64()) / float64(len(returns))
		if min(local[0], local[1]) >= 0 && max(local[0], local[1]) < districtSize && s.town.contains(at) {
			scan.add(at, uint16(1+intensity), i+1, len(returns), e.code)
		}
	}
}

// findLeafEchoes lists, from the top down, where the ray meets leaves above the given height.
func (s *scanner) findLeafEchoes(r ray, nearby []*thing, floor float64) {
	s.echoes = s.echoes[:0]
	for _, t := range nearby {
		if t.gap == 0 {
			continue
		}
		height, bottom := t.cross(r)
		for bottom = max(bottom, floor+0.25); height > bottom; {
			if height -= t.gap * s.pulses.ExpFloat64(); height > bottom {
				at := slices.IndexFunc(s.echoes, func(e echo) bool { return e.height < height })
				if at < 0 {
					at = len(s.echoes)
				}
				s.echoes = slices.Insert(s.echoes, at, echo{height, t.brightness, t.code})
				height -= echoSpacing
			}
		}
	}
}

// detect keeps the echoes that the receiver tells apart before the pulse is used up.
func (s *scanner) detect() []echo {
	returns := s.echoes[:0]
	for _, e := range s.echoes {
		if n := len(returns); n > 0 {
			if returns[n-1].height-e.height < echoSpacing {
				continue
			}
			if n == maxReturns || s.pulses.chance(leafStops) {
				break
			}
		}
		returns = append(returns, e)
	}
	return returns
}
