package feature

import (
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/plan"
)

// patch is a connected part of one roof that misses the surface model on one side.
type patch struct {
	area, coreArea, ofRoof float64
	residual, roughness    float64
	smooth, ground         float64 // shares of the area
	// The shares of its rim that touch the outline, another roof, and the rest of its own roof.
	atOutline, atBorder, within float64
	// rimStep is the surface model's mean step where the patch ends within its roof: a wall, or just a fold.
	rimStep float64
	// thickness is the area over the length of the rim.
	thickness float64
	// The shares of its core that lie in the plane of a roof beside it, and in a plane of their own, and the angle
	// between that plane and its roof's.
	claimed, planar, degrees float64
}

func (p patch) values() []float64 {
	return []float64{
		p.area, p.ofRoof, p.residual, p.roughness, p.smooth, p.ground, p.atOutline, p.atBorder, p.within, p.rimStep,
		p.thickness, p.claimed, p.planar, p.degrees,
	}
}

// weight plays down trees, which are rough.
func (p patch) weight() float64 { return p.coreArea / (1 + 25*p.roughness*p.roughness) }

func (h *Heights) patchHighlights() []float64 {
	var patches []patch
	seen := make([]bool, len(h.Roof))
	for _, i := range h.core {
		if !seen[i] && h.misses(i) {
			patches = append(patches, h.flood(i, seen))
		}
	}
	return highlights(patches,
		func(p patch) float64 { return p.weight() * indicator(p.residual > 0) },
		func(p patch) float64 { return p.coreArea * indicator(p.residual < 0) },
		func(p patch) float64 { return p.weight() * indicator(p.within > 0.8) },
		func(p patch) float64 { return min(p.coreArea, 12) * p.claimed },
		func(p patch) float64 {
			return min(p.coreArea, 12) * (p.planar - p.claimed - p.ground) * (1 - p.ofRoof) * (1 - p.within)
		},
	)
}

func (h *Heights) flood(start int, seen []bool) patch {
	roof, high := h.Roof[start], h.residual(start) > 0
	var residual, rimStep mean
	var smooth, ground, atOutline, atBorder share
	var bends []float64
	var pixels []int
	var beside []int32
	seen[start] = true
	for queue := []int{start}; len(queue) > 0; queue = queue[1:] {
		i := queue[0]
		lesser, _ := h.bends(i)
		bends = append(bends, lesser)
		residual.add(h.residual(i))
		if h.isCore[i] {
			pixels = append(pixels, i)
		}
		smooth.add(h.isSmooth(i))
		ground.add(h.isGround(i))
		for _, j := range [4]int{i - 1, i + 1, i - h.Width, i + h.Width} {
			if h.Roof[j] == roof && h.misses(j) && h.residual(j) > 0 == high {
				// Mixed pixels join a patch, but do not carry it on along the whole outline.
				if !seen[j] && (h.isCore[i] || h.isCore[j]) {
					seen[j], queue = true, append(queue, j)
				}
				continue
			}
			atOutline.add(h.Roof[j] == plan.Outside)
			other := h.Roof[j] != plan.Outside && h.Roof[j] != roof
			if atBorder.add(other); other && !slices.Contains(beside, h.Roof[j]) {
				beside = append(beside, h.Roof[j])
			}
			if h.Roof[j] == roof && !missing(h.dsm[j]) {
				rimStep.add(math.Abs(h.residual(i) - h.residual(j)))
			}
		}
	}
	area := residual.count * pixelArea
	p := patch{
		area: area, coreArea: float64(len(pixels)) * pixelArea, ofRoof: area / h.roofs[roof].Region.Area(),
		residual: residual.or(0), roughness: quantile(bends, 0.5), smooth: smooth.or(0), ground: ground.or(0),
		atOutline: atOutline.or(0), atBorder: atBorder.or(0), within: 1 - atOutline.or(0) - atBorder.or(0),
		rimStep: rimStep.or(0), thickness: area / (HeightPixel * max(1, atOutline.count)),
	}
	for _, other := range beside {
		var fits share
		for _, i := range pixels {
			fits.add(h.fits(h.roofs[other].Plane, i))
		}
		p.claimed = max(p.claimed, fits.or(0))
	}
	if len(pixels) >= minPlanePixels {
		fit := h.fitRoof(h.roofs[roof].Plane, pixels)
		p.planar, p.degrees = fit.refitted, fit.degrees
	}
	return p
}
