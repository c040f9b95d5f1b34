// Package report writes what a command did as one HTML page that needs no other file and runs no script.
package report

import (
	"bufio"
	"bytes"
	"cmp"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"image/color"
	"math"
	"os"

	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/picture"
	"github.com/polder/polder/internal/table"
)

// Page is a report. All its strings are shown as text.
type Page struct {
	Title, Subject string
	Figures        []Figure
	Sections       []Section
}

// Figure is a headline number.
type Figure struct {
	Name  string
	Value any
}

// Section is a heading and, in this order, whichever of the rest it has.
type Section struct {
	Heading string
	Text    []string
	Shares  []Shares
	Images  []Image
	Tables  []Table
}

// Table has a header as its first row, and a heading as each row's first cell.
type Table struct {
	Caption string
	Rows    [][]any
	// Shaded marks a confusion matrix, whose counts are tinted by their share of the row.
	Shaded bool
}

// Shares is a bar that is divided among classes.
type Shares struct {
	Name  string
	Parts []Part
}

// Part is one class's count.
type Part struct {
	Name   string
	Colour color.RGBA
	Points int64
}

// Image is a PNG and what it shows.
type Image struct {
	Caption string
	PNG     []byte
}

// AddImage appends a picture to the section.
func (s *Section) AddImage(caption string, drawn *picture.Picture) error {
	data, err := drawn.PNG()
	s.Images = append(s.Images, Image{caption, data})
	return err
}

//go:embed page.html
var pageTemplate string

// Save writes the page, whole or not at all.
func (p *Page) Save(path string, opts atomicfile.Options) error {
	layout, err := template.New("page").Funcs(template.FuncMap{
		"text": table.Text, "source": imageSource, "tint": tint, "percent": percent,
		"hex": func(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, opts, func(file *os.File) error {
		buffered := bufio.NewWriter(file)
		return cmp.Or(layout.Execute(buffered, p), buffered.Flush())
	})
}

// IsPage reports whether path holds a page that Save wrote.
func IsPage(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := bufio.NewReader(file).Peek(200)
	return bytes.Contains(start, []byte(`<meta name="generator" content="Polder report">`))
}

// imageSource gives the whole attribute, which spares megabytes of base64 a pass through the escaper.
func imageSource(png []byte) template.HTMLAttr {
	return template.HTMLAttr(`src="data:image/png;base64,` + base64.StdEncoding.EncodeToString(png) + `"`)
}

func percent(shares Shares, part Part) string {
	var total int64
	for _, other := range shares.Parts {
		total += other.Points
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part.Points)/float64(max(1, total)))
}

// tint returns the background of a count in a confusion matrix: green on the diagonal and red off it.
func tint(row []any, rowIndex, column int) string {
	var total int64
	for _, cell := range row {
		count, _ := cell.(int64)
		total += count
	}
	count, _ := row[column].(int64)
	hue := "#d0101c"
	if column == rowIndex {
		hue = "#2f855a"
	}
	return fmt.Sprintf("%s%02x", hue, int(120*math.Sqrt(float64(count)/float64(max(1, total)))))
}
