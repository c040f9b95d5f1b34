// Package picture draws point clouds as shaded maps and cross-sections, in memory that does not grow with them.
package picture

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"

	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/metrics"
)

// The range and default of Options.Size.
const (
	MinSize     = 100
	DefaultSize = 1400
	MaxSize     = 6000
)

// Options says what part of a cloud to draw, and how large.
type Options struct {
	Size     int // of the longer side, in pixels and without the legend
	Title    string
	Window   *Window  // in metres; nil for the whole cloud
	Section  *Section // draws this in place of a map
	Places   int      // how many of the hottest places to number
	Progress func(done, total int64)
}

// Picture is a drawing with its title, legend and scale bar.
type Picture struct {
	Image  *image.RGBA
	Places []Place
}

// ErrEmpty is wrapped by the error for a view with nothing in it.
var ErrEmpty = errors.New("there are no points to draw")

// Draw draws the source. Noise and withheld points are left out.
func Draw(ctx context.Context, source Source, opts Options) (*Picture, error) {
	opts.Size = cmp.Or(opts.Size, DefaultSize)
	if err := opts.check(); err != nil {
		return nil, err
	}
	d := &drawing{Source: source, Options: opts, project: fromAbove}
	if opts.Section != nil {
		d.project = opts.Section.projection()
	}
	if err := d.frameAndFill(ctx); err != nil {
		return nil, err
	}
	spacing := d.spacing()
	if spacing == 0 {
		info := source.Info
		return nil, fmt.Errorf("%s: %w; the cloud has %d, within x %.0f to %.0f m and y %.0f to %.0f m",
			info.Path, ErrEmpty, info.Count, info.Min[0], info.Max[0], info.Min[1], info.Max[1])
	}
	picture := &Picture{Places: d.hottestPlaces(opts.Places)}
	var light []float32
	if opts.Section != nil {
		d.spread(1.5, 1.5)
	} else {
		radius := 0.9 * spacing
		d.spread(radius, max(radius, min(3.5*spacing, 2/d.metres)))
		d.fillPinholes()
		light = d.light(max(1, int(radius+0.5)))
	}
	var err error
	picture.Image, err = d.compose(light, picture.Places)
	return picture, err
}

// PNG returns the picture as a file.
func (p *Picture) PNG() ([]byte, error) {
	var file bytes.Buffer
	err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, p.Image)
	return file.Bytes(), err
}

// Save writes the picture as a PNG, whole or not at all.
func (p *Picture) Save(path string, opts atomicfile.Options) error {
	data, err := p.PNG()
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, opts, data)
}

func (o Options) check() error {
	positive := func(v float64) bool { return v > 0 && !math.IsInf(v, 0) }
	switch {
	case o.Size < MinSize || o.Size > MaxSize:
		return fmt.Errorf("a picture's size must be %d to %d pixels, not %d", MinSize, MaxSize, o.Size)
	case o.Window != nil && o.Section != nil:
		return errors.New("a picture shows either a window of the map or a section")
	case o.Window != nil && !(positive(o.Window.width()) && positive(o.Window.height())):
		return errors.New("a window runs from its lowest x and y to its highest")
	case o.Section != nil && !(positive(o.Section.length()) && positive(o.Section.Thickness)):
		return errors.New("a section needs two different ends and a thickness above 0")
	}
	return nil
}

type drawing struct {
	Source
	Options
	*raster
	project projection
	seen    sample
	codes   [256]int64 // the points drawn, by code
}

// frameAndFill trusts the header's bounds for one scan, and scans again only if the points prove them a bad frame.
func (d *drawing) frameAndFill(ctx context.Context) error {
	window := Window{d.Info.Min[0], d.Info.Min[1], max(d.Info.Min[0], d.Info.Max[0]), max(d.Info.Min[1], d.Info.Max[1])}
	if d.Window != nil {
		window = *d.Window
	} else if d.Section != nil {
		window = Window{}
	}
	if err := d.fill(ctx, window); err != nil || d.Window != nil || len(d.seen.x) == 0 {
		return err
	}
	bulk := d.seen.bulk()
	side := max(bulk.width(), bulk.height(), 1)
	if d.Section != nil {
		return d.fill(ctx, Window{0, bulk.MinY - 1 - bulk.height()/20, d.Section.length(), bulk.MaxY + 1 + bulk.height()/20})
	}
	if window.holds(bulk, side/100) && bulk.holds(window, side/4) {
		return nil
	}
	margin := side / 50
	return d.fill(ctx, Window{bulk.MinX - margin, bulk.MinY - margin, bulk.MaxX + margin, bulk.MaxY + margin})
}

func (d *drawing) fill(ctx context.Context, window Window) error {
	d.raster, d.seen, d.codes = newRaster(window, d.Size), sample{}, [256]int64{}
	return d.Scan(ctx, func(b *cloudio.Batch, heat []float32) error {
		for i, code := range b.Class {
			x, y, nearness, seen := d.project(b, i)
			if !seen || b.Withheld[i] || metrics.IsNoise(code) {
				continue
			}
			d.seen.add(x, y)
			if p := d.at(x, y); p != nil {
				point := pixel{nearness: float32(nearness), code: code}
				if heat != nil && heat[i] >= 0 {
					point.heat, point.rated = heat[i], 1
				}
				p.merge(&point)
				d.codes[code]++
			}
		}
		if d.Progress != nil {
			d.Progress(b.First+int64(b.Len()), d.Info.Count)
		}
		return nil
	})
}

// paint colours the raster into a canvas, from a corner on.
func (d *drawing) paint(canvas *image.RGBA, corner image.Point, light []float32) {
	var palette [256]color.RGBA
	for code, n := range d.codes {
		if n > 0 {
			_, palette[code] = Style(uint8(code), d.Classes)
		}
	}
	for i := range d.pixels {
		p, colour := &d.pixels[i], nothing
		if p.filled {
			brightness := float32(1)
			if light != nil {
				brightness = light[i]
			}
			switch {
			case d.Ramp == nil:
				colour = lit(palette[p.code], brightness)
			case p.rated == 0:
				colour = lit(unrated, brightness)
			default:
				colour = lit(d.Ramp.colour(p.heat/p.rated), (1+brightness)/2) // soft shade, so that the heat stands out
			}
		}
		canvas.SetRGBA(corner.X+i%d.width, corner.Y+i/d.width, colour)
	}
}
