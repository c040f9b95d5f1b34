package citymodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"
)

// document is a whole CityJSON file, the first line of a CityJSONSeq, or one of its features.
type document struct {
	Type      string
	ID        string
	Version   string
	Transform *struct{ Scale, Translate [3]number }
	Metadata  struct{ ReferenceSystem string }
	// CityObjects are decoded one by one, so that a malformed object spoils only its own building.
	CityObjects map[string]json.RawMessage
	Vertices    [][]number
}

// number is NaN where the file has no number, which encoding/json would take for 0 if it is null.
type number float64

func (n *number) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	if *n = number(value); err != nil {
		*n = number(math.NaN())
	}
	return nil
}

type cityObject struct {
	Type       string
	Attributes map[string]json.RawMessage
	Children   []string
	Geometry   []geometry
	err        error
}

type geometry struct {
	Type       string
	LoD        json.Number // a number in 1.0, a string since
	Boundaries json.RawMessage
	Semantics  struct {
		Surfaces []struct{ Type string }
		Values   json.RawMessage
	}
}

func readCityJSON(src source) error {
	decoder := json.NewDecoder(src)
	var header *document
	for record := 1; ; record++ {
		doc := new(document)
		err := decoder.Decode(doc)
		var wrongType *json.UnmarshalTypeError
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("the JSON ends early; the file is cut short, so download or export it again")
		case errors.As(err, &wrongType) && doc.Type == "CityJSONFeature" && header != nil:
			err = src.emit(&Building{ID: doc.ID, Err: fmt.Errorf("malformed %s", wrongType.Field)})
		case err != nil:
			return fmt.Errorf("record %d is not valid CityJSON: %w", record, err)
		case doc.Type == "CityJSON":
			if !strings.HasPrefix(doc.Version, "1.") && !strings.HasPrefix(doc.Version, "2.") {
				return fmt.Errorf("CityJSON version %q is not supported; upgrade the file with cjio", doc.Version)
			}
			header = doc
			err = emitBuildings(src, header, doc)
		case doc.Type == "CityJSONFeature" && header != nil:
			err = emitBuildings(src, header, doc)
		case doc.Type == "CityJSONFeature":
			return errors.New("the CityJSONSeq lacks its first line, which holds the coordinate transform")
		default:
			return fmt.Errorf("record %d has type %q, which is not CityJSON", record, doc.Type)
		}
		if err != nil {
			return err
		}
	}
}

// emitBuildings hands on the buildings of doc in the order of their ids.
func emitBuildings(src source, header, doc *document) error {
	vertices := header.positions(doc.Vertices)
	objects := make(map[string]*cityObject, len(doc.CityObjects))
	for id, raw := range doc.CityObjects {
		if err := src.ctx.Err(); err != nil {
			return err
		}
		object := new(cityObject)
		object.err = json.Unmarshal(raw, object)
		objects[id] = object
		delete(doc.CityObjects, id)
	}
	isPart := map[string]bool{}
	for _, object := range objects {
		if object.isBuildingOrPart() {
			for _, child := range object.Children {
				isPart[child] = true
			}
		}
	}
	epsg := parseEPSG(header.Metadata.ReferenceSystem)
	for _, id := range slices.Sorted(maps.Keys(objects)) {
		// A part whose building is missing, or of an extension's type, is audited under its own id.
		if !objects[id].isBuildingOrPart() || objects[id].Type == "BuildingPart" && isPart[id] {
			continue
		}
		b := &Building{ID: id, EPSG: epsg, Attributes: objects[id].Attributes}
		b.Err = b.assemble(objects, vertices, src.lod)
		if err := src.emit(b); err != nil {
			return err
		}
	}
	return nil
}

func (o *cityObject) isBuildingOrPart() bool { return o.Type == "Building" || o.Type == "BuildingPart" }

