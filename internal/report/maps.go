package report

import (
	"context"
	"errors"
	"fmt"

	"github.com/polder/polder/internal/picture"
)

const (
	mappedTiles = 6 // keeps the page of a thousand tiles small
	mapSize     = 800
	placesShown = 8
)

// heatMap is a map of what to check, and the words for it.
type heatMap struct {
	picture.Source
	caption       string
	places, value string // the caption of the table of places, and the heading of its last column
	valueOf       func(heat float64) float64
}

// tileSection maps one tile by class and, unless heat is nil, by heat, with a table of its hottest places.
func tileSection(ctx context.Context, heading string, byClass picture.Source, heat *heatMap) (Section, error) {
	section := Section{Heading: heading}
	drawn, err := picture.Draw(ctx, byClass, picture.Options{Size: mapSize})
	if errors.Is(err, picture.ErrEmpty) {
		section.Text = []string{"This tile has no points to draw."}
		return section, nil
	}
	if err != nil {
		return section, err
	}
	if err := section.AddImage("Predicted classes", drawn); err != nil || heat == nil {
		return section, err
	}
	if drawn, err = picture.Draw(ctx, heat.Source, picture.Options{Size: mapSize, Places: placesShown}); err != nil {
		return section, err
	}
	rows := [][]any{{"place", "x (m)", "y (m)", "points", heat.value}}
	for i, place := range drawn.Places {
		rows = append(rows, []any{i + 1, fmt.Sprintf("%.0f", place.X), fmt.Sprintf("%.0f", place.Y), place.Points, fmt.Sprintf("%.0f%%", 100*heat.valueOf(place.Heat))})
	}
	if len(drawn.Places) > 0 {
		section.Tables = []Table{{Caption: fmt.Sprintf("%s: squares of %.0f m, by their centres", heat.places, drawn.Places[0].Side), Rows: rows}}
	}
	return section, section.AddImage(heat.caption, drawn)
}
