package audit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/polder/polder/audit/graphkernel"
	"github.com/polder/polder/audit/internal/feature"
	"github.com/polder/polder/audit/internal/learn"
	"github.com/polder/polder/audit/taxonomy"
	"gonum.org/v1/gonum/mat"
)

// variant is a classifier for each label, at one level of detail and on one set of features. Its exported fields
// are the stored form, so their names are part of the model format.
type variant struct {
	LoD    int
	Blocks feature.Set
	Labels []string
	// Odds, unless 0, multiplies the odds of any error, from those in the training data to those expected in use.
	Odds    float64
	Forests []*learn.Forest
	// An SVM compares each new building with the training buildings, so it keeps their features.
	SVMs    []*learn.SVM
	Scaler  *learn.Scaler
	Vectors [][]float32
	Gamma   float64
	Graphs  []graphkernel.Graph
	Seed    uint64

	scaled   *mat.Dense // Vectors, standardised
	bankLock sync.Mutex
	bank     *graphkernel.Bank
}

// fit trains a classifier for each label. If the blocks have graph kernels, gram holds their matrices.
func (r recipe) fit(ctx context.Context, samples []*sample, blocks feature.Set, labels []taxonomy.Label, gram []*mat.Dense) (*variant, error) {
	v := &variant{LoD: samples[0].lod, Blocks: blocks}
	vectors, groups := vectorsOf(samples, blocks), groupNumbers(samples)
	var table *learn.Table
	var err error
	if r.Learner == Forest {
		table, err = learn.NewTable(ctx, vectors, groups)
	} else {
		gram, err = v.keep(ctx, r, samples, vectors, gram)
	}
	for i := 0; err == nil && i < len(labels); i++ {
		v.Labels = append(v.Labels, labels[i].Name)
		truth := r.truth(samples, labels[i])
		if r.Learner == Forest {
			v.Forests = append(v.Forests, nil)
			v.Forests[i], err = learn.TrainForest(ctx, table, truth, r.forest(len(vectors[0])))
		} else {
			v.SVMs = append(v.SVMs, nil)
			v.SVMs[i], err = learn.TrainSVM(ctx, gram, truth, groups, learn.SVMConfig{C: r.C, Seed: r.Seed})
		}
	}
	return v, err
}

func (r recipe) truth(samples []*sample, label taxonomy.Label) []bool {
	truth := make([]bool, len(samples))
	for i, s := range samples {
		truth[i] = r.scheme.Has(s.errors, label)
	}
	return truth
}

// keep stores what an SVM needs of its training samples, and adds their vectors' kernel to the graph kernels.
func (v *variant) keep(ctx context.Context, r recipe, samples []*sample, vectors [][]float32, gram []*mat.Dense) (_ []*mat.Dense, err error) {
	if v.Blocks.HasKernels() {
		v.Graphs, v.Seed = graphsOf(samples), r.Seed
	}
	if len(vectors[0]) == 0 {
		return gram, nil
	}
	v.Vectors, v.Gamma = vectors, r.Gamma
	if v.Scaler, err = learn.FitScaler(vectors); err != nil {
		return nil, err
	}
	if v.scaled, err = v.Scaler.Apply(vectors); err != nil {
		return nil, err
	}
	rbf, err := learn.RBF(ctx, v.scaled, v.scaled, v.Gamma)
	return append(slices.Clone(gram), rbf), err
}

// predict returns a probability for each label and sample. If the variant has graph kernels, kernels holds their
// matrices of the samples against the training samples.
func (v *variant) predict(ctx context.Context, samples []*sample, kernels []*mat.Dense) (p [][]float64, err error) {
	vectors := vectorsOf(samples, v.Blocks)
	p = make([][]float64, len(v.Labels))
	for l, forest := range v.Forests {
		p[l] = make([]float64, len(samples))
		for i, vector := range vectors {
			if p[l][i], err = forest.Predict(vector); err != nil {
				return nil, err
			}
		}
	}
	if v.scaled != nil {
		scaled, err := v.Scaler.Apply(vectors)
		if err != nil {
			return nil, err
		}
		rbf, err := learn.RBF(ctx, scaled, v.scaled, v.Gamma)
		if err != nil {
			return nil, err
		}
		kernels = append(slices.Clone(kernels), rbf)
	}
	for l, svm := range v.SVMs {
		if p[l], err = svm.Predict(kernels); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// threshold returns the probability from which a label is answered yes.
func (v *variant) threshold(label int) float64 {
	if v.Forests != nil {
		return v.Forests[label].Calibration.Threshold
	}
	return v.SVMs[label].Calibration.Threshold
}

// compareGraph returns the graph kernels of one building against the training buildings, if the variant has them.
func (v *variant) compareGraph(ctx context.Context, s *sample) (_ []*mat.Dense, err error) {
	if !v.Blocks.HasKernels() {
		return nil, nil
	}
	v.bankLock.Lock()
	if v.bank == nil {
		v.bank, err = graphkernel.Fit(ctx, v.Graphs, graphkernel.Options{Seed: v.Seed})
	}
	bank := v.bank
	v.bankLock.Unlock()
	if err != nil {
		return nil, err
	}
	return bank.Compare(ctx, []graphkernel.Graph{s.graph})
}

// judge fills in a result's probabilities.
func (v *variant) judge(ctx context.Context, s *sample, result *Result) error {
	kernels, err := v.compareGraph(ctx, s)
	if err != nil {
		return err
	}
	p, err := v.predict(ctx, []*sample{s}, kernels)
	if err != nil {
		return fmt.Errorf("the audit model: %w", err)
	}
	none := 1 - v.anyOf(p)
	// By Bayes' rule, where errors are rarer than in training, every way of being wrong shrinks by one factor.
	odds := cmp.Or(v.Odds, 1)
	factor := odds / (odds*(1-none) + none)
	result.Any, result.Probabilities = min(1, factor*(1-none)), map[string]float64{}
	var likely, all []string
	for l, name := range v.Labels {
		if name == anyError.Name {
			continue
		}
		result.Probabilities[name], all = min(result.Any, factor*p[l][0]), append(all, name)
		if p[l][0] >= v.threshold(l) {
			likely = append(likely, name)
		}
	}
	if result.Flagged() && len(all) > 0 {
		byProbability := func(a, b string) int { return cmp.Compare(result.Probabilities[b], result.Probabilities[a]) }
		if slices.SortStableFunc(likely, byProbability); likely == nil {
			likely = []string{slices.MinFunc(all, byProbability)}
		}
		result.Likely = likely
	}
	return nil
}

// anyOf returns the probability of any error in one sample. The labels' own classifiers, taken as independent, are
// the keener on small errors, but share out a gross one until none claims it; the classifier of any error does the
// opposite. So their log odds are averaged.
func (v *variant) anyOf(p [][]float64) float64 {
	none, direct := 1.0, math.NaN()
	for l, name := range v.Labels {
		if name == anyError.Name && len(v.Labels) > 1 {
			direct = p[l][0]
		} else {
			none *= 1 - p[l][0]
		}
	}
	yes, no := math.Sqrt((1-none)*direct), math.Sqrt(none*(1-direct))
	if !(yes+no > 0) {
		return 1 - none
	}
	return yes / (yes + no)
}

var anyError, _ = taxonomy.Find("any")
