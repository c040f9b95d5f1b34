package las

import "cmp"

// CRS is what a file states about its coordinate reference system.
type CRS struct {
	Name       string // empty if the file states none
	EPSG       int    // of the horizontal part; 0 if not stated
	Geographic bool   // X and Y are angles
	Geocentric bool   // the axes run through the Earth's centre, so Z is no height
	// Metres per unit of X and Y, and of Z; 0 where the file does not say.
	Horizontal, Vertical float64
}

// CRS reads the coordinate system from the WKT or GeoTIFF records, ordinary or extended. Where a file has both,
// the header's WKT flag says which leads, and the other fills in what that leaves out.
func (h *Header) CRS() CRS {
	keys, wkt := h.geoKeysCRS(), parseWKT(h.find(wktRecord))
	if h.GlobalEncoding&wktBit != 0 {
		keys, wkt = wkt, keys
	}
	return keys.or(wkt).or(parseWKT(h.find(liblasWKTRecord)))
}

func (c CRS) or(other CRS) CRS {
	if c.Horizontal == 0 && !c.Geographic && !c.Geocentric {
		c.Horizontal, c.Geographic, c.Geocentric = other.Horizontal, other.Geographic, other.Geocentric
	}
	if c.Geographic == other.Geographic {
		c.EPSG = cmp.Or(c.EPSG, other.EPSG)
	}
	c.Name, c.Vertical = cmp.Or(c.Name, other.Name), cmp.Or(c.Vertical, other.Vertical)
	return c
}

// unitLength returns 0 for a number that no unit of length has.
func unitLength(metres float64) float64 {
	if metres >= 1e-6 && metres <= 1e4 {
		return metres
	}
	return 0
}
