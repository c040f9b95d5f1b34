package main

import (
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/report"
)

func reportFlag(contents string) cli.Flag {
	return &cli.StringFlag{Name: "report", TakesFile: true, Usage: "write a web page with " + contents + " to `FILE.html`"}
}

// reportRules lets a rerun replace the page of an earlier run, which holds nothing that cannot be made again.
func reportRules(c *cli.Context) atomicfile.Options {
	return atomicfile.Options{Overwrite: c.Bool("overwrite") || report.IsPage(c.String("report")), Inputs: c.Args().Slice()}
}

// checkReport refuses, before the work starts, a --report that saveReport would refuse after it.
func checkReport(c *cli.Context) error {
	if !c.IsSet("report") {
		return nil
	}
	path := c.String("report")
	if ending := strings.ToLower(filepath.Ext(path)); ending != ".html" && ending != ".htm" {
		return usageErrorf(c, "the report is a web page, so its name must end in .html")
	}
	return atomicfile.Check(path, reportRules(c))
}

// saveReport builds and writes the page, if --report asks for one.
func saveReport(c *cli.Context, build func() (*report.Page, error)) error {
	if !c.IsSet("report") {
		return nil
	}
	page, err := build()
	if err != nil {
		return err
	}
	if err := page.Save(c.String("report"), reportRules(c)); err != nil {
		return err
	}
	notef(c, "report: %s", c.String("report"))
	return nil
}
