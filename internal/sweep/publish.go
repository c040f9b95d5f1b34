package sweep

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/picture"
	"github.com/polder/polder/internal/report"
	"github.com/polder/polder/internal/table"
	"github.com/polder/polder/metrics"
)

// ReportName is the page in the study's folder that holds all tables and plots.
const ReportName = "sweep.html"

// publish writes each table as CSV, each plot as PNG, and all of them as one page.
func (r *run) publish(results *Results) error {
	summary, plots, matrices := report.Section{Heading: "Scores", Text: r.method()}, report.Section{Heading: "Plots"}, report.Section{Heading: "Confusion matrices"}
	for section, tables := range map[*report.Section][]namedTable{&summary: results.summaries(), &matrices: results.matrices()} {
		for _, t := range tables {
			section.Tables = append(section.Tables, t.Table)
			write := func(file *os.File) error { return table.Write(file, asFractions(t.Rows)) }
			if err := atomicfile.Write(filepath.Join(r.Folder, t.name+".csv"), replace, write); err != nil {
				return err
			}
		}
	}
	for _, plot := range r.plots(results) {
		drawn, err := plot.Draw()
		if err != nil {
			return err
		}
		if err := cmp.Or(drawn.Save(filepath.Join(r.Folder, plot.name+".png"), replace), plots.AddImage(plot.name+".png", drawn)); err != nil {
			return err
		}
	}
	page := report.Page{Title: "Block size, k and fusion", Subject: r.Folder, Sections: []report.Section{summary, plots, matrices}}
	return page.Save(filepath.Join(r.Folder, ReportName), replace)
}

func (r *run) method() []string {
	text := []string{fmt.Sprintf("Inputs: %s. Epochs: %d. Training clouds: %d. Test clouds: %d, scored on every point.",
		r.Recipe.Config.Preparation.Inputs, r.Recipe.Epochs, len(r.Train), len(r.Test))}
	if slices.Equal(r.Test, r.Val) {
		text = append(text, "The test clouds also chose the best epoch and the calibration, so these scores are a little high.")
	}
	return text
}

func asFractions(rows [][]any) [][]any {
	plain := make([][]any, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			if score, is := cell.(metrics.Score); is {
				cell = float64(score)
			}
			plain[i] = append(plain[i], cell)
		}
	}
	return plain
}

type namedChart struct {
	name string
	picture.Chart
}

func (r *run) plots(results *Results) []namedChart {
	var plots []namedChart
	for _, axis := range []struct {
		name, label, held string
		values            []int
		setting           func(int) Setting
	}{
		{"block-size", "block size (m)", fmt.Sprintf("k = %d", usual.K), blockSizes, func(size int) Setting { return Setting{size, usual.K} }},
		{"k", "k", fmt.Sprintf("blocks of %d m", usual.BlockSize), neighbours, func(k int) Setting { return Setting{usual.BlockSize, k} }},
	} {
		scores := picture.Chart{Title: "Scores, with " + axis.held, XLabel: axis.label, YLabel: "%"}
		f1 := picture.Chart{Title: "F1, with " + axis.held, XLabel: axis.label, YLabel: "%"}
		for _, class := range r.Recipe.Config.Classes {
			_, colour := picture.Style(class.Code, nil)
			f1.Series = append(f1.Series, picture.Series{Name: class.Name, Colour: colour})
		}
		for _, value := range axis.values {
			outcome, x := results.find(single(axis.setting(value))), float64(value)
			scores.Add("overall", x, 100*float64(outcome.OverallAccuracy))
			scores.Add("mean class", x, 100*float64(outcome.MeanClassAccuracy))
			scores.Add("mean IoU", x, 100*float64(outcome.MeanIoU))
			for _, class := range outcome.Classes {
				f1.Add(class.Name, x, 100*float64(class.F1))
			}
		}
		plots = append(plots, namedChart{"scores-by-" + axis.name, scores}, namedChart{"f1-by-" + axis.name, f1})
	}
	curves := picture.Chart{Title: "Overall accuracy on the validation data", XLabel: "epoch", YLabel: "%"}
	for _, outcome := range results.Outcomes {
		for _, epoch := range outcome.History {
			curves.Add(outcome.String(), float64(epoch.Epoch), 100*float64(epoch.OverallAccuracy))
		}
	}
	return append(plots, namedChart{"learning-curves", curves})
}
