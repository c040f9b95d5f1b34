package raster

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// CRS is a file's horizontal coordinate reference system.
type CRS struct {
	EPSG       int    // 0 if the file names none
	Name       string // as the file cites it; may be empty
	Geographic bool   // coordinates are degrees
	Feet       bool   // coordinates are feet
}

const (
	keyModelType          = 1024
	keyRasterType         = 1025
	keyCitation           = 1026
	keyGeographicCRS      = 2048
	keyGeographicCitation = 2049
	keyProjectedCRS       = 3072
	keyProjectedCitation  = 3073
	keyLinearUnit         = 3076

	modelProjected  = 1
	modelGeographic = 2
	pixelIsArea     = 1
	pixelIsPoint    = 2
	userDefined     = 32767
	unitFoot        = 9002
	unitSurveyFoot  = 9003
)

type geoKeys struct {
	numbers map[uint64]int
	texts   map[uint64]string
}

func readGeoKeys(d *directory) geoKeys {
	keys := geoKeys{map[uint64]int{}, map[uint64]string{}}
	list, text := d.integers(tagGeoKeys), d.text(tagGeoText)
	for i := 4; i+4 <= len(list); i += 4 {
		key, place, count, value := list[i], list[i+1], list[i+2], list[i+3]
		if size := uint64(len(text)); place == tagGeoText && value <= size {
			keys.texts[key] = strings.TrimRight(text[value:value+min(count, size-value)], "|")
		} else if place == 0 {
			keys.numbers[key] = int(uint16(value))
		}
	}
	return keys
}

var citedCode = regexp.MustCompile(`^EPSG:(\d{4,6})$`)

func (k geoKeys) crs() CRS {
	unit := k.numbers[keyLinearUnit]
	crs := CRS{EPSG: k.numbers[keyProjectedCRS], Feet: unit == unitFoot || unit == unitSurveyFoot}
	citation := uint64(keyProjectedCitation)
	if k.numbers[keyModelType] == modelGeographic {
		crs, citation = CRS{EPSG: k.numbers[keyGeographicCRS], Geographic: true}, keyGeographicCitation
	}
	crs.Name = cmp.Or(k.texts[keyCitation], k.texts[citation])
	if crs.EPSG >= userDefined {
		crs.EPSG = 0
	}
	// Map servers, IGN's among them, give the code as the citation only.
	if match := citedCode.FindStringSubmatch(crs.Name); crs.EPSG == 0 && match != nil {
		crs.EPSG, _ = strconv.Atoi(match[1]) // the pattern admits digits only
	}
	return crs
}

// readGrid also reports whether the file's rows run from south to north.
func readGrid(d *directory, keys geoKeys, width, height int) (grid Grid, southUp bool, err error) {
	grid = Grid{Width: width, Height: height}
	scale, tie, matrix := d.doubles(tagPixelScale), d.doubles(tagTiePoints), d.doubles(tagTransformation)
	switch {
	case d.err != nil:
		return grid, false, d.err
	case len(scale) >= 2 && len(tie) >= 6:
		// As in GDAL, a negative scale is taken for a writer's slip, not for a flipped image.
		grid.PixelWidth, grid.PixelHeight = scale[0], math.Abs(scale[1])
		grid.Left, grid.Top = tie[3]-tie[0]*grid.PixelWidth, tie[4]+tie[1]*grid.PixelHeight
	case len(matrix) == 16:
		if math.Abs(matrix[1])*float64(height) > 0.01*math.Abs(matrix[0]) || math.Abs(matrix[4])*float64(width) > 0.01*math.Abs(matrix[5]) {
			return grid, false, errors.New("its grid is rotated; make it north up with gdalwarp")
		}
		grid.PixelWidth, grid.Left, grid.PixelHeight, grid.Top = matrix[0], matrix[3], -matrix[5], matrix[7]
	default:
		return grid, false, errors.New("it does not say where it lies on the map; if a .tfw file does, merge the two with gdal_translate")
	}
	if keys.numbers[keyRasterType] == pixelIsPoint {
		grid.Left, grid.Top = grid.Left-grid.PixelWidth/2, grid.Top+grid.PixelHeight/2
	}
	if southUp = grid.PixelHeight < 0; southUp {
		grid.PixelHeight = -grid.PixelHeight
		grid.Top += float64(height) * grid.PixelHeight
	}
	if !grid.valid() {
		return grid, false, errors.New("damaged: its origin or pixel size is impossible")
	}
	return grid, southUp, nil
}
