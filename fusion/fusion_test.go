package fusion_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/polder/polder/fusion"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func randomLogits(random *rand.Rand, n int, spread float64) []float32 {
	logits := make([]float32, n)
	for i := range logits {
		logits[i] = float32(spread * random.NormFloat64())
	}
	return logits
}

func softmax(logits []float32, classes int) []float32 {
	p := slices.Clone(logits)
	return must(p, fusion.Softmax(p, classes))
}

func TestSoftmaxAndEntropyMatchFloat64(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		classes := 1 + random.IntN(9)
		logits := randomLogits(random, classes, math.Pow(10, 4*random.Float64()-1))
		got := softmax(logits, classes)
		top, sum, entropy := float64(slices.Max(logits)), 0.0, 0.0
		for _, logit := range logits {
			sum += math.Exp(float64(logit) - top)
		}
		for i, logit := range logits {
			want := math.Exp(float64(logit)-top) / sum
			entropy -= want * (float64(logit) - top - math.Log(sum))
			if !(math.Abs(float64(got[i])-want) < 1e-6) {
				t.Fatalf("softmax of %v is %v; want %v at %d", logits, got, want, i)
			}
		}
		if e := must(fusion.Entropy(got, classes))[0]; !(math.Abs(float64(e)-entropy) < 2e-6) {
			t.Fatalf("entropy of %v is %v, want %v", got, e, entropy)
		}
	}
}

func TestRules(t *testing.T) {
	a := fusion.Member{Probabilities: []float32{0.75, 0.25, 0.5, 0.5, 0.25, 0.75}}
	b := fusion.Member{Probabilities: []float32{0, 1, 0.75, 0.25, 0.75, 0.25}}
	mean := []float32{0.375, 0.625, 0.625, 0.375, 0.5, 0.5}
	for rule, want := range map[fusion.Rule][]float32{
		fusion.MostConfident: {0, 1, 0.75, 0.25, 0.25, 0.75}, fusion.Mean: mean, fusion.Calibrated: mean,
	} {
		if got := must(fusion.Fuse(rule, 2, a, b)); !slices.Equal(got, want) {
			t.Errorf("%s gave %v, want %v", rule, got, want)
		}
	}
}

func TestCalibrationUndoesAKnownDistortion(t *testing.T) {
	const points, classes, temperature = 30000, 3, 2.5
	random := rand.New(rand.NewPCG(2, 2))
	logits := randomLogits(random, points*classes, 1.5)
	honest := softmax(logits, classes)
	truth := make([]int8, points)
	for i := range truth {
		for draw := random.Float32() - honest[i*classes]; draw > 0 && truth[i] < classes-1; draw -= honest[i*classes+int(truth[i])] {
			truth[i]++
		}
	}
	for i := range logits {
		logits[i] *= temperature
	}
	distorted := softmax(logits, classes)
	fitted := must(fusion.Calibrate(distorted, truth, classes))
	if math.Abs(float64(fitted.Temperature)-temperature) > 0.1 {
		t.Errorf("fitted %+v", fitted)
	}
	for i, p := range must(fusion.Fuse(fusion.Calibrated, classes, fusion.Member{Probabilities: distorted, Calibration: fitted})) {
		if !(math.Abs(float64(p-honest[i])) < 0.03) {
			t.Fatalf("corrected to %v, want %v", p, honest[i])
		}
	}
}

func TestCalibrationOfAFlawlessModelKeepsItsLabels(t *testing.T) {
	p := []float32{1, 0, 0, 0, 1, 0, 0.5, 0.5, 0}
	fitted := must(fusion.Calibrate(p, []int8{0, 1, -1}, 3))
	labels := must(fusion.Labels(must(fusion.Fuse("", 3, fusion.Member{Probabilities: p, Calibration: fitted})), 3))
	if labels[0] != 0 || labels[1] != 1 {
		t.Errorf("%+v gave %v", fitted, labels)
	}
}

func TestBlendIsAWeightedMeanInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var rows [][]float32
	var weights []float32
	var sum, total float64
	for i := range 9 {
		rows, weights = append(rows, softmax(randomLogits(random, 4, 2), 4)), append(weights, 0.01+0.99*random.Float32())
		sum, total = sum+float64(weights[i]*rows[i][0]), total+float64(weights[i])
	}
	var first []float32
	for range 20 {
		blend := must(fusion.NewBlend(2, 4))
		for _, i := range random.Perm(len(rows)) {
			must(0, blend.Add([]int32{0}, rows[i], weights[i:i+1]))
		}
		got := blend.Probabilities()
		if first == nil {
			first = got
		}
		if !slices.Equal(got, first) || math.Abs(float64(got[0])-sum/total) > 1e-6 || got[4] != 0.25 {
			t.Fatalf("got %v, first %v, want %v first", got, first, sum/total)
		}
	}
}

func TestTapersOfNeighboursSumToOne(t *testing.T) {
	for inside := float32(-1); inside < 7; inside += 0.25 {
		if sum := fusion.Taper(inside, 6) + fusion.Taper(6-inside, 6); math.Abs(float64(sum)-1) > 1e-6 {
			t.Errorf("at %v m the weights sum to %v", inside, sum)
		}
	}
}

func TestBadArgumentsAreErrors(t *testing.T) {
	nan, half := float32(math.NaN()), []float32{0.5, 0.5}
	second := func(_ any, err error) error { return err }
	blend := must(fusion.NewBlend(1, 2))
	for i, err := range []error{
		fusion.Softmax([]float32{nan, 0}, 2), fusion.Softmax([]float32{float32(math.Inf(1))}, 1), fusion.Softmax(half, 0), fusion.Softmax(half, 3),
		second(fusion.Labels([]float32{3, -1}, 2)), second(fusion.Entropy([]float32{nan}, 1)),
		second(fusion.Fuse(fusion.Mean, 2)), second(fusion.Fuse("vote", 2, fusion.Member{})),
		second(fusion.Fuse(fusion.Mean, 2, fusion.Member{Probabilities: half}, fusion.Member{})),
		second(fusion.Fuse("", 2, fusion.Member{Calibration: fusion.Calibration{Temperature: -1}})),
		second(fusion.Calibrate(half, []int8{2}, 2)), second(fusion.Calibrate(half, []int8{-1}, 2)), second(fusion.NewBlend(-1, 2)),
		blend.Add([]int32{1}, half, nil), blend.Add([]int32{0}, half, []float32{nan}), blend.Add(nil, half, nil),
	} {
		if err == nil {
			t.Errorf("case %d was accepted", i)
		}
	}
}

func BenchmarkMillionPoints(b *testing.B) {
	logits := randomLogits(rand.New(rand.NewPCG(4, 4)), 4_000_000, 3)
	p := softmax(logits, 4)
	truth := must(fusion.Labels(p, 4))
	for i := 0; i < len(truth); i += 9 {
		truth[i] = 1
	}
	member := fusion.Member{Probabilities: p, Calibration: fusion.Calibration{Temperature: 2}}
	run := func(name string, job func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				job()
			}
		})
	}
	run("softmax", func() { softmax(logits, 4) })
	run("entropy", func() { must(fusion.Entropy(p, 4)) })
	run("calibrate", func() { must(fusion.Calibrate(p, truth, 4)) })
	for _, rule := range fusion.Rules() {
		run(string(rule), func() { must(fusion.Fuse(rule, 4, member, member)) })
	}
}
