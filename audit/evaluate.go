package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/polder/polder/audit/graphkernel"
	"github.com/polder/polder/audit/internal/learn"
	"github.com/polder/polder/audit/taxonomy"
	"github.com/polder/polder/metrics"
	"gonum.org/v1/gonum/mat"
)

// LabelScore is how well one label was predicted.
type LabelScore struct {
	Label     string        `json:"label"`
	Positives int           `json:"positives"`
	F         metrics.Score `json:"f"`
	Precision metrics.Score `json:"precision"`
	Recall    metrics.Score `json:"recall"`
	AUC       metrics.Score `json:"auc"`
	AlwaysYes metrics.Score `json:"always_yes"` // the F-score of answering yes every time
}

// Evaluation is how well one configuration did on one area.
type Evaluation struct {
	Features  string       `json:"features"`
	Learner   Learner      `json:"learner"`
	Buildings int          `json:"buildings"`
	Labels    []LabelScore `json:"labels"`
	// The means leave out the labels that no tested building has.
	MeanF         metrics.Score `json:"mean_f"`
	MeanAlwaysYes metrics.Score `json:"mean_always_yes"`
}

// Study lists configurations to score on the same buildings and folds.
type Study struct {
	Configs []Config
	Folds   int // for CrossValidate; default 10
	// Progress, if set, is called after each configuration has been fitted and tested once.
	Progress func(done, total int64)
}

// CrossValidate scores each configuration within one area, by stratified folds that keep each group whole.
// Scaling, kernels, calibration and thresholds are fitted within each training fold. The first configuration's
// seed draws the folds.
func CrossValidate(ctx context.Context, study Study, area *Dataset) ([]Evaluation, error) {
	e, err := newExperiment(study, area)
	if err != nil {
		return nil, err
	}
	classes := make([]int, len(e.samples))
	for i, s := range e.samples {
		classes[i] = int(s.errors)
	}
	folds := cmp.Or(study.Folds, 10)
	foldOf, err := learn.Folds(classes, groupNumbers(e.samples), folds, e.recipes[0].Seed)
	if err != nil {
		return nil, err
	}
	splits := make([]split, folds)
	for fold := range splits {
		splits[fold] = newSplit(len(e.samples), func(i int) bool { return foldOf[i] == fold })
	}
	if err := e.run(ctx, splits); err != nil {
		return nil, err
	}
	return e.score(0, len(e.samples)), nil
}

// Transfer trains each configuration on one area and scores it on others. It returns a list for each of those.
func Transfer(ctx context.Context, study Study, training *Dataset, tests ...*Dataset) (scores [][]Evaluation, err error) {
	if len(tests) == 0 {
		return nil, errors.New("no area to test on is given")
	}
	e, err := newExperiment(study, append([]*Dataset{training}, tests...)...)
	if err != nil {
		return nil, err
	}
	count := func(d *Dataset) int { return len(e.recipes[0].usable(e.samples[0].lod, d)) }
	first := count(training)
	if err := e.run(ctx, []split{newSplit(len(e.samples), func(i int) bool { return i >= first })}); err != nil {
		return nil, err
	}
	for _, test := range tests {
		scores, first = append(scores, e.score(first, first+count(test))), first+count(test)
	}
	return scores, nil
}

// split holds the numbers of the samples to train on and to test on.
type split struct{ train, test []int }

func newSplit(count int, isTest func(int) bool) (s split) {
	for i := range count {
		if isTest(i) {
			s.test = append(s.test, i)
		} else {
			s.train = append(s.train, i)
		}
	}
	return s
}

// answer is the prediction for one label of one held-out sample.
type answer struct {
	probability float64
	yes         bool
}

type experiment struct {
	recipes  []recipe
	samples  []*sample
	labels   []taxonomy.Label
	progress func(done, total int64)
	answers  [][][]answer // by recipe, label and sample
	// unfitted holds, over all samples, the graph kernels whose values depend on their two graphs alone.
	unfitted []*mat.Dense
}

func newExperiment(study Study, datasets ...*Dataset) (*experiment, error) {
	e := &experiment{progress: study.Progress}
	if len(study.Configs) == 0 {
		study.Configs = []Config{{}}
	}
	for _, config := range study.Configs {
		r, err := config.resolveFor(datasets...)
		if err != nil {
			return nil, err
		}
		if e.recipes = append(e.recipes, r); r.scheme != e.recipes[0].scheme || r.Seed != e.recipes[0].Seed {
			return nil, errors.New("the configurations of one study must have the same scheme and seed")
		}
	}
	blocks, shaped := e.recipes[0].usable(1, datasets...), e.recipes[0].usable(2, datasets...)
	if len(blocks) > 0 && len(shaped) > 0 {
		return nil, fmt.Errorf("%d buildings are LoD1 and %d are LoD2, which have different labels; choose one level of detail", len(blocks), len(shaped))
	}
	e.samples = append(blocks, shaped...)
	for _, r := range e.recipes {
		if err := r.checkSize(e.samples); err != nil {
			return nil, err
		}
	}
	e.labels = e.recipes[0].scheme.Labels(taxonomy.AtLoD(e.samples[0].lod))
	for range e.recipes {
		byLabel := make([][]answer, len(e.labels))
		for l := range byLabel {
			byLabel[l] = make([]answer, len(e.samples))
		}
		e.answers = append(e.answers, byLabel)
	}
	return e, nil
}

