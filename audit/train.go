package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/polder/polder/audit/graphkernel"
	"github.com/polder/polder/audit/internal/feature"
	"github.com/polder/polder/audit/taxonomy"
	"gonum.org/v1/gonum/mat"
)

// minBuildings is the fewest that leave anything to calibrate on.
const minBuildings = 10

// Train fits a model to all buildings of the datasets, for each level of detail among them. On the "fit" features
// it also fits one for each subset of the rasters, so that the model serves areas which lack some. Progress may be nil.
func Train(ctx context.Context, config Config, progress func(done, total int64), datasets ...*Dataset) (*Model, error) {
	r, err := config.resolveFor(datasets...)
	if err != nil {
		return nil, err
	}
	sets := []feature.Set{r.blocks}
	for _, have := range []feature.Evidence{feature.Surface, feature.Photo, 0} {
		fewer := r.blocks.Within(have)
		if r.isFit && len(fewer) > 0 && !slices.ContainsFunc(sets, func(s feature.Set) bool { return slices.Equal(s, fewer) }) {
			sets = append(sets, fewer)
		}
	}
	model := new(Model)
	levels := slices.DeleteFunc([][]*sample{r.usable(1, datasets...), r.usable(2, datasets...)}, func(s []*sample) bool { return len(s) == 0 })
	for _, samples := range levels {
		labels := r.scheme.Labels(taxonomy.AtLoD(samples[0].lod))
		if len(labels) > 1 { // see variant.anyOf
			labels = append(labels, anyError)
		}
		gram, err := r.gram(ctx, samples)
		if err != nil {
			return nil, err
		}
		for _, blocks := range sets {
			v, err := r.fit(ctx, samples, blocks, labels, gram)
			if err != nil {
				return nil, err
			}
			v.Odds = r.odds(samples, labels)
			if model.variants = append(model.variants, v); progress != nil {
				progress(int64(len(model.variants)), int64(len(levels)*len(sets)))
			}
		}
	}
	if len(model.variants) == 0 {
		return nil, errors.New("no labelled building is usable: all are broken, uncovered or unqualifiable")
	}
	return model, nil
}

// odds returns the ratio of the expected odds of an error to those among the samples, or 0 to leave them alone.
func (r recipe) odds(samples []*sample, labels []taxonomy.Label) float64 {
	wrong := 0
	for _, s := range samples {
		if slices.ContainsFunc(labels, func(l taxonomy.Label) bool { return r.scheme.Has(s.errors, l) }) {
			wrong++
		}
	}
	if wrong == 0 {
		return 0
	}
	return r.Prevalence / (1 - r.Prevalence) * float64(len(samples)-wrong) / float64(wrong)
}

func (r recipe) checkSize(samples []*sample) error {
	switch {
	case len(samples) < minBuildings:
		return fmt.Errorf("%d usable labelled buildings are too few to learn from; at least %d of a level of detail are needed", len(samples), minBuildings)
	case r.Learner == SVM && len(samples) > MaxSVMBuildings:
		return fmt.Errorf("an SVM takes at most %d buildings, not %d; set a limit, or choose the forest", MaxSVMBuildings, len(samples))
	}
	return nil
}

// gram checks the training samples, and returns their graph kernels if the recipe has them.
func (r recipe) gram(ctx context.Context, samples []*sample) ([]*mat.Dense, error) {
	if err := r.checkSize(samples); err != nil || !r.blocks.HasKernels() {
		return nil, err
	}
	bank, err := graphkernel.Fit(ctx, graphsOf(samples), graphkernel.Options{Seed: r.Seed})
	if err != nil {
		return nil, err
	}
	return bank.Gram(ctx)
}
