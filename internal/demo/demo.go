// Package demo takes a synthetic town through classify, evaluate, render and audit.
package demo

import (
	"context"
	"path/filepath"
	"time"

	"github.com/polder/polder/classify"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/evaluate"
	"github.com/polder/polder/internal/picture"
	"github.com/polder/polder/internal/progress"
	"github.com/polder/polder/internal/quantity"
	"github.com/polder/polder/internal/report"
	"github.com/polder/polder/internal/synth"
	"github.com/polder/polder/metrics"
)

// Caveat goes with the scores wherever they are shown.
const Caveat = "Scores on a synthetic town; they say little about real lidar"

// townSeed gives a canal, a lake and several kinds of street near the origin.
const townSeed = 1181

// Shown is the demo's files and scores.
type Shown struct {
	Synthetic bool `json:"synthetic"`
	evaluate.Pair
	Map    string `json:"map"`
	Report string `json:"report"`
	*evaluate.Result
	Audit *Audited `json:"audit"`
}

var replace = atomicfile.Options{Overwrite: true}

// Run writes the town, width metres wide, and its results to folder. It replaces those of an earlier run.
func Run(ctx context.Context, folder string, width float64, devices []*csrc.Device, display *progress.Display) (_ *Shown, err error) {
	stem := filepath.Join(folder, "synthetic-town")
	shown := &Shown{Synthetic: true, Pair: evaluate.Pair{Truth: stem + ".laz", Predicted: stem + "-labelled.laz"}, Map: stem + ".png", Report: stem + ".html"}
	town := synth.Town{Seed: townSeed, X: 155000, Y: 463000, Width: width, Depth: width * 2 / 3}
	if err := town.Save(ctx, shown.Truth); err != nil {
		return nil, err
	}
	if err := shown.classify(ctx, devices, display); err != nil {
		return nil, err
	}
	if shown.Result, err = evaluate.Run(ctx, []evaluate.Pair{shown.Pair}, evaluate.Options{Classes: metrics.AHN()}); err != nil {
		return nil, err
	}
	if err := shown.draw(ctx); err != nil {
		return nil, err
	}
	if shown.Audit, err = auditTown(ctx, town, stem, shown.Predicted); err != nil {
		return nil, err
	}
	page, err := report.Evaluation(ctx, Caveat, shown.Result, metrics.AHN(), cloudio.Options{})
	if err != nil {
		return nil, err
	}
	return shown, page.Save(shown.Report, replace)
}

func (s *Shown) classify(ctx context.Context, devices []*csrc.Device, display *progress.Display) error {
	start := time.Now()
	classifier, err := classify.New(ctx, classify.Options{Devices: devices})
	if err != nil {
		return err
	}
	defer classifier.Close()
	bar := display.Bar("classifying", "points")
	result, err := classifier.File(ctx, s.Truth, s.Predicted, classify.FileOptions{Overwrite: true, Progress: bar.Set})
	if bar.Done(); err == nil {
		display.Printf("labelled %s points in %.1f s", quantity.Grouped(result.Points), time.Since(start).Seconds())
	}
	return err
}

func (s *Shown) draw(ctx context.Context) error {
	file, err := cloudio.Open(ctx, s.Predicted, cloudio.Options{})
	if err != nil {
		return err
	}
	defer file.Close()
	drawn, err := picture.Draw(ctx, picture.ByClass(file, nil), picture.Options{Title: "A synthetic town, labelled by Polder"})
	if err != nil {
		return err
	}
	return drawn.Save(s.Map, replace)
}
