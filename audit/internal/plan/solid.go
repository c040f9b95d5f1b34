package plan

import (
	"math"
	"slices"

	"github.com/polder/polder/audit/citymodel"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"
)

// sameHeight is the step, in metres, under which two roofs meet with no wall between them.
const sameHeight = 0.03

// Faces extrudes the plan into a closed solid. Each roof is a semantic surface of its own.
func (p Plan) Faces() (faces []citymodel.Face) {
	const groundSurface, wallSurface, firstRoofSurface = 1, 2, 3
	levels := map[r2.Vec][]float64{}
	onRoof := func(roof int, v r2.Vec) r3.Vec {
		z := p.Roofs[roof].Height(v)
		for _, level := range levels[v] {
			if math.Abs(level-z) < sameHeight {
				return lift(v, level)
			}
		}
		levels[v] = append(levels[v], z)
		return lift(v, z)
	}
	addFace := func(rings []Region, surface int, kind string, place func(r2.Vec) r3.Vec) {
		face := citymodel.Face{Rings: make([][]r3.Vec, len(rings)), Surface: surface, Type: kind}
		for i, ring := range rings {
			for _, s := range ring {
				face.Rings[i] = append(face.Rings[i], place(s[0]))
			}
			if surface == groundSurface {
				slices.Reverse(face.Rings[i])
			}
		}
		faces = append(faces, face)
	}
	for _, rings := range p.Outline().Pieces() {
		addFace(rings, groundSurface, "GroundSurface", func(v r2.Vec) r3.Vec { return lift(v, p.Floor) })
	}
	owners := p.owners()
	for i, roof := range p.Roofs {
		for _, rings := range roof.Region.Pieces() {
			addFace(rings, firstRoofSurface+i, "RoofSurface", func(v r2.Vec) r3.Vec { return onRoof(i, v) })
		}
		for _, s := range roof.Region {
			foot := [2]r3.Vec{lift(s[0], p.Floor), lift(s[1], p.Floor)}
			if other, touches := owners[s.Reversed()]; touches {
				foot = [2]r3.Vec{onRoof(other, s[0]), onRoof(other, s[1])}
			}
			if ring := wall(foot, [2]r3.Vec{onRoof(i, s[0]), onRoof(i, s[1])}); ring != nil {
				faces = append(faces, citymodel.Face{Rings: [][]r3.Vec{ring}, Surface: wallSurface, Type: "WallSurface"})
			}
		}
	}
	return faces
}

// wall returns the polygon between two edges, as far as top is the higher of them.
func wall(foot, top [2]r3.Vec) []r3.Vec {
	start, end := top[0].Z-foot[0].Z, top[1].Z-foot[1].Z
	if start <= 0 && end <= 0 {
		return nil
	}
	if start > 0 && end > 0 {
		return []r3.Vec{foot[0], foot[1], top[1], top[0]}
	}
	meeting := r3.Add(foot[0], r3.Scale(start/(start-end), r3.Sub(foot[1], foot[0])))
	if start > 0 {
		return []r3.Vec{foot[0], meeting, top[0]}
	}
	return []r3.Vec{meeting, foot[1], top[1]}
}
