package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/classify"
	"github.com/polder/polder/fusion"
	"github.com/polder/polder/internal/progress"
)

func init() { register(fuseCommand) }

func fuseCommand() *cli.Command {
	return &cli.Command{
		Name:        "fuse",
		Usage:       "combine several models' results for the same points",
		UsageText:   "polder fuse FILE FILE... -o OUT [FLAG...]",
		Description: "Each FILE was written by classify --probabilities from the same input.",
		Flags:       slices.Concat([]cli.Flag{outputFlag("write to the file `OUT`"), overwriteFlag(), fusionFlag(), jsonFlag()}, cloudFlags()),
		Action:      runFuse,
	}
}

func runFuse(c *cli.Context) error {
	if err := requireFlags(c, "output"); err != nil {
		return err
	}
	display := progress.New(c.App.ErrWriter)
	counts, err := classify.Fuse(c.Context, c.Args().Slice(), c.String("output"), classify.FuseOptions{
		Rule: fusion.Rule(c.String("fusion")), Overwrite: c.Bool("overwrite"),
		Units: c.String("units"), Columns: c.String("columns"), Progress: display.Bar("fusing", "points").Set,
	})
	display.Close()
	if err != nil {
		return err
	}
	notef(c, "%s: %s", c.String("output"), describeCounts(counts, nil))
	if c.Bool("json") {
		return printJSON(c, counts)
	}
	return nil
}
