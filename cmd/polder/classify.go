package main

import (
	"cmp"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/classify"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/report"
)

func init() { register(classifyCommand) }

func classifyCommand() *cli.Command {
	return &cli.Command{
		Name:      "classify",
		Usage:     "label every point as other (1), ground (2), building (6) or water (9)",
		UsageText: "polder classify IN... -o OUT [FLAG...]",
		Description: "IN is files, folders or quoted globs. OUT is a file for one input file, and else a folder. Tiles lend\n" +
			"each other their edges, and a rerun into the same folder skips the finished ones.",
		Flags: slices.Concat(classifyFlags(), []cli.Flag{
			shardFlag("write only part `i/n` of the tiles, with i from 0; the other tiles still lend"),
			reportFlag("maps, class shares and the least certain places"),
			jsonFlag(),
		}),
		Action: runClassify,
	}
}

func runClassify(c *cli.Context) error {
	job, err := classifyJobOf(c)
	if err := cmp.Or(err, checkReport(c)); err != nil {
		return err
	}
	job.tiles.Shard, job.tiles.Shards = shardOf(c)
	choice, err := openDevices(c, false)
	if err != nil {
		return err
	}
	defer choice.Close()
	job.classifier.Devices = choice.Devices
	classifier, err := classify.New(c.Context, job.classifier)
	if err != nil {
		return err
	}
	defer classifier.Close()
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(classifier.HeapLimit()))
	defer debug.SetGCPercent(debug.SetGCPercent(25)) // the heap has few pointers: collecting is cheaper than fresh pages

	log := newClassifyLog(c, classifier, choice.Note)
	job.tiles.Progress = log.progress
	var confidence report.Confidence
	if c.IsSet("report") {
		job.tiles.Observe = confidence.Observe
	}
	finished := func(result classify.Result) {
		log.tile(result)
		confidence.Finish(result.Input, result.Status == classify.Failed)
	}
	var results []classify.Result
	if writesOneFile(c) {
		results = make([]classify.Result, 1)
		if results[0], err = classifier.File(c.Context, job.inputs[0], job.output, job.tiles.FileOptions); err == nil {
			finished(results[0])
		}
	} else {
		job.tiles.Finished = finished
		results, err = classifier.Tiles(c.Context, job.inputs, job.output, job.tiles)
	}
	ranToEnd := err == nil || errors.Is(err, classify.ErrTilesFailed)
	if err = cmp.Or(err, log.end(results, ranToEnd)); !ranToEnd {
		return err
	}
	return cmp.Or(err, saveReport(c, func() (*report.Page, error) {
		return report.Classification(c.Context, job.output, results, classifier.Classes(), &confidence, cloudOptions(c))
	}))
}

// writesOneFile goes by how the command is written, so that a glob that happens to match one tile still fills a folder.
func writesOneFile(c *cli.Context) bool {
	input, output := c.Args().First(), c.String("output")
	if c.NArg() != 1 || c.IsSet("list") || c.IsSet("shard") || strings.HasSuffix(output, "/") {
		return false
	}
	if info, err := os.Stat(output); err == nil && info.IsDir() {
		return false
	}
	if info, err := os.Stat(input); err == nil {
		return !info.IsDir()
	}
	return cloudio.IsCloud(output) && !strings.ContainsAny(input, "*?[")
}
