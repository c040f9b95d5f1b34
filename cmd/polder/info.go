package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/table"
)

func init() { register(infoCommand) }

func infoCommand() *cli.Command {
	return &cli.Command{
		Name:        "info",
		Usage:       "describe a cloud or a model",
		UsageText:   "polder info FILE [FLAG...]",
		Description: "FILE is a cloud, a model, or the word bundled. Of a LAS or LAZ file, only the header is read.",
		Flags:       append(cloudFlags(), jsonFlag()),
		Action:      runInfo,
	}
}

type fact struct {
	name  string
	value any
}

func runInfo(c *cli.Context) error {
	if err := requireArgs(c, "FILE"); err != nil {
		return err
	}
	describe := describeModel
	if isCloud(c.Args().First()) {
		describe = describeCloud
	}
	description, facts, err := describe(c, c.Args().First())
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return printJSON(c, description)
	}
	columns := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	for _, fact := range facts {
		if text := table.Text(fact.value); text != "" {
			fmt.Fprintf(columns, "%s\t%s\n", fact.name, text)
		}
	}
	return columns.Flush()
}

func isCloud(path string) bool {
	if cloudio.IsCloud(path) {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var signature [4]byte
	_, err = file.ReadAt(signature[:], 0)
	return err == nil && string(signature[:]) == "LASF"
}

func describeCloud(c *cli.Context, path string) (any, []fact, error) {
	info, err := cloudio.Describe(c.Context, path, cloudOptions(c))
	facts := []fact{{"format", info.Format}, {"points", info.Count}, {"CRS", info.CRS}, {"units", info.Units}}
	if info.CRS == "" {
		facts[2].value = "none stated"
	}
	converted := ""
	if info.Horizontal != 1 || info.Vertical != 1 {
		converted = " m"
	}
	for axis, name := range []string{"x", "y", "z"} {
		facts = append(facts, fact{name, fmt.Sprintf("%.3f to %.3f%s", info.Min[axis], info.Max[axis], converted)})
	}
	return struct {
		Kind string `json:"kind"`
		cloudio.Info
	}{"cloud", info}, append(facts, fact{"extra dimensions", strings.Join(info.Extra, ", ")}), err
}

func describeModel(_ *cli.Context, path string) (any, []fact, error) {
	model, err := dgcnn.Load(path)
	if err != nil {
		return nil, nil, err
	}
	prepared, network, training := model.Config.Preparation, model.Config.Network, model.Training
	facts := []fact{
		{"classes", model.Config.Classes},
		{"inputs", prepared.Inputs},
		{"blocks", fmt.Sprintf("%g m with a margin of %g m, thinned to %g m (%s)", prepared.BlockSize, prepared.Margin, prepared.Spacing, prepared.Thinning)},
		{"network", fmt.Sprintf("k = %d, EdgeConvs %v, embedding %d, head %v", network.K, network.EdgeConvs, network.Embedding, network.Head)},
		{"parameters", int64(model.Parameters())},
		{"trained on", fmt.Sprintf("%s points in %d files, at %.1f to %.1f points/m²",
			table.Text(training.Points), training.Files, training.MinDensity, training.MaxDensity)},
		{"validation", fmt.Sprintf("overall accuracy %v, mean IoU %v, at epoch %d",
			training.Validation.OverallAccuracy, training.Validation.MeanIoU, training.BestEpoch)},
		{"digest", model.Digest()},
	}
	return struct {
		Kind       string `json:"kind"`
		Path       string `json:"path"`
		Digest     string `json:"digest"`
		Parameters int    `json:"parameters"`
		*dgcnn.Model
	}{"model", path, model.Digest(), model.Parameters(), model}, facts, nil
}
