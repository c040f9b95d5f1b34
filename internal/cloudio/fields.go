package cloudio

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// blanks, as a separator, is any run of spaces and tabs.
const blanks = ' '

// separators are tried in this order. Blanks come before the comma, which may be a decimal comma.
var separators = []byte{';', '\t', '|', blanks, ','}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

func trimBlanks(s string) string {
	for s != "" && isBlank(s[0]) {
		s = s[1:]
	}
	for s != "" && isBlank(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

// split appends the fields of a line as they stand, quotes included, so that a rewrite can put them back.
func split(fields []string, line string, separator byte) []string {
	for at := 0; ; at++ {
		start := at
		for at < len(line) && isBlank(line[at]) && (separator == blanks || line[at] != separator) {
			at++
		}
		if separator == blanks {
			if start = at; at == len(line) {
				return fields
			}
		}
		for at < len(line) && line[at] == '"' { // a doubled quote just opens the field again
			closing := strings.IndexByte(line[at+1:], '"')
			if closing < 0 {
				break
			}
			at += closing + 2
		}
		// Digits lie above every blank, so most bytes take one comparison less.
		for at < len(line) && line[at] != separator && (line[at] > ' ' || separator != blanks || !isBlank(line[at])) {
			at++
		}
		if fields = append(fields, line[start:at]); at == len(line) {
			return fields
		}
	}
}

// content returns a field without the blanks and quotes around it.
func content(field string) string {
	if field = trimBlanks(field); len(field) >= 2 && field[0] == '"' && field[len(field)-1] == '"' {
		return trimBlanks(field[1 : len(field)-1])
	}
	return field
}

// spreadsheetError matches a row whose first cell is one such as #N/A or #DIV/0!, which is no comment.
var spreadsheetError = regexp.MustCompile(`^#(N/[A-Z]|[\p{Lu}/0]+[!?])([\s,;|]|$)`)

// isNote reports whether a line holds no point: it is a comment, or has nothing but separators.
func isNote(line string) bool {
	for i := range len(line) {
		switch c := line[i]; c {
		case ' ', '\t', '\r', ',', ';', '|', '"', '\x1a':
		default:
			comment := c == '#' && !spreadsheetError.MatchString(line[i:]) || c == '/' && strings.HasPrefix(line[i:], "//")
			return comment && trimBlanks(line[:i]) == ""
		}
	}
	return true
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// parseNumber reads a number with the given decimal mark. An empty cell, or a usual word for one, gives NaN.
func parseNumber(text string, mark byte) (float64, bool) {
	// Up to 15 digits and a power of ten are both exact, so one division rounds rightly.
	digits, mantissa, markAt, at := 0, int64(0), -1, 0
	if text != "" && text[0] == '-' {
		at++
	}
	for ; at < len(text); at++ {
		if c := text[at]; c-'0' <= 9 {
			digits, mantissa = digits+1, mantissa*10+int64(c-'0')
		} else if c == mark && markAt < 0 {
			markAt = digits
		} else {
			break
		}
	}
	if at < len(text) || digits == 0 || digits >= len(powersOfTen) {
		return parseRareNumber(text, mark)
	}
	v := float64(mantissa)
	if markAt >= 0 {
		v /= powersOfTen[digits-markAt]
	}
	if text[0] == '-' {
		v = -v
	}
	return v, true
}

func parseRareNumber(text string, mark byte) (float64, bool) {
	if strings.ContainsAny(text, "xX_") || mark != '.' && strings.Contains(text, ".") {
		return 0, false
	}
	v, err := strconv.ParseFloat(strings.Replace(strings.Replace(text, string(mark), ".", 1), "−", "-", 1), 64)
	if err == nil {
		return v, true
	}
	switch strings.ToLower(text) {
	case "", "na", "n/a", "#n/a", "null", "none":
		return math.NaN(), true
	case "true":
		return 1, true
	case "false":
		return 0, true
	}
	return 0, false
}

// isNumber accepts either decimal mark, but not at the end, where a comma is a separator.
func isNumber(field string) bool {
	text := content(field)
	v, ok := parseNumber(text, '.')
	if !ok {
		v, ok = parseNumber(text, ',')
	}
	return ok && !math.IsNaN(v) && !strings.HasSuffix(text, ",")
}

// appendNumber writes coordinates to a millionth of the unit, and other values with a float32's precision.
func appendNumber(dst []byte, v float64, r role, mark, separator byte) []byte {
	start := len(dst)
	switch {
	case r <= roleZ:
		return strconv.AppendFloat(dst, math.Round(v*1e6)/1e6, 'f', -1, 64)
	case r < roleExtra:
		return strconv.AppendInt(dst, int64(v), 10)
	}
	dst = strconv.AppendFloat(dst, v, 'g', -1, 32)
	if mark == '.' {
		return dst
	}
	text := strings.Replace(string(dst[start:]), ".", string(mark), 1)
	if mark == separator {
		text = `"` + text + `"`
	}
	return append(dst[:start], text...)
}
