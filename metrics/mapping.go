package metrics

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

const (
	ignoreName    = "ignore"
	restMark      = "*"
	firstUserCode = 64
)

var classStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\pL[^=:,;\r\n]*?)\s*[=:]`) })

// ParseClasses reads a mapping such as
//
//	ground=2,17; vegetation=5,3-4; building=6; other=1,*; ignore=12
//
// A class writes the first of its codes. A * stands for every code from 1 to 63 that is not listed elsewhere,
// except noise (7, 18). Codes under "ignore", and codes that nothing lists, are left out. The word "ahn" gives
// the default scheme.
func ParseClasses(mapping string) (Classes, error) {
	if strings.EqualFold(strings.TrimSpace(mapping), "ahn") {
		mapping = ahnMapping
	}
	classes, err := parseMapping(mapping)
	if err != nil {
		return nil, fmt.Errorf("class mapping %q: %w", mapping, err)
	}
	return classes, nil
}

func parseMapping(mapping string) (Classes, error) {
	starts := classStart().FindAllStringSubmatchIndex(mapping, -1)
	if len(starts) == 0 || strings.TrimSpace(mapping[:starts[0][0]]) != "" {
		return nil, fmt.Errorf("write each class as NAME=CODES, as in %q", ahnMapping)
	}
	var classes Classes
	var ignored []uint8
	takesRest := NoClass
	for i, start := range starts {
		end := len(mapping)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		name, list := mapping[start[2]:start[3]], mapping[start[1]:end]
		codes, err := ParseCodes(strings.ReplaceAll(list, restMark, " "))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if strings.EqualFold(name, ignoreName) {
			ignored = append(ignored, codes...)
			continue
		}
		if len(codes) == 0 {
			return nil, fmt.Errorf("class %q needs a code to write, as in %s=1", name, name)
		}
		if strings.Contains(list, restMark) {
			if takesRest != NoClass {
				return nil, fmt.Errorf("only one class can have %s", restMark)
			}
			takesRest = len(classes)
		}
		class := Class{Name: name, Code: codes[0]}
		for _, code := range codes {
			class.Codes = append(class.Codes, int(code))
		}
		classes = append(classes, class)
	}
	if err := classes.Validate(); err != nil {
		return nil, err
	}
	return classes, classes.assignRest(takesRest, ignored)
}

// assignRest gives the standard codes that are neither listed nor ignored to one class, if there is one.
func (c Classes) assignRest(class int, ignored []uint8) error {
	lookup := c.Lookup()
	for _, code := range ignored {
		if lookup[code] != NoClass {
			return fmt.Errorf("code %d is both ignored and in %q", code, c[lookup[code]].Name)
		}
	}
	for code := uint8(1); code < firstUserCode && class != NoClass; code++ {
		if lookup[code] == NoClass && !IsNoise(code) && !slices.Contains(ignored, code) {
			c[class].Codes = append(c[class].Codes, int(code))
		}
	}
	return nil
}

// IsNoise reports whether a LAS code marks low (7) or high (18) noise.
func IsNoise(code uint8) bool { return code == 7 || code == 18 }

// ParseCodes reads a list of LAS codes and ranges, such as "2,6,3-5", in the order given and without repeats.
func ParseCodes(list string) ([]uint8, error) {
	var codes []uint8
	separates := func(r rune) bool { return r == ',' || r == ';' || r == '+' || unicode.IsSpace(r) }
	for _, item := range strings.FieldsFunc(list, separates) {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 8)
		last, lastErr := strconv.ParseUint(to, 10, 8)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, fmt.Errorf("%q is neither a LAS code from 0 to 255 nor a range such as 3-5", item)
		}
		for code := first; code <= last; code++ {
			if !slices.Contains(codes, uint8(code)) {
				codes = append(codes, uint8(code))
			}
		}
	}
	return codes, nil
}

// String returns the scheme in the form that ParseClasses reads.
func (c Classes) String() string {
	parts := make([]string, len(c))
	for i, class := range c {
		items := []string{strconv.Itoa(int(class.Code))}
		rest := slices.DeleteFunc(slices.Sorted(slices.Values(class.Codes)), func(code int) bool { return code == int(class.Code) })
		for len(rest) > 0 {
			run := 1
			for run < len(rest) && rest[run] == rest[0]+run {
				run++
			}
			item := strconv.Itoa(rest[0])
			if run > 1 {
				item += "-" + strconv.Itoa(rest[run-1])
			}
			items, rest = append(items, item), rest[run:]
		}
		parts[i] = class.Name + "=" + strings.Join(items, ",")
	}
	return strings.Join(parts, "; ")
}
