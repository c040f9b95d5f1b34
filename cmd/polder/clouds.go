package main

import (
	"github.com/urfave/cli/v2"

	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/metrics"
)

// cloudFlags say how to read clouds. cloudOptions reads them.
func cloudFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "units", DefaultText: "as the file states, else m", Usage: "take coordinates to be in `UNITS`: m, ft or us-ft, or horizontal and vertical apart, as in ft,m"},
		&cli.StringFlag{Name: "columns", DefaultText: "from its header", Usage: "the `NAMES` of a text cloud's columns, as in x,y,z,-,class"},
	}
}

func cloudOptions(c *cli.Context) cloudio.Options {
	return cloudio.Options{Units: c.String("units"), Columns: c.String("columns")}
}

// classesFlag takes a class mapping, for the purpose that verb names. classesOf reads it.
func classesFlag(verb string) cli.Flag {
	return &cli.StringFlag{Name: "classes", Value: "ahn", Usage: verb + ` by this ` + "`MAPPING`" + ` of LAS codes, such as "ground=2; building=6; other=1,*; ignore=9"`}
}

func classesOf(c *cli.Context) (metrics.Classes, error) {
	classes, err := metrics.ParseClasses(c.String("classes"))
	if err != nil {
		return nil, usageErrorf(c, "%w", err)
	}
	return classes, nil
}
