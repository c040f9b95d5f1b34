package dgcnn

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/polder/polder/internal/synth"
	"github.com/polder/polder/metrics"
)

func TestTrainingLearnsAndScoresEveryPoint(t *testing.T) {
	job := smallJob(DefaultRecipe())
	job.Recipe.StepsPerEpoch, job.Recipe.LearningRate = 50, 0.02
	job.Recipe.Augment = false // or an epoch's loss would depend more on its draws than on what was learnt
	m := must(Train(t.Context(), job))
	val, scores := job.Val[0], m.Training.Validation
	if history := m.Training.History; len(history) != 2 || history[1].Loss >= history[0].Loss || scores.OverallAccuracy < 0.9 {
		t.Errorf("history %+v", history)
	}
	if got := accuracy(labelsOf(t, newPredictor(t, m, PredictorOptions{}), val.Points), val.Codes); got != float64(scores.OverallAccuracy) {
		t.Errorf("the model scores %v and says %v", got, float64(scores.OverallAccuracy))
	}
	if slices.ContainsFunc(m.Config.positionWeights(m.state.Parameters), func(w float32) bool { return w != 0 }) {
		t.Error("the model learnt where points lie in their block")
	}
}

func TestAResumedRunGivesTheSameFile(t *testing.T) {
	for name, recipe := range map[string]Recipe{"default": DefaultRecipe(), "thesis": ThesisRecipe()} {
		t.Run(name, func(t *testing.T) {
			whole := smallJob(recipe)
			whole.Output, whole.Threads = filepath.Join(t.TempDir(), "whole"), 1
			must(Train(t.Context(), whole))

			broken := whole
			broken.Output, broken.Threads, broken.Resume = filepath.Join(t.TempDir(), "new", "broken"), 3, true
			for _, stop := range []Progress{{Stage: Training, Done: 3}, {Stage: Validating}, {Stage: EpochDone}, {Stage: Training, Done: 18}} {
				ctx, cancel := context.WithCancel(t.Context())
				broken.Progress = func(p Progress) {
					if p.Stage == stop.Stage && p.Done >= stop.Done {
						cancel()
					}
				}
				if _, err := Train(ctx, broken); !errors.Is(err, context.Canceled) {
					t.Fatalf("stopping at %+v gave %v", stop, err)
				}
			}
			broken.Progress = nil
			must(Train(t.Context(), broken))
			if !bytes.Equal(must(os.ReadFile(whole.Output)), must(os.ReadFile(broken.Output))) {
				t.Error("the models differ")
			}
			if left := must(os.ReadDir(filepath.Dir(broken.Output))); len(left) != 2 {
				t.Errorf("the folder holds %v", left)
			}
		})
	}
}

func TestAnEarlierRunIsProtected(t *testing.T) {
	first := smallJob(DefaultRecipe())
	first.Output, first.Recipe.StepsPerEpoch = filepath.Join(t.TempDir(), "model"), 1
	must(Train(t.Context(), first))
	want := must(os.ReadFile(first.Output))
	for text, change := range map[string]func(*Job){
		"pass --resume":         func(j *Job) { j.Resume = false },
		"with k 6, not 7":       func(j *Job) { j.Recipe.Config.Network.K = 7 },
		"finished 2 epochs":     func(j *Job) { j.Recipe.Epochs = 1 },
		"have changed":          func(j *Job) { j.Train = source(synth.Town{Seed: 3, Width: 100, Depth: 99, Density: 3}) },
		"from the same model":   func(j *Job) { j.From = must(Read(want)) },
		"pass --overwrite to r": func(j *Job) { j.Output = CheckpointPath(j.Output) },
	} {
		job := first
		job.Resume = true
		change(&job)
		_, err := Train(t.Context(), job)
		wantError(t, err, text)
	}
	if !bytes.Equal(must(os.ReadFile(first.Output)), want) {
		t.Error("the model changed")
	}
	first.Resume, first.Recipe.Epochs = true, 3
	if m := must(Train(t.Context(), first)); len(m.Training.History) != 3 {
		t.Errorf("going on for a third epoch gave %+v", m.Training.History)
	}
}

func TestFaultsAreCaughtBeforeTheFirstStep(t *testing.T) {
	good := smallJob(DefaultRecipe())
	for text, change := range map[string]func(*Job){
		"class wire (code 14)": func(j *Job) { j.Recipe.Config.SetClasses(must(metrics.ParseClasses("ground=2; wire=14"))) },
		"overlap near":         func(j *Job) { j.Val = source(synth.Town{Seed: 9, X: 90, Width: 30, Depth: 30}) },
		"no validation point":  func(j *Job) { j.Val = []Source{{Points: j.Val[0].Points, Codes: make([]uint8, len(j.Val[0].Codes))}} },
		"0 codes":              func(j *Job) { j.Val = []Source{{Points: j.Val[0].Points}} },
		"others to validate":   func(j *Job) { j.Val = nil },
		"absent.laz":           func(j *Job) { j.Val = Files("absent.laz") },
		"each of the 3":        func(j *Job) { j.Recipe.ClassWeights = []float32{1, 1} },
		"epochs is 0":          func(j *Job) { j.Recipe.Epochs = 0 },
		"widths of its layers": func(j *Job) { j.From = must(Bundled()) },
	} {
		job := good
		job.Output = filepath.Join(t.TempDir(), "model")
		change(&job)
		_, err := Train(t.Context(), job)
		wantError(t, err, text)
		if left := must(os.ReadDir(filepath.Dir(job.Output))); len(left) != 0 {
			t.Errorf("%q left %v", text, left)
		}
	}
}

func TestTilesThatOnlyTouchAreApart(t *testing.T) {
	job := smallJob(DefaultRecipe())
	job.Train = source(synth.Town{Seed: 3, Width: 100.5, Depth: 100, Density: 8})
	job.Val = source(synth.Town{Seed: 3, X: 100.5, Width: 10, Depth: 100, Density: 8})
	job.Recipe.Epochs, job.Recipe.StepsPerEpoch = 1, 1
	if _, err := Train(t.Context(), job); err != nil {
		t.Error(err)
	}
}

func TestTheCacheGivesTheSameModelHoweverOftenItIsFlushed(t *testing.T) {
	job := smallJob(DefaultRecipe())
	path := filepath.Join(t.TempDir(), "town.las")
	if err := (synth.Town{Seed: 3, Width: 150, Depth: 150}).Save(t.Context(), path); err != nil {
		t.Fatal(err)
	}
	job.Train, job.Recipe.Epochs = Files(path), 1
	want := must(Train(t.Context(), job)).Digest()
	defer func(points int) { bufferedPoints = points }(bufferedPoints)
	bufferedPoints = 1
	if must(Train(t.Context(), job)).Digest() != want {
		t.Error("the models differ")
	}
}

func TestFineTuningOntoOtherClassesStartsFromTheOldOutputs(t *testing.T) {
	job := smallJob(DefaultRecipe())
	job.From = must(Bundled())
	job.Recipe = job.From.FineTuning()
	job.Recipe.Config.SetClasses(must(metrics.ParseClasses("roofs=6; terrain=2,26; rest=1")))
	job.Recipe.Epochs, job.Recipe.StepsPerEpoch, job.Recipe.Batch = 1, 1, 1
	m := must(Train(t.Context(), job))
	if m.Training.Validation.OverallAccuracy < 0.95 || m.Training.From != job.From.Digest() {
		t.Errorf("after one step: %+v", m.Training)
	}
}
