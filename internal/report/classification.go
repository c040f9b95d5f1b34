package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/polder/polder/classify"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/picture"
	"github.com/polder/polder/metrics"
)

// Classification reports a run's class shares and tiles, and maps the tiles of which it was least certain.
func Classification(ctx context.Context, subject string, results []classify.Result, classes metrics.Classes, confidence *Confidence, opts cloudio.Options) (*Page, error) {
	var points int64
	codes := map[uint8]int64{}
	for _, result := range results {
		points += result.Points
		for code, n := range result.Classes {
			codes[code] += n
		}
	}
	page := &Page{Title: "Classification", Subject: subject, Figures: []Figure{{"Points", points}, {"Tiles", len(results)}}}
	if mean := confidence.overallMean(); mean.Defined() {
		page.Figures = append(page.Figures, Figure{"Mean confidence", mean})
	}
	page.Sections = []Section{{Heading: "Classes", Shares: []Shares{sharesOf(codes, classes)}}}

	urgency := func(r classify.Result) metrics.Score {
		if r.Status == classify.Failed {
			return -1
		}
		if mean := confidence.mean(r.Input); mean.Defined() {
			return mean
		}
		return 2
	}
	results = slices.SortedStableFunc(slices.Values(results), func(a, b classify.Result) int { return cmp.Compare(urgency(a), urgency(b)) })
	if len(results) > 1 || slices.ContainsFunc(results, hasFailed) {
		page.Sections = append(page.Sections, tileList(results, confidence))
	}
	done := slices.DeleteFunc(results, hasFailed)
	for _, result := range done[:min(len(done), mappedTiles)] {
		section, err := confidenceSection(ctx, result, classes, confidence.tiles[result.Input], opts)
		if err != nil {
			return nil, err
		}
		page.Sections = append(page.Sections, section)
	}
	return page, nil
}

func hasFailed(r classify.Result) bool { return r.Status == classify.Failed }

// written returns the scheme in which only the codes that a model writes have its names, so that codes that were
// kept from the input show as themselves.
func written(classes metrics.Classes) metrics.Classes {
	own := slices.Clone(classes)
	for i := range own {
		own[i].Codes = []int{int(own[i].Code)}
	}
	return own
}

func sharesOf(codes map[uint8]int64, classes metrics.Classes) (shares Shares) {
	for _, code := range slices.Sorted(maps.Keys(codes)) {
		name, colour := picture.Style(code, written(classes))
		shares.Parts = append(shares.Parts, Part{name, colour, codes[code]})
	}
	return shares
}

func tileList(results []classify.Result, confidence *Confidence) Section {
	section := Section{Heading: "Tiles", Text: []string{
		fmt.Sprintf("Failed tiles come first, then the least certain. Up to %d are mapped below.", mappedTiles),
	}}
	rows := [][]any{{"tile", "status", "points", "mean confidence", "notes"}}
	for _, result := range results {
		notes := strings.Join(result.Warnings, "; ")
		if result.Err != nil {
			notes = result.Err.Error()
		}
		rows = append(rows, []any{result.Input, result.Status, result.Points, confidence.mean(result.Input), notes})
	}
	section.Tables = []Table{{Rows: rows}}
	return section
}

func confidenceSection(ctx context.Context, result classify.Result, classes metrics.Classes, grid *confidenceGrid, opts cloudio.Options) (Section, error) {
	file, err := cloudio.Open(ctx, result.Output, opts)
	if err != nil {
		return Section{}, err
	}
	defer file.Close()
	heat := &heatMap{
		caption: "Confidence: the probability that the model gave to the class it chose",
		places:  "Least certain places", value: "confidence", valueOf: func(heat float64) float64 { return 1 - heat },
	}
	notes := result.Warnings
	if grid != nil && grid.cells != nil {
		heat.Source = picture.ByConfidenceAt(file, grid.at)
	} else if heat.Source, err = picture.ByConfidence(file); err != nil {
		heat, notes = nil, append(slices.Clip(notes), "This run judged none of these points, and the file holds no probabilities, so there is no map of confidence.")
	}
	section, err := tileSection(ctx, result.Output, picture.ByClass(file, written(classes)), heat)
	section.Text = append(section.Text, notes...)
	return section, err
}
