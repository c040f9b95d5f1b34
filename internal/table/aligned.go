package table

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/polder/polder/internal/quantity"
)

// Text returns a cell as people read it: an int64 with its digits grouped, and anything else as fmt prints it,
// without control characters.
func Text(cell any) string {
	if count, ok := cell.(int64); ok {
		return quantity.Grouped(count)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprint(cell))
}

// Aligned lays equally long rows out for a terminal, the first column to the left and the others to the right.
func Aligned(rows [][]any) string {
	widths := map[int]int{}
	for _, row := range rows {
		for column, cell := range row {
			widths[column] = max(widths[column], utf8.RuneCountInString(Text(cell)))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&text, "%-*s", widths[0], Text(row[0]))
		for i, cell := range row[1:] {
			fmt.Fprintf(&text, "  %*s", widths[i+1], Text(cell))
		}
		text.WriteByte('\n')
	}
	return text.String()
}
