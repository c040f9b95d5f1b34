package feature

import (
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/plan"
	"gonum.org/v1/gonum/spatial/r2"
)

// joint describes how two touching roofs meet.
type joint struct {
	length, degrees, gap float64
	smaller              plan.Roof
	opposition           float64 // 1 when the roofs slope away from each other, as at a ridge
	enclosed             bool
}

func (s *Subject) joints() (joints []joint) {
	for _, border := range s.borders {
		a, b := s.Plan.Roofs[border.A], s.Plan.Roofs[border.B]
		j := joint{length: border.Segments.Length(), degrees: a.Degrees(b.Plane), gap: a.Gap(b, border.Segments), smaller: a}
		if b.Region.Area() < a.Region.Area() {
			j.smaller = b
		}
		if !isFlat(a.Plane) && !isFlat(b.Plane) {
			j.opposition = -r2.Cos(a.Slope, b.Slope)
		}
		_, _, j.enclosed = s.Plan.Encloses(border)
		joints = append(joints, j)
	}
	return joints
}

func (j joint) likeness() float64 { return indicator(j.length > 1) / (1 + j.degrees + 20*j.gap) }

func (j joint) values() []float64 {
	return []float64{j.length, j.degrees, j.gap, j.smaller.Region.Area(), r2.Norm(j.smaller.Slope)}
}

// partyWall returns the longest straight line of inner edges, as a share of the building's width along it. Two
// buildings modelled as one keep such a line. Ridges and valleys, which are level and have no step, do not count.
func (s *Subject) partyWall() (longest float64) {
	var edges plan.Region
	for _, border := range s.borders {
		a, b := s.Plan.Roofs[border.A], s.Plan.Roofs[border.B]
		for _, e := range border.Segments {
			if a.Gap(b, plan.Region{e}) > 0.1 {
				edges = append(edges, e)
			}
		}
	}
	const candidates = 20
	slices.SortStableFunc(edges, func(a, b plan.Segment) int { return int(1000 * (b.Length() - a.Length())) })
	for _, line := range edges[:min(len(edges), candidates)] {
		length := 0.0
		for _, e := range edges {
			length += e.Length() * indicator(max(math.Abs(line.Beyond(e[0])), math.Abs(line.Beyond(e[1]))) < 0.1)
		}
		longest = max(longest, length/s.width(line))
	}
	return longest
}

// shapeFit describes what the model alone tells of its errors.
func shapeFit(s *Subject) []float64 {
	area, flatArea, courtyards := s.Outline.Area(), 0.0, 0.0
	for _, roof := range s.Plan.Roofs {
		flatArea += roof.Region.Area() * indicator(isFlat(roof.Plane))
	}
	for _, hole := range s.Outline.Holes() {
		courtyards = max(courtyards, -hole.Area())
	}
	var extents []float64
	for _, axis := range s.axes() {
		low, high := s.Outline.Span(axis)
		extents = append(extents, high-low)
	}
	return append([]float64{
		area, slices.Max(extents), slices.Min(extents), area / (extents[0] * extents[1]),
		float64(len(s.longSides)), float64(len(s.Plan.Roofs)), flatArea / area, courtyards, s.partyWall(),
	}, highlights(s.joints(),
		joint.likeness,
		func(j joint) float64 { return indicator(j.enclosed) * j.smaller.Region.Area() },
		func(j joint) float64 { return indicator(j.opposition > 0.9) * min(j.gap, 1) * j.length },
	)...)
}
