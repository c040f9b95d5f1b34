package facet

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/internal/synth"
	"gonum.org/v1/gonum/spatial/r3"
	"pgregory.net/rapid"
)

func read(t *testing.T, path string) (buildings []*citymodel.Building) {
	for b, err := range citymodel.Read(path, "") {
		if err != nil {
			t.Fatal(err)
		}
		if b.Err == nil {
			buildings = append(buildings, b)
		}
	}
	return buildings
}

func mesh(t interface{ Fatal(...any) }, faces []citymodel.Face) *Mesh {
	m, err := New(&citymodel.Building{Faces: faces})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestHouse(t *testing.T) {
	houses := read(t, "../../testdata/house.obj")
	m := mesh(t, houses[0].Faces)
	for _, f := range m.Facets {
		if f.Roof && (math.Abs(f.Area-50) > 1e-9 || f.Perimeter != 30 || len(f.Neighbours) != 4 || math.Abs(f.Centroid.Z-6.5) > 1e-9 || math.Abs(f.Normal.Z-0.8) > 1e-9) {
			t.Errorf("wrong roof: %+v", f)
		}
	}
	if len(m.Facets) != 7 || !m.Watertight || mesh(t, houses[0].Faces[1:]).Watertight {
		t.Errorf("%d facets; watertight must be true with the floor only", len(m.Facets))
	}
	// Its ridge and its eaves have a vertex on one side only.
	if split := mesh(t, houses[1].Faces); len(split.Facets) != 8 || !split.Watertight {
		t.Errorf("the split roof gave %d facets, watertight %v", len(split.Facets), split.Watertight)
	}
}

func TestHoleInEitherDirection(t *testing.T) {
	square := func(low, high float64) []r3.Vec {
		return []r3.Vec{{X: low, Y: low}, {X: high, Y: low}, {X: high, Y: high}, {X: low, Y: high}}
	}
	hole := square(1, 3)
	for range 2 {
		slices.Reverse(hole)
		if area := mesh(t, []citymodel.Face{{Rings: [][]r3.Vec{square(0, 10), hole}}}).Facets[0].Area; area != 96 {
			t.Errorf("area %v", area)
		}
	}
}

func TestTriangulationOrderAndWindingDoNotMatter(t *testing.T) {
	town := synth.Town{Seed: 3, X: 85000, Y: 446000, Width: 300, Depth: 300, Rotation: 0.4}.CityModel()
	rapid.Check(t, func(r *rapid.T) {
		b, inwards := town[rapid.IntRange(0, len(town)-1).Draw(r, "building")], rapid.Bool().Draw(r, "inwards")
		var triangles []citymodel.Face
		for _, face := range b.Faces {
			ring := face.Rings[0]
			first := rapid.IntRange(0, len(ring)-1).Draw(r, "apex")
			for i := 2; i < len(ring); i++ {
				corners := []r3.Vec{ring[first], ring[(first+i-1)%len(ring)], ring[(first+i)%len(ring)]}
				if inwards {
					slices.Reverse(corners)
				}
				triangles = append(triangles, citymodel.Face{Rings: [][]r3.Vec{corners}})
			}
		}
		if diff := cmp.Diff(mesh(r, b.Faces), mesh(r, rapid.Permutation(triangles).Draw(r, "order"))); diff != "" {
			r.Fatal(diff)
		}
	})
}

func TestRealTriangulatedTwin(t *testing.T) {
	data := os.Getenv("POLDER_DATA")
	if data == "" {
		t.Skip("set POLDER_DATA to the folder of real data to run this")
	}
	polygons := read(t, filepath.Join(data, "buildings/delft_3dbag_5910_lod22.city.json"))
	triangles := read(t, filepath.Join(data, "buildings/delft_3dbag_5910_lod22_triangulated.city.json"))
	var different []string
	for i, b := range polygons {
		if !slices.EqualFunc(mesh(t, b.Faces).Facets, mesh(t, triangles[i].Faces).Facets, func(f, g Facet) bool { return slices.Equal(f.Edges, g.Edges) }) {
			different = append(different, b.ID)
		}
	}
	// In two buildings of over 1,000 facets a millimetre's sliver changes sides, and one twin's triangles overlap.
	if len(different) > 3 {
		t.Errorf("%d of %d differ: %v", len(different), len(polygons), different)
	}
}
