package raster

import (
	"fmt"
	"image"
	"math"
	"os"
	"slices"
)

// MaxWindowSamples limits one Read, over all bands, to 1 GiB.
const MaxWindowSamples = 1 << 28

// Read returns a window of pixels, which may reach outside the file. A pixel is
// NaN outside the file, where its alpha or mask is zero, and where all its bands
// hold the nodata value. The file's scale and offset are applied.
func (f *File) Read(window image.Rectangle) (*Image, error) {
	if f.picture == nil || f.closed.Load() {
		return nil, fmt.Errorf("%s: %w", f.path, os.ErrClosed)
	}
	width, height := float64(window.Max.X)-float64(window.Min.X), float64(window.Max.Y)-float64(window.Min.Y)
	if width < 0 || height < 0 || max(width, 1)*max(height, 1)*float64(f.picture.samples) > MaxWindowSamples {
		return nil, fmt.Errorf("%s: cannot read %.0f×%.0f pixels at once; the limit is %d samples", f.path, width, height, MaxWindowSamples)
	}
	img := &Image{Grid: f.Sub(window)}
	if f.southUp {
		window.Min.Y, window.Max.Y = f.Height-window.Max.Y, f.Height-window.Min.Y
	}
	bands, err := f.readLayer(f.picture, window, f.missing)
	if err != nil {
		return nil, err
	}
	img.Bands = bands[:f.Bands]
	f.restorePartlyMissing(img.Bands)
	if f.alpha {
		hide(img.Bands, bands[f.Bands])
	}
	if f.mask != nil {
		if bands, err = f.readLayer(f.mask, window, math.NaN()); err != nil {
			return nil, err
		}
		hide(img.Bands, bands[0])
	}
	for b, band := range img.Bands {
		if f.scale[b] != 1 || f.offset[b] != 0 {
			for i, v := range band {
				band[i] = float32(float64(v)*f.scale[b] + f.offset[b])
			}
		}
		if f.southUp {
			flipRows(band, img.Width)
		}
	}
	return img, nil
}

func (f *File) readLayer(l *layer, window image.Rectangle, missing float64) ([][]float32, error) {
	bands := NewImage(Grid{Width: window.Dx(), Height: window.Dy()}, l.samples).Bands
	inside := window.Intersect(image.Rect(0, 0, l.width, l.height))
	for plane := range l.planes {
		for at := inside.Min; at.Y < inside.Max.Y; {
			p, covered := l.pieceAt(plane, at.X, at.Y)
			data, err := f.cache.get(p)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", f.path, err)
			}
			part := covered.Intersect(inside)
			for y := part.Min.Y; y < part.Max.Y && data != nil; y++ {
				row, start := data[(y-covered.Min.Y)*l.rowBytes():], (y-window.Min.Y)*window.Dx()+part.Min.X-window.Min.X
				for b := range l.interleaved() {
					// An alpha of 255 is opaque, even where 255 is also the nodata value.
					band, skip := plane+b, missing
					if band >= f.Bands {
						skip = math.NaN()
					}
					l.convert(bands[band][start:start+part.Dx()], row, part.Min.X-covered.Min.X, b, skip)
				}
			}
			if at.X = part.Max.X; at.X == inside.Max.X {
				at = image.Pt(inside.Min.X, part.Max.Y)
			}
		}
	}
	return bands, nil
}

// restorePartlyMissing keeps colours such as (255, 240, 230) under a nodata value of 255.
func (f *File) restorePartlyMissing(bands [][]float32) {
	if len(bands) == 1 || math.IsNaN(f.missing) || f.picture.format == formatFloat {
		return
	}
	for _, band := range bands {
		for i, v := range band {
			if isNaN(v) && slices.ContainsFunc(bands, func(other []float32) bool { return !isNaN(other[i]) }) {
				band[i] = float32(f.missing)
			}
		}
	}
}

func hide(bands [][]float32, opacity []float32) {
	for i, v := range opacity {
		if v == 0 || isNaN(v) {
			for _, band := range bands {
				band[i] = noData
			}
		}
	}
}

func flipRows(band []float32, width int) {
	slices.Reverse(band)
	for row := range slices.Chunk(band, max(width, 1)) {
		slices.Reverse(row)
	}
}
