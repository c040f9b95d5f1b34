package table

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

type countForms struct{ plain, grouped, scientific *regexp.Regexp }

var forms = sync.OnceValue(func() countForms {
	return countForms{
		plain:      regexp.MustCompile(`^\+?(\d+)(?:[.,](?:0{0,2}|0{4,}))?$`),
		grouped:    regexp.MustCompile(`^([1-9]\d{0,2}((?:[.,'’_\p{Zs}]\d{2,3})*)([.,'’_\p{Zs}])\d{3})([.,]00?)?$`),
		scientific: regexp.MustCompile(`^\d(?:[.,](\d+))?[eE]\+?(\d+)$`),
	}
})

// maxCount keeps sums of counts far from overflow, and every count exact as a float64.
const maxCount = 1 << 50

// Count reads a cell as a whole number from 0 up. Digits may be grouped, as in 12,605,814 or 12 605 814. A cell
// such as 1.234 is taken as grouped only where the file leaves no doubt.
func (t *Table) Count(row Row, column int) (int64, error) {
	cell := row.Cell(column)
	number, forms := "", forms()
	if match := forms.plain.FindStringSubmatch(cell); match != nil {
		number = match[1]
	} else if mark, sure := groupMark(cell); mark != "" {
		if !sure && !t.groupsWith(mark) {
			return 0, t.Errorf(row, "%q could be a fraction or thousands; write counts as plain digits", cell)
		}
		number = strings.ReplaceAll(forms.grouped.FindStringSubmatch(cell)[1], mark, "")
	} else if match := forms.scientific.FindStringSubmatch(cell); match != nil {
		if exponent, _ := strconv.Atoi(match[2]); len(match[1]) < exponent {
			return 0, t.Errorf(row, "%q has lost its last digits; write counts as plain digits", cell)
		}
		number = strings.Replace(cell, ",", ".", 1)
	}
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || value > maxCount || value != float64(int64(value)) {
		return 0, t.Errorf(row, "%s is not a count; write a whole number from 0 up", describe(cell, column))
	}
	return int64(value), nil
}

func describe(cell string, column int) string {
	if cell == "" {
		return fmt.Sprintf("the empty cell in column %d", column+1)
	}
	return strconv.Quote(cell)
}

// groupMark returns the mark between a number's groups of digits, if it has any, and whether that mark cannot
// be a decimal one.
func groupMark(cell string) (mark string, sure bool) {
	match := forms().grouped.FindStringSubmatch(cell)
	if match == nil || strings.Trim(strings.ReplaceAll(match[1], match[3], ""), "0123456789") != "" {
		return "", false
	}
	return match[3], match[2] != "" || match[4] != "" || !strings.ContainsAny(match[3], ".,")
}

func (t *Table) groupsWith(mark string) bool {
	if mark == "," && t.separator == ',' {
		return true // where the decimal mark is a comma, spreadsheets separate cells otherwise
	}
	for _, row := range t.Rows {
		for _, cell := range row.Cells {
			if found, sure := groupMark(cell); sure && found == mark {
				return true
			}
		}
	}
	return false
}
