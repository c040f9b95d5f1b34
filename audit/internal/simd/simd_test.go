package simd

import (
	"math"
	"math/rand/v2"
	"testing"
)

// exercise runs every loop on seeded sizes and values, and returns all that they wrote or should have left alone.
func exercise(seed uint64) (results []Vector) {
	random := rand.New(rand.NewPCG(seed, 0))
	vectors := func(n int) []Vector {
		values := make([]Vector, n)
		for i := range n * Lanes {
			values[i/Lanes][i%Lanes] = 1.5*random.Float32() - 0.75
		}
		return values
	}
	complexes := func(n int) (values []Complex) {
		for range n {
			values = append(values, Complex{vectors(1)[0], vectors(1)[0]})
		}
		return values
	}
	n, terms := 1+random.IntN(9), 1+random.IntN(5)

	var sums [3]Vector
	var node []float32
	for _, v := range vectors(Coordinates + terms) {
		node = append(node, v[0])
	}
	stride := len(node) + random.IntN(3)
	Bridge(&sums, node, vectors(n*stride), stride)

	m := &Matrix{Terms: terms, Real: seed%2 == 0}
	for range n * terms {
		m.Taps = append(m.Taps, Tap{random.Int32N(7), random.Float32(), float32(seed%2) * random.Float32()})
	}
	image := complexes(n*(Strip+1) + 1)
	Combine(&Lines{image, Strip + 1, 1}, &Lines{complexes(7 * Strip), 1, 7}, m)
	AddProduct(image[1:][:2*n], complexes(2*n), random.IntN(Lanes), vectors(2*n))
	Modulus(image[:n])
	for _, v := range image {
		results = append(results, v.Re, v.Im)
	}
	return append(results, sums[:]...)
}

func TestAssemblyAgreesWithGo(t *testing.T) {
	if !fast {
		t.Skip("this processor runs the Go loops only")
	}
	defer func() { fast = true }()
	for seed := range uint64(200) {
		fast = true
		got := exercise(seed)
		fast = false
		for i, want := range exercise(seed) {
			for lane := range Lanes {
				if !(math.Abs(float64(got[i][lane]-want[lane])) < 2e-6) {
					t.Fatalf("seed %d, vector %d: %v, not %v", seed, i, got[i], want)
				}
			}
		}
	}
}

func TestDotOfAnyLength(t *testing.T) {
	var a, b []float64
	want := 0.0
	for i := range 70 {
		if got := Dot(append(a, 5), b); got != want {
			t.Fatalf("%d terms give %g, not %g", i, got, want)
		}
		a, b = append(a[:i], float64(i)), append(b, float64(7-i%11))
		want += a[i] * b[i]
	}
}
