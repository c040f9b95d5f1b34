package picture

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"
	"strconv"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// sheet is the page around a drawing. All its measures are multiples of the text's height, em.
type sheet struct {
	*image.RGBA
	face font.Face
	em   int
}

// entry is one item of a legend.
type entry struct {
	width int
	draw  func(x, baseline int)
}

// compose lays out the title, the drawing and, in as many lines as it needs, the legend.
func (d *drawing) compose(light []float32, places []Place) (*image.RGBA, error) {
	s, err := newSheet(max(13, d.Size/65))
	if err != nil {
		return nil, err
	}
	entries := append(d.legend(s), s.scaleBar(d.metres, d.Size), s.swatch(d.whereabouts(), nil))
	margin, line := s.em, 7*s.em/4
	inner := max(d.width, s.measure(d.Title))
	for _, e := range entries {
		inner = max(inner, e.width)
	}
	corner := image.Pt(margin+(inner-d.width)/2, margin)
	if d.Title != "" {
		corner.Y += line
	}
	starts, pen := make([]image.Point, len(entries)), image.Pt(margin, corner.Y+d.height+line)
	for i, e := range entries {
		if pen.X+e.width > margin+inner {
			pen = image.Pt(margin, pen.Y+line)
		}
		starts[i] = pen
		pen.X += e.width + 3*s.em/2
	}

	s.RGBA = image.NewRGBA(image.Rect(0, 0, inner+2*margin, pen.Y+margin))
	s.fill(s.Rect, paper)
	s.write(d.Title, margin, margin+s.em, ink)
	d.paint(s.RGBA, corner, light)
	for i, e := range entries {
		e.draw(starts[i].X, starts[i].Y)
	}
	for i, place := range places {
		s.mark(place.area.Add(corner), strconv.Itoa(i+1))
	}
	return s.RGBA, nil
}

func (d *drawing) legend(s *sheet) []entry {
	if d.Ramp != nil {
		entries := []entry{s.gradient(d.Ramp)}
		if slices.ContainsFunc(d.pixels, func(p pixel) bool { return p.filled && p.rated == 0 }) {
			entries = append(entries, s.swatch("left out", unrated))
		}
		return entries
	}
	var entries []entry
	var named []string
	for code, n := range d.codes {
		if n == 0 {
			continue
		}
		if name, colour := Style(uint8(code), d.Classes); !slices.Contains(named, name) {
			entries, named = append(entries, s.swatch(name, colour)), append(named, name)
		}
	}
	return entries
}

func (d *drawing) whereabouts() string {
	w := d.window
	if s := d.Section; s != nil {
		return fmt.Sprintf("from (%.0f, %.0f) to (%.0f, %.0f), heights %.0f to %.0f m", s.X1, s.Y1, s.X2, s.Y2, w.MinY, w.MaxY)
	}
	return fmt.Sprintf("x %.0f to %.0f, y %.0f to %.0f", w.MinX, w.MaxX, w.MinY, w.MaxY)
}

func newSheet(em int) (*sheet, error) {
	parsed, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return nil, err
	}
	face, err := opentype.NewFace(parsed, &opentype.FaceOptions{Size: float64(em), DPI: 72, Hinting: font.HintingFull})
	return &sheet{face: face, em: em}, err
}

func (s *sheet) measure(text string) int { return font.MeasureString(s.face, text).Ceil() }

func (s *sheet) write(text string, x, baseline int, colour color.Color) {
	(&font.Drawer{Dst: s.RGBA, Src: image.NewUniform(colour), Face: s.face, Dot: fixed.P(x, baseline)}).DrawString(text)
}

func (s *sheet) fill(area image.Rectangle, colour color.Color) {
	draw.Draw(s.RGBA, area, image.NewUniform(colour), image.Point{}, draw.Src)
}

// bar returns the place of a bar that stands as tall as the capitals on a baseline.
func (s *sheet) bar(x, baseline, width int) image.Rectangle {
	return image.Rect(x, baseline-4*s.em/5, x+width, baseline+s.em/10)
}

// swatch is a text, after a square of its colour unless that is nil.
func (s *sheet) swatch(text string, colour color.Color) entry {
	indent := 0
	if colour != nil {
		indent = 4 * s.em / 3
	}
	return entry{indent + s.measure(text), func(x, baseline int) {
		if colour != nil {
			s.fill(s.bar(x, baseline, s.em), colour)
		}
		s.write(text, x+indent, baseline, ink)
	}}
}

func (s *sheet) gradient(ramp *Ramp) entry {
	before, after, length := ramp.title+":  "+ramp.cold+" ", " "+ramp.hot, 7*s.em
	return entry{s.measure(before) + length + s.measure(after), func(x, baseline int) {
		s.write(before, x, baseline, ink)
		x += s.measure(before)
		for i := range length {
			s.fill(s.bar(x+i, baseline, 1), ramp.colour(ramp.full*float32(i)/float32(length-1)))
		}
		s.write(after, x+length, baseline, ink)
	}}
}

func (s *sheet) scaleBar(metresPerPixel float64, size int) entry {
	metres := roundLength(metresPerPixel * float64(size) / 6)
	length, text := int(metres/metresPerPixel+0.5), fmt.Sprintf(" %g m", metres)
	if metres >= 1000 {
		text = fmt.Sprintf(" %g km", metres/1000)
	}
	return entry{length + s.measure(text), func(x, baseline int) {
		s.fill(image.Rect(x, baseline-s.em/2, x+length, baseline), ink)
		s.fill(image.Rect(x+1, baseline-s.em/2, x+length-1, baseline-s.em/6), paper)
		s.write(text, x+length, baseline, ink)
	}}
}

// roundLength returns the longest of 1, 2 or 5 times a power of ten that fits.
func roundLength(limit float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(limit))))
	for _, digit := range []float64{5, 2} {
		if digit*power <= limit {
			return digit * power
		}
	}
	return power
}

// mark outlines an area and tags it.
func (s *sheet) mark(area image.Rectangle, tag string) {
	const stroke = 2
	outer := area.Inset(-stroke)
	for _, edge := range []image.Rectangle{
		image.Rect(outer.Min.X, outer.Min.Y, outer.Max.X, area.Min.Y), image.Rect(outer.Min.X, area.Max.Y, outer.Max.X, outer.Max.Y),
		image.Rect(outer.Min.X, outer.Min.Y, area.Min.X, outer.Max.Y), image.Rect(area.Max.X, outer.Min.Y, outer.Max.X, outer.Max.Y),
	} {
		s.fill(edge, ink)
	}
	top := max(0, outer.Min.Y-s.em-stroke)
	s.fill(image.Rect(outer.Min.X, top, outer.Min.X+s.measure(tag)+s.em/2, top+s.em+stroke), ink)
	s.write(tag, outer.Min.X+s.em/4, top+s.em-1, paper)
}
