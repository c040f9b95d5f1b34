package report

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/atomicfile"
)

func TestUsersTextStaysText(t *testing.T) {
	const name = `"><script>alert(1)</script><img src=x>`
	page := Page{Title: name, Subject: name, Figures: []Figure{{name, name}}, Sections: []Section{{
		Heading: name, Text: []string{name}, Images: []Image{{Caption: name}},
		Shares: []Shares{{name, []Part{{Name: name, Points: 1}}}},
		Tables: []Table{{name, [][]any{{name, name}, {name, name}}, false}, {name, [][]any{{name, name}, {name, int64(1)}}, true}},
	}}}
	path := filepath.Join(t.TempDir(), "r.html")
	if err := page.Save(path, atomicfile.Options{}); err != nil {
		t.Fatal(err)
	}
	data, _ := os.ReadFile(path)
	if html := string(data); strings.Contains(html, "<script") || strings.Contains(html, "<img src=x") ||
		strings.Contains(html, "ZgotmplZ") || !strings.Contains(html, "&lt;script&gt;") || !IsPage(path) {
		t.Errorf("got %s", html)
	}
}

func TestConfidenceMapStaysBounded(t *testing.T) {
	const side = 600
	var points cloud.Points
	var index []int32
	var probabilities []float32
	for i := range side * side {
		p := float32(1)
		if i%side < 100 {
			p = 0.5
		}
		points.X, points.Y = append(points.X, float64(i%side-300)), append(points.Y, float64(i/side))
		index, probabilities = append(index, int32(i)), append(probabilities, 1-p, p)
	}
	var c Confidence
	c.Observe("a", &points, index, probabilities)
	grid := c.tiles["a"]
	if len(grid.cells) > maxCells || grid.at(-250, 9) != 0.5 || grid.at(250, 9) != 1 || !math.IsNaN(float64(grid.at(999, 0))) {
		t.Errorf("%d cells; confidences %v and %v", len(grid.cells), grid.at(-250, 9), grid.at(250, 9))
	}
}

func TestOnlyTheLeastCertainTilesKeepTheirMaps(t *testing.T) {
	var c Confidence
	for _, i := range []int{9, 3, 8, 0, 7, 2, 6, 5, 4, 1} {
		c.Observe(fmt.Sprint(i), &cloud.Points{X: []float64{0}, Y: []float64{0}}, []int32{0}, []float32{0.5 + float32(i)/32, 0})
		c.Finish(fmt.Sprint(i), i == 0)
	}
	if !slices.Equal(c.finished, strings.Split("123456", "")) || c.tiles["9"].cells != nil || c.mean("8") != 0.75 || c.mean("0").Defined() {
		t.Errorf("kept %v", c.finished)
	}
}
