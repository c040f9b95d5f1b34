package scattering

import (
	"context"
	"sync"

	"github.com/polder/polder/audit/internal/simd"
)

// cascade is one run of the transform. The eight orientations of a wavelet go
// through it side by side, in the lanes of a plane. A plane filtered at scale j
// is subsampled by 2ʲ, which is called its level.
type cascade struct {
	*bank
	lineWork
	emit     func(values []float32)
	spectrum plane                 // of the image, in lane 0
	first    [scales]plane         // the first order's moduli, then their spectra
	second   [orientations]plane   // per first orientation; Translation needs only one
	means    [angularFilters]plane // RotoTranslation's second order
	maps     plane
	values   []float32
}

var cascades = sync.Pool{New: func() any { return new(cascade) }}

// scatter hands each map to emit, which may overwrite it but not keep it.
func scatter(ctx context.Context, pixels []float32, width, height int, kind Kind, emit func(values []float32)) error {
	c := cascades.Get().(*cascade)
	defer cascades.Put(c)
	c.emit, c.cancelled = emit, ctx.Done()
	// A bank too large for the cache still serves the next band of its image.
	if c.bank == nil || c.width != paddedLength(width) || c.height != paddedLength(height) {
		bank, err := bankFor(ctx, paddedLength(width), paddedLength(height))
		if err != nil {
			return err
		}
		c.bank = bank
	}

	c.pad(pixels, width, height)
	c.smooth(&c.spectrum, 0)
	c.emitLanes(&c.maps, 1)
	c.apply(&c.spectrum, &c.spectrum, c.across.forward[0], c.down.forward[0])
	for scale := range scales {
		if err := ctx.Err(); err != nil {
			return err
		}
		moduli := &c.first[scale]
		c.convolve(moduli, &c.spectrum, 0, 0, scale)
		simd.Modulus(moduli.pixels)
		if c.smooth(moduli, scale); kind == Translation {
			c.emitLanes(&c.maps, orientations)
		} else {
			c.emitFirstInvariants()
		}
	}
	for level := range scales - 1 {
		c.apply(&c.first[level], &c.first[level], c.across.forward[level], c.down.forward[level])
		secondOrder := c.emitSecondOrder
		if kind == RotoTranslation {
			secondOrder = c.emitSecondInvariants
		}
		if err := secondOrder(ctx, level); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *cascade) emitSecondOrder(ctx context.Context, level int) error {
	for lane := range orientations {
		for scale := level + 1; scale < scales; scale++ {
			if err := ctx.Err(); err != nil {
				return err
			}
			c.convolve(&c.second[0], &c.first[level], lane, level, scale)
			simd.Modulus(c.second[0].pixels)
			c.smooth(&c.second[0], scale)
			c.emitLanes(&c.maps, orientations)
		}
	}
	return nil
}

// paddedLength leaves a margin of one map pixel on each side, around at least one.
func paddedLength(n int) int { return (max(n/stride, 1) + 2) * stride }

// pad mirrors the image into the margins.
func (c *cascade) pad(pixels []float32, width, height int) {
	mirror := func(i, n, padded int) int {
		i = wrap(i-(padded-n)/2, max(2*n-2, 1))
		return min(i, 2*n-2-i)
	}
	clear(c.spectrum.resize(c.width, c.height).pixels)
	columns := make([]int, c.width)
	for x := range columns {
		columns[x] = mirror(x, width, c.width)
	}
	for y := range c.height {
		from, to := pixels[mirror(y, height, c.height)*width:], c.spectrum.row(y)
		for x, column := range columns {
			to[x].Re[0] = from[column]
		}
	}
}

// convolve filters one lane of a spectrum at a level by the wavelets of a
// scale. Folding the product's spectrum subsamples the result.
func (c *cascade) convolve(dst, spectrum *plane, lane, level, scale int) {
	clear(dst.resize(c.width>>scale, c.height>>scale).pixels)
	filters := c.wavelets[scale][level]
	for y := range dst.height {
		for source := y; source < spectrum.height; source += dst.height {
			for at := source * spectrum.width; at < (source+1)*spectrum.width; at += dst.width {
				simd.AddProduct(dst.row(y), spectrum.pixels[at:], lane, filters[at:])
			}
		}
	}
	c.apply(dst, dst, c.across.inverse[scale], c.down.inverse[scale])
}

// smooth averages a plane into c.maps, without the margins.
func (c *cascade) smooth(p *plane, level int) {
	c.apply(&c.maps, p, c.across.smooth[level], c.down.smooth[level])
}

func (c *cascade) emitLanes(p *plane, lanes int) {
	for lane := range lanes {
		c.values = c.values[:0]
		for i := range p.pixels {
			c.values = append(c.values, p.pixels[i].Re[lane])
		}
		c.emit(c.values)
	}
}
