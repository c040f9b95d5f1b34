package auditreport

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"

	"github.com/polder/polder/audit"
	"golang.org/x/image/vector"
	"gonum.org/v1/gonum/spatial/r2"
)

var (
	ink  = color.RGBA{34, 40, 46, 255}
	red  = color.RGBA{200, 40, 40, 255}
	blue = color.RGBA{33, 102, 172, 255}
	pale = color.RGBA{140, 180, 215, 255}
	grey = color.RGBA{205, 208, 212, 255}
)

// sheet is a picture of part of the map.
type sheet struct {
	*image.RGBA
	corner r2.Vec  // the top left, on the map
	scale  float64 // pixels per metre
}

func newSheet(box r2.Box, longestSide float64) sheet {
	const margin = 16 // pixels
	size := box.Size()
	scale := longestSide / max(size.X, size.Y, 1)
	s := sheet{
		image.NewRGBA(image.Rect(0, 0, int(size.X*scale)+2*margin, int(size.Y*scale)+2*margin)),
		r2.Vec{X: box.Min.X - margin/scale, Y: box.Max.Y + margin/scale}, scale,
	}
	draw.Draw(s, s.Rect, image.White, image.Point{}, draw.Src)
	return s
}

func (s sheet) place(v r2.Vec) (x, y float32) {
	return float32((v.X - s.corner.X) * s.scale), float32((s.corner.Y - v.Y) * s.scale)
}

// fill paints the rings, given on the map.
func (s sheet) fill(rings [][]r2.Vec, colour color.RGBA) {
	path := vector.NewRasterizer(s.Rect.Dx(), s.Rect.Dy())
	for _, ring := range rings {
		path.MoveTo(s.place(ring[0]))
		for _, v := range ring[1:] {
			path.LineTo(s.place(v))
		}
		path.ClosePath()
	}
	path.Draw(s.RGBA, s.Rect, image.NewUniform(colour), image.Point{})
}

// stroke returns the ring that draws a line of a width in pixels.
func (s sheet) stroke(from, to r2.Vec, width float64) []r2.Vec {
	side := r2.Scale(width/2/s.scale, r2.Unit(r2.Vec{X: to.Y - from.Y, Y: from.X - to.X}))
	return []r2.Vec{r2.Add(from, side), r2.Add(to, side), r2.Sub(to, side), r2.Sub(from, side)}
}

func (s sheet) encode() ([]byte, error) {
	var data bytes.Buffer
	err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&data, s.RGBA)
	return data.Bytes(), err
}

func boundsOf(polygons []audit.Polygon) r2.Box {
	box := r2.Box{Min: polygons[0][0][0], Max: polygons[0][0][0]}
	for _, polygon := range polygons {
		for _, v := range polygon[0] {
			box = r2.NewBox(min(box.Min.X, v.X), min(box.Min.Y, v.Y), max(box.Max.X, v.X), max(box.Max.Y, v.Y))
		}
	}
	return box
}

// fullScale is the residual, in metres, that gets the strongest colour.
const fullScale = 2

func residualColour(metres float64) color.RGBA {
	strength, full := min(1, math.Abs(metres)/fullScale), red
	if metres < 0 {
		full = blue
	}
	blend := func(value uint8) uint8 { return uint8(255 - strength*float64(255-value)) }
	return color.RGBA{blend(full.R), blend(full.G), blend(full.B), 255}
}

func drawBuilding(r *audit.Result) ([]byte, error) {
	s := newSheet(boundsOf(r.Roofs), 280)
	var roofs, lines [][]r2.Vec
	for _, polygon := range r.Roofs {
		for _, ring := range polygon {
			roofs = append(roofs, ring)
			for i, v := range ring {
				lines = append(lines, s.stroke(v, ring[(i+1)%len(ring)], 1.2))
			}
		}
	}
	s.fill(roofs, grey)
	if residual := r.Residual; residual != nil {
		for y := range s.Rect.Dy() {
			row := int(math.Floor((residual.Top - s.corner.Y + (float64(y)+0.5)/s.scale) / residual.PixelHeight))
			for x := range s.Rect.Dx() {
				column := int(math.Floor((s.corner.X + (float64(x)+0.5)/s.scale - residual.Left) / residual.PixelWidth))
				if !image.Pt(column, row).In(image.Rect(0, 0, residual.Width, residual.Height)) {
					continue
				}
				if metres := float64(residual.Bands[0][row*residual.Width+column]); !math.IsNaN(metres) {
					s.SetRGBA(x, y, residualColour(metres))
				}
			}
		}
	}
	if centre := (r2.Vec{X: r.Worst.X, Y: r.Worst.Y}); !math.IsNaN(centre.X) {
		for _, arm := range []r2.Vec{{X: 6 / s.scale, Y: 6 / s.scale}, {X: 6 / s.scale, Y: -6 / s.scale}} {
			lines = append(lines, s.stroke(r2.Sub(centre, arm), r2.Add(centre, arm), 3))
		}
	}
	s.fill(lines, ink)
	return s.encode()
}
