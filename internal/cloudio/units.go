package cloudio

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/polder/polder/las"
)

var lengthUnits = []struct {
	metres    float64
	name      string
	spellings string
}{
	{1, "metres", " m metre metres meter meters "},
	{0.3048, "feet", " ft foot feet "},
	{1200.0 / 3937, "US survey feet", " us-ft ftus usft us-feet "},
}

// parseUnits returns nil for an empty text.
func parseUnits(text string) (*las.CRS, error) {
	if text == "" {
		return nil, nil
	}
	horizontal, vertical, _ := strings.Cut(text, ",")
	units := &las.CRS{Horizontal: parseUnit(horizontal), Vertical: parseUnit(cmp.Or(vertical, horizontal))}
	if units.Horizontal == 0 || units.Vertical == 0 {
		return nil, fmt.Errorf("--units %q: use m, ft or us-ft, or horizontal and vertical apart, as in ft,m", text)
	}
	return units, nil
}

func parseUnit(text string) float64 {
	for _, unit := range lengthUnits {
		if strings.Contains(unit.spellings, " "+strings.ToLower(strings.TrimSpace(text))+" ") {
			return unit.metres
		}
	}
	return 0
}

func unitName(metres float64) string {
	for _, unit := range lengthUnits {
		if math.Abs(metres-unit.metres) < 1e-8 {
			return unit.name
		}
	}
	return fmt.Sprintf("units of %g m", metres)
}

const reproject = "reproject it to a map projection in metres, for example with " +
	"`pdal translate IN OUT.laz reprojection --filters.reprojection.out_srs=EPSG:28992` (the Dutch grid; " +
	"elsewhere use your UTM zone), or pass --units if it is in lengths after all"

// settleUnits fills in the units and converts the bounds. It returns why the cloud cannot be used, if it cannot.
func (info *Info) settleUnits(stated las.CRS, override *las.CRS) error {
	info.CRS, info.EPSG, info.Horizontal, info.Vertical = stated.Name, stated.EPSG, 1, 1
	note := ""
	switch {
	case override != nil:
		stated, note = *override, " (from --units)"
	case stated.Geographic:
		info.Units = "degrees"
		return errors.New("the coordinates are in degrees; " + reproject)
	case stated.Geocentric && info.liesOnTheGlobe():
		info.Units = "geocentric"
		return errors.New("the coordinates are geocentric, so Z is no height; " + reproject)
	case info.looksLikeDegrees():
		info.Units = "degrees (judged by the bounds)"
		return errors.New("the coordinates look like degrees; " + reproject)
	case stated.Horizontal == 0:
		note = " (assumed)"
	}
	info.Horizontal = cmp.Or(stated.Horizontal, 1)
	info.Vertical = cmp.Or(stated.Vertical, info.Horizontal)
	info.Units = unitName(info.Horizontal) + note
	if heights := unitName(info.Vertical); heights != unitName(info.Horizontal) {
		info.Units += ", heights in " + heights
	}
	for axis, factor := range [3]float64{info.Horizontal, info.Horizontal, info.Vertical} {
		info.Min[axis] *= factor
		info.Max[axis] *= factor
	}
	return nil
}

// liesOnTheGlobe tells truly geocentric coordinates from the map coordinates that some files label so.
func (info *Info) liesOnTheGlobe() bool {
	radius := math.Hypot(math.Hypot(info.Min[0], info.Min[1]), info.Min[2])
	return radius > 6.34e6 && radius < 6.40e6
}

// looksLikeDegrees recognises bounds that, in metres, would be a needle standing near the origin but not on it.
func (info *Info) looksLikeDegrees() bool {
	width, depth, height := info.Max[0]-info.Min[0], info.Max[1]-info.Min[1], info.Max[2]-info.Min[2]
	longitude, latitude := math.Abs(info.Min[0]), math.Abs(info.Min[1])
	return longitude <= 180 && latitude <= 90 && max(longitude, latitude) > 1 &&
		min(width, depth) > 0 && max(width, depth) < 0.2 && height > 200*max(width, depth)
}