// positions applies the header's transform. A vertex without three numbers becomes NaN, which breaks the
// buildings that use it.
func (d *document) positions(stored [][]number) []r3.Vec {
	scale, shift := [3]number{1, 1, 1}, [3]number{}
	if d.Transform != nil {
		scale, shift = d.Transform.Scale, d.Transform.Translate
	}
	vertices := make([]r3.Vec, len(stored))
	for i, v := range stored {
		vertices[i] = noVertex
		if len(v) == 3 {
			vertices[i] = r3.Vec{X: float64(v[0]*scale[0] + shift[0]), Y: float64(v[1]*scale[1] + shift[1]), Z: float64(v[2]*scale[2] + shift[2])}
		}
	}
	return vertices
}

// assemble gathers the faces of the building and of all its parts.
func (b *Building) assemble(objects map[string]*cityObject, vertices []r3.Vec, want string) (err error) {
	var geometries []geometry
	var levels []string
	seen := map[string]bool{b.ID: true}
	for queue := []string{b.ID}; len(queue) > 0; queue = queue[1:] {
		object := objects[queue[0]]
		if object.err != nil {
			return fmt.Errorf("object %s is malformed: %w", queue[0], object.err)
		}
		for _, g := range object.Geometry {
			if _, isSurface := surfaceDepth[g.Type]; isSurface {
				geometries, levels = append(geometries, g), append(levels, g.LoD.String())
			}
		}
		for _, child := range object.Children {
			if objects[child] == nil {
				return fmt.Errorf("its child %s is not in the file", child)
			}
			if objects[child].Type == "BuildingPart" && !seen[child] {
				seen[child], queue = true, append(queue, child)
			}
		}
	}
	if b.LoD, err = chooseLoD(levels, want); err != nil {
		return err
	}
	for _, g := range geometries {
		if g.LoD.String() == b.LoD {
			if err := b.addFaces(&g, vertices); err != nil {
				return err
			}
		}
	}
	return nil
}

// surfaceDepth is how many levels of arrays a geometry type lacks, beside a MultiSolid.
var surfaceDepth = map[string]int{
	"MultiSolid": 0, "CompositeSolid": 0, "Solid": 1, "MultiSurface": 2, "CompositeSurface": 2,
}

func (b *Building) addFaces(g *geometry, vertices []r3.Vec) error {
	asMultiSolid := func(raw json.RawMessage) []byte {
		depth := surfaceDepth[g.Type]
		return slices.Concat([]byte("[["[:depth]), raw, []byte("]]"[:depth]))
	}
	var solids [][][][][]number
	if err := json.Unmarshal(asMultiSolid(g.Boundaries), &solids); err != nil {
		return fmt.Errorf("its boundaries are not those of a %s", g.Type)
	}
	var surfaces [][][]*int
	if len(g.Semantics.Values) > 0 && json.Unmarshal(asMultiSolid(g.Semantics.Values), &surfaces) != nil {
		return fmt.Errorf("its semantics are not those of a %s", g.Type)
	}
	for s, shells := range solids {
		part := 0
		if len(b.Faces) > 0 {
			part = b.Faces[len(b.Faces)-1].Part + 1
		}
		// Only the outer shell can be seen from the air.
		for f, rings := range at(shells, 0) {
			face := Face{Part: part, Rings: make([][]r3.Vec, len(rings))}
			if surface := at(at(at(surfaces, s), 0), f); surface != nil {
				face.Surface, face.Type = *surface+1, at(g.Semantics.Surfaces, *surface).Type
			}
			for r, indices := range rings {
				var err error
				if face.Rings[r], err = lookUp(vertices, indices); err != nil {
					return err
				}
			}
			b.Faces = append(b.Faces, face)
		}
	}
	return nil
}

// at returns s[i], or the zero value where CityJSON allows an entry to be left out.
func at[T any](s []T, i int) (value T) {
	if i >= 0 && i < len(s) {
		value = s[i]
	}
	return value
}
