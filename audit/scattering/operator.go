package scattering

import (
	"github.com/polder/polder/audit/internal/simd"
)

// plane is an image of eight complex channels, one for each orientation.
type plane struct {
	width, height int
	pixels        []simd.Complex
}

// resize reuses the plane's memory, and leaves its pixels undefined.
func (p *plane) resize(width, height int) *plane {
	if p.width, p.height = width, height; cap(p.pixels) < width*height {
		p.pixels = make([]simd.Complex, width*height)
	}
	p.pixels = p.pixels[:width*height]
	return p
}

func (p *plane) row(y int) []simd.Complex { return p.pixels[y*p.width:][:p.width] }

// operator is a linear map on a line of pixels, as a product of sparse stages.
// Fourier transforms and smoothing are both of this form.
type operator []simd.Matrix

func (o operator) outputs() int { return o[len(o)-1].Rows() }

// lineWork holds the buffers for applying operators.
type lineWork struct {
	// When cancelled is closed, operators stop and leave their results undefined.
	cancelled <-chan struct{}
	between   plane
	strips    [2]plane
}

// apply maps src's columns by down and its rows by across, into dst, which may be src.
func (w *lineWork) apply(dst, src *plane, across, down operator) {
	w.between.resize(src.width, down.outputs())
	w.lines(down, simd.Lines{Data: w.between.pixels, Step: src.width, Next: 1}, simd.Lines{Data: src.pixels, Step: src.width, Next: 1}, src.width)
	dst.resize(across.outputs(), w.between.height)
	w.lines(across, simd.Lines{Data: dst.pixels, Step: 1, Next: dst.width}, simd.Lines{Data: w.between.pixels, Step: 1, Next: w.between.width}, dst.height)
}

// lines takes each strip of lines through all stages while it is in the cache.
func (w *lineWork) lines(o operator, dst, src simd.Lines, count int) {
	for line := 0; line < count; {
		select {
		case <-w.cancelled:
			return
		default:
		}
		// The last strip overlaps the one before. Lines too few for a strip go one by one.
		first, advance := min(line, count-simd.Strip), simd.Strip
		from, last := src, dst
		if first < 0 {
			first, advance, from.Next, last.Next = line, 1, 0, 0
		}
		from.Data, last.Data = src.Data[first*src.Next:], dst.Data[first*dst.Next:]
		for i := range o {
			to := last
			if i < len(o)-1 {
				to = simd.Lines{Data: w.strips[i%2].resize(simd.Strip, o.outputs()).pixels, Step: simd.Strip, Next: 1}
			}
			simd.Combine(&to, &from, &o[i])
			from = to
		}
		line += advance
	}
}
