package main

import (
	"fmt"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/internal/demo"
	"github.com/polder/polder/internal/progress"
)

func init() { register(demoCommand) }

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:      "demo",
		Usage:     "make a synthetic town, classify it, score it, draw it and audit its buildings",
		UsageText: "polder demo [FLAG...]",
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Value: "polder-demo", TakesFile: true, Usage: "write the synthetic-town files to `FOLDER`"},
			&cli.UintFlag{Name: "size", Value: 384, Usage: "make the town `METRES` wide"},
			jsonFlag(),
		}, deviceFlags()...),
		Action: runDemo,
	}
}

func runDemo(c *cli.Context) error {
	if size := c.Uint("size"); c.Args().Present() || size < 20 || size > 10_000 {
		return usageErrorf(c, "the demo takes no file names, and a --size from 20 to 10000")
	}
	choice, err := chooseDevices(c, false)
	if err != nil {
		return err
	}
	defer choice.Close()
	display := progress.New(c.App.ErrWriter)
	shown, err := demo.Run(c.Context, filepath.Clean(c.String("output")), float64(c.Uint("size")), choice.Devices, display)
	display.Close()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, shown)
	}
	fmt.Fprintf(c.App.Writer, "%s\n\n", demo.Caveat)
	if err := shown.WriteText(c.App.Writer); err != nil {
		return err
	}
	if a := shown.Audit; a != nil {
		fmt.Fprintf(c.App.Writer, "\nAudit: %s\n%d of the %d buildings spoiled on purpose are among them; see %s\n", &a.Summary, a.Caught, a.Spoiled, a.Report)
	}
	_, err = fmt.Fprintf(c.App.Writer, "\ntruth:    %s\nlabelled: %s\nmap:      %s\nreport:   %s\n", shown.Truth, shown.Predicted, shown.Map, shown.Report)
	return err
}
