//go:build peers

package learn

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/polder/polder/audit/internal/peer"
)

func requireClose(t *testing.T, got []float64, job string, arguments peer.Arguments, tolerance float64) {
	t.Helper()
	gap := floats.Distance(got, must(peer.Call[[]float64](t.Context(), "../../..", job, arguments)).Value, math.Inf(1))
	if t.Logf("%s differs by %.1e", job, gap); !(gap < tolerance) {
		t.Fail()
	}
}

func TestPeerSVMAndCalibration(t *testing.T) {
	x, y, _ := noisyDisc(300, 4, 1)
	kernel := rbf(x, x, 0.2)
	svm := must(TrainSVM(t.Context(), []*mat.Dense{kernel}, y, nil, SVMConfig{C: 1}))
	var scores []float64
	for i := range y {
		scores = append(scores, floats.Dot(kernel.RawRowView(i), svm.Coefficients)+svm.Bias)
	}
	// Both solvers stop at a tolerance of 1e-4.
	requireClose(t, scores, "svm", peer.Arguments{"kernel": peer.Rows(kernel)[0], "y": y, "c": 1}, 1e-3)
	c := calibrate(scores, y)
	requireClose(t, []float64{-c.Slope, -c.Offset}, "platt", peer.Arguments{"scores": scores, "y": y}, 1e-3)
}

func TestPeerEasyMKL(t *testing.T) {
	x, y, _ := noisyDisc(150, 3, 2)
	noise, _, _ := noisyDisc(150, 3, 3)
	kernels := []*mat.Dense{rbf(x, x, 0.05), rbf(x, x, 0.5), rbf(noise, noise, 0.2)}
	weights := must(easyMKL(t.Context(), kernels, y, 0.5))
	requireClose(t, weights, "easy_mkl", peer.Arguments{"kernels": peer.Rows(kernels...), "y": y, "solver": "cvxopt"}, 1e-4)
}

// Two random forests differ by chance, so this compares their votes on average.
func TestPeerForest(t *testing.T) {
	x, y, _ := noisyDisc(1000, 9, 4)
	later, _, _ := noisyDisc(500, 9, 5)
	votes := func(seed uint64) (shares []float64) {
		forest := must(TrainForest(t.Context(), must(NewTable(t.Context(), x, nil)), y, ForestConfig{Trees: 300, Seed: seed}))
		for _, row := range later {
			shares = append(shares, sumVotes(forest.trees, row)/voteSteps/300)
		}
		return shares
	}
	arguments := peer.Arguments{"x": x, "y": y, "later": later, "trees": 300, "depth": 4}
	theirs := must(peer.Call[peer.Result[[]float64]](t.Context(), "../../..", "forest", arguments)).Value.Value
	gap, chance := meanGap(votes(0), theirs), meanGap(votes(0), votes(1))
	if t.Logf("the votes differ by %.4f, and those of two seeds by %.4f", gap, chance); !(gap < 2*chance) {
		t.Fail()
	}
}
