package learn

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// noisyDisc draws samples whose chance of being positive is known, and depends on two features.
func noisyDisc(n, features int, seed uint64) (x [][]float32, y []bool, chance []float64) {
	random := rand.New(rand.NewPCG(seed, 1))
	for range n {
		row := make([]float32, features)
		for j := range row {
			row[j] = float32(random.NormFloat64())
		}
		p := 1 / (1 + math.Exp(6*(math.Hypot(float64(row[0]), float64(row[1]))-0.8)))
		x, y, chance = append(x, row), append(y, random.Float64() < p), append(chance, p)
	}
	return x, y, chance
}

func predictAll(f *Forest, x [][]float32) (p []float64) {
	for _, row := range x {
		p = append(p, must(f.Predict(row)))
	}
	return p
}

func rbf(train, other [][]float32, gamma float64) *mat.Dense {
	scaler := must(FitScaler(train))
	return must(RBF(context.Background(), must(scaler.Apply(other)), must(scaler.Apply(train)), gamma))
}

func meanGap(a, b []float64) float64 { return floats.Distance(a, b, 1) / float64(len(a)) }

func TestProbabilitiesApproachTheTrueChance(t *testing.T) {
	x, y, _ := noisyDisc(1000, 3, 1)
	later, _, chance := noisyDisc(500, 3, 2)
	forest := must(TrainForest(t.Context(), must(NewTable(t.Context(), x, nil)), y, ForestConfig{Trees: 100, MaxDepth: 8, MinLeaf: 5}))
	svm := must(TrainSVM(t.Context(), []*mat.Dense{rbf(x, x, 0.3)}, y, nil, SVMConfig{C: 1}))
	for name, p := range map[string][]float64{
		"forest": predictAll(forest, later),
		"svm":    must(svm.Predict([]*mat.Dense{rbf(x, later, 0.3)})),
	} {
		// The best constant misses by 0.28.
		if gap := meanGap(p, chance); !(gap < 0.07) {
			t.Errorf("%s misses the true chance by %.3f", name, gap)
		}
	}
}

func TestCopiesDoNotFoolTheCalibration(t *testing.T) {
	originals, _, _ := noisyDisc(100, 6, 3)
	var x [][]float32
	var y []bool
	var groups []int
	for i := range 4 * len(originals) {
		x, y, groups = append(x, originals[i/4]), append(y, i/4%2 == 0), append(groups, i/4)
	}
	later, _, _ := noisyDisc(200, 6, 14)
	// The labels are arbitrary, so any confidence about new samples is false.
	confidence := func(groups []int) (forest, svm float64) {
		coin := slices.Repeat([]float64{0.5}, len(later))
		f := must(TrainForest(t.Context(), must(NewTable(t.Context(), x, groups)), y, ForestConfig{Trees: 60, MaxDepth: 20}))
		s := must(TrainSVM(t.Context(), []*mat.Dense{rbf(x, x, 0.2)}, y, groups, SVMConfig{C: 100}))
		return meanGap(predictAll(f, later), coin), meanGap(must(s.Predict([]*mat.Dense{rbf(x, later, 0.2)})), coin)
	}
	forest, svm := confidence(groups)
	fooledForest, fooledSVM := confidence(nil)
	if !(forest < fooledForest/3 && svm < fooledSVM/3) {
		t.Errorf("with groups the confidence is %.2f and %.2f, without them %.2f and %.2f", forest, svm, fooledForest, fooledSVM)
	}
}

func TestOneClassGivesAConstant(t *testing.T) {
	x, _, _ := noisyDisc(30, 2, 4)
	kernels := []*mat.Dense{rbf(x, x, 1), rbf(x, x, 2)}
	for _, label := range []bool{false, true} {
		y := slices.Repeat([]bool{label}, len(x))
		forest := must(TrainForest(t.Context(), must(NewTable(t.Context(), x, nil)), y, ForestConfig{Trees: 20}))
		svm := must(TrainSVM(t.Context(), kernels, y, nil, SVMConfig{}))
		if p := must(forest.Predict(x[0])); (p >= forest.Calibration.Threshold) != label || (p > 0.5) != label {
			t.Errorf("forest gives %g for all %v", p, label)
		}
		if p := must(svm.Predict(kernels))[0]; (p >= svm.Calibration.Threshold) != label || (p > 0.5) != label {
			t.Errorf("SVM gives %g for all %v", p, label)
		}
	}
}

func TestForestLearnsFromMissingValues(t *testing.T) {
	x, y, _ := noisyDisc(2000, 2, 5)
	for i := range x {
		if y[i] = i%400 == 0; y[i] {
			x[i][1] = float32(math.NaN())
		}
	}
	forest := must(TrainForest(t.Context(), must(NewTable(t.Context(), x, nil)), y, ForestConfig{Trees: 20, Tries: 2}))
	if p := predictAll(forest, [][]float32{x[0], {0, -100}}); p[0] < 0.7 || p[1] > 0.01 {
		t.Errorf("missing and very low values give %v", p)
	}
}

