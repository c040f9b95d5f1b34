package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/bench"
	"github.com/polder/polder/internal/quantity"
)

func init() { register(benchCommand) }

func benchCommand() *cli.Command {
	return &cli.Command{
		Name:      "bench",
		Usage:     "check and time one job",
		UsageText: "polder bench " + strings.Join(bench.Jobs, "|") + " [FLAG...]",
		Description: "infer and train time the thesis's network, with copies to and from the device and the Adam step.\n" +
			"classify times the bundled model from file to file.",
		Flags: append([]cli.Flag{
			&cli.IntFlag{Name: "n", Value: 4096, Usage: "`N` points in a block"},
			&cli.IntFlag{Name: "batch", Value: 1, Usage: "`B` blocks"},
			&cli.IntFlag{Name: "k", Value: 20, Usage: "`K` neighbours"},
			&cli.IntFlag{Name: "dim", Value: 64, Usage: "`D` dimensions, for knn and edgeconv"},
			&cli.StringFlag{Name: "file", TakesFile: true, Usage: "the `CLOUD` for classify and the LAZ jobs; for the others, real points in place of random ones"},
			&cli.IntFlag{Name: "runs", DefaultText: "a second's worth", Usage: "time `R` runs"},
			jsonFlag(),
		}, deviceFlags()...),
		Action: runBench,
	}
}

func runBench(c *cli.Context) error {
	if err := requireArgs(c, "JOB"); err != nil {
		return err
	}
	job := c.Args().First()
	if strings.HasPrefix(job, "laz") && !c.IsSet("device") {
		if err := c.Set("device", "cpu"); err != nil {
			return err
		}
	}
	choice, err := chooseDevices(c, true)
	if err != nil {
		return err
	}
	defer choice.Close()
	result, err := bench.Run(c.Context, choice.Devices[0], bench.Options{
		Job: job, N: c.Int("n"), Batch: c.Int("batch"), K: c.Int("k"), Dim: c.Int("dim"),
		File: c.String("file"), Runs: c.Int("runs"),
	})
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, result)
	}
	printBench(c.App.Writer, result)
	return nil
}

func printBench(w io.Writer, r bench.Result) {
	fmt.Fprintf(w, "%s, %d × %s points: %s points/s, peak %d MiB\n", r.Job, r.Batch, quantity.Grouped(int64(r.N)),
		quantity.Rounded(r.PointsPerSecond), r.PeakMiB)
	fmt.Fprintf(w, "median %.3f ms of %d runs; 80%% took from %.3f to %.3f ms\n", 1e3*r.MedianSeconds, r.Runs,
		1e3*r.LowSeconds, 1e3*r.HighSeconds)
	if r.GFLOPS > 0 {
		fmt.Fprintf(w, "%.0f GFLOP/s, %.0f%% of the measured float32 peak of %.0f\n", r.GFLOPS, 100*r.ShareOfPeak, r.PeakGFLOPS)
	}
	for _, kernel := range r.Kernels {
		fmt.Fprintf(w, "  %-20s %9.3f ms\n", kernel.Name, 1e3*kernel.Seconds)
	}
}
