// Package feature describes a building model, and how it agrees with a surface model and an orthophoto, as
// vectors and graphs that a learner can use.
package feature

import (
	"errors"
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/facet"
	"github.com/polder/polder/audit/internal/plan"
	"github.com/polder/polder/audit/raster"
	"gonum.org/v1/gonum/spatial/r2"
)

// All rasters are resampled to these pixels, so that a trained model serves surveys of any resolution. In metres.
const (
	HeightPixel = 0.5
	ImagePixel  = 0.25
	// Margin is how far around a building the rasters are looked at.
	Margin = 4
)

// minEdge is the shortest edge, in metres, that has enough pixels along it.
const minEdge = 2

// Subject is a building and what the sensors saw of it.
type Subject struct {
	Mesh    *facet.Mesh
	Plan    plan.Plan
	Outline plan.Region
	Heights *Heights // nil without a surface model
	Image   *Image   // nil without an orthophoto
	// longSides are those of the outer rings that are long enough to judge.
	longSides []plan.Segment
	borders   []plan.Border
}

// NewSubject returns a subject with no rasters yet.
func NewSubject(mesh *facet.Mesh) (*Subject, error) {
	s := &Subject{Mesh: mesh, Plan: plan.New(mesh)}
	if s.Outline = s.Plan.Outline(); s.Outline.Area() < HeightPixel*HeightPixel {
		return nil, errors.New("it has no roof, or one under 0.25 m²")
	}
	s.borders = s.Plan.Borders()
	for _, rings := range s.Outline.Pieces() {
		for _, side := range rings[0].Sides() {
			if side.Length() >= minEdge && !s.isInner(side) {
				s.longSides = append(s.longSides, side)
			}
		}
	}
	return s, nil
}

// isInner reports a side that faces another of the building's roofs, where parts overlap or nearly touch.
func (s *Subject) isInner(side plan.Segment) bool {
	beyond := offset(side.At(0.5), side.Outward(), 0.5)
	return slices.ContainsFunc(s.Plan.Roofs, func(roof plan.Roof) bool { return roof.Region.Contains(beyond) })
}

// coverage returns the share of a view's roof pixels that have data.
func coverage(view *plan.View, band []float32) float64 {
	var covered share
	for i, roof := range view.Roof {
		if roof != plan.Outside {
			covered.add(!missing(band[i]))
		}
	}
	return covered.or(0)
}

// interior reports whether all eight neighbours of a roof pixel are roof too, and pass a test.
func interior(view *plan.View, pixel int, continues func(neighbour int) bool) bool {
	if view.Roof[pixel] == plan.Outside {
		return false
	}
	w := view.Width // the margin keeps every neighbour of a roof pixel within the view
	for _, step := range [8]int{-w - 1, -w, -w + 1, -1, 1, w - 1, w, w + 1} {
		if view.Roof[pixel+step] == plan.Outside || !continues(pixel+step) {
			return false
		}
	}
	return true
}

// walk visits points half a metre apart along a segment, leaving out a length at both ends.
func walk(s plan.Segment, trim float64, visit func(r2.Vec)) {
	length := s.Length()
	steps := math.Round((length - 2*trim) / 0.5)
	for i := 0.5; i < steps; i++ {
		visit(s.At((trim + (length-2*trim)*i/steps) / length))
	}
}

func offset(v, direction r2.Vec, distance float64) r2.Vec {
	return r2.Add(v, r2.Scale(distance, direction))
}

// axes returns the direction of the building's longest side, and the one at right angles to it.
func (s *Subject) axes() [2]r2.Vec {
	longest := s.Outline[0]
	for _, side := range s.longSides {
		if side.Length() > longest.Length() {
			longest = side
		}
	}
	normal := longest.Outward()
	return [2]r2.Vec{{X: -normal.Y, Y: normal.X}, normal}
}

// width returns the building's extent along a segment.
func (s *Subject) width(along plan.Segment) float64 {
	low, high := s.Outline.Span(r2.Unit(r2.Sub(along[1], along[0])))
	return high - low
}

func isFlat(p plan.Plane) bool { return r2.Norm(p.Slope) < 0.15 }

// Heights compares a model with a surface model.
type Heights struct {
	plan.View
	roofs []plan.Roof
	floor float64
	dsm   []float32
	// core lists the pixels that have data and lie away from the outline and from steps in the roof, where a
	// pixel mixes two surfaces.
	core   []int
	isCore []bool
	sides  []sideFit
	// Coverage is the share of the roof for which the surface model has data.
	Coverage float64
}

// SetHeights adds a surface model with pixels of HeightPixel, which reaches Margin past the outline.
func (s *Subject) SetHeights(dsm *raster.Image) {
	h := &Heights{View: s.Plan.View(dsm.Grid), roofs: s.Plan.Roofs, floor: s.Plan.Floor, dsm: dsm.Bands[0]}
	h.Coverage, h.isCore = coverage(&h.View, h.dsm), make([]bool, len(h.dsm))
	var all []int
	for i, roof := range h.Roof {
		if roof == plan.Outside || missing(h.dsm[i]) {
			continue
		}
		all = append(all, i)
		if interior(&h.View, i, func(j int) bool {
			return h.Roof[j] == roof || math.Abs(h.roofs[roof].Height(plan.Centre(h.Grid, j))-h.Height[j]) < 0.5
		}) {
			h.core = append(h.core, i)
		}
	}
	if len(h.core) < 4 {
		h.core = all
	}
	for _, i := range h.core {
		h.isCore[i] = true
	}
	s.Heights = h
}

func (h *Heights) residual(pixel int) float64 { return float64(h.dsm[pixel]) - h.Height[pixel] }

// Residual returns the surface model minus the roof, with NaN outside the building and in gaps.
func (h *Heights) Residual() *raster.Image {
	image := raster.NewImage(h.Grid, 1)
	for i, roof := range h.Roof {
		if roof != plan.Outside {
			image.Bands[0][i] = float32(h.residual(i))
		}
	}
	return image
}

// RMSE returns the root mean square of the residual over the core pixels.
func (h *Heights) RMSE() float64 {
	var squares mean
	for _, i := range h.core {
		squares.add(h.residual(i) * h.residual(i))
	}
	return math.Sqrt(squares.or(math.NaN()))
}

// WorstRoof returns the roof facet with the largest volume between it and the surface model. Without heights it
// is the smaller of the two touching roofs most alike, if any are within 5° and 0.2 m.
func (s *Subject) WorstRoof() (plan.Roof, bool) {
	if h := s.Heights; h != nil {
		volumes := make([]float64, len(h.roofs))
		for _, i := range h.core {
			volumes[h.Roof[i]] += math.Abs(h.residual(i))
		}
		return h.roofs[slices.Index(volumes, slices.Max(volumes))], true
	}
	twins, ok := best(s.joints(), joint.likeness)
	if !ok || twins.degrees > 5 || twins.gap > 0.2 {
		return plan.Roof{}, false
	}
	return twins.smaller, true
}
