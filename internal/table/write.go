package table

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
)

// Write writes rows as CSV. A float64 is written in full, or as an empty cell if it is NaN, and an int or int64
// in digits. Anything else is text: where a spreadsheet would run it as a formula, it gets a leading apostrophe,
// which Read takes off again.
func Write(w io.Writer, rows [][]any) error {
	records := make([][]string, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			records[i] = append(records[i], format(cell))
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

func format(cell any) string {
	switch value := cell.(type) {
	case nil:
		return ""
	case int, int64:
		return fmt.Sprint(value)
	case float64:
		if math.IsNaN(value) {
			return ""
		}
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	text := fmt.Sprint(cell)
	if needsGuard(text) {
		return "'" + text
	}
	return text
}

// needsGuard looks past apostrophes, so that text that itself starts with one comes back whole. A # would start
// a comment.
func needsGuard(text string) bool {
	text = strings.TrimLeft(text, "' \t\r\n")
	return text != "" && strings.ContainsRune("=+-@#", rune(text[0]))
}

func unguard(cell string) string {
	if needsGuard(cell) {
		return strings.TrimPrefix(cell, "'")
	}
	return cell
}