func TestBinsAgreeWithCuts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var x [][]float32
		for _, v := range rapid.SliceOfN(rapid.Float32(), 1, 600).Draw(t, "values") {
			x = append(x, []float32{v}, []float32{math.Nextafter32(v, 0)})
		}
		table := must(NewTable(t.Context(), x, nil))
		for i, row := range x {
			exceeded := 0
			for _, cut := range table.cuts[0] {
				exceeded += classOf(row[0] > cut)
			}
			if exceeded != int(table.bins[0][i]) {
				t.Fatalf("%g exceeds %d cuts, but lies in bin %d", row[0], exceeded, table.bins[0][i])
			}
		}
	})
}

func TestVotesOnValuesEqualVotesOnBins(t *testing.T) {
	x, y, _ := noisyDisc(400, 4, 15)
	table := must(NewTable(t.Context(), x, nil))
	forest := must(TrainForest(t.Context(), table, y, ForestConfig{Trees: 7, MaxDepth: 12}))
	for i, row := range x {
		want := 0.0
		for _, tree := range forest.trees {
			want += float64(tree.voteOnSample(table, i))
		}
		if got := sumVotes(forest.trees, row); got != want {
			t.Fatalf("sample %d gets %g votes, not %g", i, got, want)
		}
	}
}

func TestStoredModelsPredictTheSame(t *testing.T) {
	x, y, _ := noisyDisc(300, 200, 6)
	config := ForestConfig{Trees: 30, MaxDepth: 10, Seed: 7}
	forest := must(TrainForest(t.Context(), must(NewTable(t.Context(), x, nil)), y, config))
	data := must(forest.MarshalBinary())
	if again := must(TrainForest(t.Context(), must(NewTable(t.Context(), x, nil)), y, config)); !slices.Equal(data, must(again.MarshalBinary())) {
		t.Error("one seed gave two forests")
	}
	var loaded Forest
	if err := loaded.UnmarshalBinary(data); err != nil || !slices.Equal(predictAll(&loaded, x), predictAll(forest, x)) {
		t.Errorf("the loaded forest differs (error: %v)", err)
	}
	kernels := []*mat.Dense{rbf(x, x, 0.01)}
	svm := must(TrainSVM(t.Context(), kernels, y, nil, SVMConfig{}))
	var stored SVM
	if err := json.Unmarshal(must(json.Marshal(svm)), &stored); err != nil || !slices.Equal(must(stored.Predict(kernels)), must(svm.Predict(kernels))) {
		t.Errorf("the loaded SVM differs (error: %v)", err)
	}
}

func TestDamagedForestsAreRefusedOrHarmless(t *testing.T) {
	x, y, _ := noisyDisc(60, 3, 8)
	data := must(must(TrainForest(t.Context(), must(NewTable(t.Context(), x, nil)), y, ForestConfig{Trees: 3})).MarshalBinary())
	rapid.Check(t, func(t *rapid.T) {
		damaged := slices.Clone(data)
		damaged[rapid.IntRange(0, len(data)-1).Draw(t, "at")] ^= rapid.ByteMin(1).Draw(t, "flip")
		var f Forest
		if f.UnmarshalBinary(damaged) == nil {
			t.Fatal("a changed byte went unnoticed")
		}
		body := damaged[:len(data)-crc32.Size-rapid.IntRange(0, len(data)-crc32.Size).Draw(t, "cut")]
		if f.UnmarshalBinary(binary.LittleEndian.AppendUint32(body, crc32.ChecksumIEEE(body))) == nil {
			if p := must(f.Predict(make([]float32, f.features))); !(p >= 0 && p <= 1) {
				t.Fatalf("an accepted forest predicts %g", p)
			}
		}
	})
}

func TestSVMMeetsTheOptimalityConditions(t *testing.T) {
	x, y, _ := noisyDisc(200, 2, 9)
	kernel := rbf(x, x, 0.5)
	svm := must(TrainSVM(t.Context(), []*mat.Dense{kernel}, y, nil, SVMConfig{C: 2}))
	if sum := floats.Sum(svm.Coefficients); math.Abs(sum) > 1e-9 {
		t.Errorf("the coefficients sum to %g", sum)
	}
	for i, yes := range y {
		sign, bound := float64(2*classOf(yes)-1), 2*balancedWeights(y)[classOf(yes)]
		alpha, margin := sign*svm.Coefficients[i], sign*(floats.Dot(kernel.RawRowView(i), svm.Coefficients)+svm.Bias)
		if alpha < 0 || alpha > bound || alpha < bound && margin < 1-svmTolerance || alpha > 0 && margin > 1+svmTolerance {
			t.Errorf("sample %d has alpha %g of %g at margin %g", i, alpha, bound, margin)
		}
	}
}

