package evaluate

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/polder/polder/internal/quantity"
	"github.com/polder/polder/internal/table"
)

// ClassTable returns a header and each class's scores.
func (r *Result) ClassTable() [][]any {
	rows := [][]any{{"class", "points", "IoU", "precision", "recall", "F1"}}
	for _, class := range r.Classes {
		rows = append(rows, []any{class.Name, class.Points, class.IoU, class.Precision, class.Recall, class.F1})
	}
	return rows
}

// ConfusionTable returns a header and the matrix, with a last column for unlabelled points if there are any.
func (r *Result) ConfusionTable() [][]any {
	unlabelled := slices.Max(r.Confusion.Unlabelled) > 0
	rows := [][]any{{`truth \ predicted`}}
	for i, name := range r.Confusion.Names {
		row := []any{name}
		for _, count := range r.Confusion.Counts[i] {
			row = append(row, count)
		}
		if unlabelled {
			row = append(row, r.Confusion.Unlabelled[i])
		}
		rows[0] = append(rows[0], name)
		rows = append(rows, row)
	}
	if unlabelled {
		rows[0] = append(rows[0], "no class")
	}
	return rows
}

// TileTable returns a header and each tile's scores.
func (r *Result) TileTable() [][]any {
	rows := [][]any{{"tile", "points", "overall accuracy", "mean IoU"}}
	for _, tile := range r.Tiles {
		rows = append(rows, []any{tile.Predicted, tile.Points, tile.OverallAccuracy, tile.MeanIoU})
	}
	return rows
}

// LeftOut says in a sentence which points were not scored. It is empty if all were.
func (r *Result) LeftOut() string {
	var parts []string
	for _, code := range slices.Sorted(maps.Keys(r.LeftOutCodes)) {
		parts = append(parts, fmt.Sprintf("%s with true code %d", quantity.Grouped(r.LeftOutCodes[code]), code))
	}
	if r.Withheld > 0 {
		parts = append(parts, quantity.Grouped(r.Withheld)+" withheld")
	}
	if parts == nil {
		return ""
	}
	return "Points left out: " + strings.Join(parts, ", ") + "."
}

// WriteText writes the result for a person to read.
func (r *Result) WriteText(w io.Writer) error {
	var parts []string
	if len(r.Tiles) > 1 {
		parts = append(parts, table.Aligned(r.TileTable()))
	}
	parts = append(parts, table.Aligned(r.ConfusionTable()), table.Aligned(r.ClassTable()), table.Aligned([][]any{
		{"points scored", r.Points},
		{"overall accuracy", r.OverallAccuracy},
		{"mean class accuracy", r.MeanClassAccuracy},
		{"mean IoU", r.MeanIoU},
	}))
	if note := r.LeftOut(); note != "" {
		parts = append(parts, note+"\n")
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}
