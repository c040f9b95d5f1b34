package sweep

import (
	"fmt"
	"io"
	"slices"

	"github.com/polder/polder/fusion"
	"github.com/polder/polder/internal/report"
	"github.com/polder/polder/internal/table"
)

// namedTable is a table and its file's name, without the ending.
type namedTable struct {
	name string
	report.Table
}

func (r *Results) find(t Trial) *Outcome {
	return r.Outcomes[slices.IndexFunc(r.Outcomes, func(o *Outcome) bool { return o.String() == t.String() })]
}

// compare returns a row for each outcome that is kept: its block size and k, then its cells.
func (r *Results) compare(keep func(*Outcome) bool, header []any, cells func(*Outcome) []any) [][]any {
	rows := [][]any{append([]any{"block size (m)", "k"}, header...)}
	for _, outcome := range r.Outcomes {
		if blockSize, k := outcome.headings(); keep(outcome) {
			rows = append(rows, append([]any{blockSize, k}, cells(outcome)...))
		}
	}
	return rows
}

// summaries returns tables 4.1 and 4.9, and the comparison of the fusion rules.
func (r *Results) summaries() []namedTable {
	inThesis := func(o *Outcome) bool { return o.Rule == "" || o.Rule == fusion.MostConfident }
	overallHeader := []any{"overall accuracy", "mean class accuracy", "mean IoU"}
	overall := func(o *Outcome) []any { return []any{o.OverallAccuracy, o.MeanClassAccuracy, o.MeanIoU} }
	var classNames []any
	for _, class := range r.Outcomes[0].Classes {
		classNames = append(classNames, class.Name)
	}
	f1 := func(o *Outcome) (cells []any) {
		for _, class := range o.Classes {
			cells = append(cells, class.F1)
		}
		return cells
	}
	return []namedTable{
		{"table-4.1", report.Table{Caption: "Table 4.1: scores by block size and k; pairs are fused by the most confident", Rows: r.compare(inThesis, overallHeader, overall)}},
		{"table-4.9", report.Table{Caption: "Table 4.9: F1 by class", Rows: r.compare(inThesis, classNames, f1)}},
		{"fusion-rules", report.Table{Caption: "The fusion rules", Rows: r.compare(
			func(o *Outcome) bool { return o.Rule != "" },
			append([]any{"rule"}, overallHeader...),
			func(o *Outcome) []any { return append([]any{o.Rule}, overall(o)...) },
		)}},
	}
}

// matrices returns tables 4.2 to 4.8.
func (r *Results) matrices() (tables []namedTable) {
	var trials []Trial
	for _, setting := range settings(false) {
		trials = append(trials, single(setting))
	}
	for _, pair := range fusedPairs {
		trials = append(trials, Trial{pair, fusion.MostConfident})
	}
	for i, trial := range trials {
		outcome := r.find(trial)
		rows, precisions := outcome.ConfusionTable(), []any{"precision"}
		rows[0] = append(rows[0], "recall")
		for j, class := range outcome.Classes {
			rows[j+1], precisions = append(rows[j+1], class.Recall), append(precisions, class.Precision)
		}
		blockSize, k := trial.headings()
		tables = append(tables, namedTable{fmt.Sprintf("table-4.%d", i+2), report.Table{
			Caption: fmt.Sprintf("Table 4.%d: blocks of %s m, k = %s", i+2, blockSize, k), Rows: append(rows, append(precisions, "")), Shaded: true,
		}})
	}
	return tables
}

// WriteText writes the summary tables of a finished study for a person to read.
func (r *Results) WriteText(w io.Writer) error {
	for _, summary := range r.summaries() {
		if _, err := fmt.Fprintf(w, "%s\n%s\n", summary.Caption, table.Aligned(summary.Rows)); err != nil {
			return err
		}
	}
	return nil
}
