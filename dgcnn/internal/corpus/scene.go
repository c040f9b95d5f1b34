package main

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/prepare"
)

const (
	otherCode      = 1
	groundCode     = 2
	vegetationCode = 5
	waterCode      = 9
	virtualCode    = 66 // Lidar HD adds such points under bridges; no scanner saw them
)

// scene is a cloud being edited. Points with virtualCode are not written.
type scene struct {
	cloud.Points
	codes []uint8
}

func (s *scene) add(from *cloud.Points, codes []uint8) {
	for i, code := range codes {
		if code != virtualCode {
			s.addPoint(from, i, code)
		}
	}
}

func (s *scene) addPoint(from *cloud.Points, i int, code uint8) {
	s.X, s.Y, s.Z = append(s.X, from.X[i]), append(s.Y, from.Y[i]), append(s.Z, from.Z[i])
	s.Return, s.Returns = append(s.Return, from.Return[i]), append(s.Returns, from.Returns[i])
	s.Intensity, s.codes = append(s.Intensity, from.Intensity[i]), append(s.codes, code)
}

func (s *scene) scaleIntensity(i int, factor float64) {
	s.Intensity[i] = uint16(min(math.MaxUint16, math.Ceil(float64(s.Intensity[i])*factor)))
}

func (s *scene) square(i int, millimetres int64) prepare.Square {
	return prepare.SquareAt(cloud.Millimetres(s.X[i]), cloud.Millimetres(s.Y[i]), millimetres)
}

// The sides of plots, in metres.
const smallPlot, largePlot = 50, 120

// plot is a square of a scene, from its lower corner.
type plot struct {
	x, y, size float64
	points     []int
}

func (s *scene) plots(metres int64) (plots []plot) {
	points := map[prepare.Square][]int{}
	for i, code := range s.codes {
		if at := s.square(i, metres*1000); code != virtualCode {
			points[at] = append(points[at], i)
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(points), prepare.Square.Compare) {
		plots = append(plots, plot{float64(at.X * metres), float64(at.Y * metres), float64(metres), points[at]})
	}
	return plots
}

// draw returns a place that keeps a share of the plot's side from its edges.
func (p plot) draw(d dice, border float64) (x, y float64) {
	return p.x + p.size*(border+(1-2*border)*d.Float64()), p.y + p.size*(border+(1-2*border)*d.Float64())
}

// dice adds draws that are even in the logarithm to a random source.
type dice struct{ *rand.Rand }

func (d dice) between(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

// median sorts the values. It is 0 when there are none.
func median(values []uint16) uint16 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func (s *scene) unlabelNearGround(metres float64) {
	const cellSize = 2000
	ground := map[prepare.Square][]int{}
	for i, code := range s.codes {
		if at := s.square(i, cellSize); code == groundCode {
			ground[at] = append(ground[at], i)
		}
	}
	for i, code := range s.codes {
		if code != otherCode && code != 3 {
			continue
		}
		at, nearest, height := s.square(i, cellSize), math.Inf(1), math.Inf(1)
		for near := range int64(25) {
			for _, j := range ground[prepare.Square{X: at.X + near%5 - 2, Y: at.Y + near/5 - 2}] {
				if dx, dy := s.X[i]-s.X[j], s.Y[i]-s.Y[j]; dx*dx+dy*dy < nearest {
					nearest, height = dx*dx+dy*dy, s.Z[i]-s.Z[j]
				}
			}
		}
		if height < metres {
			s.codes[i] = 0
		}
	}
}
