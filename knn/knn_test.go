package knn_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/oracle"
	"github.com/polder/polder/knn"
)

// Each shape gives coordinate d of point i.
var shapes = map[string]func(r *rand.Rand, i, d int) float64{
	"normal":   func(r *rand.Rand, _, _ int) float64 { return r.NormFloat64() },
	"far":      func(r *rand.Rand, _, _ int) float64 { return 1e5 + r.NormFloat64() },
	"tiny":     func(r *rand.Rand, _, _ int) float64 { return 1e-15 * r.NormFloat64() },
	"huge":     func(r *rand.Rand, _, _ int) float64 { return 1e17 * r.NormFloat64() },
	"clusters": func(r *rand.Rand, i, d int) float64 { return float64(i%5*(d+1))*100 + 1e-2*r.NormFloat64() },
	"outlier": func(r *rand.Rand, i, _ int) float64 {
		return r.NormFloat64() * map[bool]float64{true: 1e7, false: 1}[i == 3]
	},
	"heavy tails": func(r *rand.Rand, _, d int) float64 { return r.NormFloat64() * r.ExpFloat64() / float64(1+d) },
	"curve":       func(r *rand.Rand, i, d int) float64 { return math.Sin(float64(i*(d+1))/900) + 0.01*r.NormFloat64() },
	"lattice":     func(r *rand.Rand, _, _ int) float64 { return float64(r.IntN(3)) },
	"sorted":      func(r *rand.Rand, i, _ int) float64 { return float64(i) + r.Float64() },
	"duplicates":  func(*rand.Rand, int, int) float64 { return 7 },
}

// eachShape runs the test on each shape, with each instruction set that this processor has.
func eachShape(t *testing.T, test func(t *testing.T, draw func(random *rand.Rand, rows, dim int) []float32)) {
	for _, instructionSet := range []string{"", "avx2", "baseline"} {
		t.Setenv(csrc.InstructionSetVariable, instructionSet)
		cpu, err := csrc.OpenCPU()
		if err != nil {
			continue
		}
		cpu.Close()
		for name, shape := range shapes {
			t.Run(cpu.Name()+"/"+name, func(t *testing.T) {
				test(t, func(random *rand.Rand, rows, dim int) (points []float32) {
					for i := range rows * dim {
						points = append(points, float32(shape(random, i/dim, i%dim)))
					}
					return points
				})
			})
		}
	}
}

// In a block of this size a small k scores each pair once, and a large one scans each row.
func TestFewNeighboursAreTheFirstOfMany(t *testing.T) {
	eachShape(t, func(t *testing.T, draw func(*rand.Rand, int, int) []float32) {
		for seed, dim := range []int{5, 21, 64, 256} {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			rows, k := 1030+random.IntN(500), 2+random.IntN(11)
			points := draw(random, rows, dim)
			few, errFew := knn.Search(t.Context(), knn.Query{Points: points, Dim: dim, K: k})
			many, errMany := knn.Search(t.Context(), knn.Query{Points: points, Dim: dim, K: 20})
			if err := errors.Join(errFew, errMany); err != nil {
				t.Fatal(err)
			}
			for row := range rows {
				if !slices.Equal(few.Of(row), many.Of(row)[:k]) || !slices.Equal(few.Distances[row*k:][:k], many.Distances[row*20:][:k]) {
					t.Fatalf("in %d dimensions, row %d has %v and %v", dim, row, few.Of(row), many.Of(row))
				}
			}
		}
	})
}

func TestSearchIsExact(t *testing.T) {
	eachShape(t, func(t *testing.T, draw func(*rand.Rand, int, int) []float32) {
		for seed := range uint64(8) {
			random := rand.New(rand.NewPCG(seed, 0))
			query := knn.Query{
				Dim: []int{1, 2, 3, 3, 4, 9, 64, 67}[seed], K: 1 + random.IntN(64),
				Sizes: []int32{1 + random.Int32N(70), 1 + random.Int32N(400), []int32{1, 4500}[seed&1]},
			}
			rows := int(query.Sizes[0] + query.Sizes[1] + query.Sizes[2])
			query.Points = draw(random, rows, query.Dim)
			result, err := knn.Search(t.Context(), query)
			for row := 0; row < rows && err == nil; row += 1 + row/8 {
				err = oracle.CheckNeighbours(query.Points, query.Dim, query.Sizes, row, result.Of(row))
			}
			if err != nil {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
	})
}

func TestProgressRisesToTheTotalAndChangesNothing(t *testing.T) {
	const blocks, size = 300, 1000
	query := knn.Query{Points: make([]float32, blocks*size), Dim: 1, K: 2, Sizes: slices.Repeat([]int32{size}, blocks)}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range query.Points {
		query.Points[i] = random.Float32()
	}
	want, errWant := knn.Search(t.Context(), query)
	var left []int64
	query.Progress = func(done, total int64) { left = append(left, total-done) }
	got, errGot := knn.Search(t.Context(), query)
	if err := errors.Join(errWant, errGot); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(left, []int64{225_000, 150_000, 75_000, 0}) {
		t.Errorf("the points left were %v", left)
	}
	if !slices.Equal(got.Neighbours, want.Neighbours) || !slices.Equal(got.Distances, want.Distances) {
		t.Error("the result differs")
	}
}

func TestTiesGoToTheLowerIndex(t *testing.T) {
	for _, dim := range []int{3, 8} {
		result, err := knn.Search(t.Context(), knn.Query{Points: make([]float32, 5000*dim), Dim: dim, K: 4})
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.Concat(result.Of(1), result.Of(4999)); !slices.Equal(got, []int32{1, 0, 2, 3, 4999, 0, 1, 2}) {
			t.Errorf("in %d dimensions, duplicates 1 and 4999 have the neighbours %v", dim, got)
		}
	}
}

func TestBadQueriesAreErrors(t *testing.T) {
	points := make([]float32, 12)
	for want, query := range map[string]knn.Query{
		"not whole points":  {Points: points, Dim: 5, K: 1},
		"0 dimensions":      {Points: points, K: 1},
		"k is 65":           {Points: points, Dim: 3, K: 65},
		"it needs 15":       {Points: points, Dim: 3, K: 1, Sizes: []int32{5}},
		"block 1 has 0":     {Points: points, Dim: 3, K: 1, Sizes: []int32{4, 0}},
		"points[11] is NaN": {Points: append(points[:11:11], float32(math.NaN())), Dim: 3, K: 1},
		"points[0] is +Inf": {Points: append([]float32{float32(math.Inf(1))}, points[1:]...), Dim: 3, K: 1},
		"dim is 300":        {Points: make([]float32, 300), Dim: 300, K: 1},
	} {
		if _, err := knn.Search(t.Context(), query); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
