package picture

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// Chart is a plot of lines.
type Chart struct {
	Title, XLabel, YLabel string
	Series                []Series
}

// Series is one line. Values that are not finite are skipped.
type Series struct {
	Name   string
	X, Y   []float64
	Colour color.Color // nil takes the next of a fixed few
}

// Add extends the line of that name, which it starts if need be.
func (c *Chart) Add(name string, x, y float64) {
	at := slices.IndexFunc(c.Series, func(s Series) bool { return s.Name == name })
	if at < 0 {
		at, c.Series = len(c.Series), append(c.Series, Series{Name: name})
	}
	c.Series[at].X, c.Series[at].Y = append(c.Series[at].X, x), append(c.Series[at].Y, y)
}

// Draw draws the chart, 960 by 640 pixels.
func (c *Chart) Draw() (*Picture, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = c.Title, c.XLabel, c.YLabel
	p.Title.TextStyle.Font.Variant, p.Legend.TextStyle.Font.Variant = "Sans", "Sans"
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font.Variant, axis.Tick.Label.Font.Variant = "Sans", "Sans"
	}
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, rgb(0xe2e5e8)
	p.Add(grid)

	const fewPoints = 12
	var ticks plot.ConstantTicks
	legendWidth := vg.Length(0)
	for i, series := range c.Series {
		line, dots, err := plotter.NewLinePoints(series.finite())
		if err != nil {
			return nil, err
		}
		if line.Color, line.Width = series.Colour, 1.5; line.Color == nil {
			line.Color = rgb([...]uint32{0x2b6cb0, 0xdd6b20, 0x2f855a, 0x805ad5, 0xc53030, 0x22282e, 0x35b8c4, 0xb7a000, 0xd37295}[i%9])
		}
		if p.Add(line); len(series.X) <= fewPoints {
			dots.Shape, dots.Color = draw.CircleGlyph{}, line.Color
			p.Add(dots)
		}
		for j := len(ticks); j < len(series.X); j++ {
			ticks = append(ticks, plot.Tick{Value: series.X[j], Label: fmt.Sprint(series.X[j])})
		}
		if series.Name != "" {
			p.Legend.Add(series.Name, line)
			legendWidth = max(legendWidth, p.Legend.TextStyle.Width(series.Name)+2*p.Legend.ThumbnailWidth)
		}
	}
	if len(ticks) <= fewPoints {
		p.X.Tick.Marker = ticks
	}

	const margin = 8
	pixels := image.NewRGBA(image.Rect(0, 0, 960, 640))
	canvas := vgimg.NewWith(vgimg.UseImage(pixels), vgimg.UseDPI(160))
	p.Legend.Top, p.Legend.XOffs = true, legendWidth // beside the lines, where it hides none
	p.Draw(draw.Crop(draw.New(canvas), margin, -margin-legendWidth, margin, -margin))
	return &Picture{Image: canvas.Image().(*image.RGBA)}, nil
}

func (s Series) finite() plotter.XYs {
	var points plotter.XYs
	for i, y := range s.Y {
		if !math.IsNaN(y) && !math.IsInf(y, 0) {
			points = append(points, plotter.XY{X: s.X[i], Y: y})
		}
	}
	return points
}
