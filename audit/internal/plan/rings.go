package plan

import (
	"slices"

	"gonum.org/v1/gonum/spatial/r2"
)

// Rings chains the segments into closed loops that do not touch themselves.
func (r Region) Rings() (rings []Region) {
	leaving := make(map[r2.Vec][]Segment, len(r))
	for _, s := range r {
		leaving[s[0]] = append(leaving[s[0]], s)
	}
	for _, start := range r {
		var path Region
		visited := map[r2.Vec]int{}
		for at := start[0]; len(leaving[at]) > 0; {
			s := leaving[at][0]
			visited[at], leaving[at], path = len(path), leaving[at][1:], append(path, s)
			at = s[1]
			if first, seen := visited[at]; seen && first < len(path) && path[first][0] == at {
				rings, path = append(rings, slices.Clone(path[first:])), path[:first]
			}
		}
	}
	return rings
}

// minRingArea, in m², separates rings from the slits that rounding leaves.
const minRingArea = 1e-4

// Pieces returns each connected piece as its outer ring and then its holes.
func (r Region) Pieces() (pieces [][]Region) {
	rings := r.Rings()
	for _, ring := range rings {
		if ring.Area() > minRingArea {
			pieces = append(pieces, []Region{ring})
		}
	}
	for _, hole := range holes(rings) {
		around := -1
		for i, piece := range pieces {
			if piece[0].Contains(hole[0].At(0.5)) && (around < 0 || piece[0].Area() < pieces[around][0].Area()) {
				around = i
			}
		}
		if around >= 0 {
			pieces[around] = append(pieces[around], hole)
		}
	}
	return pieces
}

// Holes returns the ring of each hole, which has a negative area.
func (r Region) Holes() []Region { return holes(r.Rings()) }

func holes(rings []Region) []Region {
	return slices.DeleteFunc(rings, func(ring Region) bool { return ring.Area() > -minRingArea })
}

// straight is how far, in metres, a side may stray from a line.
const straight = 0.3

// Sides returns the boundary as few long segments, ignoring kinks.
func (r Region) Sides() (sides []Segment) {
	for _, ring := range r.Rings() {
		// Start at a true corner: the vertex furthest from an arbitrary one.
		first := 0
		for i, s := range ring {
			if r2.Norm2(r2.Sub(s[0], ring[0][0])) > r2.Norm2(r2.Sub(ring[first][0], ring[0][0])) {
				first = i
			}
		}
		sides = simplify(sides, slices.Concat(ring[first:], ring[:first]))
	}
	return sides
}

// simplify appends a path's sides by the method of Douglas and Peucker.
func simplify(sides []Segment, path Region) []Segment {
	chord := Segment{path[0][0], path[len(path)-1][1]}
	worst, furthest := 0, straight
	for i := 1; i < len(path); i++ {
		distance := r2.Norm(r2.Sub(path[i][0], chord[0]))
		if chord[0] != chord[1] {
			distance = max(chord.Beyond(path[i][0]), -chord.Beyond(path[i][0]))
		}
		if distance > furthest {
			worst, furthest = i, distance
		}
	}
	switch {
	case worst > 0:
		return simplify(simplify(sides, path[:worst]), path[worst:])
	case chord[0] == chord[1]:
		return sides
	}
	return append(sides, chord)
}
