package feature

import (
	"math"

	"github.com/polder/polder/audit/internal/plan"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"
)

// minPlanePixels are the fewest that a plane is fitted to.
const minPlanePixels = 5

// roofFit describes one roof's core pixels. If another plane explains them, the plane is wrong; if no single
// plane does, facets were merged.
type roofFit struct {
	area, missed, smoothMissed float64 // m², then shares of it
	refitted, unexplained      float64 // the shares that the best plane explains, and that are smooth but off it
	median, degrees, slope     float64
	scatter                    float64 // the mean distance from the best plane, in metres
	gain                       float64 // how much nearer that is than to the model's plane
}

func (r roofFit) values() []float64 {
	return []float64{r.area, r.missed, r.smoothMissed, r.refitted, r.unexplained, math.Abs(r.median), r.degrees, r.slope, r.scatter, r.gain}
}

func (h *Heights) roofHighlights() []float64 {
	pixels := make([][]int, len(h.roofs))
	for _, i := range h.core {
		pixels[h.Roof[i]] = append(pixels[h.Roof[i]], i)
	}
	var fits []roofFit
	for i, roof := range h.roofs {
		if len(pixels[i]) >= minPlanePixels {
			fits = append(fits, h.fitRoof(roof.Plane, pixels[i]))
		}
	}
	var turned, gained, refitted mean // by area
	for _, r := range fits {
		turned.join(mean{r.area * r.degrees * r.refitted, r.area})
		gained.join(mean{r.area * r.gain, r.area})
		refitted.join(mean{r.area * r.refitted, r.area})
	}
	return append([]float64{turned.or(0), gained.or(0), refitted.or(0)}, highlights(fits,
		func(r roofFit) float64 { return min(r.area, 8) * r.gain / (0.03 + r.scatter) },
		func(r roofFit) float64 { return r.area * r.smoothMissed },
		func(r roofFit) float64 { return min(r.area, 8) * (r.refitted + r.missed - 1) * math.Pow(r.refitted, 4) },
		func(r roofFit) float64 { return math.Sqrt(r.area) * r.unexplained },
	)...)
}

func (h *Heights) fitRoof(own plan.Plane, pixels []int) roofFit {
	residuals := make([]float64, len(pixels))
	for k, i := range pixels {
		residuals[k] = h.residual(i)
	}
	median := quantile(residuals, 0.5)
	refit := h.refit(plan.Plane{At: own.At, Z: own.Z + median, Slope: own.Slope}, pixels)
	var missed, smoothMissed, refitted, unexplained share
	var scatter, before mean
	for _, i := range pixels {
		misses, smooth, explained := h.misses(i), h.isSmooth(i), h.fits(refit, i)
		missed.add(misses)
		smoothMissed.add(misses && smooth)
		refitted.add(explained)
		unexplained.add(!explained && smooth)
		scatter.add(min(1, math.Abs(h.above(refit, i))))
		before.add(min(1, math.Abs(h.residual(i))))
	}
	return roofFit{
		float64(len(pixels)) * pixelArea, missed.or(0), smoothMissed.or(0), refitted.or(0), unexplained.or(0),
		median, own.Degrees(refit), r2.Norm(own.Slope), scatter.or(0), before.or(0) - scatter.or(0),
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
