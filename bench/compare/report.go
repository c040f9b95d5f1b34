package main

import (
	"fmt"
	"image/color"
	"os"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/polder/polder/internal/quantity"
)

func table(rows []row) string {
	text := "| Job | Polder, points/s | Best peer, points/s | Ratio | Peak MiB, Polder / peers |\n|---|--:|---|--:|--:|\n"
	for _, r := range rows {
		peer, rate := r.bestPeer()
		text += fmt.Sprintf("| %s | %s | %s, %s | %.1f× | %d / %d |\n", r.Title, quantity.Rounded(r.Ours.PointsPerSecond),
			peer, quantity.Rounded(rate), r.ratio(), r.Ours.PeakMiB, r.Theirs.PeakMiB)
	}
	return text
}

func replaceTable(path, device, table string) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	open, end := "<!-- "+device+" table -->\n", "<!-- end of table -->"
	before, rest, opened := strings.Cut(string(page), open)
	_, after, ended := strings.Cut(rest, end)
	if !opened || !ended {
		return fmt.Errorf("%s has no table between %q and %q", path, open, end)
	}
	return os.WriteFile(path, []byte(before+open+table+end+after), 0o666)
}

func drawRatios(path string, rows []row) error {
	var titles []string
	var ratios plotter.Values
	var labels plotter.XYLabels
	for _, r := range slices.Backward(rows) {
		labels.XYs = append(labels.XYs, plotter.XY{X: r.ratio(), Y: float64(len(titles))})
		labels.Labels = append(labels.Labels, fmt.Sprintf("%.1f×", r.ratio()))
		titles, ratios = append(titles, r.Title), append(ratios, r.ratio())
	}
	bars, err := plotter.NewBarChart(ratios, vg.Points(11))
	if err != nil {
		return err
	}
	bars.Horizontal, bars.Color, bars.LineStyle.Width = true, color.RGBA{R: 38, G: 110, B: 170, A: 255}, 0
	figures, err := plotter.NewLabels(labels)
	if err != nil {
		return err
	}
	figures.Offset = vg.Point{X: 3, Y: -3}

	p := plot.New()
	p.X.Label.Text = "Polder's speed over the best peer's, on " + rows[0].Ours.Device
	p.Add(bars, figures)
	p.NominalY(titles...)
	p.X.Max *= 1.08
	return p.Save(7*vg.Inch, vg.Points(float64(17*len(rows)+50)), path)
}
