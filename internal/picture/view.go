package picture

import (
	"math"
	"slices"

	"github.com/polder/polder/internal/cloudio"
)

// Section is a vertical slice between two places on the map, in metres.
type Section struct{ X1, Y1, X2, Y2, Thickness float64 }

func (s *Section) length() float64 { return math.Hypot(s.X2-s.X1, s.Y2-s.Y1) }

// Window is a rectangle: of the map, or of a section by distance along it and height.
type Window struct{ MinX, MinY, MaxX, MaxY float64 }

func (w Window) width() float64  { return w.MaxX - w.MinX }
func (w Window) height() float64 { return w.MaxY - w.MinY }

func (w Window) holds(other Window, slack float64) bool {
	return other.MinX >= w.MinX-slack && other.MinY >= w.MinY-slack && other.MaxX <= w.MaxX+slack && other.MaxY <= w.MaxY+slack
}

// projection gives a point's place in the picture's plane and its nearness to the eye, if it is in view.
type projection func(b *cloudio.Batch, i int) (x, y, nearness float64, seen bool)

func fromAbove(b *cloudio.Batch, i int) (x, y, nearness float64, seen bool) {
	return b.X[i], b.Y[i], b.Z[i], true
}

func (s *Section) projection() projection {
	length := s.length()
	east, north := (s.X2-s.X1)/length, (s.Y2-s.Y1)/length
	return func(b *cloudio.Batch, i int) (x, y, nearness float64, seen bool) {
		dx, dy := b.X[i]-s.X1, b.Y[i]-s.Y1
		along, across := dx*east+dy*north, dx*north-dy*east
		return along, b.Z[i], across, math.Abs(across) <= s.Thickness/2 && along >= 0 && along <= length
	}
}

// sample keeps an even selection of at most maxSample places, however many it is shown.
type sample struct {
	x, y         []float64
	skip, stride int
}

const maxSample = 1 << 14

func (s *sample) add(x, y float64) {
	if s.skip--; s.skip >= 0 {
		return
	}
	if len(s.x) == maxSample {
		for i := range maxSample / 2 {
			s.x[i], s.y[i] = s.x[2*i], s.y[2*i]
		}
		s.x, s.y, s.stride = s.x[:maxSample/2], s.y[:maxSample/2], 2*s.stride+1
	}
	s.x, s.y, s.skip = append(s.x, x), append(s.y, y), s.stride
}

// bulk returns the window that holds the places, without strays that lie far from all the rest.
func (s *sample) bulk() Window {
	var w Window
	x, y := slices.Sorted(slices.Values(s.x)), slices.Sorted(slices.Values(s.y))
	tail := len(x) / 200
	reach := max(50, x[len(x)-1-tail]-x[tail], y[len(y)-1-tail]-y[tail])
	within := func(sorted []float64) (low, high float64) {
		first, _ := slices.BinarySearch(sorted, sorted[tail]-reach)
		end, _ := slices.BinarySearch(sorted, sorted[len(sorted)-1-tail]+reach)
		return sorted[first], sorted[max(first, end-1)]
	}
	w.MinX, w.MaxX = within(x)
	w.MinY, w.MaxY = within(y)
	return w
}
