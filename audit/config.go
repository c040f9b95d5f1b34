package audit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/polder/polder/audit/internal/feature"
	"github.com/polder/polder/audit/internal/learn"
	"github.com/polder/polder/audit/taxonomy"
)

// Learner is a kind of classifier.
type Learner string

// The learners.
const (
	Forest Learner = "forest"
	SVM    Learner = "svm" // with EasyMKL where there are graph kernels
)

// MaxSVMBuildings bounds an SVM's training set, since each of its up to 15 kernels is a square matrix over it.
const MaxSVMBuildings = 4000

// Config chooses features, a learner and labels. The zero value is the bundled model's kind: a forest on the
// "fit" features, for the atomic errors.
type Config struct {
	// Features joins names with "+": the baselines G, H, I and RMSE; the graph kernels KG; the scatterings SH, SdI
	// and ScI, or RH, RdI and RcI with roto-translation; Polder's own FG, FH, FI and FJ; and the shorthands A, SdA, ScA,
	// KSdA, KScA and fit.
	Features string
	// Learner is by default an SVM where there are graph kernels, and else a forest.
	Learner Learner
	// Scheme is by default [taxonomy.Atomic].
	Scheme *taxonomy.Scheme
	// Trees and Depth size a forest: by default 1,000 and 4 as in the paper, but 100 and 12 on the "fit" features.
	Trees, Depth int
	// C and Gamma set an SVM's cost and the width of its RBF kernel: by default 0.1 and 0.001, as in the paper.
	C, Gamma float64
	// Prevalence is the share of buildings that are expected to have an error where the model is used. The
	// probabilities from [Check] allow for it. The default is the share in the training data.
	Prevalence float64
	Seed       uint64
}

// recipe is a Config with its defaults filled in and checked against the data.
type recipe struct {
	Config
	blocks feature.Set
	scheme taxonomy.Scheme
	isFit  bool
}

// resolveFor also checks that the datasets hold the features.
func (c Config) resolveFor(datasets ...*Dataset) (r recipe, err error) {
	if len(datasets) == 0 || slices.Contains(datasets, nil) {
		return r, errors.New("a dataset is needed")
	}
	have := feature.Surface | feature.Photo
	for _, d := range datasets {
		have &= d.have
	}
	if r, err = c.resolve(have); err != nil {
		return r, err
	}
	for _, d := range datasets {
		if slices.ContainsFunc(r.blocks, func(name string) bool { return !slices.Contains(d.blocks, name) }) {
			return r, fmt.Errorf("the dataset was not loaded with the features %s", r.Features)
		}
	}
	return r, nil
}

func (c Config) resolve(have feature.Evidence) (r recipe, err error) {
	c.Features, c.Gamma = cmp.Or(c.Features, feature.Fit), cmp.Or(c.Gamma, 0.001)
	r = recipe{Config: c, scheme: *cmp.Or(c.Scheme, &taxonomy.Atomic)}
	if r.blocks, err = feature.ParseSet(c.Features, have); err != nil {
		return r, err
	}
	fit, _ := feature.ParseSet(feature.Fit, have)
	r.isFit = !slices.ContainsFunc(r.blocks, func(name string) bool { return !slices.Contains(fit, name) })
	switch {
	case !(c.Prevalence >= 0 && c.Prevalence < 1):
		return r, fmt.Errorf("a prevalence of %v is not a share between 0 and 1", c.Prevalence)
	case c.Learner == "" && r.blocks.HasKernels():
		r.Learner = SVM
	case c.Learner == "":
		r.Learner = Forest
	case c.Learner != Forest && c.Learner != SVM:
		return r, fmt.Errorf("there is no learner %q; choose svm or forest", c.Learner)
	case c.Learner == Forest && r.blocks.HasKernels():
		return r, fmt.Errorf("the features %s include graph kernels, which only the svm learner can use", c.Features)
	}
	return r, r.scheme.Validate()
}

func (r recipe) forest(features int) learn.ForestConfig {
	if !r.isFit {
		return learn.ForestConfig{Trees: r.Trees, MaxDepth: r.Depth, Seed: r.Seed}
	}
	// Each error shows in a few of these features only, so a split must try many.
	return learn.ForestConfig{Trees: cmp.Or(r.Trees, 100), MaxDepth: cmp.Or(r.Depth, 12), MinLeaf: 3, Tries: (features + 4) / 5, Seed: r.Seed}
}

// usable returns the samples of one level of detail that the scheme has labels for.
func (r recipe) usable(lod int, datasets ...*Dataset) (samples []*sample) {
	for _, d := range datasets {
		for _, s := range d.samples {
			if s.lod == lod && (r.scheme.Finesse == 0 || s.errors&taxonomy.Unqualifiable == 0) {
				samples = append(samples, s)
			}
		}
	}
	return samples
}
