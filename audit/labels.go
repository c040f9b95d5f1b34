package audit

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/polder/polder/audit/taxonomy"
	"github.com/polder/polder/internal/table"
)

// label is one row of a label file.
type label struct {
	id, group string
	errors    taxonomy.Set
}

var (
	idHeadings = []string{"id", "building id", "gml id", "identificatie"}
	yes        = []string{"x", "y", "yes", "true", "ja", "waar", "oui", "vrai", "wahr"}
	no         = []string{"", "-", "n", "no", "false", "nee", "onwaar", "non", "faux", "nein", "falsch"}
	noErrors   = []string{"-", "none", "ok", "valid"}
	// rounded is what a spreadsheet leaves of a long number, such as 5.031E+14.
	rounded = regexp.MustCompile(`^\d([.,]\d+)?E\+\d+$`)
)

// readLabels reads a table with an id column, and either a yes-or-no column per error or a column of error names.
func readLabels(path string) ([]label, error) {
	t, err := table.Read(path)
	if err != nil {
		return nil, err
	}
	header, rows, err := t.Header(idHeadings...)
	if err != nil {
		return nil, err
	}
	columns, listColumn := make([]taxonomy.Set, len(header.Cells)), header.Column("errors", "error", "labels", "label")
	for i, heading := range header.Cells {
		if columns[i] = atomicError(heading); columns[i] != 0 && slices.Contains(columns[:i], columns[i]) {
			return nil, t.Errorf(header, "there are two columns named %s", heading)
		}
	}
	if listColumn < 0 && slices.Max(columns) == 0 {
		return nil, t.Errorf(header, "there is no column named errors, and none named after an error (%s)", taxonomy.Any)
	}
	var labels []label
	seen := map[string]label{}
	for _, row := range rows {
		id := strings.TrimPrefix(row.Cell(header.Column(idHeadings...)), "'")
		l := label{id: id, group: cmp.Or(strings.TrimPrefix(row.Cell(header.Column("group")), "'"), id)}
		if l.errors, err = parseErrors(row, columns, listColumn); err != nil {
			return nil, t.Errorf(row, "%v", err)
		}
		earlier, repeated := seen[id]
		switch {
		case id == "":
			return nil, t.Errorf(row, "the id is empty")
		case rounded.MatchString(id):
			return nil, t.Errorf(row, "a spreadsheet has rounded the id to %s; import the id column as text", id)
		case repeated && earlier != l:
			return nil, t.Errorf(row, "%s has other labels on an earlier line", id)
		case !repeated:
			seen[id], labels = l, append(labels, l)
		}
	}
	if len(labels) == 0 {
		return nil, t.Errorf(header, "there are no rows below the header")
	}
	return labels, nil
}

// atomicError returns the single error of that name, or 0.
func atomicError(name string) taxonomy.Set {
	if l, _ := taxonomy.Find(name); l.Errors&(l.Errors-1) == 0 {
		return l.Errors
	}
	return 0
}

func parseErrors(row table.Row, columns []taxonomy.Set, listColumn int) (errors taxonomy.Set, _ error) {
	for i, column := range columns {
		cell := strings.ToLower(row.Cell(i))
		number, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
		switch {
		case column == 0 || slices.Contains(no, cell) || err == nil && number == 0:
		case slices.Contains(yes, cell) || err == nil && number == 1:
			errors |= column
		default:
			return 0, fmt.Errorf("%q is neither yes nor no; write 1 or 0", row.Cell(i))
		}
	}
	for name := range strings.FieldsFuncSeq(row.Cell(listColumn), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;+|/", r) }) {
		if atomicError(name) == 0 && !slices.Contains(noErrors, strings.ToLower(name)) {
			return 0, fmt.Errorf("%q is not an error; use %s or unqualifiable", name, taxonomy.Any)
		}
		errors |= atomicError(name)
	}
	return errors, nil
}

func writeLabels(w io.Writer, labels []label) error {
	rows := [][]any{{"id", "group"}}
	kinds := taxonomy.Atomic.Labels(taxonomy.Any)
	for _, kind := range kinds {
		rows[0] = append(rows[0], kind.Name)
	}
	for _, l := range labels {
		row := []any{table.Identifier(l.id), table.Identifier(l.group)}
		for _, kind := range kinds {
			row = append(row, min(1, int(l.errors&kind.Errors)))
		}
		rows = append(rows, row)
	}
	return table.Write(w, rows)
}
