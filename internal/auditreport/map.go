package auditreport

import (
	"image"
	"image/color"
	"image/draw"
	"slices"
	"strconv"

	"github.com/polder/polder/audit"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/gonum/spatial/r2"
)

// outlined is how many buildings keep their outline for the map. With more, each is a few pixels at most.
const outlined = 5000

// mark is a building on the map.
type mark struct {
	box       r2.Box
	footprint []audit.Polygon
	colour    color.RGBA
}

func newMark(r *audit.Result, withOutline bool) mark {
	m := mark{box: boundsOf(r.Footprint), colour: pale}
	if withOutline {
		m.footprint = r.Footprint
	}
	if r.Flagged() {
		m.colour = red
	} else if r.Status != audit.Checked {
		m.colour = grey
	}
	return m
}

func drawMap(marks []mark, worst []*audit.Result) ([]byte, error) {
	var box r2.Box
	for _, m := range marks {
		if m.colour != grey { // a city model may reach far beyond its survey
			box = box.Union(m.box)
		}
	}
	s := newSheet(box, 800)
	for _, colour := range []color.RGBA{grey, pale, red} {
		var rings [][]r2.Vec
		for _, m := range marks {
			switch half := (r2.Vec{X: 1 / s.scale}); {
			case m.colour != colour || !s.shows(m.box):
			case len(marks) > outlined || r2.Norm(m.box.Size())*s.scale < 3:
				rings = append(rings, s.stroke(r2.Sub(m.box.Center(), half), r2.Add(m.box.Center(), half), 2))
			default:
				for _, polygon := range m.footprint {
					rings = append(rings, polygon...)
				}
			}
		}
		s.fill(rings, colour)
	}
	s.number(worst[:min(numbered, len(worst))])
	return s.encode()
}

func (s sheet) shows(box r2.Box) bool {
	left, bottom := s.place(box.Min)
	right, top := s.place(box.Max)
	return image.Rect(int(left), int(top), int(right)+1, int(bottom)+1).Overlaps(s.Rect)
}

// numbered is how many of the worst buildings get their place on the map.
const numbered = 20

// number leaves out a place that would cover an earlier one.
func (s sheet) number(worst []*audit.Result) {
	face := basicfont.Face7x13
	pen := font.Drawer{Dst: s, Src: image.White, Face: face}
	var taken []image.Rectangle
	for i, r := range worst {
		text := strconv.Itoa(i + 1)
		x, y := s.place(boundsOf(r.Roofs).Center())
		tag := image.Rect(0, 0, face.Advance*len(text)+3, face.Height)
		if tag = tag.Add(image.Pt(int(x)-tag.Dx()/2, int(y)-tag.Dy()/2)); slices.ContainsFunc(taken, tag.Overlaps) {
			continue
		}
		taken, pen.Dot = append(taken, tag), fixed.P(tag.Min.X+2, tag.Min.Y+face.Ascent)
		draw.Draw(s, tag, image.NewUniform(ink), image.Point{}, draw.Src)
		pen.DrawString(text)
	}
}
