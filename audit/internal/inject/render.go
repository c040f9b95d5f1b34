package inject

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/plan"
	"github.com/polder/polder/audit/raster"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"
)

const (
	// canvasPixel is the orthophoto's pixel in metres, and half the surface model's.
	canvasPixel = 0.25
	// shadowPixels is the length of the longest shadow.
	shadowPixels = 32
)

// sun stands in the south-west, 45° high.
var sun = r3.Unit(r3.Vec{X: -1, Y: -1, Z: math.Sqrt2})

// WriteDSM writes a 0.5 m surface model of the untouched buildings as a GeoTIFF, with noise, clutter, trees and gaps.
func (t *Town) WriteDSM(ctx context.Context, w io.WriteSeeker) error {
	return t.write(ctx, w, raster.Layout{Bands: 1}, 2*canvasPixel, t.scene.renderHeights)
}

// WriteOrtho writes a 0.25 m orthophoto of the untouched buildings as a GeoTIFF, with sunlight and shadows.
func (t *Town) WriteOrtho(ctx context.Context, w io.WriteSeeker) error {
	return t.write(ctx, w, raster.Layout{Bands: 3, Bytes: true}, canvasPixel, t.scene.renderColours)
}

func (t *Town) write(ctx context.Context, w io.WriteSeeker, layout raster.Layout, pixel float64, render func(*raster.Image)) error {
	layout.Grid, layout.EPSG = plan.GridOver(t.scene.bounds, pixel, r2.Vec{}), t.originals[0].EPSG
	return raster.Write(w, layout, func(tile *raster.Image) error {
		if len(t.scene.near(plan.BoxOf(tile.Grid))) > 0 {
			render(tile)
		}
		return ctx.Err()
	})
}

// hash returns a number between -1 and 1 that depends only on its arguments, so that tiles join without seams.
func hash(seed uint64, x, y float64) float64 {
	h := seed ^ uint64(int64(x))*0x9e3779b97f4a7c15 ^ uint64(int64(y))*0xc2b2ae3d27d4eb4f
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	h = (h ^ h>>32) * 0xd6e8feb86659fd93
	return float64(int64(h)) / (1 << 63)
}

// noise returns smooth noise between -1 and 1 with features of the given size in metres.
func (s *scene) noise(v r2.Vec, size float64) float64 {
	seed := s.seed ^ math.Float64bits(size)
	x, y := math.Floor(v.X/size), math.Floor(v.Y/size)
	u, w := v.X/size-x, v.Y/size-y
	return (1-w)*((1-u)*hash(seed, x, y)+u*hash(seed, x+1, y)) + w*((1-u)*hash(seed, x, y+1)+u*hash(seed, x+1, y+1))
}

// canvas is the scene from above. Heights are NaN away from all buildings.
type canvas struct {
	raster.Grid
	height []float64
	colour []colour
}

func (d disc) scan(grid raster.Grid, visit func(pixel int, centre r2.Vec, reach float64)) {
	plan.Rectangle(d.centre, r2.Vec{X: 1}, 2*d.radius, 2*d.radius).Scan(grid, func(pixel int, v r2.Vec) {
		if reach := r2.Norm2(r2.Sub(v, d.centre)) / (d.radius * d.radius); reach < 1 {
			visit(pixel, v, reach)
		}
	})
}

func (s *scene) paint(box r2.Box) canvas {
	grid := plan.GridOver(box, canvasPixel, r2.Vec{})
	pixels := grid.Width * grid.Height
	c := canvas{grid, slices.Repeat([]float64{math.NaN()}, pixels), make([]colour, pixels)}
	plots := s.near(box)
	nearest := slices.Repeat([]float64{math.Inf(1)}, pixels)
	for _, i := range plots {
		pl := &s.plots[i]
		plan.Polygon(pl.bounds.Vertices()...).Scan(grid, func(pixel int, v r2.Vec) {
			distance := max(pl.footprint.Min.X-v.X, v.X-pl.footprint.Max.X, pl.footprint.Min.Y-v.Y, v.Y-pl.footprint.Max.Y)
			if distance < nearest[pixel] {
				nearest[pixel], c.height[pixel] = distance, pl.floor
			}
		})
	}
	for pixel, z := range c.height {
		if !math.IsNaN(z) {
			gardens := s.noise(plan.Centre(grid, pixel), 6)
			c.height[pixel], c.colour[pixel] = z+0.2*gardens, paving
			if gardens > 0.2 {
				c.colour[pixel] = foliage
			}
		}
	}
	cover := func(pixel int, z float64, tone colour) {
		if z > c.height[pixel] {
			c.height[pixel], c.colour[pixel] = z, tone
		}
	}
	for _, i := range plots {
		pl := &s.plots[i]
		for _, p := range pl.patches {
			lit := r3.Scale(0.55+0.6*max(0, r3.Dot(p.Normal(), sun)), p.colour)
			p.Region.Scan(grid, func(pixel int, v r2.Vec) {
				wear := s.noise(v, 2)
				cover(pixel, p.Height(v)+pl.unevenness*wear, r3.Scale(1+0.06*wear, lit))
			})
		}
		for _, tree := range pl.trees {
			tree.scan(grid, func(pixel int, v r2.Vec, reach float64) {
				leaves := s.noise(v, 0.5)
				cover(pixel, tree.top-tree.radius*reach+2*leaves, r3.Scale(1+0.4*leaves, foliage))
			})
		}
	}
	return c
}

