package audit

import (
	"math"
	"slices"

	"github.com/polder/polder/audit/citymodel"
	"gonum.org/v1/gonum/spatial/r3"
)

// A spoiler says where each vertex of a building goes. Spoilers share no code with the injector, and keep the
// number of faces, so that counting them tells nothing.
type spoiler struct {
	name  string
	suits func(site) bool
	move  func(s site, v r3.Vec) r3.Vec
}

// site is a building's place and heights, and a random level direction.
type site struct {
	centre, direction   r3.Vec
	floor, eaves, ridge float64
	radius              float64
}

func always(site) bool    { return true }
func pitched(s site) bool { return s.ridge-s.eaves > 2 }

// A flat shed in a row of equal ones fits the heights as well when it is turned.
func noShed(s site) bool { return s.radius > 2.5 }

func siteOf(b *citymodel.Building, angle float64) site {
	var all []r3.Vec
	warped(b, func(v r3.Vec) r3.Vec { all = append(all, v); return v })
	s := site{direction: r3.Vec{X: math.Cos(angle), Y: math.Sin(angle)}, floor: math.Inf(1), eaves: math.Inf(1), ridge: math.Inf(-1)}
	for _, v := range all {
		s.centre, s.floor, s.ridge = r3.Add(s.centre, r3.Scale(1/float64(len(all)), v)), min(s.floor, v.Z), max(s.ridge, v.Z)
	}
	for _, v := range all {
		s.radius = max(s.radius, math.Hypot(v.X-s.centre.X, v.Y-s.centre.Y))
		if v.Z > s.floor+0.5 {
			s.eaves = min(s.eaves, v.Z)
		}
	}
	return s
}

func moved(metres float64) func(site, r3.Vec) r3.Vec {
	return func(s site, v r3.Vec) r3.Vec { return r3.Add(v, r3.Scale(metres, s.direction)) }
}

// reroofed leaves the floor where it is.
func reroofed(height func(s site, v r3.Vec) float64) func(site, r3.Vec) r3.Vec {
	return func(s site, v r3.Vec) r3.Vec {
		if v.Z > s.floor+0.5 {
			v.Z = max(s.floor+0.5, height(s, v))
		}
		return v
	}
}

func raised(metres float64) func(site, r3.Vec) r3.Vec {
	return reroofed(func(_ site, v r3.Vec) float64 { return v.Z + metres })
}

func pitchTimes(factor float64) func(site, r3.Vec) r3.Vec {
	return reroofed(func(s site, v r3.Vec) float64 { return s.eaves + factor*(v.Z-s.eaves) })
}

var spoilers = []spoiler{
	{"moved 1 m", always, moved(1)},
	{"moved 2 m", always, moved(2)},
	{"moved 5 m", always, moved(5)},
	{"turned 30°", noShed, func(s site, v r3.Vec) r3.Vec {
		return r3.Add(s.centre, r3.Rotate(r3.Sub(v, s.centre), math.Pi/6, r3.Vec{Z: 1}))
	}},
	{"lifted 2 m", always, func(_ site, v r3.Vec) r3.Vec { return r3.Add(v, r3.Vec{Z: 2}) }},
	{"sunk 2 m", always, func(_ site, v r3.Vec) r3.Vec { return r3.Add(v, r3.Vec{Z: -2}) }},
	{"roof 0.5 m higher", always, raised(0.5)},
	{"roof 1 m lower", always, raised(-1)},
	{"roof tilted 15°", always, reroofed(func(s site, v r3.Vec) float64 {
		return v.Z + math.Tan(math.Pi/12)*r3.Dot(r3.Sub(v, s.centre), s.direction)
	})},
	{"roof half as steep", pitched, pitchTimes(0.5)},
	{"roof 1.5 times as steep", pitched, pitchTimes(1.5)},
	{"roof upside down", pitched, reroofed(func(s site, v r3.Vec) float64 { return s.eaves + s.ridge - v.Z })},
	{"roof flat at the eaves", pitched, pitchTimes(0)},
	{"roof flat at the ridge", pitched, reroofed(func(s site, _ r3.Vec) float64 { return s.ridge })},
}

// warped returns a copy of a building with every vertex moved.
func warped(b *citymodel.Building, move func(r3.Vec) r3.Vec) *citymodel.Building {
	copied := *b
	copied.Faces = slices.Clone(b.Faces)
	for i, face := range copied.Faces {
		copied.Faces[i].Rings = make([][]r3.Vec, len(face.Rings))
		for j, ring := range face.Rings {
			for _, v := range ring {
				copied.Faces[i].Rings[j] = append(copied.Faces[i].Rings[j], move(v))
			}
		}
	}
	return &copied
}

func spoiled(b *citymodel.Building, move func(site, r3.Vec) r3.Vec, angle float64) *citymodel.Building {
	s := siteOf(b, angle)
	return warped(b, func(v r3.Vec) r3.Vec { return move(s, v) })
}
