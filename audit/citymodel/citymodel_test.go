package citymodel

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/polder/polder/audit/internal/allocation"
	"golang.org/x/text/encoding/unicode"
	"gonum.org/v1/gonum/spatial/r3"
	"pgregory.net/rapid"
)

func readText(t testing.TB, name, text string) (buildings []*Building, _ error) {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for b, err := range Read(path, "") {
		if err != nil {
			return buildings, err
		}
		buildings = append(buildings, b)
	}
	return buildings, nil
}

const (
	seqHeader = `{"type":"CityJSON","version":"2.0","transform":{"scale":[0.5,0.5,0.5],"translate":[10,20,0]},"CityObjects":{},"vertices":[],
		"metadata":{"referenceSystem":"https://www.opengis.net/def/crs/EPSG/0/7415"}}` + "\n"
	gmlStart = `<?xml version="1.0" encoding="UTF-8"?><CityModel xmlns:gml="g" xmlns:b="http://www.opengis.net/citygml/building/2.0" xmlns:xlink="x">
		<gml:Envelope srsName="urn:ogc:def:crs,crs:EPSG:6.12:28992,crs:EPSG:6.12:5709"/>`
	gmlTriangle = `<gml:Polygon gml:id="p"><gml:exterior><gml:LinearRing><gml:posList>10 20 3 14 20 3 10 25 4 10 20 3</gml:posList></gml:LinearRing></gml:exterior></gml:Polygon>`
)

func feature(id, boundaries string) string {
	return fmt.Sprintf(`{"type":"CityJSONFeature","id":%[1]q,"vertices":[[0,0,6],[8,0,6],[0,10,8]],"CityObjects":{%[1]q:{"type":"Building",
		"geometry":[{"type":"MultiSurface","lod":"2","boundaries":%[2]s}]}}}`+"\n", id, boundaries)
}

var oneTriangle = map[string]string{
	"a.city.jsonl": seqHeader + feature("a", "[[[0,1,2]]]"),
	"a.city.json": `{"type":"CityJSON","version":"1.0","vertices":[[10,20,3],[14,20,3],[10,25,4]],"CityObjects":{
		"tree":{"type":"SolitaryVegetationObject"}, "a":{"type":"Building","children":["a1"]},
		"a1":{"type":"BuildingPart","parents":["a"],"geometry":[{"type":"CompositeSolid","lod":2,"boundaries":[[[[[0,1,2]]],[[[2,1,0]]]]]}]}}}`,
	"a.gml": gmlStart + `<b:Building gml:id="a"><b:lod2Solid><gml:surfaceMember xlink:href="#p"/></b:lod2Solid>
		<b:boundedBy><b:RoofSurface><b:lod2MultiSurface>` + gmlTriangle + `</b:lod2MultiSurface></b:RoofSurface></b:boundedBy>
		<b:interiorRoom><b:lod4Solid>` + gmlTriangle + `</b:lod4Solid></b:interiorRoom></b:Building></CityModel>`,
	"b.obj": "# made by hand\nv 10 20 3\nv 14 20 3 1 0 0\nv 10 25 4\no a\ng walls\nf 1/1/1 -2 \\\n 3//1 # a roof\n",
	"a.off": "#a comment\nOFF\n3 1 0\n10 20 3\n14 20 3\n10 25 4\n3 0 1 2 255 0 0\n",
}

func TestFormatsAgreeHoweverSaved(t *testing.T) {
	want := [][]r3.Vec{{{X: 10, Y: 20, Z: 3}, {X: 14, Y: 20, Z: 3}, {X: 10, Y: 25, Z: 4}}}
	for name, text := range oneTriangle {
		var zipped bytes.Buffer
		z := gzip.NewWriter(&zipped)
		if _, err := z.Write([]byte(text)); errors.Join(err, z.Close()) != nil {
			t.Fatal(err)
		}
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(text, "UTF-8", "UTF-16", 1))
		for _, file := range [][2]string{{name, text}, {name, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")}, {name, wide}, {name + ".gz", zipped.String()}} {
			got, err := readText(t, file[0], file[1])
			if err != nil || len(got) != 1 || got[0].ID != "a" || got[0].LoD != "2" || len(got[0].Faces) != 1 || !cmp.Equal(got[0].Faces[0].Rings, want) {
				t.Errorf("%s: got %+v, %v", file[0], got, err)
			}
		}
	}
}

func TestCoordinateSystems(t *testing.T) {
	for name, want := range map[string]int{"a.city.jsonl": 7415, "a.gml": 28992, "a.off": 0} {
		if got, _ := readText(t, name, oneTriangle[name]); got[0].EPSG != want {
			t.Errorf("%s is in EPSG:%d, want %d", name, got[0].EPSG, want)
		}
	}
}

