package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/polder/polder/audit/internal/parallel"
)

// ForestConfig sets the size of a random forest. The zero value is the paper's forest.
type ForestConfig struct {
	Trees    int // default 1,000
	MaxDepth int // default 4, at most 64
	MinLeaf  int // the fewest distinct samples in a leaf; default 1
	Tries    int // features tried at each split; default the square root of their number
	Seed     uint64
}

const maxTrees, maxTreeDepth = 100_000, 64

// Forest is a trained random forest.
type Forest struct {
	Calibration Calibration
	features    int
	trees       []tree
}

// TrainForest grows Gini trees on bootstrap samples of the table's groups, and
// calibrates the forest on the votes for the groups that each tree left out.
func TrainForest(ctx context.Context, table *Table, y []bool, config ForestConfig) (*Forest, error) {
	if table == nil || table.samples == 0 {
		return nil, errNoSamples
	}
	if len(y) != table.samples {
		return nil, fmt.Errorf("learn: %d labels for %d samples", len(y), table.samples)
	}
	if min(config.Trees, config.MaxDepth, config.MinLeaf, config.Tries) < 0 || config.MaxDepth > maxTreeDepth || config.Trees > maxTrees {
		return nil, fmt.Errorf("learn: a forest has 1 to %d trees, of depth 1 to %d", maxTrees, maxTreeDepth)
	}
	config.Trees = cmp.Or(config.Trees, 1000)
	config.MaxDepth = cmp.Or(config.MaxDepth, 4)
	config.MinLeaf = cmp.Or(config.MinLeaf, 1)
	config.Tries = cmp.Or(config.Tries, int(math.Sqrt(float64(len(table.bins)))))

	f := &Forest{features: len(table.bins), trees: make([]tree, config.Trees)}
	var mutex sync.Mutex
	// Votes are whole numbers, so their sums do not depend on the order of the trees.
	votes, voters := make([]float64, len(y)), make([]int, len(y))
	err := parallel.For(ctx, config.Trees, nil, func(i int) error {
		g := &grower{table: table, config: config, random: rand.New(rand.NewPCG(config.Seed, uint64(i)))}
		g.features = g.random.Perm(f.features)
		draws, leftOut := bootstrap(table, y, g.random)
		g.grow(draws, 0)
		f.trees[i] = g.tree
		cast := make([]float32, len(leftOut))
		for j, sample := range leftOut {
			cast[j] = g.tree.voteOnSample(table, sample)
		}
		mutex.Lock()
		defer mutex.Unlock()
		for j, sample := range leftOut {
			votes[sample] += float64(cast[j])
			voters[sample]++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var scores []float64
	var labels []bool
	for i, count := range voters {
		if count > 0 {
			scores, labels = append(scores, logOdds(votes[i], count)), append(labels, y[i])
		}
	}
	if len(scores) == 0 {
		return nil, errors.New("learn: no sample was left out of any tree, so the forest cannot be calibrated; give it more groups or trees")
	}
	f.Calibration = calibrate(scores, labels)
	return f, nil
}

func bootstrap(table *Table, y []bool, random *rand.Rand) (draws []draw, leftOut []int) {
	times := make([]int32, len(table.groups))
	for range times {
		times[random.IntN(len(times))]++
	}
	draws = make([]draw, 0, table.samples)
	for group, samples := range table.groups {
		if times[group] == 0 {
			leftOut = append(leftOut, samples...)
			continue
		}
		for _, i := range samples {
			draws = append(draws, draw{int32(i), uint8(classOf(y[i])), float32(times[group])})
		}
	}
	return draws, leftOut
}

// logOdds is the score of a sum of votes. The margin keeps a unanimous vote finite.
func logOdds(votes float64, voters int) float64 {
	const margin = 0.005
	share := votes / voteSteps / float64(voters)
	return math.Log((share + margin) / (1 - share + margin))
}

// Predict returns the probability that the sample x is positive.
func (f *Forest) Predict(x []float32) (float64, error) {
	if len(f.trees) == 0 {
		return 0, errors.New("learn: the forest is not trained")
	}
	if len(x) != f.features {
		return 0, fmt.Errorf("learn: the sample has %d features, but the forest was trained on %d", len(x), f.features)
	}
	return f.Calibration.probability(logOdds(sumVotes(f.trees, x), len(f.trees))), nil
}
