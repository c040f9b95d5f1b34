// Package synth surveys an imaginary town with a simulated airborne laser scanner, and knows every point's class.
//
// A town is an endless grid of districts, each decided by the seed and its place alone, of which the options cut
// out a rectangle. So a larger town holds the smaller one with the same seed and origin.
package synth

import (
	"iter"
	"math"
	"math/rand/v2"

	"github.com/polder/polder/cloud"
)

// The LAS codes of the true classes, as AHN has them.
const (
	CodeOther    = 1
	CodeGround   = 2
	CodeBuilding = 6
	CodeWater    = 9
	CodeBridge   = 26
)

// Town describes a survey. Lengths are in metres. The zero value is 256 m square and flat, at 10 pulses/m².
type Town struct {
	Seed         uint64
	X, Y, Z      float64 // the south-west corner, and the mean height of the ground
	Width, Depth float64 // along x and y
	Density      float64 // pulses per m²; trees give more points than that and water fewer
	Relief       float64 // how far hills rise above the mean; canals exist only where it is under 1 m
	Rotation     float64 // of the street grid, in radians
}

// Scan is a set of points with their true LAS codes. Coordinates are whole millimetres.
type Scan struct {
	cloud.Points
	Codes []uint8
}

func (s *Scan) add(at Vec, intensity uint16, number, returns int, code uint8) {
	s.X, s.Y, s.Z = append(s.X, at[0]), append(s.Y, at[1]), append(s.Z, at[2])
	s.Intensity, s.Codes = append(s.Intensity, intensity), append(s.Codes, code)
	s.Return, s.Returns = append(s.Return, uint8(number)), append(s.Returns, uint8(returns))
}

// Scan returns the whole town's points.
func (t Town) Scan() *Scan {
	t = t.withDefaults()
	scan := &Scan{}
	for d := range t.districts() {
		d.survey(scan)
	}
	return scan
}

// Pieces yields the same points as Scan, in the same order, a district of 128 m square at a time. A piece is
// overwritten by the next one.
func (t Town) Pieces() iter.Seq[*Scan] {
	return func(yield func(*Scan) bool) {
		s := &Scan{}
		for d := range t.withDefaults().districts() {
			s.X, s.Y, s.Z, s.Intensity = s.X[:0], s.Y[:0], s.Z[:0], s.Intensity[:0]
			s.Return, s.Returns, s.Codes = s.Return[:0], s.Returns[:0], s.Codes[:0]
			if d.survey(s); s.Len() > 0 && !yield(s) {
				return
			}
		}
	}
}

func (t Town) withDefaults() Town {
	if !(t.Width > 0) {
		t.Width = 2 * districtSize
	}
	if !(t.Depth > 0) {
		t.Depth = t.Width
	}
	if !(t.Density > 0) {
		t.Density = 10
	}
	return t
}

func (t Town) contains(at Vec) bool {
	return at[0] >= t.X && at[0] < t.X+t.Width && at[1] >= t.Y && at[1] < t.Y+t.Depth
}

// districts yields, row by row, the districts that may reach into the town's rectangle.
func (t Town) districts() iter.Seq[*district] {
	grid := newFrame(t.X, t.Y, t.Rotation)
	var area box
	for _, corner := range [][2]float64{{0, 0}, {t.Width, 0}, {0, t.Depth}, {t.Width, t.Depth}} {
		area.include(grid.toLocal(Vec{t.X + corner[0], t.Y + corner[1]}))
	}
	return func(yield func(*district) bool) {
		for row := int(math.Floor(area.low[1] / districtSize)); float64(row)*districtSize < area.high[1]; row++ {
			for column := int(math.Floor(area.low[0] / districtSize)); float64(column)*districtSize < area.high[0]; column++ {
				corner := grid.toOuter(Vec{float64(column) * districtSize, float64(row) * districtSize})
				place := newFrame(corner[0], corner[1], t.Rotation)
				if t.touches(place) && !yield(newDistrict(t, place, column, row)) {
					return
				}
			}
		}
	}
}

func (t Town) touches(place frame) bool {
	var b box
	for _, corner := range []Vec{{0, 0}, {districtSize, 0}, {0, districtSize}, {districtSize, districtSize}} {
		b.include(place.toOuter(corner))
	}
	return b.high[0] > t.X && b.low[0] < t.X+t.Width && b.high[1] > t.Y && b.low[1] < t.Y+t.Depth
}

// dice is a seeded source of the few kinds of random number that a town needs.
type dice struct{ *rand.Rand }

// What a set of dice decides. Each purpose has its own, so that the density does not move a house.
const (
	forHills = iota
	forCanal
	forLayout
	forPulses
)

func (t Town) dice(purpose, column, row int) dice {
	place := uint64(purpose)<<60 ^ uint64(uint32(column))<<28 ^ uint64(uint32(row))&(1<<28-1)
	mixer := rand.NewPCG(t.Seed*0x9e3779b97f4a7c15+1, place*0xbf58476d1ce4e5b9)
	return dice{rand.New(rand.NewPCG(mixer.Uint64(), mixer.Uint64()))}
}

func (d dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }
func (d dice) chance(p float64) bool             { return d.Float64() < p }
