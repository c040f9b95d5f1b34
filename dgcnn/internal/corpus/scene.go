package main

import (
	"math"

	"github.com/polder/polder/cloud"
)

const (
	groundCode  = 2
	waterCode   = 9
	virtualCode = 66 // Lidar HD adds such points under bridges; no scanner saw them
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

func (s *scene) square(i int, millimetres int64) cloud.Square {
	return cloud.SquareAt(cloud.Millimetres(s.X[i]), cloud.Millimetres(s.Y[i]), millimetres)
}

func (s *scene) unlabelNearGround(metres float64) {
	const cellSize = 2000
	ground := map[cloud.Square][]int{}
	for i, code := range s.codes {
		if at := s.square(i, cellSize); code == groundCode {
			ground[at] = append(ground[at], i)
		}
	}
	for i, code := range s.codes {
		if code != 1 && code != 3 {
			continue
		}
		at, nearest, height := s.square(i, cellSize), math.Inf(1), math.Inf(1)
		for near := range int64(25) {
			for _, j := range ground[cloud.Square{X: at.X + near%5 - 2, Y: at.Y + near/5 - 2}] {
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
