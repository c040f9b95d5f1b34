package feature

import (
	"math"

	"github.com/polder/polder/audit/internal/plan"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"
)

// roofFit describes one roof's core pixels. If another plane explains them, the plane is wrong; if no single
// plane does, facets were merged.
type roofFit struct {
	area, missed, smoothMissed float64 // m², then shares of it
	refitted, unexplained      float64 // the shares that the best plane explains, and that are smooth but off it
	median, degrees, slope     float64
	scatter                    float64 // the mean distance from the best plane, in metres
}

func (r roofFit) values() []float64 {
	return []float64{r.area, r.missed, r.smoothMissed, r.refitted, r.unexplained, math.Abs(r.median), r.degrees, r.slope, r.scatter}
}

func (h *Heights) roofHighlights() []float64 {
	pixels := make([][]int, len(h.roofs))
	for _, i := range h.core {
		pixels[h.Roof[i]] = append(pixels[h.Roof[i]], i)
	}
	var fits []roofFit
	for i, roof := range h.roofs {
		if len(pixels[i]) >= 5 {
			fits = append(fits, h.fitRoof(roof.Plane, pixels[i]))
		}
	}
	return highlights(fits,
		func(r roofFit) float64 { return r.area * r.smoothMissed },
		func(r roofFit) float64 { return min(r.area, 8) * (r.refitted + r.missed - 1) * math.Pow(r.refitted, 4) },
		func(r roofFit) float64 { return math.Sqrt(r.area) * r.unexplained },
	)
}

func (h *Heights) fitRoof(own plan.Plane, pixels []int) roofFit {
	residuals := make([]float64, len(pixels))
	for k, i := range pixels {
		residuals[k] = h.residual(i)
	}
	median := quantile(residuals, 0.5)
	refit := h.refit(plan.Plane{At: own.At, Z: own.Z + median, Slope: own.Slope}, pixels)
	var missed, smoothMissed, refitted, unexplained share
	var scatter mean
	for _, i := range pixels {
		misses, smooth, explained := h.misses(i), h.isSmooth(i), h.fits(refit, i)
		missed.add(misses)
		smoothMissed.add(misses && smooth)
		refitted.add(explained)
		unexplained.add(!explained && smooth)
		scatter.add(min(1, math.Abs(h.above(refit, i))))
	}
	return roofFit{
		float64(len(pixels)) * pixelArea, missed.or(0), smoothMissed.or(0), refitted.or(0), unexplained.or(0),
		median, own.Degrees(refit), r2.Norm(own.Slope), scatter.or(0),
	}
}

// refit fits a plane to pixels by reweighted least squares, which chimneys and trees hardly move.
func (h *Heights) refit(p plan.Plane, pixels []int) plan.Plane {
	for _, scale := range []float64{1, 0.5, 0.25, 0.15} {
		// The columns of the normal equations, with a little damping for pixels that lie in a line.
		a, b, c := r3.Vec{X: 1e-3}, r3.Vec{Y: 1e-3}, r3.Vec{Z: 1e-6}
		var target r3.Vec
		for _, i := range pixels {
			v, r := r2.Sub(plan.Centre(h.Grid, i), p.At), h.above(p, i)
			row := r3.Scale(1/(1+r*r/(scale*scale)), r3.Vec{X: v.X, Y: v.Y, Z: 1})
			a, b, c = r3.Add(a, r3.Scale(v.X, row)), r3.Add(b, r3.Scale(v.Y, row)), r3.Add(c, row)
			target = r3.Add(target, r3.Scale(r, row))
		}
		volume := r3.Dot(a, r3.Cross(b, c))
		p.Slope.X += r3.Dot(target, r3.Cross(b, c)) / volume
		p.Slope.Y += r3.Dot(a, r3.Cross(target, c)) / volume
		p.Z += r3.Dot(a, r3.Cross(b, target)) / volume
	}
	return p
}

// patch is a connected part of one roof that misses the surface model on one side.
type patch struct {
	area, coreArea, ofRoof float64
	residual, roughness    float64
	smooth, ground         float64 // shares of the area
	// The shares of its rim that touch the outline, another roof, and the rest of its own roof.
	atOutline, atBorder, within float64
	// rimStep is the surface model's mean step where the patch ends within its roof: a wall, or just a fold.
	rimStep float64
}

func (p patch) values() []float64 {
	return []float64{p.area, p.ofRoof, p.residual, p.roughness, p.smooth, p.ground, p.atOutline, p.atBorder, p.within, p.rimStep}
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
	)
}

func (h *Heights) flood(start int, seen []bool) patch {
	roof, high := h.Roof[start], h.residual(start) > 0
	var residual, rimStep mean
	var core, smooth, ground, atOutline, atBorder share
	var bends []float64
	seen[start] = true
	for queue := []int{start}; len(queue) > 0; queue = queue[1:] {
		i := queue[0]
		lesser, _ := h.bends(i)
		bends = append(bends, lesser)
		residual.add(h.residual(i))
		core.add(h.isCore[i])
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
			atBorder.add(h.Roof[j] != plan.Outside && h.Roof[j] != roof)
			if h.Roof[j] == roof && !missing(h.dsm[j]) {
				rimStep.add(math.Abs(h.residual(i) - h.residual(j)))
			}
		}
	}
	area := residual.count * pixelArea
	return patch{
		area, core.sum * pixelArea, area / h.roofs[roof].Region.Area(), residual.or(0), quantile(bends, 0.5), smooth.or(0),
		ground.or(0), atOutline.or(0), atBorder.or(0), 1 - atOutline.or(0) - atBorder.or(0), rimStep.or(0),
	}
}
