package prepare

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/polder/polder/cloud"
)

var testPreparation = cloud.Preparation{Inputs: cloud.LocalInputs, Thinning: cloud.GridThinning, Spacing: 1, BlockSize: 20, Margin: 2, Context: 30, Samplings: 1}

// plainSearch keeps the k nearest by insertion.
func plainSearch(xyz []float32, k int, index []int32) error {
	at := func(i int) vector { return vector{xyz[3*i], xyz[3*i+1], xyz[3*i+2]} }
	for i := range len(xyz) / 3 {
		nearest, distances := []int32{int32(i)}, []float32{-1}
		for j := range len(xyz) / 3 {
			if d := at(j).minus(at(i)).squared(); j != i && (len(nearest) < k || d < distances[k-1]) {
				place, _ := slices.BinarySearch(distances, d)
				nearest, distances = slices.Insert(nearest, place, int32(j)), slices.Insert(distances, place, d)
				nearest, distances = nearest[:min(k, len(nearest))], distances[:min(k, len(distances))]
			}
		}
		for len(nearest) < k {
			nearest = append(nearest, int32(i))
		}
		copy(index[i*k:], nearest)
	}
	return nil
}

// scan returns about `density` points per m² of a surface, within `half` metres of the origin.
func scan(seed uint64, half, density float64, height func(x, y float64) float64) []Packed {
	random := rand.New(rand.NewPCG(seed, 0))
	points := make([]Packed, int(4*half*half*density))
	for i := range points {
		x, y := half*(2*random.Float64()-1), half*(2*random.Float64()-1)
		points[i] = Packed{X: int32(1000 * x), Y: int32(1000 * y), Z: int32(1000 * height(x, y)), Intensity: uint16(1 + random.IntN(200)), Echo: 0x11}
	}
	return points
}

func level(_, _ float64) float64 { return 0 }

// house is 10 m square and 6 m high.
func house(x, y float64) float64 {
	if max(x, -x, y, -y) < 5 {
		return 6
	}
	return 0
}

func prepared(t testing.TB, p cloud.Preparation, core []Packed) *Block {
	t.Helper()
	b := &Block{}
	if err := b.Prepare(p, &Window{Core: core}, plainSearch); err != nil {
		t.Fatal(err)
	}
	return b
}

func queryOf(b *Block, i int) []float32 {
	features, links := make([]float32, QueryFeatures), b.Link(b.Row(i))
	b.Query(features, b.Row(i), &links)
	return features
}

// featuresNear returns the inputs of the thinned point nearest to (x, y) metres.
func featuresNear(b *Block, x, y float32) []float32 {
	distance := func(i int32) float32 { return (vector{b.position(i).x - x, b.position(i).y - y, 0}).squared() }
	best := int32(0)
	for i := range int32(b.Thinned()) {
		if distance(i) < distance(best) {
			best = i
		}
	}
	return b.Features[int(best)*localFeatures:][:localFeatures]
}
