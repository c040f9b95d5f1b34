package main

import (
	"cmp"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/audit"
	"github.com/polder/polder/internal/progress"
)

func auditInjectCommand() *cli.Command {
	return &cli.Command{
		Name:        "inject",
		Usage:       "make labelled training data by putting errors into sound models",
		UsageText:   "polder audit inject MODEL -o FOLDER [FLAG...]",
		Description: "The folder gets buildings.city.jsonl and labels.csv, and dsm.tif and ortho.tif of the untouched originals.",
		Flags: []cli.Flag{
			outputFlag("write into `FOLDER`"), lodFlag(),
			&cli.Uint64Flag{Name: "seed", Usage: "draw the errors and the scenery from seed `S`"},
			&cli.IntFlag{Name: "copies", Value: 1, Usage: "use each building `N` times, each time with other errors"},
			&cli.BoolFlag{Name: "blocks", Usage: "flatten the buildings to LoD1 blocks, under rasters of their true roofs"},
			overwriteFlag(), jsonFlag(),
		},
		Action: runAuditInject,
	}
}

func runAuditInject(c *cli.Context) error {
	if err := cmp.Or(requireArgs(c, "MODEL"), requireFlags(c, "output")); err != nil {
		return err
	}
	display := progress.New(c.App.ErrWriter)
	made, err := audit.Inject(c.Context, c.Args().First(), c.String("output"), audit.InjectOptions{
		LoD: c.String("lod"), Overwrite: c.Bool("overwrite"),
		Seed: c.Uint64("seed"), Copies: c.Int("copies"), Blocks: c.Bool("blocks"), Progress: display.Bar("injecting", "buildings").Set,
	})
	if display.Close(); err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, made)
	}
	_, err = fmt.Fprintf(c.App.Writer, "%d buildings, %d of them with injected errors; %d originals skipped as broken, roofless or very large\n",
		made.Buildings, made.Buildings-made.Clean, made.Skipped)
	return err
}
