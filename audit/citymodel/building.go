// Package citymodel reads buildings from CityJSON 1.0 to 2.0, CityJSONSeq, CityGML 1 and 2, OBJ and OFF, and
// writes them as CityJSON or CityJSONSeq.
package citymodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"
)

// Building is one building with all its parts, at one level of detail.
type Building struct {
	ID    string
	LoD   string // as the file gives it, such as "2.2"
	EPSG  int    // the code of the file's coordinate system, or 0 when it names none
	Faces []Face
	// Attributes are a CityJSON building's own, kept so that they can be written out again.
	Attributes map[string]json.RawMessage
	// Err says why the building has no faces. The file's other buildings are not affected.
	Err error
}

// Face is a planar polygon.
type Face struct {
	// Rings are the outer ring and then the holes. A ring does not repeat its first vertex.
	Rings [][]r3.Vec
	// Part numbers the solid or building part that the face belongs to.
	Part int
	// Surface numbers the semantic surface within the part; it is 0 where the model has none.
	Surface int
	// Type is the surface's CityGML type, such as "RoofSurface", or empty.
	Type string
}

// ErrNoGeometry is the Err of a building with no faces at the chosen level of detail.
var ErrNoGeometry = errors.New("no geometry")

// IsBlock reports whether the building is an LoD1 model, which has no roof shape.
func (b *Building) IsBlock() bool { return strings.HasPrefix(b.LoD, "1") }

// maxCoordinate is beyond any place on Earth in metres, and keeps millimetres exact in a float64.
const maxCoordinate = 1e9

// Validate returns the building's Err, or else what makes its faces unusable.
func (b *Building) Validate() error {
	if b.Err != nil {
		return b.Err
	}
	if len(b.Faces) == 0 {
		return ErrNoGeometry
	}
	for _, face := range b.Faces {
		for _, ring := range face.Rings {
			for _, v := range ring {
				if !(math.Abs(v.X)+math.Abs(v.Y)+math.Abs(v.Z) < maxCoordinate) {
					return fmt.Errorf("vertex (%g, %g, %g) is not a place in metres", v.X, v.Y, v.Z)
				}
			}
		}
	}
	return nil
}

// chooseLoD returns the highest of the available levels that has volume and matches want: "2" matches "2.2" too,
// and "" matches all.
func chooseLoD(available []string, want string) (string, error) {
	slices.Sort(available)
	available = slices.Compact(available)
	for _, lod := range slices.Backward(available) {
		matches := want == "" || lod == want || lod+".0" == want || strings.HasPrefix(lod, want+".")
		if matches && !strings.HasPrefix(lod, "0") {
			return lod, nil
		}
	}
	switch {
	case len(available) == 0:
		return "", ErrNoGeometry
	case want == "":
		return "", fmt.Errorf("%w above LoD 0", ErrNoGeometry)
	}
	return "", fmt.Errorf("%w at LoD %s, only at %s", ErrNoGeometry, want, strings.Join(available, ", "))
}

// lookUp turns a ring of vertex numbers, counted from 0, into positions.
func lookUp[N int | number](vertices []r3.Vec, indices []N) ([]r3.Vec, error) {
	ring := make([]r3.Vec, len(indices))
	for i, index := range indices {
		if index < 0 || index >= N(len(vertices)) || N(int(index)) != index {
			return nil, fmt.Errorf("a face uses a vertex that is not among the %d in the file", len(vertices))
		}
		ring[i] = vertices[int(index)]
	}
	return ring, nil
}
