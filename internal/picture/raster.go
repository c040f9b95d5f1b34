package picture

import (
	"iter"
	"math"
	"slices"
)

// pixel holds the point nearest to the eye, and the heat of all points behind it too.
type pixel struct {
	nearness    float32
	heat, rated float32 // the sum over the points that have a heat, and their number
	code        uint8
	filled      bool
}

func (p *pixel) merge(other *pixel) {
	if !p.filled || other.nearness > p.nearness {
		p.nearness, p.code, p.filled = other.nearness, other.code, true
	}
	p.heat += other.heat
	p.rated += other.rated
}

type raster struct {
	window        Window
	metres        float64 // the side of a pixel
	width, height int
	pixels        []pixel // from the top left
}

// newRaster fits a window into a square of size pixels.
func newRaster(window Window, size int) *raster {
	metres := max(window.width(), window.height(), 1) / float64(size-1)
	r := &raster{window: window, metres: metres, width: int(window.width()/metres+0.5) + 1, height: int(window.height()/metres+0.5) + 1}
	r.pixels = make([]pixel, r.width*r.height)
	return r
}

func (r *raster) at(x, y float64) *pixel {
	column, row := (x-r.window.MinX)/r.metres+0.5, (r.window.MaxY-y)/r.metres+0.5
	if !(column >= 0 && row >= 0 && column < float64(r.width) && row < float64(r.height)) {
		return nil
	}
	return &r.pixels[int(row)*r.width+int(column)]
}

// spacing estimates the pixels from one filled pixel to the next, where there are any. It is 0 if there are none.
func (r *raster) spacing() float64 {
	for side := 8; ; side *= 2 {
		across := r.width/side + 1
		counts := make([]int, across*(r.height/side+1))
		for row := range r.height {
			for column, p := range r.pixels[row*r.width:][:r.width] {
				if p.filled {
					counts[row/side*across+column/side]++
				}
			}
		}
		if counts = slices.DeleteFunc(counts, func(n int) bool { return n == 0 }); len(counts) == 0 {
			return 0
		}
		slices.Sort(counts)
		if median := counts[len(counts)/2]; median >= 12 || side >= 64 {
			return float64(side) / math.Sqrt(float64(median))
		}
	}
}

// spread widens each filled pixel to a disc. Water, which returns few pulses, then also takes the pixels within
// waterRadius that are still empty.
func (r *raster) spread(radius, waterRadius float64) {
	wide := make([]pixel, len(r.pixels))
	land, water := disc(radius), disc(waterRadius)
	for at := range r.pixels {
		if p := &r.pixels[at]; p.filled {
			for line := range r.discRows(wide, at, land) {
				for x := range line {
					line[x].merge(p)
				}
			}
		}
	}
	for at, p := range r.pixels {
		if p.filled && p.code == waterCode {
			for line := range r.discRows(wide, at, water) {
				for x := range line {
					if !line[x].filled {
						line[x] = p
					}
				}
			}
		}
	}
	r.pixels = wide
}

// discRows yields the parts of the rows of pixels that a disc around one of them covers.
func (r *raster) discRows(pixels []pixel, at int, halfWidths []int) iter.Seq[[]pixel] {
	return func(yield func([]pixel) bool) {
		row, column, reach := at/r.width, at%r.width, len(halfWidths)-1
		for y := max(0, row-reach); y <= min(r.height-1, row+reach); y++ {
			half := halfWidths[max(y-row, row-y)]
			if !yield(pixels[y*r.width+max(0, column-half) : y*r.width+min(r.width, column+half+1)]) {
				return
			}
		}
	}
}

// fillPinholes gives an empty pixel that is mostly surrounded the farthest of its neighbours.
func (r *raster) fillPinholes() {
	type patch struct {
		at int
		pixel
	}
	var patches []patch
	for row := 1; row < r.height-1; row++ {
		for at := row*r.width + 1; at < (row+1)*r.width-1; at++ {
			if r.pixels[at].filled {
				continue
			}
			var farthest pixel
			around := 0
			for _, step := range [...]int{-r.width - 1, -r.width, -r.width + 1, -1, 1, r.width - 1, r.width, r.width + 1} {
				if p := r.pixels[at+step]; p.filled {
					if around++; around == 1 || p.nearness < farthest.nearness {
						farthest = p
					}
				}
			}
			if around >= 4 {
				patches = append(patches, patch{at, farthest})
			}
		}
	}
	for _, p := range patches {
		r.pixels[p.at] = p.pixel
	}
}

// disc returns the half-widths of a disc's rows, from the middle out.
func disc(radius float64) []int {
	halfWidths := make([]int, int(radius)+1)
	for y := range halfWidths {
		halfWidths[y] = int(math.Sqrt(radius*radius - float64(y*y)))
	}
	return halfWidths
}

// light returns each pixel's brightness under a sun in the north-west, from slopes measured over step pixels and
// from cast shadows.
func (r *raster) light(step int) []float32 {
	const sunHeight = 1.3 // the tangent of its angle
	light := make([]float32, len(r.pixels))
	fall, run := float32(r.metres*math.Sqrt2*sunHeight), float32(2*float64(step)*r.metres)
	// shadows holds, for each diagonal, the height under which it is dark.
	shadows := slices.Repeat([]float32{-math.MaxFloat32}, r.width+r.height)
	for row := range r.height {
		for column := range r.width {
			p, shadow := &r.pixels[row*r.width+column], &shadows[column-row+r.height]
			if *shadow -= fall; !p.filled {
				continue
			}
			height := func(column, row int) float32 {
				if q := &r.pixels[max(0, min(r.height-1, row))*r.width+max(0, min(r.width-1, column))]; q.filled {
					return q.nearness
				}
				return p.nearness
			}
			east := (height(column+step, row) - height(column-step, row)) / run
			south := (height(column, row+step) - height(column, row-step)) / run
			facing := (1 + 0.55*(east+south)) / float32(math.Sqrt(float64(1+east*east+south*south)))
			brightness := 0.64 + 0.36*max(-0.3, facing)
			if depth := *shadow - p.nearness; depth > 0.3 {
				brightness *= 0.76
			}
			if brightness != brightness { // heights beyond float32
				brightness = 1
			}
			light[row*r.width+column], *shadow = brightness, max(*shadow, p.nearness)
		}
	}
	return light
}
