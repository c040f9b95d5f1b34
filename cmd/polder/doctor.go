package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/device"
)

func init() { register(doctorCommand) }

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name:  "doctor",
		Usage: "list the devices, say why there is no GPU, and run the operator suite on each",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "tf32", Usage: "check the cards with TF32 products"},
			jsonFlag(),
		},
		Action: func(c *cli.Context) error {
			survey, err := device.Examine(c.Context, c.Bool("tf32"))
			if err != nil {
				return err
			}
			if c.Bool("json") {
				err = printJSON(c, survey)
			} else {
				printSurvey(c.App.Writer, survey)
			}
			for _, health := range survey.Devices {
				if len(health.Failures) > 0 {
					return errors.New(health.Name + " failed its checks")
				}
			}
			return err
		},
	}
}

func printSurvey(w io.Writer, survey device.Survey) {
	for _, health := range survey.Devices {
		if len(health.Failures) == 0 {
			fmt.Fprintf(w, "%s: passed all %d cases of the operator suite\n", health.Name, health.Cases)
		} else {
			fmt.Fprintf(w, "%s: FAILED\n", health.Name)
		}
		if health.TotalBytes > 0 {
			fmt.Fprintf(w, "  %d of %d MiB free, by %s\n", health.FreeBytes>>20, health.TotalBytes>>20, health.MemorySource)
		}
		for _, failure := range health.Failures {
			fmt.Fprintln(w, " ", failure)
		}
	}
	if survey.NoGPU != "" {
		fmt.Fprintln(w, "no GPU:", survey.NoGPU)
	} else {
		fmt.Fprintln(w, "CUDA library:", survey.Library)
	}
}