func TestEasyMKLFavoursTheKernelThatKnows(t *testing.T) {
	x, _, _ := noisyDisc(200, 2, 10)
	noise, _, _ := noisyDisc(200, 2, 11)
	var y []bool
	for _, row := range x {
		y = append(y, row[0] > 0)
	}
	weights := must(easyMKL(t.Context(), []*mat.Dense{rbf(noise, noise, 0.5), rbf(x, x, 0.5)}, y, 0.5))
	if weights[1] < 0.9 || math.Abs(floats.Sum(weights)-1) > 1e-12 {
		t.Errorf("weights are %v", weights)
	}
}

func TestRBFFollowsItsFormula(t *testing.T) {
	x, _, _ := noisyDisc(19, 5, 12)
	a := must(must(FitScaler(x)).Apply(x))
	for _, b := range []*mat.Dense{a, Submatrix(a, []int{3, 1}, []int{0, 1, 2, 3, 4})} {
		kernel := must(RBF(t.Context(), a, b, 0.2))
		for i := range a.RawMatrix().Rows {
			for j, got := range kernel.RawRowView(i) {
				if d := floats.Distance(a.RawRowView(i), b.RawRowView(j), 2); math.Abs(got-math.Exp(-0.2*d*d)) > 1e-12 {
					t.Fatalf("entry %d,%d is %g at distance %g", i, j, got, d)
				}
			}
		}
	}
}

func TestFoldsKeepGroupsWholeAndNoFoldEmpty(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		groups := append(rapid.SliceOf(rapid.IntRange(0, 20)).Draw(t, "groups"), 0, 1, 2, 3, 4)
		classes := rapid.SliceOfN(rapid.IntRange(0, 3), len(groups), len(groups)).Draw(t, "classes")
		k := rapid.IntRange(2, 5).Draw(t, "k")
		foldOf := must(Folds(classes, groups, k, rapid.Uint64().Draw(t, "seed")))
		for i, group := range groups {
			if foldOf[i] != foldOf[slices.Index(groups, group)] {
				t.Fatalf("group %d is split", group)
			}
		}
		for fold := range k {
			if !slices.Contains(foldOf, fold) {
				t.Fatalf("fold %d is empty", fold)
			}
		}
	})
}

func TestFoldsSpreadARareClass(t *testing.T) {
	classes := make([]int, 200)
	for i := range 10 {
		classes[i] = 1
	}
	rare := must(Folds(classes, nil, 10, 1))[:10]
	if slices.Sort(rare); len(slices.Compact(rare)) != 10 {
		t.Error("ten rare samples do not reach ten folds")
	}
}

func TestBadArgumentsAreErrors(t *testing.T) {
	x, y, _ := noisyDisc(20, 2, 13)
	table, kernel := must(NewTable(t.Context(), x, nil)), rbf(x, x, 1)
	poisoned := mat.DenseCopyOf(kernel)
	poisoned.Set(3, 4, math.NaN())
	second := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"ragged rows":       second(NewTable(t.Context(), [][]float32{{1}, {1, 2}}, nil)),
		"infinite feature":  second(FitScaler([][]float32{{float32(math.Inf(1))}})),
		"short groups":      second(NewTable(t.Context(), x, []int{1})),
		"short labels":      second(TrainForest(t.Context(), table, y[1:], ForestConfig{})),
		"negative trees":    second(TrainForest(t.Context(), table, y, ForestConfig{Trees: -1})),
		"untrained forest":  second(new(Forest).Predict(nil)),
		"untrained SVM":     second(new(SVM).Predict(nil)),
		"NaN kernel":        second(TrainSVM(t.Context(), []*mat.Dense{kernel, poisoned}, y, nil, SVMConfig{})),
		"bad submatrix":     second(TrainSVM(t.Context(), []*mat.Dense{Submatrix(kernel, []int{20}, []int{0})}, y, nil, SVMConfig{})),
		"one group":         second(TrainSVM(t.Context(), []*mat.Dense{kernel}, y, make([]int, 20), SVMConfig{})),
		"too many folds":    second(Folds([]int{0, 1}, nil, 3, 0)),
		"gamma of zero":     second(RBF(t.Context(), kernel, kernel, 0)),
		"scaler of nothing": second(new(Scaler).Apply(x)),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := TrainForest(ctx, table, y, ForestConfig{})
	if cancel(); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled training gave %v", err)
	}
}

// FuzzForest mends the checksum, which would otherwise turn away every change.
func FuzzForest(f *testing.F) {
	x, y, _ := noisyDisc(60, 3, 8)
	data := must(must(TrainForest(f.Context(), must(NewTable(f.Context(), x, nil)), y, ForestConfig{Trees: 3})).MarshalBinary())
	f.Add(data[:len(data)-crc32.Size])
	f.Fuzz(func(t *testing.T, body []byte) {
		var forest Forest
		if forest.UnmarshalBinary(binary.LittleEndian.AppendUint32(slices.Clone(body), crc32.ChecksumIEEE(body))) == nil {
			if p := must(forest.Predict(make([]float32, forest.features))); !(p >= 0 && p <= 1) {
				t.Fatalf("an accepted forest predicts %g", p)
			}
		}
	})
}
