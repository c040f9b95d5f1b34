package evaluate

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/polder/polder/internal/table"
	"github.com/polder/polder/metrics"
)

// ReadConfusion reads a matrix from a CSV file: a header row of class names, then a row of counts for each true
// class. Rows may start with their class's name, and are then matched by it. Columns of text, and totals, recall
// and precision, are skipped.
func ReadConfusion(path string) (*metrics.Confusion, error) {
	t, err := table.Read(path)
	if err != nil {
		return nil, err
	}
	header, body, err := splitMatrix(t)
	if err != nil {
		return nil, err
	}
	if first := firstFilled(body[0]); len(header.Cells)+1 == len(body[0].Cells) && header.Column(body[0].Cells[first]) == first {
		header.Cells = slices.Insert(header.Cells, first, "") // R leaves the corner out
	}
	nameColumn := findNameColumn(header, body)
	var names []string
	var columns []int
	for column, name := range header.Cells {
		numeric := slices.ContainsFunc(body, func(row table.Row) bool { return isNumber(row.Cell(column)) })
		if column == nameColumn || !numeric || isSummary(name) {
			continue
		}
		if name == "" || indexOf(names, name) >= 0 {
			return nil, t.Errorf(header, "column %d needs a class name of its own", column+1)
		}
		names, columns = append(names, name), append(columns, column)
	}
	if len(names) < 2 || len(names) != len(body) {
		return nil, t.Errorf(header, "the header names %d classes (%s), and %d rows of counts follow; a confusion matrix has one row for each of at least 2 classes",
			len(names), strings.Join(names, ", "), len(body))
	}

	counts := make([][]int64, len(names))
	for class, row := range body {
		if nameColumn >= 0 {
			if class = indexOf(names, row.Cell(nameColumn)); class < 0 || counts[class] != nil {
				return nil, t.Errorf(row, "%q is repeated, or not among the header's classes (%s)", row.Cell(nameColumn), strings.Join(names, ", "))
			}
		}
		if len(row.Cells) > len(header.Cells) {
			return nil, t.Errorf(row, "the row has more cells than the header")
		}
		for _, column := range columns {
			count, err := t.Count(row, column)
			if err != nil {
				return nil, err
			}
			counts[class] = append(counts[class], count)
		}
	}
	confusion, err := metrics.FromCounts(names, counts)
	if err == nil && confusion.Scores().Points == 0 {
		return nil, fmt.Errorf("%s: every count is 0, so there is nothing to score", path)
	}
	return confusion, err
}

// splitMatrix finds the header, below any titles, and the rows of counts, above any notes.
func splitMatrix(t *table.Table) (header table.Row, body []table.Row, err error) {
	start := slices.IndexFunc(t.Rows, hasCounts)
	if start < 0 {
		return header, nil, fmt.Errorf("%s: there are no rows of counts; a confusion matrix is a header row of class names, then a row for each true class", t.Name)
	}
	// Of two classes, a row with one bad count has only one number.
	width := len(t.Rows[start].Cells)
	spoiled := func(row table.Row) bool {
		return width <= 3 && len(row.Cells) == width && slices.ContainsFunc(row.Cells, isNumber)
	}
	if start > 1 && spoiled(t.Rows[start-1]) && len(t.Rows[start-2].Cells) == width {
		start--
	}
	for _, row := range t.Rows[start:] {
		if (hasCounts(row) || spoiled(row) && len(body) == 0) && !isSummary(row.Cells[firstFilled(row)]) {
			body = append(body, row)
		}
	}
	if len(body) > 2 && (namesItsRows(body[0], body[1:]) || start == 0 && len(body) == len(body[0].Cells)+1) {
		return body[0], body[1:], nil // classes named by their codes
	}
	if start == 0 || len(body) == 0 {
		return header, nil, t.Errorf(t.Rows[start], "a header row of class names must come before the counts")
	}
	return t.Rows[start-1], body, nil
}

// findNameColumn returns the column that holds the rows' class names, or -1.
func findNameColumn(header table.Row, body []table.Row) int {
	if namesItsRows(header, body) {
		return 0
	}
	for _, row := range body {
		for column, cell := range row.Cells {
			if cell != "" && !isNumber(cell) && header.Column(cell) >= 0 {
				return column
			}
		}
	}
	return -1
}

// namesItsRows reports whether the header's cells after its first are the rows' first cells.
func namesItsRows(header table.Row, body []table.Row) bool {
	return len(header.Cells) > len(body) && !isNumber(header.Cell(0)) &&
		!slices.ContainsFunc(body, func(row table.Row) bool { return header.Column(row.Cell(0)) < 1 })
}

func firstFilled(row table.Row) int {
	return slices.IndexFunc(row.Cells, func(cell string) bool { return cell != "" })
}

func hasCounts(row table.Row) bool {
	numbers := 0
	for _, cell := range row.Cells {
		if isNumber(cell) {
			numbers++
		}
	}
	return numbers >= 2
}

// isNumber is generous, so that a bad count is reported as one and not taken for a name.
func isNumber(cell string) bool {
	return strings.ContainsFunc(cell, unicode.IsDigit) &&
		!strings.ContainsFunc(cell, func(r rune) bool { return unicode.IsLetter(r) && r != 'e' && r != 'E' })
}

func isSummary(heading string) bool {
	word := strings.TrimFunc(heading, func(r rune) bool { return !unicode.IsLetter(r) })
	return indexOf([]string{"total", "totals", "grand total", "totaal", "sum", "all", "recall", "precision"}, word) >= 0
}

func indexOf(names []string, name string) int {
	return table.Row{Cells: names}.Column(name)
}
