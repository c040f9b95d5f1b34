package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/audit"
	"github.com/polder/polder/internal/auditreport"
	"github.com/polder/polder/internal/progress"
)

func auditEvaluateCommand() *cli.Command {
	return &cli.Command{
		Name:  "evaluate",
		Usage: "score features and learners, within an area or from one area to another",
		UsageText: "polder audit evaluate MODEL... --labels CSV [--test MODEL --test-labels CSV] [FLAG...]\n" +
			"polder audit evaluate FOLDER... [--test FOLDER] [FLAG...]",
		Description: "A FOLDER is one from audit inject, and is an area of its own. With --test, each area is trained on and the\n" +
			"test area is scored. Without, each area is cross-validated, and is also trained on to score the others.",
		Flags: slices.Concat([]cli.Flag{
			&cli.StringSliceFlag{Name: "features", Value: cli.NewStringSlice("fit"), Usage: featuresUsage + "; repeat to compare sets"},
			&cli.IntFlag{Name: "folds", Value: 10, Usage: "cross-validate in `K` folds"}, jsonFlag(),
		}, learningFlags(), areaFlags(), []cli.Flag{
			&cli.StringSliceFlag{Name: "test", TakesFile: true, Usage: "score on this `MODEL` or folder, which has the --test- flags; may be repeated"},
			labelsFlag("test-"),
		}, surveyFlags("test-")),
		Action: runAuditEvaluate,
	}
}

func runAuditEvaluate(c *cli.Context) error {
	if !c.Args().Present() {
		return usageErrorf(c, "a city model or a folder from audit inject is needed")
	}
	areas, names, err := labelledAreas(c, "", c.Args().Slice())
	if err != nil {
		return err
	}
	testAreas, testNames, err := labelledAreas(c, "test-", c.StringSlice("test"))
	if err != nil {
		return err
	}
	study := audit.Study{Folds: c.Int("folds")}
	for _, features := range c.StringSlice("features") {
		study.Configs = append(study.Configs, auditConfigOf(c, features))
	}
	display := progress.New(c.App.ErrWriter)
	datasets, err := loadDatasets(c, display, slices.Concat(areas, testAreas), study.Configs...)
	var trials []auditreport.Trial
	for i := 0; err == nil && i < len(areas); i++ {
		bar := display.Bar("evaluating "+names[i], "fits")
		study.Progress = bar.Set
		var more []auditreport.Trial
		more, err = auditreport.Trials(c.Context, study, datasets, slices.Concat(names, testNames), i, len(testAreas))
		trials = append(trials, more...)
		bar.Done()
	}
	if display.Close(); err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, trials)
	}
	for _, trial := range trials {
		fmt.Fprintln(c.App.Writer, trial)
	}
	return nil
}
