package auditreport

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/polder/polder/audit"
	"github.com/polder/polder/internal/table"
	"github.com/polder/polder/metrics"
)

// Trial is the scores of some configurations on one area. Trained is the same as Tested for a cross-validation.
type Trial struct {
	Trained     string             `json:"trained"`
	Tested      string             `json:"tested"`
	Evaluations []audit.Evaluation `json:"evaluations"`
}

// Trials trains on dataset number trained. The last testOnly datasets are scored; if there are none, the training
// dataset is cross-validated and all the others are scored.
func Trials(ctx context.Context, study audit.Study, datasets []*audit.Dataset, names []string, trained, testOnly int) (trials []Trial, err error) {
	training, name := datasets[trained], names[trained]
	tests, testNames := datasets[len(datasets)-testOnly:], names[len(names)-testOnly:]
	if testOnly == 0 {
		within, err := audit.CrossValidate(ctx, study, training)
		if err != nil {
			return nil, err
		}
		trials = append(trials, Trial{name, name, within})
		tests, testNames = slices.Concat(datasets[:trained], datasets[trained+1:]), slices.Concat(names[:trained], names[trained+1:])
	}
	if len(tests) == 0 {
		return trials, nil
	}
	if slices.Contains(testNames, name) {
		return nil, fmt.Errorf("%s is both trained and tested on; name it once, to cross-validate it", name)
	}
	across, err := audit.Transfer(ctx, study, training, tests...)
	for i, evaluations := range across {
		trials = append(trials, Trial{name, testNames[i], evaluations})
	}
	return trials, err
}

// String lays out the F-scores, with a row for each configuration.
func (t Trial) String() string {
	percent := func(score metrics.Score) any {
		if math.IsNaN(float64(score)) {
			return "-"
		}
		return fmt.Sprintf("%.1f", 100*float64(score))
	}
	first := t.Evaluations[0]
	header, positives, alwaysYes := []any{"F-score, %"}, []any{"(buildings)"}, []any{"always yes"}
	for _, label := range first.Labels {
		header, positives, alwaysYes = append(header, label.Label), append(positives, label.Positives), append(alwaysYes, percent(label.AlwaysYes))
	}
	rows := [][]any{append(header, "mean"), append(positives, first.Buildings), append(alwaysYes, percent(first.MeanAlwaysYes))}
	for _, e := range t.Evaluations {
		row := []any{fmt.Sprintf("%s, %s", e.Features, e.Learner)}
		for _, label := range e.Labels {
			row = append(row, percent(label.F))
		}
		rows = append(rows, append(row, percent(e.MeanF)))
	}
	title := "trained on " + t.Trained + ", tested on " + t.Tested
	if t.Trained == t.Tested {
		title = "cross-validated within " + t.Tested
	}
	return title + "\n" + table.Aligned(rows)
}
