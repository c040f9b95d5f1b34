package plan

import (
	"math"
	"testing"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/internal/facet"
	"gonum.org/v1/gonum/spatial/r2"
	"pgregory.net/rapid"
)

// star draws a concave polygon with a hole.
func star(t *rapid.T) Region {
	centre := r2.Vec{X: 85000, Y: 446000}
	radii := rapid.SliceOfN(rapid.Float64Range(6, 20), 5, 12).Draw(t, "radii")
	corners := make([]r2.Vec, len(radii))
	for i, radius := range radii {
		y, x := math.Sincos(2 * math.Pi * float64(i) / float64(len(radii)))
		corners[i] = r2.Add(centre, r2.Vec{X: radius * x, Y: radius * y})
	}
	return Union(Polygon(corners...), Rectangle(centre, r2.Vec{X: 1}, 3, 2).Reversed())
}

func TestSplitKeepsTheAreaAndExtrudesToASolid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		region := star(t)
		y, x := math.Sincos(0.1 + float64(rapid.IntRange(0, 62).Draw(t, "angle"))/10)
		direction := r2.Vec{X: x, Y: y}
		low, high := region.Span(direction)
		below, above := region.Split(direction, low+(high-low)*(0.1037+float64(rapid.IntRange(0, 80).Draw(t, "level"))/100))
		if math.Abs(below.Area()+above.Area()-region.Area()) > 0.05 || min(below.Area(), above.Area()) <= 0 {
			t.Fatalf("%v became %v and %v", region.Area(), below.Area(), above.Area())
		}
		slope := Plane{At: region.Centroid(), Z: 20, Slope: r2.Vec{X: 0.3}}
		p := Plan{Roofs: []Roof{{below, slope}, {above, Plane{Z: 20}}}}.Stitched()
		mesh, err := facet.New(&citymodel.Building{Faces: p.Faces()})
		if err != nil || !mesh.Watertight {
			t.Fatalf("not a solid: %v", err)
		}
		if outline := New(mesh).Outline(); math.Abs(outline.Area()-region.Area()) > 0.1 || len(outline.Holes()) != 1 {
			t.Fatalf("the solid covers %v with %d holes, want %v with one", outline.Area(), len(outline.Holes()), region.Area())
		}
	})
}

func TestScanAgreesWithContains(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		region := star(t)
		grid := GridOver(region.Bounds(-2), 0.5, r2.Vec{X: 0.12345, Y: 0.23456})
		view := Plan{Roofs: []Roof{{Region: region}}}.View(grid)
		for i, roof := range view.Roof {
			if (roof == 0) != region.Contains(Centre(grid, i)) || PixelAt(grid, Centre(grid, i)) != i {
				t.Fatalf("pixel %d", i)
			}
		}
	})
}

func TestSidesIgnoreKinks(t *testing.T) {
	if sides := Polygon(r2.Vec{X: 5, Y: 0.1}, r2.Vec{X: 10}, r2.Vec{X: 10, Y: 6}, r2.Vec{Y: 6}, r2.Vec{}).Sides(); len(sides) != 4 {
		t.Errorf("got %v", sides)
	}
}
