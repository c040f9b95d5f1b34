package sweep

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/polder/polder/classify"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/evaluate"
)

// Outcome is a finished trial.
type Outcome struct {
	Trial
	*evaluate.Result
	History []dgcnn.Epoch `json:"history,omitempty"` // of a single model
	Study   string        `json:"study"`             // a digest of the recipe and the data
}

// replace suits all that the sweep derives from its models.
var replace = atomicfile.Options{Overwrite: true}

func (r *run) recipeFor(s Setting) dgcnn.Recipe {
	recipe := r.Recipe
	recipe.Config.Preparation.BlockSize, recipe.Config.Network.K = float64(s.BlockSize), s.K
	return recipe
}

func (r *run) modelPath(s Setting) string {
	return filepath.Join(r.Folder, "models", s.String()+".safetensors")
}

func (r *run) outcomePath(t Trial) string {
	return filepath.Join(r.Folder, "scores", t.String()+".json")
}

func (r *run) digest() string {
	recipe, _ := json.Marshal(r.Recipe) // it is valid, so it has no NaN
	return fmt.Sprintf("%x", sha256.Sum256(append(recipe, r.data...)))
}

// saved returns the trial's outcome if a run of the same study has finished it, and else nil.
func (r *run) saved(t Trial) *Outcome {
	var outcome Outcome
	data, err := os.ReadFile(r.outcomePath(t))
	if err != nil || json.Unmarshal(data, &outcome) != nil || outcome.Study != r.digest() || outcome.Result == nil {
		return nil
	}
	for _, setting := range t.Settings {
		if _, err := os.Stat(r.modelPath(setting)); err != nil {
			return nil
		}
	}
	return &outcome
}

// complete trains a single model, or loads a pair, and scores the trial, unless that is done already.
func (r *run) complete(ctx context.Context, t Trial) (outcome *Outcome, err error) {
	if outcome = r.saved(t); outcome != nil {
		return outcome, nil
	}
	outcome = &Outcome{Trial: t, Study: r.digest()}
	models := make([]*dgcnn.Model, len(t.Settings))
	if len(models) == 1 {
		if models[0], err = r.train(ctx, t.Settings[0]); err != nil {
			return nil, err
		}
		outcome.History = models[0].Training.History
	} else {
		for i, setting := range t.Settings {
			if models[i], err = dgcnn.Load(r.modelPath(setting)); err != nil {
				return nil, err
			}
		}
	}
	if outcome.Result, err = r.score(ctx, t, models); err != nil {
		return nil, err
	}
	r.Display.Printf("%s: overall accuracy %v, mean IoU %v", t, outcome.OverallAccuracy, outcome.MeanIoU)
	data, err := json.MarshalIndent(outcome, "", "  ")
	if err != nil {
		return nil, err
	}
	return outcome, atomicfile.WriteBytes(r.outcomePath(t), replace, data)
}

func (r *run) train(ctx context.Context, s Setting) (*dgcnn.Model, error) {
	sources := func(paths []string) []dgcnn.Source {
		list := dgcnn.Files(paths...)
		for i := range list {
			list[i].Units, list[i].Columns = r.Read.Units, r.Read.Columns
		}
		return list
	}
	bar := r.Display.Bar("training "+s.String(), "steps")
	defer bar.Done()
	return dgcnn.Train(ctx, dgcnn.Job{
		Recipe: r.recipeFor(s), Train: sources(r.Train), Val: sources(r.Val), Output: r.modelPath(s), Resume: true, Device: r.Device,
		Progress: func(p dgcnn.Progress) {
			if p.Stage == dgcnn.Training {
				bar.Set(p.Done, p.Total)
			}
		},
	})
}

// score labels the test data just as polder classify would, and evaluates the files.
func (r *run) score(ctx context.Context, t Trial, models []*dgcnn.Model) (*evaluate.Result, error) {
	classifier, err := classify.New(ctx, classify.Options{Models: models, Fusion: t.Rule, Devices: []*csrc.Device{r.Device}})
	if err != nil {
		return nil, err
	}
	defer classifier.Close()
	bar := r.Display.Bar("labelling "+t.String(), "points")
	defer bar.Done()
	tiles, err := classifier.Tiles(ctx, r.Test, filepath.Join(r.Folder, "labelled", t.String()), classify.TilesOptions{
		FileOptions: classify.FileOptions{Units: r.Read.Units, Columns: r.Read.Columns, Progress: bar.Set},
	})
	var pairs []evaluate.Pair
	for _, tile := range tiles {
		err = cmp.Or(tile.Err, err)
		pairs = append(pairs, evaluate.Pair{Truth: tile.Input, Predicted: tile.Output})
	}
	if err != nil {
		return nil, err
	}
	return evaluate.Run(ctx, pairs, evaluate.Options{Options: r.Read, Classes: r.Recipe.Config.Classes})
}
