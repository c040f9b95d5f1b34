// Package survey serves the heights or the colours around a building, from GeoTIFF files or from lidar.
package survey

import (
	"fmt"
	"slices"

	"github.com/polder/polder/audit/raster"
	"gonum.org/v1/gonum/spatial/r2"
)

// Source is one file of a survey.
type Source struct {
	Path   string
	EPSG   int // 0 if the file names none
	Bounds r2.Box
}

// Layer is a surface model or an orthophoto, in any number of tiles. It is safe for concurrent use.
type Layer interface {
	Sources() []Source
	// Sample returns the pixels that cover a box, with NaN where there is no data, or nil if no tile reaches it.
	Sample(box r2.Box) (*raster.Image, error)
	Close() error
}

// horizontal maps the compound systems of national city models to their horizontal parts.
var horizontal = map[int]int{
	7415: 28992, 5698: 2154, 5699: 2154, 6190: 31370, 8370: 3812, 7405: 27700, 5845: 3006,
	5554: 25831, 5555: 25832, 5556: 25833, 7416: 25832, 7417: 25833, 5972: 25832, 5973: 25833, 6927: 3414,
}

// geographic lists the systems in degrees that city models come in.
var geographic = []int{4326, 4979, 4258, 4937, 4269, 6668, 6697, 7844, 9518}

// Horizontal returns the code of a system's horizontal part.
func Horizontal(epsg int) int {
	if part, compound := horizontal[epsg]; compound {
		return part
	}
	return epsg
}

// CheckModel reports a city model whose coordinates are degrees.
func CheckModel(path string, epsg int) error {
	if slices.Contains(geographic, epsg) {
		return fmt.Errorf("%s: EPSG:%d is in degrees; reproject the model to a system in metres, for instance with cjio", path, epsg)
	}
	return nil
}

// CheckSame reports two files that name different coordinate systems.
func CheckSame(path string, epsg int, other Source) error {
	if epsg != 0 && other.EPSG != 0 && Horizontal(epsg) != Horizontal(other.EPSG) {
		return fmt.Errorf("%s is in EPSG:%d but %s is in EPSG:%d; reproject one of them so that both have the same coordinate system",
			path, epsg, other.Path, other.EPSG)
	}
	return nil
}
