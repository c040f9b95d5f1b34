package feature

import (
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/plan"
	"gonum.org/v1/gonum/spatial/r2"
)

const pixelArea = HeightPixel * HeightPixel

// heightFit describes how the model misses the surface model: overall, and at its most suspect roofs, patches,
// inner edges and sides.
func heightFit(s *Subject) []float64 {
	h := s.Heights
	return slices.Concat(h.overall(), h.rim(s.sideFits()), h.bestShift(), h.courtyards(s.Outline),
		h.roofHighlights(), h.patchHighlights(), h.borderHighlights(s), sideHighlights(s))
}

// tolerance is how far, in metres, a pixel may lie from a plane and still belong to it. On a slope, a small
// horizontal offset shows as a height difference.
func tolerance(p plan.Plane) float64 { return 0.2 + 0.2*r2.Norm(p.Slope) }

// above returns the height of the surface model over a plane.
func (h *Heights) above(p plan.Plane, pixel int) float64 {
	return float64(h.dsm[pixel]) - p.Height(plan.Centre(h.Grid, pixel))
}

func (h *Heights) fits(p plan.Plane, pixel int) bool {
	return math.Abs(h.above(p, pixel)) < tolerance(p)
}

// misses reports a roof pixel that has data and does not fit its own roof.
func (h *Heights) misses(pixel int) bool {
	return math.Abs(h.residual(pixel)) >= tolerance(h.roofs[h.Roof[pixel]].Plane)
}

// bends returns the lesser and the greater curvature of the surface model at a roof pixel. Roofs have none, their
// edges have one, and trees have both.
func (h *Heights) bends(pixel int) (lesser, greater float64) {
	bend := func(step int) float64 {
		return math.Abs(float64(2*h.dsm[pixel] - h.dsm[pixel-step] - h.dsm[pixel+step]))
	}
	across, down := bend(1), bend(h.Width)
	if math.IsNaN(across + down) {
		return 1, 1
	}
	return min(across, down), max(across, down)
}

func (h *Heights) isSmooth(pixel int) bool {
	_, greater := h.bends(pixel)
	return greater < 0.3
}

func (h *Heights) isGround(pixel int) bool {
	return float64(h.dsm[pixel]) < h.floor+1.5 && h.residual(pixel) < -1
}

func (h *Heights) overall() []float64 {
	var signed, sizes []float64
	var high, low, smoothHigh, smoothLow, ground share
	var smoothSquares mean
	for _, i := range h.core {
		r, misses, smooth := h.residual(i), h.misses(i), h.isSmooth(i)
		signed, sizes = append(signed, r), append(sizes, math.Abs(r))
		high.add(misses && r > 0)
		low.add(misses && r < 0)
		smoothHigh.add(misses && r > 0 && smooth)
		smoothLow.add(misses && r < 0 && smooth)
		ground.add(h.isGround(i))
		if smooth {
			smoothSquares.add(r * r)
		}
	}
	return []float64{
		h.RMSE(), math.Sqrt(smoothSquares.or(0)), quantile(signed, 0.5), quantile(sizes, 0.5), quantile(sizes, 0.75),
		quantile(sizes, 0.9), high.or(0), low.or(0), smoothHigh.or(0), smoothLow.or(0), low.sum * pixelArea,
		smoothHigh.sum * pixelArea, smoothLow.sum * pixelArea, ground.sum * pixelArea,
	}
}

// rim describes the whole outline, which is most of what there is to see of a shed.
func (h *Heights) rim(sides []sideFit) []float64 {
	var ground, missed share
	for i, roof := range h.Roof {
		if roof != plan.Outside && !missing(h.dsm[i]) {
			ground.add(h.isGround(i))
			missed.add(h.misses(i))
		}
	}
	var drops, near, far share
	for _, f := range sides {
		drops.join(f.drops.mean)
		near.join(f.continues[0].mean)
		far.join(f.continues[3].mean)
	}
	return []float64{ground.or(0), missed.or(0), drops.or(0), near.or(0), near.or(0) - far.or(0), min(drops.or(0), near.or(0))}
}

// bestShift finds the horizontal move, of up to 3 m, after which the model fits best.
func (h *Heights) bestShift() []float64 {
	const reach, samples = 6, 300
	stride := len(h.core)/samples + 1
	cost := func(dx, dy int) float64 {
		var miss mean
		for k := 0; k < len(h.core); k += stride {
			if z := h.dsm[h.core[k]+dy*h.Width+dx]; !missing(z) {
				miss.add(min(1.5, math.Abs(float64(z)-h.Height[h.core[k]])))
			}
		}
		return miss.or(1.5)
	}
	unmoved := cost(0, 0)
	least, distance := unmoved, 0.0
	for dy := -reach; dy <= reach; dy++ {
		for dx := -reach; dx <= reach; dx++ {
			// The small price of distance settles ties along a terrace.
			d := HeightPixel * math.Hypot(float64(dx), float64(dy))
			if c := cost(dx, dy) + 0.01*d; c < least {
				least, distance = c, d
			}
		}
	}
	return []float64{unmoved, least, unmoved - least, (least + 0.02) / (unmoved + 0.02), distance}
}

// courtyards returns the largest area within a courtyard over which the surrounding roof really continues, and
// its share of that courtyard.
func (h *Heights) courtyards(outline plan.Region) []float64 {
	var worst share
	for _, hole := range outline.Holes() {
		around := h.RoofAt(offset(hole[0].At(0.5), hole[0].Outward(), -0.4))
		var roofed share
		hole.Scan(h.Grid, func(pixel int, _ r2.Vec) {
			if !missing(h.dsm[pixel]) {
				roofed.add(around != plan.Outside && h.fits(h.roofs[around].Plane, pixel) || around == plan.Outside && float64(h.dsm[pixel]) > h.floor+2.5)
			}
		})
		if roofed.sum > worst.sum {
			worst = roofed
		}
	}
	return []float64{worst.sum * pixelArea, worst.or(0)}
}
