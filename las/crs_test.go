package las

import "testing"

const (
	foot        = 0.3048
	usFoot      = 0.30480060960121924
	feetWKT     = `PROJCS["Grid",GEOGCS["Datum",UNIT["degree",0.0174],AUTHORITY["EPSG","4269"]],UNIT["foot",0.3048],AUTHORITY["EPSG","2994"]]`
	compoundWKT = `COMPD_CS["Both",` + feetWKT + `,VERT_CS["Height",UNIT["metre",1]],AUTHORITY["EPSG","7415"]]`
)

func geoKeys(keysAndValues ...uint16) VLR {
	data := []byte{1, 0, 1, 0, 0, 0, byte(len(keysAndValues) / 2), 0}
	for i := 0; i < len(keysAndValues); i += 2 {
		data = le.AppendUint16(append(le.AppendUint16(data, keysAndValues[i]), 0, 0, 1, 0), keysAndValues[i+1])
	}
	return geoKeysRecord.with("", data)
}

func TestCRS(t *testing.T) {
	wkt := func(text string) VLR { return wktRecord.with("", []byte(text+"\x00junk")) }
	inEVLR := wkt(feetWKT)
	inEVLR.Extended = true
	for name, c := range map[string]struct {
		vlr  VLR
		want CRS
	}{
		"none":           {VLR{}, CRS{}},
		"not WKT":        {wkt("''"), CRS{}},
		"WKT in an EVLR": {inEVLR, CRS{Name: "Grid", EPSG: 2994, Horizontal: foot}},
		"compound":       {wkt(compoundWKT), CRS{Name: "Both", EPSG: 2994, Horizontal: foot, Vertical: 1}},
		"Esri":           {wkt(`PROJCS["P",UNIT["Meter",1.0]],VERTCS["V",UNIT["Foot_US",1.0]]`), CRS{Name: "P", Horizontal: 1, Vertical: usFoot}},
		"degrees":        {wkt(`GEOGCS["G",UNIT["degree",0.0174]]`), CRS{Name: "G", Geographic: true}},
		"geocentric":     {wkt(`GEODCRS["G",CS[Cartesian,3],LENGTHUNIT["metre",1]]`), CRS{Name: "G", Geocentric: true, Horizontal: 1}},
		"WKT 2": {
			wkt(`BOUNDCRS[SOURCECRS[PROJCRS["A [1], b", BASEGEOGCRS["G",ELLIPSOID["E",1,2,LENGTHUNIT["metre",1]]],
				AXIS["x",east,LENGTHUNIT["foot",0.3048]],AXIS["y",north],AXIS["h",up,LENGTHUNIT["metre",1]],ID["EPSG",2222]]],
				TARGETCRS[GEOGCRS["W"]]]`),
			CRS{Name: "A [1], b", EPSG: 2222, Horizontal: foot, Vertical: 1},
		},
		"code of a system in feet": {geoKeys(projectedKey, 2263, verticalKey, 8228), CRS{Name: "EPSG:2263", EPSG: 2263, Horizontal: usFoot, Vertical: foot}},
		"unit over code":           {geoKeys(projectedKey, 26995, linearUnitKey, 9003, verticalUnitKey, 9001), CRS{Name: "EPSG:26995", EPSG: 26995, Horizontal: usFoot, Vertical: 1}},
		"datum without a unit":     {geoKeys(linearUnitKey, 9002, verticalKey, 5103), CRS{Horizontal: foot}},
		"keys in degrees":          {geoKeys(modelTypeKey, 2, geographicKey, 4326), CRS{Name: "EPSG:4326", EPSG: 4326, Geographic: true}},
	} {
		h, _ := NewHeader(6)
		h.GlobalEncoding, h.VLRs = 0, []VLR{c.vlr}
		if got := openBytes(t, written(t, h, Records{})).Header().CRS(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}

	both := Header{VLRs: []VLR{geoKeys(linearUnitKey, 9001), wkt(feetWKT)}}
	byKeys := both.CRS().Horizontal
	if both.GlobalEncoding = wktBit; byKeys != 1 || both.CRS().Horizontal != foot {
		t.Error("the WKT flag does not choose between the two")
	}
}
