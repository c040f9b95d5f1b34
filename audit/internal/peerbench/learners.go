package main

import (
	"context"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/polder/polder/audit/internal/learn"
	"github.com/polder/polder/audit/internal/peer"
)

func normals(random *rand.Rand, count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

// samples have a noisy label that a few of their features explain.
func samples(count, features int, seed uint64) (x [][]float32, y []bool) {
	random := rand.New(rand.NewPCG(seed, 1))
	for range count {
		row := normals(random, features)
		x, y = append(x, row), append(y, row[0]*row[1]+row[2]+float32(random.NormFloat64())/2 > 1)
	}
	return x, y
}

func timeForest(ctx context.Context) error {
	const count, features = 3000, 150
	x, y := samples(count, features, 1)
	later, _ := samples(count, features, 2)
	for _, config := range []learn.ForestConfig{{Trees: 1000, MaxDepth: 4}, {Trees: 100, MaxDepth: 16}} {
		arguments := peer.Arguments{"x": x, "y": y, "later": later, "trees": config.Trees, "depth": config.MaxDepth}
		theirs, err := peer.Call[peer.Result[any]](ctx, ".", "forest", arguments)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("%d trees of depth %d, %d samples of %d features", config.Trees, config.MaxDepth, count, features)
		var forest *learn.Forest
		err = race("train "+name, "scikit-learn", theirs.Seconds, func() error {
			table, err := learn.NewTable(ctx, x, nil)
			if err == nil {
				forest, err = learn.TrainForest(ctx, table, y, config)
			}
			return err
		})
		if err != nil {
			return err
		}
		err = race("predict with "+name, "scikit-learn", theirs.Value.Seconds, func() (err error) {
			for i := 0; i < len(later) && err == nil; i++ {
				_, err = forest.Predict(later[i])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func timeSVM(ctx context.Context) error {
	const count = 1500
	x, y := samples(count, 10, 1)
	scaler, err := learn.FitScaler(x)
	if err != nil {
		return err
	}
	scaled, err := scaler.Apply(x)
	if err != nil {
		return err
	}
	kernels := make([]*mat.Dense, 2)
	for r, gamma := range []float64{0.1, 0.01} {
		if kernels[r], err = learn.RBF(ctx, scaled, scaled, gamma); err != nil {
			return err
		}
	}
	svm, err := peer.Call[any](ctx, ".", "svm", peer.Arguments{"kernel": peer.Rows(kernels[0])[0], "y": y, "c": 0.1})
	if err != nil {
		return err
	}
	mkl, err := peer.Call[any](ctx, ".", "easy_mkl", peer.Arguments{"kernels": peer.Rows(kernels...), "y": y, "solver": "auto"})
	if err != nil {
		return err
	}
	train := func(kernels []*mat.Dense) func() error {
		return func() error {
			_, err := learn.TrainSVM(ctx, kernels, y, nil, learn.SVMConfig{})
			return err
		}
	}
	if err := race(fmt.Sprintf("calibrated SVM, %d samples", count), "scikit-learn", svm.Seconds, train(kernels[:1])); err != nil {
		return err
	}
	return race("the same after EasyMKL on 2 kernels", "MKLpy, then scikit-learn", mkl.Seconds+svm.Seconds, train(kernels))
}
