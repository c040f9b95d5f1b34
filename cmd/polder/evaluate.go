package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/internal/evaluate"
	"github.com/polder/polder/internal/progress"
	"github.com/polder/polder/internal/report"
	"github.com/polder/polder/metrics"
)

func init() { register(evaluateCommand) }

func evaluateCommand() *cli.Command {
	return &cli.Command{
		Name:      "evaluate",
		Usage:     "score classified clouds against the truth",
		UsageText: "polder evaluate TRUTH PREDICTED [FLAG...]\npolder evaluate --confusion FILE.csv [FLAG...]",
		Description: "TRUTH and PREDICTED are files with the same points in the same order, or folders of such files,\n" +
			"which pair by name.",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "confusion", TakesFile: true, Usage: "score the matrix in `FILE`: a header row of class names, then a row for each true class"},
			classesFlag("score"),
			sizeFlag("max-memory", "use at most `SIZE` of memory", 2<<30),
			reportFlag("the scores and maps of the errors"),
			overwriteFlag(),
			jsonFlag(),
		}, cloudFlags()...),
		Action: runEvaluate,
	}
}

func runEvaluate(c *cli.Context) error {
	classes, err := classesOf(c)
	if err := cmp.Or(err, checkReport(c)); err != nil {
		return err
	}
	var result *evaluate.Result
	subject := c.String("confusion")
	if c.IsSet("confusion") {
		result, err = scoreMatrix(c)
	} else {
		result, err = scoreClouds(c, classes)
		subject = c.Args().Get(1) + " against " + c.Args().Get(0)
	}
	if err != nil {
		return err
	}
	if c.Bool("json") {
		err = printJSON(c, result)
	} else {
		err = result.WriteText(c.App.Writer)
	}
	return cmp.Or(err, saveReport(c, func() (*report.Page, error) {
		return report.Evaluation(c.Context, subject, result, classes, cloudOptions(c))
	}))
}

func scoreMatrix(c *cli.Context) (*evaluate.Result, error) {
	if c.Args().Present() || c.IsSet("classes") {
		return nil, usageErrorf(c, "--confusion takes neither clouds nor --classes")
	}
	confusion, err := evaluate.ReadConfusion(c.String("confusion"))
	if err != nil {
		return nil, err
	}
	return evaluate.FromConfusion(confusion), nil
}

func scoreClouds(c *cli.Context, classes metrics.Classes) (*evaluate.Result, error) {
	if err := requireArgs(c, "TRUTH", "PREDICTED"); err != nil {
		return nil, err
	}
	pairs, unpaired, err := evaluate.Match(c.Args().Get(0), c.Args().Get(1))
	if err != nil {
		return nil, err
	}
	if len(unpaired) > 0 {
		notef(c, "predictions without a truth are not scored: %d, the first being %s", len(unpaired), unpaired[0])
	}
	display := progress.New(c.App.ErrWriter)
	defer display.Close()
	return evaluate.Run(c.Context, pairs, evaluate.Options{
		Options: cloudOptions(c), Classes: classes, MaxMemory: sizeOf(c, "max-memory"), Progress: display.Bar("scoring", "points").Set,
	})
}
