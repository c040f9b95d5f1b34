package scattering

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func noise(n int, seed uint64) []float32 {
	random := rand.New(rand.NewPCG(seed, 0))
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func widen(values []float32) (wide []float64) {
	for _, v := range values {
		wide = append(wide, float64(v))
	}
	return wide
}

func mapsOf(t *testing.T, pixels []float32, width, height int, kind Kind) (maps [][]float64) {
	if err := scatter(t.Context(), pixels, width, height, kind, func(values []float32) { maps = append(maps, widen(values)) }); err != nil {
		t.Fatal(err)
	}
	return maps
}

// requireMaps allows each map an error of float32 rounding, relative to its largest value.
func requireMaps(t *testing.T, got, want [][]float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d maps, not %d", len(got), len(want))
	}
	for i := range want {
		if gap := floats.Distance(got[i], want[i], math.Inf(1)) / floats.Norm(want[i], math.Inf(1)); !(gap < 5e-5) {
			t.Fatalf("map %d is off by %g of its largest value", i, gap)
		}
	}
}

func TestFourierOfAnyLength(t *testing.T) {
	for _, size := range [][2]int{{2, 3}, {6, 8}, {24, 34}, {90, 49}, {11, 143}} {
		width, height := size[0], size[1]
		p, values := new(plane).resize(width, height), noise(2*width*height, 1)
		want := make([]complex128, width*height)
		for i := range want {
			p.pixels[i].Re[5], p.pixels[i].Im[5] = values[2*i], values[2*i+1]
			want[i] = complex(float64(values[2*i]), float64(values[2*i+1]))
		}
		new(lineWork).apply(p, p, fourierOperator(width, -1), fourierOperator(height, -1))
		for i, v := range (field{width, height, want}).transform((*fourier.CmplxFFT).Coefficients).values {
			if got := complex(float64(p.pixels[i].Re[5]), float64(p.pixels[i].Im[5])); !(cmplx.Abs(got-v) < 1e-4) {
				t.Fatalf("%v: frequency %d is %g, not %g", size, i, got, v)
			}
		}
	}
}

func TestStatistics(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var values []float32
		for _, v := range rapid.SliceOfN(rapid.IntRange(-20, 20), 1, 200).Draw(t, "values") {
			values = append(values, float32(v))
		}
		sorted, n := slices.Sorted(slices.Values(widen(values))), len(values)
		mean, deviation := stat.PopMeanStdDev(sorted, nil)
		want := []float64{sorted[n-1], sorted[0], mean, (sorted[n/2] + sorted[(n-1)/2]) / 2, deviation}
		if got := widen(appendStatistics(nil, values)); !floats.EqualApprox(got, want, 1e-6) {
			t.Fatalf("got %v, not %v", got, want)
		}
	})
}

func TestAFlatImageOfAnySizeHasOnlyItsLevel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width, height, kind := rapid.IntRange(1, 50).Draw(t, "width"), rapid.IntRange(1, 50).Draw(t, "height"), Kind(rapid.IntRange(0, 1).Draw(t, "kind"))
		want := make([]float64, kind.Len())
		copy(want, []float64{2, 2, 2, 2})
		if got := must(Features(context.Background(), slices.Repeat([]float32{2}, width*height), width, height, kind)); !floats.EqualApprox(widen(got), want, 1e-4) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestOnlyRotoTranslationIgnoresATurn(t *testing.T) {
	const side = 96
	roof := func(angle float64, kind Kind) (means []float64) {
		pixels := make([]float32, side*side)
		sin, cos := math.Sincos(angle)
		for i := range pixels {
			x, y := float64(i%side-side/2), float64(i/side-side/2)
			edge := max(math.Abs(x*cos+y*sin)-25, math.Abs(y*cos-x*sin)-7)
			pixels[i] = float32(1 / (1 + math.Exp(edge/0.7)))
		}
		for five := range slices.Chunk(must(Features(t.Context(), pixels, side, side, kind))[statistics:], statistics) {
			means = append(means, float64(five[2]))
		}
		return means
	}
	change := func(kind Kind) float64 {
		return floats.Distance(roof(0.3, kind), roof(1.2, kind), 2) / floats.Norm(roof(0.3, kind), 2)
	}
	if plain, invariant := change(Translation), change(RotoTranslation); !(plain > 0.5 && invariant < 0.05) {
		t.Errorf("a turn changes the features by %.3f and %.3f", plain, invariant)
	}
}

func TestBadArgumentsAreErrors(t *testing.T) {
	second := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"empty":     second(Features(t.Context(), nil, 0, 0, Translation)),
		"short":     second(Features(t.Context(), make([]float32, 3), 2, 2, Translation)),
		"too large": second(Features(t.Context(), nil, 1<<32, 1<<32, Translation)),
		"NaN":       second(Features(t.Context(), []float32{float32(math.NaN())}, 1, 1, Translation)),
		"kind":      second(Features(t.Context(), []float32{1}, 1, 1, 2)),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Features(ctx, []float32{1}, 1, 1, Translation); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gave %v", err)
	}
}

func BenchmarkFeatures(b *testing.B) {
	for _, kind := range []Kind{Translation, RotoTranslation} {
		for _, side := range []int{32, 64, 123, 256, 1000} {
			b.Run(fmt.Sprintf("kind=%d/side=%d", kind, side), func(b *testing.B) {
				pixels := noise(side*side, 1)
				for b.Loop() {
					must(Features(b.Context(), pixels, side, side, kind))
				}
			})
		}
	}
}