func TestBrokenBuildingsLeaveTheRest(t *testing.T) {
	got, err := readText(t, "a.jsonl", seqHeader+feature("far", "[[[0,1,9]]]")+feature("flat", "[0,1,2]")+feature("none", "[]")+feature("null", "[[[null,1,2]]]")+feature("good", "[[[0,1.0,2]]]"))
	if err != nil || len(got) != 5 {
		t.Fatal(got, err)
	}
	for i, want := range []string{"not among the 3", "not those of a MultiSurface", "no geometry", "not among the 3", "<nil>"} {
		if !strings.Contains(fmt.Sprint(got[i].Err), want) {
			t.Errorf("%s: got %v, want %s", got[i].ID, got[i].Err, want)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for want, file := range map[string][2]string{
		"cut short":            {"a.json", oneTriangle["a.city.json"][:100]},
		"before its last face": {"a.off", "OFF 3 1 0\n0 0 0\n"},
		"first line":           {"a.jsonl", feature("a", "[]")},
		"not CityJSON":         {"a.json", `{"type":"FeatureCollection"}`},
		`version "0.8"`:        {"a.json", `{"type":"CityJSON","version":"0.8"}`},
		"unexpected EOF":       {"a.gml", oneTriangle["a.gml"][:400]},
		`line 1: coordinate`:   {"a.obj", "v 1,5 2 3\n"},
		"nested over":          {"a.gml", gmlStart + "<b:Building>" + strings.Repeat("<a>", 1000)},
		"no buildings":         {"a.obj", ""},
		"by its name":          {"a.txt", ""},
	} {
		if _, err := readText(t, file[0], file[1]); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), file[0]) {
			t.Errorf("got %v, want the file's name and %q", err, want)
		}
	}
}

func TestChooseLoD(t *testing.T) {
	for want, chosen := range map[string]string{"": "2.2", "1": "1.3", "1.2": "1.2", "2": "2.2", "3": ""} {
		got, err := chooseLoD([]string{"1.3", "0", "2.2", "1.2"}, want)
		if got != chosen || errors.Is(err, ErrNoGeometry) != (chosen == "") {
			t.Errorf("LoD %q gave %q, %v", want, got, err)
		}
	}
}

func TestWrittenBuildingsReadBack(t *testing.T) {
	millimetres := rapid.Map(rapid.IntRange(-9e8, 9e8), func(n int) float64 { return float64(n) / 1000 })
	vertex := rapid.Custom(func(r *rapid.T) r3.Vec {
		return r3.Vec{X: millimetres.Draw(r, "x"), Y: millimetres.Draw(r, "y"), Z: millimetres.Draw(r, "z")}
	})
	rapid.Check(t, func(r *rapid.T) {
		var want []*Building
		for i := range rapid.IntRange(1, 3).Draw(r, "buildings") {
			b := &Building{ID: fmt.Sprint(i, `"<é`), LoD: "2.2", EPSG: 28992, Attributes: map[string]json.RawMessage{"year": []byte("1950")}}
			for part := range rapid.IntRange(1, 3).Draw(r, "parts") {
				rings := rapid.SliceOfN(rapid.SliceOfN(vertex, 3, 5), 1, 2).Draw(r, "rings")
				b.Faces = append(b.Faces, Face{Rings: rings, Part: part, Surface: 1, Type: "RoofSurface"}, Face{Rings: rings[:1], Part: part})
			}
			want = append(want, b)
		}
		var text strings.Builder
		w := NewSeqWriter(&text)
		if rapid.Bool().Draw(r, "one document") {
			w, _ = NewWriter(&text)
		}
		for _, b := range want {
			if err := w.Write(b); err != nil {
				r.Fatal(err)
			}
		}
		closeErr := w.Close()
		got, err := readText(t, "a.json", text.String())
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-6)); diff != "" || err != nil || closeErr != nil {
			r.Fatal(diff, err, closeErr)
		}
	})
}

func TestOBJGroupsMayComeBack(t *testing.T) {
	got, err := readText(t, "a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\ng a\nf 1 2 3\ng b\nf 1 2 3\ng a\nf 3 2 1\n")
	if err != nil || len(got) != 2 || got[0].ID != "a" || len(got[0].Faces) != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestWriterRefusesWhatItCannotHold(t *testing.T) {
	w, err := NewWriter(io.Discard)
	if err != nil || w.Write(&Building{ID: "a"}) != nil {
		t.Fatal(err)
	}
	for _, b := range []*Building{nil, {ID: "a"}, {ID: "b", Faces: []Face{{Rings: [][]r3.Vec{{noVertex}}}}}} {
		if w.Write(b) == nil {
			t.Errorf("%+v was written", b)
		}
	}
	if err := errors.Join(w.Close(), w.Close()); err != nil || w.Write(&Building{ID: "c"}) == nil {
		t.Errorf("closing gave %v, or a later write passed", err)
	}
}

func TestDamagedFilesNeverPanic(t *testing.T) {
	for name, text := range oneTriangle {
		rapid.Check(t, func(r *rapid.T) {
			from := rapid.IntRange(0, len(text)-1).Draw(r, "from")
			to := min(len(text), from+rapid.IntRange(0, 4).Draw(r, "length"))
			buildings, _ := readText(t, name, text[:from]+rapid.SampledFrom([]string{"", "-1", "9", "null", " ", "1e99"}).Draw(r, "with")+text[to:])
			for _, b := range buildings {
				if (b.Err == nil) == (len(b.Faces) == 0) {
					r.Fatalf("a building must have faces or an error: %+v", b)
				}
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	names := slices.Sorted(maps.Keys(oneTriangle))
	for i, name := range names {
		f.Add(uint8(i), oneTriangle[name])
	}
	f.Add(uint8(slices.Index(names, "a.off")), "OFF 999999999999 999999999999 0\n0 0 0\n")
	f.Fuzz(func(t *testing.T, format uint8, text string) {
		read := readers[filepath.Ext(names[int(format)%len(names)])]
		allocation.Require(t, 1<<20+1000*len(text), func() {
			_ = read(source{t.Context(), strings.NewReader(text), "a", "", func(b *Building) error {
				_ = b.Validate()
				return nil
			}})
		})
	})
}
