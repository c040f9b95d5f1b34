package metrics

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxClasses is the most classes that a scheme may have.
const MaxClasses = 64

// NoClass is the class index of a LAS code that belongs to no class.
const NoClass = -1

// Class is one class of a scheme.
type Class struct {
	Name  string `json:"name"`
	Code  uint8  `json:"code"`  // the LAS code written for this class
	Codes []int  `json:"codes"` // every LAS code read as this class, Code among them
}

// Classes is a scheme that maps LAS class codes to classes. A class's index is its place in the slice. Codes
// that no class lists are left out of training and scoring.
type Classes []Class

const ahnMapping = "other=1,*; ground=2,17,26; building=6; water=9"

// AHN returns the default scheme: other (1), ground (2), building (6) and water (9). Bridges (17, 26) count as
// ground, and every further standard code, vegetation for one, as other. Never classified (0), noise (7, 18) and
// user-defined codes (64 and up) are left out.
func AHN() Classes {
	classes, _ := ParseClasses(ahnMapping) // a constant, which the tests parse
	return classes
}

// Names returns the classes' names, in order.
func (c Classes) Names() []string {
	names := make([]string, len(c))
	for i, class := range c {
		names[i] = class.Name
	}
	return names
}

// Lookup returns a table from LAS code to class index, with NoClass for the codes that are left out.
func (c Classes) Lookup() *[256]int8 {
	var table [256]int8
	for code := range table {
		table[code] = NoClass
	}
	for i, class := range c {
		for _, code := range class.Codes {
			table[uint8(code)] = int8(i)
		}
	}
	return &table
}

// Equal reports whether both schemes have the same classes, in the same order, made of the same codes.
func (c Classes) Equal(other Classes) bool {
	return *c.Lookup() == *other.Lookup() &&
		slices.EqualFunc(c, other, func(a, b Class) bool { return a.Name == b.Name && a.Code == b.Code })
}

// Validate checks a scheme that was built by hand or decoded from JSON.
func (c Classes) Validate() error {
	if len(c) < 2 || len(c) > MaxClasses {
		return fmt.Errorf("a scheme needs 2 to %d classes, not %d", MaxClasses, len(c))
	}
	var owner [256]string
	for i, class := range c {
		if class.Name == "" {
			return errors.New("a class has no name")
		}
		if slices.ContainsFunc(c[:i], func(earlier Class) bool { return strings.EqualFold(earlier.Name, class.Name) }) {
			return fmt.Errorf("class %q is named twice", class.Name)
		}
		if !slices.Contains(class.Codes, int(class.Code)) {
			return fmt.Errorf("class %q writes code %d, which is not among its codes", class.Name, class.Code)
		}
		for _, code := range class.Codes {
			if code < 0 || code > 255 {
				return fmt.Errorf("class %q has code %d, but LAS codes run from 0 to 255", class.Name, code)
			}
			if owner[code] != "" && owner[code] != class.Name {
				return fmt.Errorf("code %d is in both %q and %q", code, owner[code], class.Name)
			}
			owner[code] = class.Name
		}
	}
	return nil
}
