package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/classify"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/fusion"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/metrics"
)

// classifyFlags are those that `slurm` hands on to `classify`.
func classifyFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{
		outputFlag("write to `OUT`"),
		overwriteFlag(),
		&cli.StringSliceFlag{Name: "model", KeepSpace: true, DefaultText: "bundled", Usage: "use the model in `FILE`; several are fused"},
		fusionFlag(),
		&cli.UintFlag{Name: "samplings", DefaultText: "as the model states", Usage: "label each block `N` times on shifted grids, and average"},
		&cli.BoolFlag{Name: "probabilities", Usage: "add each class's probability, and the entropy, as extra dimensions"},
		&cli.StringSliceFlag{Name: "preserve", Usage: "keep the input's class where it is one of `CODES`, such as 9,17,3-5"},
		&cli.StringSliceFlag{Name: "only", Usage: "relabel only the points whose class is one of `CODES`"},
		&cli.StringFlag{Name: "list", TakesFile: true, Usage: "also take the inputs that `FILE` names, one on each line"},
		&cli.StringSliceFlag{Name: "context", KeepSpace: true, Usage: "let the tiles in `PATH` lend their edges, without writing them"},
		&cli.BoolFlag{Name: "alone", Usage: "do not let the inputs lend to each other"},
	}, cloudFlags(), deviceFlags(), []cli.Flag{
		sizeFlag("max-memory", "use at most `SIZE` of memory", classify.DefaultMaxMemory),
		&cli.StringFlag{Name: "temp-dir", DefaultText: "$TMPDIR, else beside the output", Usage: "keep what does not fit in memory in `FOLDER`"},
	})
}

func fusionFlag() cli.Flag {
	return &cli.StringFlag{Name: "fusion", Value: string(fusion.DefaultRule), Usage: fmt.Sprintf("fuse by `RULE`, one of %v", fusion.Rules())}
}

// classifyJob is what classifyFlags ask for, short of the devices.
type classifyJob struct {
	inputs     []string
	output     string
	classifier classify.Options
	tiles      classify.TilesOptions
}

func classifyJobOf(c *cli.Context) (job classifyJob, err error) {
	if job.inputs, err = inputsOf(c); err != nil {
		return job, err
	}
	if err := requireFlags(c, "output"); err != nil {
		return job, err
	}
	job.output = c.String("output")
	job.classifier = classify.Options{
		Samplings: int(c.Uint("samplings")), MaxMemory: sizeOf(c, "max-memory"), TempDir: c.String("temp-dir"),
	}
	if job.classifier.Fusion, err = fusion.ParseRule(c.String("fusion")); err != nil {
		return job, usageErrorf(c, "%w", err)
	}
	job.tiles.Alone = c.Bool("alone")
	job.tiles.FileOptions = classify.FileOptions{
		Overwrite: c.Bool("overwrite"), Probabilities: c.Bool("probabilities"), Context: c.StringSlice("context"),
		Units: c.String("units"), Columns: c.String("columns"),
	}
	if job.tiles.Preserve, err = codesOf(c, "preserve"); err != nil {
		return job, err
	}
	if job.tiles.Only, err = codesOf(c, "only"); err != nil {
		return job, err
	}
	for _, path := range c.StringSlice("model") {
		model, err := dgcnn.Load(path)
		if err != nil {
			return job, err
		}
		job.classifier.Models = append(job.classifier.Models, model)
	}
	return job, nil
}

func codesOf(c *cli.Context, flag string) ([]uint8, error) {
	codes, err := metrics.ParseCodes(strings.Join(c.StringSlice(flag), ","))
	if err != nil {
		return nil, usageErrorf(c, "--%s: %w", flag, err)
	}
	if c.IsSet(flag) && len(codes) == 0 {
		return nil, usageErrorf(c, "--%s names no code", flag)
	}
	return codes, nil
}

func inputsOf(c *cli.Context) ([]string, error) {
	inputs := c.Args().Slice()
	if !c.IsSet("list") {
		if len(inputs) == 0 {
			return nil, usageErrorf(c, "name at least one input")
		}
		return inputs, nil
	}
	file, err := os.Open(c.String("list"))
	if err != nil {
		return nil, fmt.Errorf("--list: %w", err)
	}
	defer file.Close()
	listed, err := cloudio.ReadList(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return append(inputs, listed...), nil
}