// grid returns a pixel's height from the 4 × 4 canvas pixels around it. Surveys grid their points in different ways,
// so districts differ: some take the highest point, some the mean, and some a mean over a wider circle that
// takes in points on the walls too.
func (s *scene) grid(c *canvas, corner int, v r2.Vec) float64 {
	at := func(column, row int) float64 { return c.height[corner+row*c.Width+column] }
	mean := (at(1, 1) + at(2, 1) + at(1, 2) + at(2, 2)) / 4
	switch district := s.noise(v, 60); {
	case district > 0.25:
		return max(at(1, 1), at(2, 1), at(1, 2), at(2, 2))
	case district > 0:
		return mean
	}
	wide, low := 0.0, mean
	for i := range 16 {
		wide, low = wide+at(i%4, i/4)/16, min(low, at(i%4, i/4))
	}
	z := (2*mean + wide) / 3
	if z-low > 1 {
		z -= (z - low) * max(0, 0.4*s.noise(v, 7)+0.3*s.noise(v, 1)+0.1)
	}
	return z
}

func (s *scene) renderHeights(tile *raster.Image) {
	box := plan.BoxOf(tile.Grid)
	c, heights := s.paint(r2.NewBox(box.Min.X-canvasPixel, box.Min.Y-canvasPixel, box.Max.X+canvasPixel, box.Max.Y+canvasPixel)), tile.Bands[0]
	for i := range heights {
		if corner := i/tile.Width*2*c.Width + i%tile.Width*2; !math.IsNaN(c.height[corner]) {
			v := plan.Centre(tile.Grid, i)
			heights[i] = float32(math.Round((s.grid(&c, corner, v)+0.08*s.noise(v, 0.5))*128) / 128)
		}
	}
	for _, i := range s.near(box) {
		for _, glass := range s.plots[i].skylights {
			glass.scan(tile.Grid, func(pixel int, _ r2.Vec, _ float64) { heights[pixel] -= float32(glass.top) })
		}
		for _, gap := range s.plots[i].gaps {
			gap.scan(tile.Grid, func(pixel int, _ r2.Vec, _ float64) { heights[pixel] = float32(math.NaN()) })
		}
	}
}

func (s *scene) renderColours(tile *raster.Image) {
	box := plan.BoxOf(tile.Grid)
	box.Min = r2.Sub(box.Min, r2.Vec{X: shadowPixels * canvasPixel, Y: shadowPixels * canvasPixel})
	c := s.paint(box)
	for i := range tile.Bands[0] {
		pixel := i/tile.Width*c.Width + i%tile.Width + shadowPixels
		if math.IsNaN(c.height[pixel]) {
			continue
		}
		tone := c.colour[pixel]
		for step := 2; step <= shadowPixels; step += 2 {
			if c.height[pixel+step*(c.Width-1)] > c.height[pixel]+float64(step)*canvasPixel*math.Sqrt2 {
				tone = colour{X: 0.55 * tone.X, Y: 0.56 * tone.Y, Z: 0.6 * tone.Z} // lit by the blue sky alone
				break
			}
		}
		v := plan.Centre(tile.Grid, i)
		for band, value := range []float64{tone.X, tone.Y, tone.Z} {
			tile.Bands[band][i] = float32(max(1, min(255, value+5*hash(s.seed+uint64(band), v.X/canvasPixel, v.Y/canvasPixel))))
		}
	}
}
