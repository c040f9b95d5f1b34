package cloudio

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The layout is judged from the start of the file.
const (
	sampleBytes = 256 << 10
	sampleLines = 1000
)

const columnsHint = "name the columns with --columns, as in x,y,z,-,class"

// openText finds the header, the separator and the decimal mark. It guesses no column beyond a bare x y z.
func openText(file *os.File, option string) (columns, rows, error) {
	decoded := func() io.Reader {
		return transform.NewReader(io.NewSectionReader(file, 0, math.MaxInt64), unicode.BOMOverride(transform.Nop))
	}
	sample, err := io.ReadAll(io.LimitReader(decoded(), sampleBytes))
	if err != nil {
		return columns{}, nil, err
	}
	if slices.Contains(sample, 0) {
		return columns{}, nil, errors.New("this is not plain text; save it as UTF-8")
	}
	t := &textRows{limit: -1, newline: '\n', mark: '.'}
	if !slices.Contains(sample, '\n') {
		t.newline = '\r'
	}
	var lines []string
	for _, line := range t.lines(block{data: sample}) {
		if lines = append(lines, line); len(lines) > sampleLines {
			break
		}
	}
	if len(sample) == sampleBytes {
		lines = lines[:len(lines)-1] // it may be cut
	}
	c, body, err := t.findLayout(lines, option)
	if err != nil {
		return c, nil, err
	}
	t.findMark(lines[body:], c.pick(allRoles, c.extra()))
	t.firstLine, t.outSeparator = int64(body+1), t.separator
	t.open = func() io.Reader {
		r := bufio.NewReader(decoded())
		for range body {
			_, _ = r.ReadBytes(t.newline) // a failure shows again on reading the rows
		}
		return r
	}
	return c, t, nil
}

// findLayout returns the columns and the index of the first line of the body.
func (t *textRows) findLayout(lines []string, option string) (c columns, body int, err error) {
	header, headerSeparator := findHeader(lines)
	first := header + 1 + slices.IndexFunc(lines[header+1:], func(line string) bool {
		return !isNote(line) && (header >= 0 && !isNumber(line) || looksLikeRow(line))
	})
	if first < 0 {
		return c, 0, errors.New("there are no rows of x, y and z at the start of the file")
	}
	var row []string
	t.separator = headerSeparator
	if first > header {
		// A header in a comment often has other separators than the rows.
		if header < 0 || isNote(lines[header]) {
			t.separator, _ = bestSeparator(lines[first])
		}
		row = t.fields(nil, lines[first])
	}
	if header < 0 && first > 0 && !isNote(lines[first-1]) && len(t.fields(nil, lines[first-1])) == len(row) {
		header, headerSeparator = first-1, t.separator // of names that we do not know
	}
	t.preamble, body = lines[:first:first], first
	if header >= 0 {
		t.preamble, body = lines[:header], header+1
		if body < first && isNumber(lines[body]) {
			body++ // the count that CloudCompare may put here
		}
		t.header = headerFields(lines[header], headerSeparator)
	}
	switch {
	case option != "":
		if c, err = givenColumns(option); err == nil && row != nil && len(row) > len(c.names) {
			err = fmt.Errorf("line %d has %d columns but --columns names %d; write - for each one to skip", first+1, len(row), len(c.names))
		}
	case header >= 0:
		if c, err = newColumns(namesOf(t.header)); err == nil && !c.hasPosition() {
			err = errors.New("no columns are named x, y and z")
		}
		if err != nil {
			err = fmt.Errorf("line %d: %w; %s", header+1, err, columnsHint)
		}
	case len(row) == 3:
		c, err = givenColumns("x,y,z")
	default:
		err = fmt.Errorf("line %d has %d columns and no header says which is which; %s", first+1, len(row), columnsHint)
	}
	if t.width = len(c.names); len(t.header) != t.width {
		t.header = c.names
	}
	return c, body, err
}

// findHeader returns the last line before the rows that names x, y and z, or -1.
func findHeader(lines []string) (header int, separator byte) {
	header = -1
	for i, line := range lines {
		if s, numbers := bestSeparator(line); numbers >= 3 && (header >= 0 || numbers == len(split(nil, line, s))) && !isNote(line) {
			break
		}
		for _, s := range []byte{';', '\t', '|', ',', blanks} {
			names := namesOf(headerFields(line, s))
			if len(names) < 3 {
				continue
			}
			if c, err := newColumns(names); c.hasPosition() || err != nil {
				header, separator = i, s
				break
			}
		}
	}
	return header, separator
}

func headerFields(line string, separator byte) []string {
	if isNote(line) {
		line = strings.TrimLeft(line, "#/ ")
	}
	fields := split(nil, line, separator)
	for len(fields) > 0 && content(fields[len(fields)-1]) == "" {
		fields = fields[:len(fields)-1]
	}
	var joined []string
	for _, field := range fields {
		if last := len(joined) - 1; separator == blanks && last >= 0 && strings.IndexAny(field, "([") == 0 {
			joined[last] += field // the unit in "x (m)"
		} else {
			joined = append(joined, field)
		}
	}
	return joined
}

func namesOf(fields []string) []string {
	return convert(nil, fields, func(field string) string { return strings.TrimSpace(content(field)) })
}

// bestSeparator returns the one that yields the most numbers, and their count.
func bestSeparator(line string) (best byte, numbers int) {
	best = blanks
	for _, s := range separators {
		n := len(slices.DeleteFunc(split(nil, line, s), func(field string) bool { return !isNumber(field) }))
		if n > numbers && numbers < 3 {
			best, numbers = s, n
		}
	}
	return best, numbers
}

// looksLikeRow errs towards yes: a faulty first row must be reported, not skipped as a title.
func looksLikeRow(line string) bool {
	separator, numbers := bestSeparator(line)
	fields := split(nil, line, separator)
	return numbers >= 3 || len(fields) > 1 && isNumber(fields[0]) && 2*numbers >= len(fields)-1
}

// findMark takes the decimal mark of the first number that has one.
func (t *textRows) findMark(lines []string, picked []column) {
	for _, line := range lines {
		fields := t.fields(nil, line)
		for _, c := range picked {
			if isNote(line) || c.at >= len(fields) || !isNumber(fields[c.at]) {
				continue
			}
			if at := strings.IndexAny(fields[c.at], ".,"); at >= 0 {
				t.mark = fields[c.at][at]
				return
			}
		}
	}
}
