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

func (p *plane) rows() simd.Lines    { return simd.Lines{Data: p.pixels, Step: 1, Next: p.width} }
func (p *plane) columns() simd.Lines { return simd.Lines{Data: p.pixels, Step: p.width, Next: 1} }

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

// apply maps src's rows by across and its columns by down, into dst, which may
// be src. Rows go first: memory streams them, and smoothing leaves few columns.
func (w *lineWork) apply(dst, src *plane, across, down operator) {
	w.between.resize(across.outputs(), src.height)
	w.lines(across, w.between.rows(), src.rows(), src.height)
	dst.resize(w.between.width, down.outputs())
	w.lines(down, dst.columns(), w.between.columns(), dst.width)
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
				to = w.strips[i%2].resize(simd.Strip, o.outputs()).columns()
			}
			simd.Combine(&to, &from, &o[i])
			from = to
		}
		line += advance
	}
}
