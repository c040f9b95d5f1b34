package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/evaluate"
	"github.com/polder/polder/internal/picture"
	"github.com/polder/polder/metrics"
)

// Evaluation reports scores, and maps the errors of the tiles that have the most.
func Evaluation(ctx context.Context, subject string, result *evaluate.Result, classes metrics.Classes, opts cloudio.Options) (*Page, error) {
	page := &Page{Title: "Evaluation", Subject: subject, Figures: headline(result.Scores), Sections: []Section{scoreSection("Scores", result, classes)}}
	wrong := func(t evaluate.Tile) float64 { return float64(t.Points) * float64(1-t.OverallAccuracy) }
	sorted := *result
	sorted.Tiles = slices.SortedStableFunc(slices.Values(result.Tiles), func(a, b evaluate.Tile) int { return cmp.Compare(wrong(b), wrong(a)) })
	mapped := sorted.Tiles[:min(len(sorted.Tiles), mappedTiles)]
	if len(sorted.Tiles) > 1 {
		page.Sections = append(page.Sections, Section{
			Heading: "Tiles",
			Text:    []string{fmt.Sprintf("Those with the most wrong points come first. The first %d are mapped below.", len(mapped))},
			Tables:  []Table{{Rows: sorted.TileTable()}},
		})
	}
	for _, tile := range mapped {
		section, err := errorSection(ctx, tile.Pair, classes, opts)
		if err != nil {
			return nil, err
		}
		page.Sections = append(page.Sections, section)
	}
	return page, nil
}

func headline(scores metrics.Scores) []Figure {
	return []Figure{
		{"Overall accuracy", scores.OverallAccuracy}, {"Mean class accuracy", scores.MeanClassAccuracy},
		{"Mean IoU", scores.MeanIoU}, {"Points scored", scores.Points},
	}
}

// scoreSection shows class shares, the confusion matrix and each class's scores. A class that is not among
// classes, which give the colours, gets a spare one.
func scoreSection(heading string, result *evaluate.Result, classes metrics.Classes) Section {
	truth, predicted := Shares{Name: "True"}, Shares{Name: "Predicted"}
	for i, class := range result.Classes {
		_, colour := picture.Style(uint8(128+i), nil)
		if at := slices.Index(classes.Names(), class.Name); at >= 0 {
			_, colour = picture.Style(classes[at].Code, nil)
		}
		truth.Parts = append(truth.Parts, Part{class.Name, colour, class.Points})
		predicted.Parts = append(predicted.Parts, Part{class.Name, colour, class.Predicted})
	}
	section := Section{Heading: heading, Shares: []Shares{truth, predicted}, Tables: []Table{
		{Caption: "Confusion matrix", Rows: result.ConfusionTable(), Shaded: true},
		{Caption: "By class", Rows: result.ClassTable()},
	}}
	if note := result.LeftOut(); note != "" {
		section.Text = []string{note}
	}
	return section
}

func errorSection(ctx context.Context, pair evaluate.Pair, classes metrics.Classes, opts cloudio.Options) (Section, error) {
	comparison, err := pair.Open(ctx, opts)
	if err != nil {
		return Section{}, err
	}
	defer comparison.Close()
	return tileSection(ctx, pair.Predicted, picture.ByClass(comparison.Predicted, classes), &heatMap{
		Source:  picture.ByError(comparison, classes),
		caption: "Errors against " + pair.Truth,
		places:  "Places with the most errors", value: "wrong", valueOf: func(heat float64) float64 { return heat },
	})
}
