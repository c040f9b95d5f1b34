package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/progress"
	"github.com/polder/polder/internal/report"
	"github.com/polder/polder/internal/table"
)

func init() { register(trainCommand) }

func trainCommand() *cli.Command {
	const preset = "the preset's"
	flags := []cli.Flag{
		&cli.StringSliceFlag{Name: "train", TakesFile: true, Usage: "learn from the classified clouds in `PATH`, a file, folder or glob; may be repeated"},
		&cli.StringSliceFlag{Name: "val", TakesFile: true, Usage: "choose the best epoch on the clouds in `PATH`, which cover another area; may be repeated"},
		outputFlag("write the model to `FILE`, and the run's state to FILE.checkpoint"),
		&cli.BoolFlag{Name: "resume", Usage: "go on from the checkpoint, if there is one"},
		overwriteFlag(),
		&cli.StringFlag{Name: "preset", Value: "default", Usage: "start from the settings of `NAME`: default or thesis"},
		&cli.StringFlag{Name: "from", TakesFile: true, Usage: "fine-tune `MODEL`, a file or \"bundled\", with its settings and classes"},
		classesFlag("train"),
		&cli.IntFlag{Name: "epochs", DefaultText: preset, Usage: "train for `N` epochs"},
		&cli.IntFlag{Name: "steps", DefaultText: "1.5 passes over the data", Usage: "take `N` steps in an epoch"},
		&cli.Uint64Flag{Name: "seed", Value: 1, Usage: "draw weights and blocks from seed `S`"},
		&cli.Float64Flag{Name: "block-size", DefaultText: preset, Usage: "use blocks of `M` metres"},
		&cli.IntFlag{Name: "k", DefaultText: preset, Usage: "join each point to `K` neighbours"},
		&cli.IntFlag{Name: "points", DefaultText: preset, Usage: "put up to `N` thinned points in a sample"},
		&cli.IntFlag{Name: "batch", DefaultText: preset, Usage: "put `N` samples in a step"},
		&cli.Float64Flag{Name: "learning-rate", DefaultText: preset, Usage: "run Adam at `RATE`"},
		&cli.StringFlag{Name: "thin", DefaultText: preset, Usage: "thin by `METHOD`: grid or octree"},
		&cli.Float64Flag{Name: "spacing", DefaultText: preset, Usage: "thin to `M` metres"},
		&cli.IntFlag{Name: "samplings", DefaultText: preset, Usage: "have the model label each block `N` times, thinned differently"},
		&cli.StringFlag{Name: "recipe", TakesFile: true, Usage: "take any other settings from the JSON in `FILE`"},
		&cli.StringSliceFlag{Name: "weight", Usage: "draw W times as often from the clouds whose names match, given as `GLOB=W`; may be repeated"},
		&cli.BoolFlag{Name: "allow-overlap", Usage: "accept training and validation clouds that share coordinates"},
		&cli.StringFlag{Name: "temp-dir", TakesFile: true, DefaultText: "beside the output", Usage: "cache the data in `FOLDER`"},
		reportFlag("the learning curves and validation scores"),
		jsonFlag(),
	}
	return &cli.Command{
		Name:      "train",
		Usage:     "train or fine-tune a model on classified clouds",
		UsageText: "polder train --train PATH --val PATH -o MODEL [options]",
		Flags:     append(append(flags, cloudFlags()...), deviceFlags()...),
		Action:    runTrain,
	}
}

func runTrain(c *cli.Context) error {
	job, err := trainingJob(c)
	if err := cmp.Or(err, checkReport(c)); err != nil {
		return err
	}
	choice, err := chooseDevices(c, true)
	if err != nil {
		return err
	}
	defer choice.Close()
	display := progress.New(c.App.ErrWriter)
	job.Device, job.Progress = choice.Devices[0], showTraining(display)
	model, err := dgcnn.Train(c.Context, job)
	display.Close()
	if _, missing := os.Stat(dgcnn.CheckpointPath(job.Output)); err != nil && c.Err() != nil && missing == nil {
		notef(c, "repeat the command with --resume to go on from %s", dgcnn.CheckpointPath(job.Output))
	}
	if err != nil {
		return err
	}
	if err := saveReport(c, func() (*report.Page, error) { return report.Training(job.Output, model) }); err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, model)
	}
	scores := model.Training.Validation
	rows := [][]any{{"class", "points", "IoU", "precision", "recall"}}
	for _, class := range scores.Classes {
		rows = append(rows, []any{class.Name, class.Points, class.IoU, class.Precision, class.Recall})
	}
	_, err = fmt.Fprintf(c.App.Writer, "%s holds epoch %d: overall accuracy %s and mean IoU %s on the validation points\n\n%s",
		job.Output, model.Training.BestEpoch, scores.OverallAccuracy, scores.MeanIoU, table.Aligned(rows))
	return err
}

func trainingJob(c *cli.Context) (job dgcnn.Job, err error) {
	if err := requireFlags(c, "train", "val", "output"); err != nil {
		return job, err
	}
	if c.Args().Present() {
		return job, usageErrorf(c, "%q follows no flag; repeat --train or --val for each path, or put a glob in quotes", c.Args().First())
	}
	job = dgcnn.Job{
		Output: c.String("output"), Resume: c.Bool("resume"), Overwrite: c.Bool("overwrite"),
		AllowOverlap: c.Bool("allow-overlap"), TempDir: c.String("temp-dir"),
	}
	if job.Output == "" {
		return job, usageErrorf(c, "--output needs a file name")
	}
	if job.Recipe, job.From, err = startingRecipe(c); err != nil {
		return job, err
	}
	if err := applyRecipeFlags(c, &job.Recipe); err != nil {
		return job, err
	}
	if job.Train, err = sourcesOf(c, "train"); err != nil {
		return job, err
	}
	if job.Val, err = sourcesOf(c, "val"); err != nil {
		return job, err
	}
	return job, applyWeights(c, job.Train)
}

