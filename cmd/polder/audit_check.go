package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/audit"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/auditreport"
	"github.com/polder/polder/internal/progress"
	"github.com/polder/polder/internal/report"
)

func auditCheckCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "say which buildings are wrong, how, and where",
		UsageText: "polder audit check MODEL... [--dsm TIF | --lidar CLOUD] [--ortho TIF] -o OUT [FLAG...]",
		Flags: append(areaFlags(),
			&cli.StringFlag{Name: "model", TakesFile: true, DefaultText: "the bundled one, trained on injected errors", Usage: "judge by the `FILE` from audit train"},
			outputFlag("write a result for each building to `OUT`: .csv, .geojson, .city.json or .city.jsonl"),
			reportFlag("a map and the worst buildings"), overwriteFlag(), jsonFlag(),
		),
		Action: runAuditCheck,
	}
}

func runAuditCheck(c *cli.Context) error {
	if !c.Args().Present() {
		return usageErrorf(c, "a city model is needed")
	}
	if err := cmp.Or(requireFlags(c, "output"), checkReport(c)); err != nil {
		return err
	}
	model, err := openAuditModel(c.String("model"))
	if err != nil {
		return err
	}
	area := areaOf(c, "", c.Args().Slice())
	var summary auditreport.Summary
	var page auditreport.Report
	display := progress.New(c.App.ErrWriter)
	bar := display.Bar("checking", "buildings")
	rules := atomicfile.Options{Overwrite: c.Bool("overwrite"), Inputs: append(area.Files(), c.String("model"))}
	err = auditreport.Save(c.Context, model, area, c.String("output"), rules, func(result *audit.Result) {
		if summary.Add(result); c.IsSet("report") {
			page.Add(result)
		}
		bar.Set(summary.Buildings, 0)
	})
	if display.Close(); err != nil {
		return err
	}
	if len(area.DSM)+len(area.Lidar)+len(area.Ortho) == 0 {
		notef(c, "with neither --dsm nor --lidar, only errors that show in the shape alone are found")
	}
	if c.Bool("json") {
		err = printJSON(c, summary)
	} else {
		_, err = fmt.Fprintln(c.App.Writer, &summary)
	}
	return cmp.Or(err, saveReport(c, func() (*report.Page, error) {
		return page.Page(strings.Join(area.Files(), ", "), model.Labels(), !c.IsSet("model"))
	}))
}

func openAuditModel(path string) (*audit.Model, error) {
	if path == "" {
		return audit.Bundled()
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	model, err := audit.ReadModel(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return model, nil
}
