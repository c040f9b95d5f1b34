package cloudio

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/polder/polder/las"
)

// role is what a column of a text or PLY cloud means.
type role int

const (
	roleX role = iota
	roleY
	roleZ
	roleIntensity
	roleReturn
	roleReturns
	roleClass
	roleWithheld
	roleExtra
)

// roleNames are the names that each role goes by, the surest first. We write the first.
var roleNames = [roleExtra][]string{
	{"x", "easting", "east", "longitude", "lon", "long", "lng"},
	{"y", "northing", "north", "latitude", "lat"},
	{"z", "elevation", "elev", "height", "altitude", "alt"},
	{"intensity", "i", "reflectance"},
	{"return_number", "return", "return_num"},
	{"number_of_returns", "returns", "num_returns"},
	{"classification", "class", "label", "class_code"},
	{"withheld"},
}

const (
	firstAngleName = 3 // among the names of X and of Y
	skippedColumn  = "-"
	maxColumns     = 4096
)

// problem says what is wrong with a value in this role, or nothing. NaN stands for an empty cell.
func (r role) problem(v float64) string {
	switch {
	case r <= roleZ && !isCoordinate(v):
		return "is not a coordinate"
	case r == roleIntensity && math.IsInf(v, 0):
		return "is not an intensity"
	case r > roleIntensity && r < roleExtra && !math.IsNaN(v) && (v < 0 || v > math.MaxUint8 || v != math.Trunc(v)):
		return "is not a whole number from 0 to 255"
	}
	return ""
}

// columns is the layout of a row.
type columns struct {
	names []string
	at    [roleExtra]int // the column of each role, or -1
	crs   las.CRS        // what the names tell: degrees, or a unit in brackets
}

var (
	bracketedUnit = regexp.MustCompile(`\s*[(\[](.*)[)\]]\s*$`)
	punctuation   = strings.NewReplacer("_", "", "-", "", " ", "", ".", "")
)

// plainName also drops the prefix that CloudCompare gives to PLY properties.
func plainName(name string) string {
	return strings.TrimPrefix(punctuation.Replace(strings.ToLower(bracketedUnit.ReplaceAllString(name, ""))), "scalar")
}

// newColumns gives each role to the column with its surest name. See hasPosition for whether that is enough.
func newColumns(names []string) (columns, error) {
	c := columns{names: names}
	if len(names) > maxColumns {
		return c, fmt.Errorf("%d columns exceed the limit of %d", len(names), maxColumns)
	}
	plain := make([]string, len(names))
	for i, name := range names {
		plain[i] = plainName(name)
	}
	var units [3]float64
	for r, aliases := range roleNames {
		c.at[r] = -1
		for rank, alias := range aliases {
			alias = punctuation.Replace(alias)
			at := slices.Index(plain, alias)
			if at < 0 {
				continue
			}
			if slices.Contains(plain[at+1:], alias) {
				return c, fmt.Errorf("two columns are named %q", names[at])
			}
			c.at[r] = at
			c.crs.Geographic = c.crs.Geographic || role(r) <= roleY && rank >= firstAngleName
			if unit := bracketedUnit.FindStringSubmatch(names[at]); unit != nil && role(r) <= roleZ {
				units[r] = parseUnit(unit[1])
			}
			break
		}
	}
	c.crs.Horizontal, c.crs.Vertical = cmp.Or(units[roleX], units[roleY]), units[roleZ]
	return c, nil
}

func (c *columns) hasPosition() bool { return min(c.at[roleX], c.at[roleY], c.at[roleZ]) >= 0 }

// givenColumns parses the --columns option.
func givenColumns(option string) (columns, error) {
	names := strings.FieldsFunc(option, func(r rune) bool { return r == ',' || r == ' ' || r == ';' })
	c, err := newColumns(names)
	if err != nil {
		return c, fmt.Errorf("--columns: %w", err)
	}
	if !c.hasPosition() {
		return c, fmt.Errorf("--columns %q must name x, y and z, as in x,y,z,-,class", option)
	}
	return c, nil
}

func (c *columns) extra() (names []string) {
	for i, name := range c.names {
		if name != "" && name != skippedColumn && !slices.Contains(c.at[:], i) {
			names = append(names, name)
		}
	}
	return names
}

// column is one that is being read or written.
type column struct {
	name string
	role role
	at   int
}

// pick returns those of the roles that the rows have, then the named extra columns.
func (c *columns) pick(roles []role, extra []string) (picked []column) {
	for _, r := range roles {
		if at := c.at[r]; at >= 0 {
			picked = append(picked, column{c.names[at], r, at})
		}
	}
	for _, name := range extra {
		picked = append(picked, column{name, roleExtra, slices.Index(c.names, name)})
	}
	return picked
}

var allRoles = []role{roleX, roleY, roleZ, roleIntensity, roleReturn, roleReturns, roleClass, roleWithheld}

// place returns where the class and the named extra columns go, and those of them that are new and so come last.
func (c *columns) place(extra []string) (edited, added []column, err error) {
	edited = append(edited, column{roleNames[roleClass][0], roleClass, c.at[roleClass]})
	for i, name := range extra {
		name = columnName(name)
		at := slices.Index(c.names, name)
		if name == "" || at >= 0 && slices.Contains(c.at[:], at) || slices.Contains(extra[:i], extra[i]) {
			return nil, nil, fmt.Errorf("extra dimension %q needs a name of its own", name)
		}
		edited = append(edited, column{name, roleExtra, at})
	}
	for i := range edited {
		if edited[i].at < 0 {
			edited[i].at = len(c.names) + len(added)
			added = append(added, edited[i])
		}
	}
	return edited, added, nil
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN_]`)

// columnName makes a name one word, which no spreadsheet takes for a formula.
func columnName(name string) string { return unsafeInName.ReplaceAllString(name, "_") }
