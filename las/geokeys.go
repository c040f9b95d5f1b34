package las

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// GeoTIFF keys, and some of their values.
const (
	modelTypeKey     = 1024
	citationKey      = 1026
	geographicKey    = 2048
	projectedKey     = 3072
	projectedNameKey = 3073
	linearUnitKey    = 3076
	linearSizeKey    = 3077
	verticalKey      = 4096
	verticalUnitKey  = 4099

	geographicModel = 2
	geocentricModel = 3
	metreCode       = 9001
	userDefined     = 32767
)

// geoKey has its value in place, or count values from that index on in the record that location names.
type geoKey struct{ location, count, value uint16 }

func (h *Header) geoKeysCRS() CRS {
	keys := map[uint16]geoKey{}
	for b := h.find(geoKeysRecord); len(b) >= 16; b = b[8:] { // the first 8 bytes are the directory's head
		keys[le.Uint16(b[8:])] = geoKey{le.Uint16(b[10:]), le.Uint16(b[12:]), le.Uint16(b[14:])}
	}
	code := func(id uint16) uint16 {
		if key := keys[id]; key.location == 0 && key.value < userDefined {
			return key.value
		}
		return 0
	}
	model, projected := code(modelTypeKey), code(projectedKey)
	crs := CRS{
		Name:       cmp.Or(h.geoText(keys[projectedNameKey]), h.geoText(keys[citationKey])),
		EPSG:       int(projected),
		Geocentric: model == geocentricModel,
		// A stated unit wins over that of the system: much data in feet names a system in metres.
		Horizontal: cmp.Or(metresPerUnit(code(linearUnitKey)), unitLength(h.geoDouble(keys[linearSizeKey])), metresInSystem(projected)),
		Vertical:   metresPerUnit(code(verticalUnitKey)),
	}
	// Codes from 5001 to 5106 are ellipsoids and datums, which have no unit.
	if system := code(verticalKey); crs.Vertical == 0 && (system < 5001 || system > 5106) {
		crs.Vertical = metresInSystem(system)
	}
	if projected == 0 && (model == geographicModel || model == 0 && code(geographicKey) != 0 && crs.Horizontal == 0) {
		crs.Geographic, crs.Horizontal, crs.EPSG = true, 0, int(code(geographicKey))
	}
	if crs.Name == "" && crs.EPSG != 0 {
		crs.Name = fmt.Sprintf("EPSG:%d", crs.EPSG)
	}
	return crs
}

func (h *Header) geoText(key geoKey) string {
	text := h.find(geoTextRecord)
	if key.location != geoTextRecord.recordID || int(key.value) > len(text) {
		return ""
	}
	text = text[key.value:]
	name, _, _ := strings.Cut(cString(text[:min(len(text), int(key.count))]), "|")
	return printable(name)
}

func (h *Header) geoDouble(key geoKey) float64 {
	doubles := h.find(geoDoublesRecord)
	if key.location != geoDoublesRecord.recordID || int(key.value) >= len(doubles)/8 {
		return 0
	}
	return math.Float64frombits(le.Uint64(doubles[8*int(key.value):]))
}

func metresPerUnit(code uint16) float64 {
	for _, unit := range epsgUnits {
		if unit.code == code {
			return unit.metres
		}
	}
	if code == metreCode {
		return 1
	}
	return 0
}

func metresInSystem(code uint16) float64 {
	for _, unit := range epsgUnits {
		if slices.Contains(unit.systems, code) {
			return unit.metres
		}
	}
	return min(float64(code), 1)
}
