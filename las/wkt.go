package las

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// wktNode is KEYWORD[values and nodes], in either version of well-known text.
type wktNode struct {
	keyword  string
	values   []string
	children []*wktNode
}

const maxWKTDepth = 32

// parseWKTTree returns a nameless node that holds the top-level ones, as far as the text makes sense.
func parseWKTTree(text string) *wktNode {
	open := []*wktNode{{}}
	for text != "" && len(open) <= maxWKTDepth {
		node := open[len(open)-1]
		end := strings.IndexAny(text, `"[](),`)
		if end < 0 {
			break
		}
		word, mark := strings.TrimSpace(text[:end]), text[end]
		text = text[end+1:]
		switch {
		case mark == '"':
			word, text, _ = strings.Cut(text, `"`)
			node.values = append(node.values, word)
		case mark == '[' || mark == '(':
			child := &wktNode{keyword: strings.ToUpper(word)}
			node.children, open = append(node.children, child), append(open, child)
		case word != "":
			node.values = append(node.values, word)
		}
		if (mark == ']' || mark == ')') && len(open) > 1 {
			open = open[:len(open)-1]
		}
	}
	return open[0]
}

func (n *wktNode) value(i int) string {
	if n == nil || i >= len(n.values) {
		return ""
	}
	return n.values[i]
}

func (n *wktNode) child(keywords ...string) *wktNode {
	if n != nil {
		for _, child := range n.children {
			if slices.Contains(keywords, child.keyword) {
				return child
			}
		}
	}
	return nil
}

// search returns the first such node at any depth, leaving out the system that a transformation leads to.
func (n *wktNode) search(keywords ...string) *wktNode {
	if slices.Contains(keywords, n.keyword) {
		return n
	}
	for _, child := range n.children {
		if found := child.search(keywords...); found != nil && child.keyword != "TARGETCRS" {
			return found
		}
	}
	return nil
}

// metres returns the unit of an axis, which is stated on the axis or once for the whole system.
func (n *wktNode) metres(axis int) float64 {
	if n == nil {
		return 0
	}
	unit := n.child("UNIT", "LENGTHUNIT")
	axes := slices.DeleteFunc(slices.Clone(n.children), func(c *wktNode) bool { return c.keyword != "AXIS" })
	if axis < len(axes) {
		unit = cmp.Or(axes[axis].child("UNIT", "LENGTHUNIT"), unit)
	} else if axis > 0 {
		return 0
	}
	metres, _ := strconv.ParseFloat(unit.value(1), 64)
	// Some writers name the foot but leave its length at 1.
	if name := strings.ToLower(unit.value(0)); metres == 1 && (strings.Contains(name, "foot") || strings.Contains(name, "feet")) {
		const foot, usSurveyFoot = 9002, 9003
		if strings.Contains(name, "us") {
			return metresPerUnit(usSurveyFoot)
		}
		return metresPerUnit(foot)
	}
	return unitLength(metres)
}

func parseWKT(data []byte) CRS {
	root := parseWKTTree(cString(data))
	system := root.search("PROJCS", "PROJCRS", "PROJECTEDCRS", "DERIVEDPROJCRS", "LOCAL_CS", "ENGCRS", "ENGINEERINGCRS",
		"GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEOCCS", "GEODCRS", "GEODETICCRS")
	crs := CRS{
		Name:     printable(cmp.Or(root.search("COMPD_CS", "COMPOUNDCRS"), system).value(0)),
		Vertical: cmp.Or(root.search("VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS").metres(0), system.metres(2)),
	}
	if system == nil {
		return crs
	}
	if id := system.child("AUTHORITY", "ID"); strings.EqualFold(id.value(0), "EPSG") {
		code, _ := strconv.ParseUint(id.value(1), 10, 31)
		crs.EPSG = int(code)
	}
	if strings.HasPrefix(system.keyword, "GEO") {
		crs.Geocentric = system.keyword == "GEOCCS" || strings.EqualFold(system.child("CS").value(0), "Cartesian")
		crs.Geographic = !crs.Geocentric
	}
	if !crs.Geographic {
		crs.Horizontal = system.metres(0)
	}
	return crs
}

// printable makes a name from a file safe to show on a terminal.
func printable(name string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, name))
}
