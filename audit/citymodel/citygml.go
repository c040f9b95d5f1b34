package citymodel

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"gonum.org/v1/gonum/spatial/r3"
)

const (
	maxGMLDepth = 200
	// maxGMLUses bounds how often a polygon is linked to on average. A sound file does so once or twice.
	maxGMLUses = 16
)

func readCityGML(src source) error {
	decoder := xml.NewDecoder(src)
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil // decoded already, by its byte-order mark
		}
		encoding, err := htmlindex.Get(label)
		if err != nil {
			return nil, err
		}
		return encoding.NewDecoder().Reader(input), nil
	}
	epsg, count := 0, 0
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		start, ok := token.(xml.StartElement)
		switch {
		case !ok:
		case start.Name.Local != "Building":
			epsg = cmp.Or(epsg, parseEPSG(attribute(start, "srsName")))
		case strings.HasSuffix(start.Name.Space, "/building/3.0"):
			return errors.New("CityGML 3 is not supported; convert the file to CityJSON with citygml-tools")
		default:
			count++
			parser := gmlBuilding{decoder: decoder, byID: map[string][]gmlFace{}}
			if err := parser.children(gmlContext{}); err != nil {
				return err
			}
			id := cmp.Or(attribute(start, "id"), src.name+"-"+strconv.Itoa(count))
			if err := src.emit(parser.building(id, cmp.Or(parser.epsg, epsg), src.lod)); err != nil {
				return err
			}
		}
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// gmlContext is what the enclosing elements say about a polygon.
type gmlContext struct {
	lod           string
	part, surface int
	surfaceType   string
	depth         int
}

type gmlFace struct {
	gmlContext
	rings [][]r3.Vec
}

type gmlLink struct {
	gmlContext
	target string
}

// gmlBuilding parses the content of one Building element.
type gmlBuilding struct {
	decoder         *xml.Decoder
	faces           []gmlFace
	links           []gmlLink
	byID            map[string][]gmlFace // the polygons within each element that has an id
	parts, surfaces int
	epsg            int
	broken          error
}

var (
	// gmlSkipped holds geometry that is not the outer shell. Within a solid, "interior" is a cavity.
	gmlSkipped = []string{
		"appearance", "address", "interior", "interiorRoom", "interiorBuildingInstallation", "outerBuildingInstallation",
	}
	gmlSurfaces = []string{
		"RoofSurface", "WallSurface", "GroundSurface", "ClosureSurface", "OuterCeilingSurface", "OuterFloorSurface",
	}
	gmlPolygons = []string{"Polygon", "Triangle", "PolygonPatch", "Rectangle"}
)

// children parses up to the end of the current element.
func (p *gmlBuilding) children(context gmlContext) error {
	if context.depth++; context.depth > maxGMLDepth {
		return fmt.Errorf("a building's elements are nested over %d deep", maxGMLDepth)
	}
	for {
		token, err := p.decoder.Token()
		if err != nil {
			return err
		}
		switch element := token.(type) {
		case xml.EndElement:
			return nil
		case xml.StartElement:
			first := len(p.faces)
			if err := p.element(element, context); err != nil {
				return err
			}
			if id := attribute(element, "id"); id != "" {
				p.byID[id] = p.faces[first:]
			}
		}
	}
}

func (p *gmlBuilding) element(element xml.StartElement, context gmlContext) error {
	if system := attribute(element, "srsName"); p.epsg == 0 && system != "" {
		p.epsg = parseEPSG(system)
	}
	switch name := element.Name.Local; {
	case slices.Contains(gmlSkipped, name):
		return p.decoder.Skip()
	case strings.HasPrefix(name, "lod"):
		if len(name) < 4 || name[4:] != "Solid" && name[4:] != "MultiSurface" {
			return p.decoder.Skip()
		}
		context.lod = name[3:4]
	case name == "BuildingPart":
		p.parts++
		context.part = p.parts
	case slices.Contains(gmlSurfaces, name):
		p.surfaces++
		context.surface, context.surfaceType = p.surfaces, name
	case slices.Contains(gmlPolygons, name) && context.lod != "":
		return p.polygon(element, context)
	}
	if target := attribute(element, "href"); target != "" && context.lod != "" {
		p.links = append(p.links, gmlLink{context, strings.TrimPrefix(target, "#")})
	}
	return p.children(context)
}

type gmlRing struct {
	List      string   `xml:"LinearRing>posList"`
	Positions []string `xml:"LinearRing>pos"`
}

func (p *gmlBuilding) polygon(element xml.StartElement, context gmlContext) error {
	var polygon struct {
		Exterior gmlRing   `xml:"exterior"`
		Interior []gmlRing `xml:"interior"`
	}
	if err := p.decoder.DecodeElement(&polygon, &element); err != nil {
		return err
	}
	face := gmlFace{gmlContext: context}
	for _, stored := range append([]gmlRing{polygon.Exterior}, polygon.Interior...) {
		var ring []r3.Vec
		for numbers := range slices.Chunk(strings.Fields(stored.List+" "+strings.Join(stored.Positions, " ")), 3) {
			v, err := parseVertex(numbers)
			p.broken = cmp.Or(p.broken, err)
			ring = append(ring, v)
		}
		if last := len(ring) - 1; last < 0 {
			p.broken = cmp.Or(p.broken, errors.New("a ring has neither posList nor pos"))
		} else if ring[0] == ring[last] {
			ring = ring[:last]
		}
		face.rings = append(face.rings, ring)
	}
	p.faces = append(p.faces, face)
	return nil
}

// building resolves the links and keeps one level of detail. A solid and its boundary surfaces usually share
// their polygons by links, in either direction; each polygon counts once for each part that uses it.
func (p *gmlBuilding) building(id string, epsg int, want string) *Building {
	b := &Building{ID: id, EPSG: epsg, Err: p.broken}
	var levels []string
	for _, face := range p.faces {
		levels = append(levels, face.lod)
	}
	if b.Err == nil {
		b.LoD, b.Err = chooseLoD(levels, want[:min(1, len(want))])
	}
	type use struct {
		polygon *[]r3.Vec
		part    int
	}
	position := map[use]int{}
	add := func(face gmlFace, context gmlContext) {
		key := use{&face.rings[0], context.part}
		if _, added := position[key]; !added {
			position[key] = len(b.Faces)
			b.Faces = append(b.Faces, Face{Rings: face.rings, Part: context.part})
		}
		if context.surface != 0 {
			b.Faces[position[key]].Surface, b.Faces[position[key]].Type = context.surface, context.surfaceType
		}
	}
	for _, face := range p.faces {
		if face.lod == b.LoD {
			add(face, face.gmlContext)
		}
	}
	linked := 0
	for _, link := range p.links {
		if link.lod != b.LoD {
			continue
		}
		faces, found := p.byID[link.target]
		if !found {
			b.Err = fmt.Errorf("it links to %s, which is not within the building", link.target)
		}
		if linked += len(faces); linked > maxGMLUses*len(p.faces) {
			b.Err = fmt.Errorf("it links to its polygons over %d times each", maxGMLUses)
			break
		}
		for _, face := range faces {
			add(face, link.gmlContext)
		}
	}
	return b
}
