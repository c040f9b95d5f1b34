// Package auditreport sums up the results of a building audit, in a line and as a web page.
package auditreport

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/polder/polder/audit"
	"github.com/polder/polder/audit/taxonomy"
	"github.com/polder/polder/internal/quantity"
	"github.com/polder/polder/internal/report"
)

// Summary counts results. Its zero value is ready.
type Summary struct {
	Buildings     int64            `json:"buildings"`
	Flagged       int64            `json:"flagged"`
	Uncovered     int64            `json:"uncovered"`
	Broken        int64            `json:"broken"`
	NotWatertight int64            `json:"not_watertight"`
	Errors        map[string]int64 `json:"errors,omitempty"` // how many flagged buildings are likely to have each
}

// Add counts a result.
func (s *Summary) Add(r *audit.Result) {
	s.Buildings++
	switch {
	case r.Status == audit.Broken:
		s.Broken++
		return
	case r.Status == audit.Uncovered:
		s.Uncovered++
	case r.Flagged():
		s.Flagged++
	}
	if !r.Watertight {
		s.NotWatertight++
	}
	for _, name := range r.Likely {
		if s.Errors == nil {
			s.Errors = map[string]int64{}
		}
		s.Errors[name]++
	}
}

func (s *Summary) checked() int64 { return s.Buildings - s.Uncovered - s.Broken }

func (s *Summary) String() string {
	n := quantity.Grouped
	return fmt.Sprintf("%s of %s checked buildings flagged; of all %s, %s uncovered, %s broken, %s not watertight",
		n(s.Flagged), n(s.checked()), n(s.Buildings), n(s.Uncovered), n(s.Broken), n(s.NotWatertight))
}

// listed is how many flagged buildings, and how many broken ones, a page shows.
const listed = 100

// Report gathers what the page shows. Its zero value is ready.
type Report struct {
	summary Summary
	worst   []*audit.Result // the worst first
	broken  [][]any
	marks   []mark
}

// Add takes in a result.
func (r *Report) Add(result *audit.Result) {
	r.summary.Add(result)
	if len(result.Footprint) > 0 {
		r.marks = append(r.marks, newMark(result, len(r.marks) < outlined))
	}
	if result.Status == audit.Broken && len(r.broken) < listed {
		r.broken = append(r.broken, []any{result.ID, result.Reason})
	}
	if result.Flagged() {
		// Among the near certainties, the larger miss matters more.
		place := sort.Search(len(r.worst), func(i int) bool {
			a, b := math.Round(100*result.Any), math.Round(100*r.worst[i].Any)
			return a > b || a == b && result.RMSE > r.worst[i].RMSE
		})
		r.worst = slices.Insert(r.worst, place, result)
		r.worst = slices.Delete(r.worst, min(listed, len(r.worst)), len(r.worst))
	}
}

// Page returns the page, for a model with these labels. Bundled says that the model is the built-in one.
func (r *Report) Page(subject string, labels []taxonomy.Label, bundled bool) (*report.Page, error) {
	s := r.summary
	overview := report.Section{Heading: "Map", Text: []string{"A building is flagged when the probability of any error is at least one half."}}
	if bundled {
		overview.Text = append(overview.Text, "The probabilities come from the bundled model, whose training labels are errors injected into sound models, not people's judgements.")
	}
	counts := report.Table{Caption: "Likely errors in the flagged buildings", Rows: [][]any{{"Error", "Buildings"}}}
	for _, label := range labels {
		if count := s.Errors[label.Name]; count > 0 {
			counts.Rows = append(counts.Rows, []any{label.Name + ": " + label.Meaning, count})
		}
	}
	picture, err := drawMap(r.marks, r.worst)
	if err != nil {
		return nil, err
	}
	overview.Images = []report.Image{{Caption: "Red is flagged, blue is not, and grey is uncovered. Numbers are places in the list below. North is up.", PNG: picture}}
	if len(counts.Rows) > 1 {
		overview.Tables = []report.Table{counts}
	}
	page := &report.Page{Title: "Building audit", Subject: subject, Sections: []report.Section{overview}, Figures: []report.Figure{
		{Name: "Buildings", Value: s.Buildings}, {Name: "Checked", Value: s.checked()}, {Name: "Flagged", Value: s.Flagged},
		{Name: "Uncovered", Value: s.Uncovered}, {Name: "Broken", Value: s.Broken}, {Name: "Not watertight", Value: s.NotWatertight},
	}}
	if s.Flagged > listed {
		page.Sections[0].Text = append(page.Sections[0].Text, fmt.Sprintf("The worst %d follow; the results file has all.", listed))
	}
	for i, result := range r.worst {
		section, err := describe(i+1, result)
		if err != nil {
			return nil, err
		}
		page.Sections = append(page.Sections, section)
	}
	if len(r.broken) > 0 {
		page.Sections = append(page.Sections, report.Section{Heading: "Broken buildings", Tables: []report.Table{{
			Caption: fmt.Sprintf("%d of %d", len(r.broken), s.Broken), Rows: append([][]any{{"Building", "Reason"}}, r.broken...),
		}}})
	}
	return page, nil
}

func describe(place int, r *audit.Result) (report.Section, error) {
	verdict := []string{fmt.Sprintf("Any error: %.0f%%.", 100*r.Any)}
	for _, name := range r.Likely {
		label, _ := taxonomy.Find(name)
		verdict = append(verdict, fmt.Sprintf("%s, %s: %.0f%%.", name, label.Meaning, 100*r.Probabilities[name]))
	}
	facts, caption := []string{"LoD " + r.LoD + "."}, "The roof facets from above."
	if r.Residual != nil {
		facts = append(facts, fmt.Sprintf("Roof RMSE %.2f m, with data for %.0f%% of the roof.", r.RMSE, 100*r.Coverage))
		caption = fmt.Sprintf("Red where the survey is above the model and blue where it is below, up to %d m; grey has no data.", fullScale)
	}
	if !r.Watertight {
		facts = append(facts, "Not watertight.")
	}
	if !math.IsNaN(r.Worst.X) {
		facts = append(facts, fmt.Sprintf("The worst facet, marked by a cross, is at %.1f, %.1f, %.1f.", r.Worst.X, r.Worst.Y, r.Worst.Z))
	}
	picture, err := drawBuilding(r)
	return report.Section{
		Heading: fmt.Sprintf("%d. %s", place, r.ID),
		Text:    []string{strings.Join(verdict, " "), strings.Join(facts, " ")},
		Images:  []report.Image{{Caption: caption, PNG: picture}},
	}, err
}
