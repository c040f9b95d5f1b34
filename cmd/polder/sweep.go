package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/internal/progress"
	"github.com/polder/polder/internal/sweep"
)

func init() { register(sweepCommand) }

func sweepCommand() *cli.Command {
	// The sweep sets the block size and k itself, and always resumes.
	shared := []string{"train", "val", "classes", "epochs", "steps", "seed", "points", "batch", "learning-rate", "thin", "spacing", "recipe"}
	fromTrain := slices.DeleteFunc(trainCommand().Flags, func(f cli.Flag) bool { return !slices.Contains(shared, f.Names()[0]) })
	return &cli.Command{
		Name:      "sweep",
		Usage:     "repeat the thesis's study of block size, k and fusion",
		UsageText: "polder sweep --train PATH --val PATH -o FOLDER [FLAG...]",
		Description: "Trains and scores blocks of 30, 50 and 70 m and k of 15, 20 and 25, fuses two pairs by each rule, and\n" +
			"writes the thesis's tables 4.1 to 4.9 with plots. The same command goes on where it stopped.",
		Flags: slices.Concat([]cli.Flag{
			outputFlag("keep models, labelled clouds, tables and plots in `FOLDER`"),
			&cli.StringSliceFlag{Name: "test", TakesFile: true, DefaultText: "those of --val", Usage: "score on the clouds in `PATH`; may be repeated"},
			&cli.StringFlag{Name: "preset", Value: "thesis", Usage: "start from the settings of `NAME`: thesis or default"},
			&cli.BoolFlag{Name: "full-grid", Usage: "train all nine pairs of block size and k, not only the thesis's five"},
			shardFlag("train only part `i/n` of the models, with i from 0; the shard that ends last writes the tables"),
		}, fromTrain, cloudFlags(), deviceFlags(), []cli.Flag{jsonFlag()}),
		Action: runSweep,
	}
}

func runSweep(c *cli.Context) error {
	job, err := trainingJob(c)
	if err != nil {
		return err
	}
	choice, err := chooseDevices(c, true)
	if err != nil {
		return err
	}
	defer choice.Close()
	study := sweep.Study{
		Recipe: job.Recipe, Train: c.StringSlice("train"), Val: c.StringSlice("val"), Test: c.StringSlice("test"), Read: cloudOptions(c),
		Folder: job.Output, FullGrid: c.Bool("full-grid"), Device: choice.Devices[0], Display: progress.New(c.App.ErrWriter),
	}
	study.Shard, study.Shards = shardOf(c)
	results, err := sweep.Run(c.Context, study)
	study.Display.Close()
	if err != nil {
		return err
	}
	if len(results.Waiting) > 0 {
		notef(c, "this shard is done; the tables wait for %s", strings.Join(results.Waiting, ", "))
	} else {
		defer notef(c, "report: %s", filepath.Join(study.Folder, sweep.ReportName))
	}
	switch {
	case c.Bool("json"):
		return printJSON(c, results)
	case len(results.Waiting) > 0:
		return nil
	}
	return results.WriteText(c.App.Writer)
}
