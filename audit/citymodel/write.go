package citymodel

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"gonum.org/v1/gonum/spatial/r3"
)

// Writer writes buildings as CityJSON 2.0, to the millimetre, as they come. The coordinate system is that
// of the first building.
type Writer struct {
	out             *bufio.Writer
	started, closed bool
	// A single document lists its vertices after all its objects, so they wait in a temporary file.
	spool    *os.File
	spooled  *bufio.Writer
	vertices int
	ids      map[string]bool // the keys of a single document
}

// NewSeqWriter returns a writer of CityJSONSeq.
func NewSeqWriter(w io.Writer) *Writer { return &Writer{out: bufio.NewWriter(w)} }

// NewWriter returns a writer of one CityJSON document.
func NewWriter(w io.Writer) (*Writer, error) {
	spool, err := os.CreateTemp("", "polder-vertices-")
	if err != nil {
		return nil, err
	}
	return &Writer{out: bufio.NewWriter(w), spool: spool, spooled: bufio.NewWriter(spool), ids: map[string]bool{}}, nil
}

func (w *Writer) start(epsg int) {
	w.started = true
	fmt.Fprint(w.out, `{"type":"CityJSON","version":"2.0","transform":{"scale":[0.001,0.001,0.001],"translate":[0,0,0]},`)
	if epsg != 0 {
		fmt.Fprintf(w.out, `"metadata":{"referenceSystem":"https://www.opengis.net/def/crs/EPSG/0/%d"},`, epsg)
	}
	fmt.Fprint(w.out, `"CityObjects":{`)
	if w.spool == nil {
		fmt.Fprint(w.out, `},"vertices":[]}`+"\n")
	}
}

// Write adds a building, with a MultiSurface for each of its parts.
func (w *Writer) Write(b *Building) error {
	if err := w.admit(b); err != nil {
		return err
	}
	if !w.started {
		w.start(b.EPSG)
	} else if w.spool != nil {
		fmt.Fprint(w.out, ",")
	}
	geometries, vertices := encodeGeometry(b, w.vertices)
	objects := map[string]any{}
	object := map[string]any{"type": "Building"}
	if len(b.Attributes) > 0 {
		object["attributes"] = b.Attributes
	}
	if len(geometries) == 1 {
		object["geometry"] = geometries
	} else if len(geometries) > 1 {
		children := make([]string, len(geometries))
		for i := range children {
			children[i] = fmt.Sprintf("%s-part%d", b.ID, i)
			objects[children[i]] = map[string]any{"type": "BuildingPart", "parents": []string{b.ID}, "geometry": geometries[i : i+1]}
		}
		object["children"] = children
	}
	objects[b.ID] = object
	if w.spool == nil {
		return json.NewEncoder(w.out).Encode(map[string]any{
			"type": "CityJSONFeature", "id": b.ID, "CityObjects": objects, "vertices": vertices,
		})
	}
	for _, v := range vertices {
		if w.vertices++; w.vertices > 1 {
			fmt.Fprint(w.spooled, ",")
		}
		fmt.Fprintf(w.spooled, "[%d,%d,%d]", v[0], v[1], v[2])
	}
	members, err := json.Marshal(objects)
	if err == nil {
		_, err = w.out.Write(members[1 : len(members)-1])
	}
	return err
}

func (w *Writer) admit(b *Building) error {
	switch {
	case w.out == nil || w.closed:
		return os.ErrClosed
	case b == nil:
		return errors.New("the building to write is nil")
	case w.ids[b.ID]:
		return fmt.Errorf("two buildings have the id %s, which one CityJSON document cannot hold; write CityJSONSeq (.city.jsonl)", b.ID)
	case w.ids != nil:
		w.ids[b.ID] = true
	}
	if err := b.Validate(); err != nil && len(b.Faces) > 0 {
		return fmt.Errorf("building %s: %w", b.ID, err)
	}
	return nil
}

// Close ends the document. It does not close the underlying writer.
func (w *Writer) Close() error {
	if w.out == nil || w.closed {
		return nil
	}
	if w.closed = true; !w.started {
		w.start(0)
	}
	if w.spool == nil {
		return w.out.Flush()
	}
	defer os.Remove(w.spool.Name())
	defer w.spool.Close()
	fmt.Fprint(w.out, `},"vertices":[`)
	spoolErr := w.spooled.Flush()
	_, copyErr := io.Copy(w.out, io.NewSectionReader(w.spool, 0, math.MaxInt64))
	fmt.Fprint(w.out, "]}\n")
	return errors.Join(spoolErr, copyErr, w.out.Flush())
}

type multiSurface struct {
	Type       string    `json:"type"`
	LoD        string    `json:"lod"`
	Boundaries [][][]int `json:"boundaries"`
	Semantics  struct {
		Surfaces []map[string]string `json:"surfaces"`
		Values   []*int              `json:"values"`
	} `json:"semantics,omitzero"`
}

// encodeGeometry numbers the building's vertices from first.
func encodeGeometry(b *Building, first int) (geometries []*multiSurface, vertices [][3]int64) {
	vertices = [][3]int64{}
	numbers := map[[3]int64]int{}
	number := func(v r3.Vec) int {
		key := [3]int64{int64(math.Round(v.X * 1000)), int64(math.Round(v.Y * 1000)), int64(math.Round(v.Z * 1000))}
		if _, known := numbers[key]; !known {
			numbers[key], vertices = first+len(vertices), append(vertices, key)
		}
		return numbers[key]
	}
	parts, surfaces := map[int]*multiSurface{}, map[[2]int]*int{}
	for _, face := range b.Faces {
		g := parts[face.Part]
		if g == nil {
			g = &multiSurface{Type: "MultiSurface", LoD: b.LoD}
			parts[face.Part], geometries = g, append(geometries, g)
		}
		rings := make([][]int, len(face.Rings))
		for i, ring := range face.Rings {
			for _, v := range ring {
				rings[i] = append(rings[i], number(v))
			}
		}
		key := [2]int{face.Part, face.Surface}
		if face.Type != "" && surfaces[key] == nil {
			surfaces[key] = new(len(g.Semantics.Surfaces))
			g.Semantics.Surfaces = append(g.Semantics.Surfaces, map[string]string{"type": face.Type})
		}
		g.Boundaries, g.Semantics.Values = append(g.Boundaries, rings), append(g.Semantics.Values, surfaces[key])
	}
	for _, g := range geometries {
		if g.Semantics.Surfaces == nil {
			g.Semantics.Values = nil
		}
	}
	return geometries, vertices
}
