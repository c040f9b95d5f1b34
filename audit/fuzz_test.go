package audit

import (
	"strings"
	"testing"

	"github.com/polder/polder/audit/citymodel"
	"gonum.org/v1/gonum/spatial/r3"
)

// FuzzCheck takes any heap of faces through facets, plans and features. Each three bytes are a vertex in quarter
// metres, and a byte of 255 ends a face.
func FuzzCheck(f *testing.F) {
	f.Add("\x00\x00\x14\x28\x00\x14\x28\x10\x20\x00\x10\x20\xff\x00\x10\x20\x28\x10\x20\x28\x20\x14\x00\x20\x14\xff\x00\x00\x00\x00\x20\x00\x28\x20\x00")
	f.Add("\x00\x00\x14\x28\x20\x14\x28\x00\x18\x00\x20\x14\xff\x04\x04\x15\x14\x04\x15\x14\x14\x15")
	f.Fuzz(func(t *testing.T, faces string) {
		b := &citymodel.Building{ID: "a", LoD: "2"}
		for face := range strings.SplitSeq(faces, "\xff") {
			var ring []r3.Vec
			for ; len(face) >= 3; face = face[3:] {
				ring = append(ring, r3.Vec{X: float64(face[0]) / 4, Y: float64(face[1]) / 4, Z: float64(face[2]) / 4})
			}
			b.Faces = append(b.Faces, citymodel.Face{Rings: [][]r3.Vec{ring}})
		}
		area := surveyedHouses(t)
		area.Models = []string{saveBuildings(t, []*citymodel.Building{b})}
		results, _ := check(t.Context(), nil, area)
		if len(results) != 1 || results[0].Status == Checked && !(results[0].Any >= 0 && results[0].Any <= 1) {
			t.Fatalf("got %+v", results)
		}
		_, _ = Inject(t.Context(), area.Models[0], t.TempDir(), InjectOptions{Copies: 3})
	})
}
