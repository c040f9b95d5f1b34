package audit

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/internal/feature"
	"github.com/polder/polder/audit/internal/inject"
	"gonum.org/v1/gonum/spatial/r3"
)

// FuzzCheck takes any heap of faces through facets, plans, features and the injector. Each three bytes are a
// vertex in quarter metres, and a byte of 255 ends a face.
func FuzzCheck(f *testing.F) {
	f.Add("\x00\x00\x14\x28\x00\x14\x28\x10\x20\x00\x10\x20\xff\x00\x10\x20\x28\x10\x20\x28\x20\x14\x00\x20\x14\xff\x00\x00\x00\x00\x20\x00\x28\x20\x00")
	f.Add("\x00\x00\x14\x28\x20\x14\x28\x00\x18\x00\x20\x14\xff\x04\x04\x15\x14\x04\x15\x14\x14\x15")
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		heap := make([]byte, 10*(1+random.IntN(8)))
		for i := range heap {
			if heap[i] = byte(8 * random.IntN(5)); i%10 == 9 && random.IntN(4) > 0 {
				heap[i] = 0xff
			}
		}
		f.Add(string(heap))
	}
	layers := must(surveyedHouses(f).open(f.Context(), feature.Surface|feature.Photo))
	for _, l := range layers {
		defer l.Close()
	}
	blocks := must(feature.ParseSet("fit+A+RMSE+KG", feature.Surface|feature.Photo))
	f.Fuzz(func(t *testing.T, faces string) {
		b := &citymodel.Building{ID: "a", LoD: "2"}
		for face := range strings.SplitSeq(faces, "\xff") {
			var ring []r3.Vec
			for ; len(face) >= 3; face = face[3:] {
				ring = append(ring, r3.Vec{X: float64(face[0]) / 4, Y: float64(face[1]) / 4, Z: float64(face[2]) / 4})
			}
			b.Faces = append(b.Faces, citymodel.Face{Rings: [][]r3.Vec{ring}})
		}
		in := must(inspect(b, layers))
		s, result := must(in.describe(t.Context(), blocks)), measure(in)
		if s != nil {
			if err := must(Bundled()).choose(2, blocks.Needs()).judge(t.Context(), s, result); err != nil || !(result.Any >= 0 && result.Any <= 1) {
				t.Fatalf("got %+v, %v", result, err)
			}
			if i := slices.IndexFunc(blocks.Join(s.vectors), func(v float32) bool { return math.IsInf(float64(v), 0) }); i >= 0 {
				t.Fatalf("feature %d is infinite, which would stop a training run", i)
			}
		}
		if town, err := inject.NewTown(t.Context(), []*citymodel.Building{b}, inject.Options{Copies: 3}); err == nil {
			if err := town.Samples(t.Context(), func(s inject.Sample) error { return s.Validate() }); err != nil {
				t.Fatal(err)
			}
		}
	})
}
