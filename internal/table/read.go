// Package table reads CSV files as spreadsheets save them, and writes ones in which text stays text.
package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxBytes = 256 << 20

// Row is one row that has something in it. Cells are trimmed, and empty ones at the end are dropped.
type Row struct {
	Line  int
	Cells []string
}

// Cell returns the cell in a column, which is empty where the row is too short or the column is -1.
func (r Row) Cell(column int) string {
	if column < 0 || column >= len(r.Cells) {
		return ""
	}
	return r.Cells[column]
}

// Column returns the place of the first cell that is one of the names by SameName, or -1.
func (r Row) Column(names ...string) int {
	return slices.IndexFunc(r.Cells, func(cell string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return SameName(cell, name) })
	})
}

// SameName reports whether two headings differ only in letter case, spaces, hyphens and underscores.
func SameName(a, b string) bool {
	letters := func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return r
	}
	return strings.EqualFold(strings.Map(letters, a), strings.Map(letters, b))
}

// Table is a file's rows, with any title and header still among them, and without empty rows or "# comments".
type Table struct {
	Name string
	Rows []Row

	separator rune
}

// Read reads a file whose cells are separated by commas, semicolons, tabs or bars.
func Read(path string) (*Table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Parse(path, file)
}

// Parse is Read for an open file, which errors call by name.
func Parse(name string, source io.Reader) (*Table, error) {
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(source, maxBytes+1), textunicode.BOMOverride(encoding.UTF8Validator)))
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return nil, fmt.Errorf("%s: this is not UTF-8 text; save it as \"CSV UTF-8\"", name)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(data) > maxBytes:
		return nil, fmt.Errorf("%s: a table may have at most %d MiB", name, maxBytes>>20)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	text = regexp.MustCompile(`(?m)^#[ #].*$`).ReplaceAllString(text, "") // not #N/A, or an identifier such as #12
	t := &Table{Name: name, separator: findSeparator(text)}
	for reader := newReader(text, t.separator); ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return t, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if cells = tidy(cells); len(cells) > 0 {
			line, _ := reader.FieldPos(0)
			t.Rows = append(t.Rows, Row{Line: line, Cells: cells})
		}
	}
}

// Header finds the first row with a cell that is one of the names, and returns it and the rows below it. What
// stands above it is a title.
func (t *Table) Header(names ...string) (header Row, body []Row, err error) {
	for i, row := range t.Rows {
		if row.Column(names...) >= 0 {
			return row, t.Rows[i+1:], nil
		}
	}
	return Row{}, nil, fmt.Errorf("%s: no header row has a column named %s", t.Name, strings.Join(names, " or "))
}

// Errorf returns an error that names the file and the row's line.
func (t *Table) Errorf(row Row, format string, args ...any) error {
	return fmt.Errorf("%s: line %d: %w", t.Name, row.Line, fmt.Errorf(format, args...))
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// findSeparator picks the one that splits the most rows. The comma loses ties, as it also occurs in numbers.
func findSeparator(text string) rune {
	const sampleRows = 200
	best, most := ',', 0
	for _, separator := range "\t;|," {
		reader, split := newReader(text, separator), 0
		for range sampleRows {
			if cells, err := reader.Read(); err == nil && len(cells) > 1 {
				split++
			}
		}
		if split > most {
			best, most = separator, split
		}
	}
	return best
}

func tidy(cells []string) []string {
	filled := 0
	for i, cell := range cells {
		if cells[i] = unguard(strings.TrimSpace(cell)); cells[i] != "" {
			filled = i + 1
		}
	}
	return cells[:filled]
}
