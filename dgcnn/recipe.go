package dgcnn

import (
	"fmt"
	"slices"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/prepare"
	"github.com/polder/polder/metrics"
)

// Recipe says what to train and how.
type Recipe struct {
	Config Config `json:"config"`
	Schedule
}

// Schedule holds the settings that matter only while training.
type Schedule struct {
	Seed   uint64 `json:"seed"`
	Epochs int    `json:"epochs"`
	// An epoch draws SampleRate times as many thinned points as the training data has, or takes StepsPerEpoch
	// steps when that is not 0.
	SampleRate    float64 `json:"sample_rate"`
	StepsPerEpoch int     `json:"steps_per_epoch"`
	// A step takes Batch samples of at most Points thinned points each. With the thesis's inputs a sample is that
	// many points drawn at random from a block. With the local inputs a block is cut into samples, at full density.
	Batch  int `json:"batch"`
	Points int `json:"points"`

	LearningRate float64 `json:"learning_rate"`
	Anneal       bool    `json:"anneal"` // warm the rate up, then lower it to zero along a cosine
	WeightDecay  float64 `json:"weight_decay"`
	Decoupled    bool    `json:"decoupled"` // the decay bypasses Adam's averages, as in AdamW
	Smoothing    float64 `json:"label_smoothing"`
	// ClassWeights, if not empty, has for each class how much its points count in the loss.
	ClassWeights []float32 `json:"class_weights,omitempty"`
	// Average is the number of steps over which the weights are averaged for validation and the model; 0 for none.
	Average int `json:"average"`

	Augment bool `json:"augment"` // turn, mirror, scale, thin and tilt each block, and drop its intensity or returns
	Balance bool `json:"balance"` // draw more blocks where classes mix and where rare ones are
}

// DefaultRecipe returns the bundled model's network and settings.
func DefaultRecipe() Recipe {
	preparation := cloud.Preparation{
		Inputs: cloud.LocalInputs, Thinning: cloud.GridThinning, Spacing: 1,
		BlockSize: 50, Margin: 4, Context: 60, Samplings: 1,
	}
	features, firstCoordinate := prepare.Features(preparation)
	r := Recipe{
		Config: Config{
			Preparation: preparation,
			Network: csrc.Architecture{
				Features: features, GraphFirst: firstCoordinate, GraphDims: 3, StaticGraphs: 2, K: 16,
				EdgeConvs: [][]int{{96}, {64}, {64}}, Head: []int{96},
				PointHead: []int{64, 32}, QueryFeatures: prepare.QueryFeatures, QueryNeighbours: prepare.QueryNeighbours,
			},
		},
		Schedule: Schedule{
			Seed: 1, Epochs: 20, SampleRate: 1.5, Batch: 8, Points: 2048,
			LearningRate: 0.005, Anneal: true, WeightDecay: 0.03, Decoupled: true, Average: 100, Augment: true, Balance: true,
		},
	}
	r.Config.SetClasses(metrics.AHN())
	return r
}

// ThesisRecipe returns the network and settings of Bai (2020), with 50 m blocks and k = 20.
func ThesisRecipe() Recipe {
	return Recipe{
		Config: Config{
			Classes: metrics.AHN(),
			Preparation: cloud.Preparation{
				Inputs: cloud.ThesisInputs, Thinning: cloud.GridThinning, Spacing: 1, BlockSize: 50, Samplings: 1,
			},
			Network: csrc.Thesis(20),
		},
		Schedule: Schedule{
			Seed: 1, Epochs: 50, SampleRate: 1.5, Batch: 8, Points: 4096,
			LearningRate: 0.001, WeightDecay: 0.0001, Smoothing: 0.2,
		},
	}
}

// FineTuning returns a recipe that goes on from the model, for Job.From. Its classes may be changed.
func (m *Model) FineTuning() Recipe {
	r := DefaultRecipe()
	if m.UsesTile() {
		r = ThesisRecipe()
	}
	r.Config, r.Epochs, r.LearningRate = m.Config, 10, r.LearningRate/2
	return r
}

// Validate reports a setting that is out of range.
func (r Recipe) Validate() error {
	for _, limit := range []struct {
		name             string
		value, low, high float64
	}{
		{"number of epochs", float64(r.Epochs), 1, 100_000},
		{"sample rate", r.SampleRate, 0.001, 1000},
		{"number of steps per epoch", float64(r.StepsPerEpoch), 0, 1e9},
		{"batch size", float64(r.Batch), 1, 1024},
		{"number of points", float64(r.Points), 64, 1 << 20},
		{"learning rate", r.LearningRate, 1e-9, 1},
		{"weight decay", r.WeightDecay, 0, 1},
		{"label smoothing", r.Smoothing, 0, 0.9},
		{"number of steps to average", float64(r.Average), 0, 1e6},
	} {
		if within := limit.value >= limit.low && limit.value <= limit.high; !within {
			return fmt.Errorf("the %s is %.10g; it must be from %.10g to %.10g", limit.name, limit.value, limit.low, limit.high)
		}
	}
	if n := len(r.ClassWeights); n > 0 && (n != len(r.Config.Classes) || slices.ContainsFunc(r.ClassWeights, func(w float32) bool { return !(w > 0 && w <= 1e6) })) {
		return fmt.Errorf("the class weights are %v; give one above 0 for each of the %d classes", r.ClassWeights, len(r.Config.Classes))
	}
	if r.Augment && r.Config.Preparation.Inputs == cloud.ThesisInputs {
		return fmt.Errorf("the %s inputs tell where a point lies in its tile, so they cannot be augmented", cloud.ThesisInputs)
	}
	return r.Config.Validate()
}