func startingRecipe(c *cli.Context) (dgcnn.Recipe, *dgcnn.Model, error) {
	switch preset := strings.ToLower(c.String("preset")); {
	case c.IsSet("from") && c.IsSet("preset"):
		return dgcnn.Recipe{}, nil, usageErrorf(c, "--from takes its settings from the model, so it cannot go with --preset")
	case c.IsSet("from"):
		from, err := dgcnn.Load(c.String("from"))
		if err != nil {
			return dgcnn.Recipe{}, nil, err
		}
		return from.FineTuning(), from, refuseOutputThatIs(c, c.String("from"))
	case preset == "thesis":
		return dgcnn.ThesisRecipe(), nil, nil
	case preset == "default":
		return dgcnn.DefaultRecipe(), nil, nil
	}
	return dgcnn.Recipe{}, nil, usageErrorf(c, "there is no preset %q; choose default or thesis", c.String("preset"))
}

func refuseOutputThatIs(c *cli.Context, input string) error {
	return atomicfile.Check(c.String("output"), atomicfile.Options{Overwrite: true, Inputs: []string{input}})
}

func applyRecipeFlags(c *cli.Context, r *dgcnn.Recipe) error {
	if path := c.String("recipe"); path != "" {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(r); err != nil {
			return fmt.Errorf("%s: not a recipe in JSON: %w", path, err)
		}
		if decoder.More() {
			return fmt.Errorf("%s: more follows the recipe's closing brace; put all settings in one object", path)
		}
		if err := refuseOutputThatIs(c, path); err != nil {
			return err
		}
	}
	preparation := &r.Config.Preparation
	for name, setting := range map[string]*int{
		"epochs": &r.Epochs, "steps": &r.StepsPerEpoch, "k": &r.Config.Network.K,
		"points": &r.Points, "batch": &r.Batch, "samplings": &preparation.Samplings,
	} {
		if c.IsSet(name) {
			*setting = c.Int(name)
		}
	}
	for name, setting := range map[string]*float64{
		"block-size": &preparation.BlockSize, "spacing": &preparation.Spacing, "learning-rate": &r.LearningRate,
	} {
		if c.IsSet(name) {
			*setting = c.Float64(name)
		}
	}
	if c.IsSet("seed") {
		r.Seed = c.Uint64("seed")
	}
	if c.IsSet("thin") {
		preparation.Thinning = cloud.Thinning(strings.ToLower(c.String("thin")))
	}
	if c.IsSet("classes") {
		classes, err := classesOf(c)
		if err != nil {
			return err
		}
		r.Config.SetClasses(classes)
	}
	if err := r.Validate(); err != nil {
		return usageErrorf(c, "%w", err)
	}
	return nil
}

func sourcesOf(c *cli.Context, flag string) ([]dgcnn.Source, error) {
	paths, err := cloudio.Expand(c.StringSlice(flag)...)
	sources, options := dgcnn.Files(paths...), cloudOptions(c)
	for i := range sources {
		sources[i].Units, sources[i].Columns = options.Units, options.Columns
	}
	return sources, err
}

func applyWeights(c *cli.Context, sources []dgcnn.Source) error {
	for _, rule := range c.StringSlice("weight") {
		split := strings.LastIndex(rule, "=")
		weight, err := strconv.ParseFloat(rule[split+1:], 64)
		if split < 0 || err != nil || weight <= 0 {
			return usageErrorf(c, "--weight %q is not a pattern and a positive number, such as 'delft*=2.5'", rule)
		}
		used := false
		for i := range sources {
			if matches, _ := filepath.Match(rule[:split], filepath.Base(sources[i].Path)); matches {
				sources[i].Weight, used = weight, true
			}
		}
		if !used {
			return usageErrorf(c, "--weight %q matches the name of no training cloud", rule)
		}
	}
	return nil
}

func showTraining(display *progress.Display) func(dgcnn.Progress) {
	bars := map[dgcnn.Stage]*progress.Bar{}
	labels := map[dgcnn.Stage][2]string{
		dgcnn.Reading: {"reading", "clouds"}, dgcnn.Training: {"training", "steps"}, dgcnn.Validating: {"validating", "points"},
	}
	return func(p dgcnn.Progress) {
		if p.Stage == dgcnn.EpochDone {
			note := ""
			if p.Best {
				note = ", the best so far"
			}
			display.Printf("epoch %d of %d: loss %.4f, overall accuracy %s, mean IoU %s%s",
				p.Done, p.Total, p.Epoch.Loss, p.Epoch.OverallAccuracy, p.Epoch.MeanIoU, note)
			return
		}
		if bars[p.Stage] == nil {
			bars[p.Stage] = display.Bar(labels[p.Stage][0], labels[p.Stage][1])
		}
		if bars[p.Stage].Set(p.Done, p.Total); p.Done == p.Total {
			bars[p.Stage].Done()
			delete(bars, p.Stage)
		}
	}
}
