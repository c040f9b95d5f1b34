// Package raster reads and writes GeoTIFF surface models and orthophotos.
//
// A File is read by window through a bounded cache that all files share, so
// its size does not matter. It may be TIFF or BigTIFF, in tiles or strips, with integer or
// floating-point samples, uncompressed or in LZW, deflate, ZSTD, PackBits or
// JPEG.
// Samples arrive as float32, with NaN wherever there is no data.
package raster

import (
	"image"
	"math"
	"slices"
)

// Grid places pixels on the map, north up: rows run from Top southwards.
// Distances are in the units of the CRS, and both pixel sizes are positive.
type Grid struct {
	Width, Height           int
	Left, Top               float64 // the outer corner of the first pixel
	PixelWidth, PixelHeight float64
}

// Bounds returns the grid's outer edges.
func (g Grid) Bounds() (minX, minY, maxX, maxY float64) {
	return g.Left, g.Top - float64(g.Height)*g.PixelHeight, g.Left + float64(g.Width)*g.PixelWidth, g.Top
}

// Centre returns the map position of a pixel's centre.
func (g Grid) Centre(column, row int) (x, y float64) {
	return g.Left + (float64(column)+0.5)*g.PixelWidth, g.Top - (float64(row)+0.5)*g.PixelHeight
}

// Window returns the pixels that cover a box on the map. It may reach outside the grid.
func (g Grid) Window(minX, minY, maxX, maxY float64) image.Rectangle {
	index := func(v float64) int { return int(max(min(v, 1<<30), -1<<30)) }
	return image.Rect(
		index(math.Floor((minX-g.Left)/g.PixelWidth)), index(math.Floor((g.Top-maxY)/g.PixelHeight)),
		index(math.Ceil((maxX-g.Left)/g.PixelWidth)), index(math.Ceil((g.Top-minY)/g.PixelHeight)))
}

// Sub returns the grid of a window.
func (g Grid) Sub(window image.Rectangle) Grid {
	g.Width, g.Height = window.Dx(), window.Dy()
	g.Left += float64(window.Min.X) * g.PixelWidth
	g.Top -= float64(window.Min.Y) * g.PixelHeight
	return g
}

func (g Grid) rectangle() image.Rectangle { return image.Rect(0, 0, g.Width, g.Height) }

func (g Grid) valid() bool {
	minX, minY, maxX, maxY := g.Bounds()
	return g.Width > 0 && g.Height > 0 && minX < maxX && minY < maxY && !math.IsInf(maxX-minX+maxY-minY, 0)
}

// Image holds a grid's samples, row by row in each band. NaN means no data.
type Image struct {
	Grid
	Bands [][]float32
}

var noData = float32(math.NaN())

// NewImage returns an image with no data anywhere.
func NewImage(grid Grid, bands int) *Image {
	img := &Image{Grid: grid}
	for range bands {
		img.Bands = append(img.Bands, slices.Repeat([]float32{noData}, max(grid.Width, 0)*max(grid.Height, 0)))
	}
	return img
}

func isNaN(v float32) bool { return math.IsNaN(float64(v)) }