func (e *experiment) pick(numbers []int) []*sample {
	samples := make([]*sample, len(numbers))
	for i, number := range numbers {
		samples[i] = e.samples[number]
	}
	return samples
}

func (e *experiment) run(ctx context.Context, splits []split) error {
	for n, s := range splits {
		if err := e.recipes[0].checkSize(e.pick(s.train)); err != nil {
			return err
		}
		if len(s.test) == 0 {
			return errors.New("no labelled building to test on is usable")
		}
		var gram, cross []*mat.Dense
		for i, r := range e.recipes {
			var err error
			switch {
			case !r.blocks.HasKernels():
				err = e.test(ctx, i, s, nil, nil)
			case gram == nil:
				if gram, cross, err = e.graphKernels(ctx, s, len(splits) > 1); err != nil {
					return err
				}
				fallthrough
			default:
				err = e.test(ctx, i, s, gram, cross)
			}
			if err != nil {
				return err
			}
			if e.progress != nil {
				e.progress(int64(n*len(e.recipes)+i+1), int64(len(splits)*len(e.recipes)))
			}
		}
	}
	return nil
}

// test trains one recipe on a split, and records its answers for the held-out samples.
func (e *experiment) test(ctx context.Context, recipe int, s split, gram, cross []*mat.Dense) error {
	r := e.recipes[recipe]
	v, err := r.fit(ctx, e.pick(s.train), r.blocks, e.labels, gram)
	if err != nil {
		return err
	}
	p, err := v.predict(ctx, e.pick(s.test), cross)
	for l := range p {
		for i, number := range s.test {
			e.answers[recipe][l][number] = answer{p[l][i], p[l][i] >= v.threshold(l)}
		}
	}
	return err
}

// graphKernels returns a split's training matrices, and those of its test samples against its training samples.
// With reuse, the kernels that learn nothing from the training samples are computed once for all splits.
func (e *experiment) graphKernels(ctx context.Context, s split, reuse bool) (gram, cross []*mat.Dense, err error) {
	var fitted, unfitted []graphkernel.Kernel
	for _, kernel := range graphkernel.All() {
		if kernel.Fitted() || !reuse {
			fitted = append(fitted, kernel)
		} else {
			unfitted = append(unfitted, kernel)
		}
	}
	fit := func(samples []*sample, kernels []graphkernel.Kernel) (*graphkernel.Bank, []*mat.Dense, error) {
		bank, err := graphkernel.Fit(ctx, graphsOf(samples), graphkernel.Options{Seed: e.recipes[0].Seed, Kernels: kernels})
		if err != nil {
			return nil, nil, err
		}
		gram, err := bank.Gram(ctx)
		return bank, gram, err
	}
	if reuse && e.unfitted == nil {
		if _, e.unfitted, err = fit(e.samples, unfitted); err != nil {
			return nil, nil, err
		}
	}
	bank, gram, err := fit(e.pick(s.train), fitted)
	if err != nil {
		return nil, nil, err
	}
	cross, err = bank.Compare(ctx, graphsOf(e.pick(s.test)))
	for _, all := range e.unfitted {
		gram, cross = append(gram, learn.Submatrix(all, s.train, s.train)), append(cross, learn.Submatrix(all, s.test, s.train))
	}
	return gram, cross, err
}

// score pools the answers for the samples from first up to end.
func (e *experiment) score(first, end int) (evaluations []Evaluation) {
	for i, r := range e.recipes {
		evaluation := Evaluation{Features: r.Features, Learner: r.Learner, Buildings: end - first}
		present := metrics.Score(0)
		for l, label := range e.labels {
			score := scoreLabel(label.Name, r.truth(e.samples[first:end], label), e.answers[i][l][first:end])
			if evaluation.Labels = append(evaluation.Labels, score); score.Positives > 0 {
				present++
				evaluation.MeanF += score.F
				evaluation.MeanAlwaysYes += score.AlwaysYes
			}
		}
		evaluation.MeanF /= present
		evaluation.MeanAlwaysYes /= present
		evaluations = append(evaluations, evaluation)
	}
	return evaluations
}

func scoreLabel(name string, truth []bool, answers []answer) LabelScore {
	var predicted, alwaysYes metrics.Binary
	probabilities := make([]float64, len(answers))
	for i, a := range answers {
		predicted.Add(truth[i], a.yes)
		alwaysYes.Add(truth[i], true)
		probabilities[i] = a.probability
	}
	auc, err := metrics.AUC(truth, probabilities)
	if err != nil || !slices.Contains(truth, true) {
		auc = metrics.Score(math.NaN())
	}
	return LabelScore{name, int(alwaysYes.TruePositives), predicted.F1(), predicted.Precision(), predicted.Recall(), auc, alwaysYes.F1()}
}
