package cloudio

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
)

// textRows is the body of a text cloud or an ASCII PLY file.
type textRows struct {
	open      func() io.Reader // from the first row on
	firstLine int64
	limit     int64 // how many rows there are, or -1 for all up to the end
	newline   byte
	separator byte
	mark      byte // the decimal mark
	width     int

	outSeparator byte
	preamble     []string // the lines before the header
	header       []string // its fields
}

func (t *textRows) blocks(visit func(block) error) (io.Reader, error) {
	src, line, left := t.open(), t.firstLine, t.limit
	var carried []byte
	for size, ended := 64<<10, false; left != 0 && !ended; size = min(4*size, blockBytes) {
		data := append(make([]byte, 0, size), carried...)
		n, err := io.ReadFull(src, data[len(data):size])
		if ended = err == io.EOF || err == io.ErrUnexpectedEOF; err != nil && !ended { //nolint:errorlint // ReadFull returns these bare
			return nil, readError{err}
		}
		data = data[:len(data)+n]
		end := len(data)
		if !ended {
			if end = bytes.LastIndexByte(data, t.newline) + 1; end == 0 && size == blockBytes {
				return nil, readError{fmt.Errorf("line %d is longer than the limit of 1 MiB", line)}
			}
		}
		if left > 0 {
			end, left = t.firstRows(data[:end], left)
		}
		carried = data[end:]
		if err := visit(block{data[:end:end], line}); err != nil {
			return nil, err
		}
		line += int64(bytes.Count(data[:end], []byte{t.newline}))
	}
	if left > 0 {
		return nil, readError{cutShort(t.limit, t.limit-left)}
	}
	return io.MultiReader(bytes.NewReader(carried), src), nil
}

// firstRows returns how many bytes hold up to n rows, and how many of those rows are still to come.
func (t *textRows) firstRows(data []byte, n int64) (size int, left int64) {
	for line := range strings.SplitSeq(string(data), string(t.newline)) {
		size += len(line) + 1
		if !isNote(line) {
			if n--; n == 0 {
				break
			}
		}
	}
	return min(size, len(data)), n
}

// lines yields each line of a block without its ending.
func (t *textRows) lines(b block) func(func(int64, string) bool) {
	return func(yield func(int64, string) bool) {
		text := string(b.data)
		for number := b.first; text != ""; number++ {
			line := text
			if end := strings.IndexByte(text, t.newline); end >= 0 {
				line, text = text[:end], text[end+1:]
			} else {
				text = ""
			}
			if !yield(number, strings.TrimSuffix(line, "\r")) {
				return
			}
		}
	}
}

// fields splits a row, and drops the empty fields that spreadsheets leave beyond the last column.
func (t *textRows) fields(fields []string, line string) []string {
	fields = split(fields[:0], line, t.separator)
	for len(fields) > t.width && content(fields[len(fields)-1]) == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}

func (t *textRows) parse(b block, picked []column) (values [][]float64, n int, err error) {
	values = make([][]float64, len(picked))
	for i := range values {
		values[i] = make([]float64, 0, min(bytes.Count(b.data, []byte{t.newline})+1, len(b.data)/t.width+1))
	}
	var fields []string
	for number, line := range t.lines(b) {
		if isNote(line) {
			continue
		}
		if fields = t.fields(fields, line); len(fields) != t.width {
			return nil, 0, readError{t.widthError(number, len(fields))}
		}
		for i, c := range picked {
			text := content(fields[c.at])
			v, ok := parseNumber(text, t.mark)
			problem := c.role.problem(v)
			if !ok {
				problem = t.notANumber(text)
			}
			if problem != "" {
				return nil, 0, readError{fmt.Errorf("line %d, column %q: %.40q %s", number, c.name, text, problem)}
			}
			values[i] = append(values[i], v)
		}
		n++
	}
	return values, n, nil
}

func (t *textRows) widthError(line int64, width int) error {
	hint := ""
	if t.separator == ',' && width > t.width {
		hint = "; if its numbers have commas in them, save it with semicolons between the columns"
	}
	return fmt.Errorf("line %d has %d columns where %d are expected%s", line, width, t.width, hint)
}

func (t *textRows) notANumber(text string) string {
	if isNumber(strings.NewReplacer(",", "", ".", "", " ", "", "\u00a0", "", "\u202f", "", "'", "").Replace(text)) {
		return fmt.Sprintf("is not a plain number with %q as its decimal mark, like the rows before; "+
			"save the file with one decimal mark and no thousands separators", t.mark)
	}
	return "is not a number"
}

func (t *textRows) edit(b block, edited []column, values [][]float64) []byte {
	source := slices.Repeat([]int{-1}, t.width) // which of values fills each column
	for i, c := range edited {
		if c.at == len(source) {
			source = append(source, i)
		}
		source[c.at] = i
	}
	out, row := make([]byte, 0, len(b.data)+len(values[0])*12*len(edited)), 0
	var fields []string
	for _, line := range t.lines(b) {
		if isNote(line) {
			out = append(append(out, line...), '\n')
			continue
		}
		fields = t.fields(fields, line)
		for at, i := range source {
			if i >= 0 {
				out = appendNumber(out, values[i][row], edited[i].role, t.mark, t.outSeparator)
			} else {
				out = t.appendField(out, fields[at])
			}
			out = append(out, t.outSeparator)
		}
		out[len(out)-1] = '\n'
		row++
	}
	return out
}

func (t *textRows) appendField(dst []byte, field string) []byte {
	if t.outSeparator != t.separator && strings.IndexByte(field, t.outSeparator) >= 0 && content(field) == field {
		field = `"` + strings.ReplaceAll(field, `"`, `""`) + `"`
	}
	return append(dst, field...)
}

func (t *textRows) editHeader(to format, _, added []column) (string, rows, error) {
	editor := *t
	if to.separator != blanks && t.separator == blanks {
		editor.outSeparator = to.separator
	}
	var header []byte
	for _, line := range t.preamble {
		header = append(append(header, line...), '\n')
	}
	for _, name := range t.header {
		header = append(editor.appendField(header, name), editor.outSeparator)
	}
	for _, c := range added {
		header = append(append(header, c.name...), editor.outSeparator)
	}
	header[len(header)-1] = '\n'
	return string(header), &editor, nil
}
