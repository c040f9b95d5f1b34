package report

import (
	"fmt"

	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/evaluate"
	"github.com/polder/polder/internal/picture"
)

// Training reports a model's learning curves, its scores on the validation data and its settings.
func Training(subject string, model *dgcnn.Model) (*Page, error) {
	made, config := model.Training, model.Config
	loss := picture.Chart{Title: "Training loss", XLabel: "epoch"}
	scores := picture.Chart{Title: "Validation scores", XLabel: "epoch", YLabel: "%"}
	for _, epoch := range made.History {
		x := float64(epoch.Epoch)
		loss.Add("", x, epoch.Loss)
		scores.Add("overall", x, 100*float64(epoch.OverallAccuracy))
		scores.Add("mean IoU", x, 100*float64(epoch.MeanIoU))
	}
	curves := Section{Heading: "Learning curves", Text: []string{fmt.Sprintf("The model holds epoch %d of %d.", made.BestEpoch, len(made.History))}}
	for _, chart := range []picture.Chart{loss, scores} {
		drawn, err := chart.Draw()
		if err != nil {
			return nil, err
		}
		if err := curves.AddImage(chart.Title+" by epoch", drawn); err != nil {
			return nil, err
		}
	}
	validation := Section{Heading: "Validation"}
	if made.Confusion != nil {
		validation = scoreSection(validation.Heading, evaluate.FromConfusion(made.Confusion), config.Classes)
	}
	validation.Text = []string{"These points chose the epoch, so scores elsewhere may be lower. To map the errors, classify them and run polder evaluate --report."}
	settings := Section{Heading: "Settings", Tables: []Table{{Rows: [][]any{
		{"setting", "value"},
		{"classes", config.Classes},
		{"inputs", config.Preparation.Inputs},
		{"block size (m)", config.Preparation.BlockSize},
		{"k", config.Network.K},
		{"parameters", int64(model.Parameters())},
		{"training clouds", made.Files},
		{"training points", made.Points},
		{"seed", made.Schedule.Seed},
	}}}}
	return &Page{Title: "Training", Subject: subject, Figures: headline(made.Validation), Sections: []Section{curves, validation, settings}}, nil
}
