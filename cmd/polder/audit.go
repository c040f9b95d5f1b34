package main

import (
	"context"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/audit"
	"github.com/polder/polder/classify"
)

func init() { register(auditCommand) }

func auditCommand() *cli.Command {
	return &cli.Command{
		Name:  "audit",
		Usage: "find the errors in 3D building models",
		Description: "A MODEL is a city model in CityJSON, CityJSONSeq, CityGML, OBJ or OFF.\n" +
			"The bundled audit model was trained on injected errors, not on buildings that people have judged.",
		Subcommands: []*cli.Command{auditCheckCommand(), auditTrainCommand(), auditEvaluateCommand(), auditInjectCommand()},
	}
}

func lodFlag() cli.Flag {
	return &cli.StringFlag{Name: "lod", DefaultText: "each building's highest", Usage: "take the geometry of level of detail `L`, such as 1.3 or 2"}
}

// surveyFlags name an area's rasters and clouds. The prefix tells a test area's flags from a training area's.
func surveyFlags(prefix string) []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: prefix + "dsm", TakesFile: true, Usage: "compare with the surface model in `TIF`; repeat for more tiles"},
		&cli.StringSliceFlag{Name: prefix + "lidar", TakesFile: true, Usage: "make the surface model from a `CLOUD` or a folder of them; may be repeated"},
		&cli.StringSliceFlag{Name: prefix + "ortho", TakesFile: true, Usage: "compare with the orthophoto in `TIF`; repeat for more tiles"},
	}
}

func areaFlags() []cli.Flag {
	return slices.Concat(surveyFlags(""), []cli.Flag{lodFlag()}, cloudFlags())
}

func areaOf(c *cli.Context, prefix string, models []string) audit.Area {
	return audit.Area{
		Models: models, LoD: c.String("lod"), Labels: c.String(prefix + "labels"),
		DSM: c.StringSlice(prefix + "dsm"), Lidar: c.StringSlice(prefix + "lidar"), Ortho: c.StringSlice(prefix + "ortho"),
		Units: c.String("units"), Columns: c.String("columns"),
		Classify: func(ctx context.Context, input, output string) error {
			notef(c, "%s has no building points, so it is classified first", input)
			classifier, err := classify.New(ctx, classify.Options{})
			if err != nil {
				return err
			}
			defer classifier.Close()
			_, err = classifier.File(ctx, input, output, classify.FileOptions{Units: c.String("units"), Columns: c.String("columns")})
			return err
		},
	}
}

// labelledAreas makes an area of each folder from audit inject, and one of all the model files and the flags.
func labelledAreas(c *cli.Context, prefix string, args []string) (areas []audit.Area, names []string, err error) {
	var models []string
	for _, arg := range args {
		info, err := os.Stat(arg)
		if err != nil {
			return nil, nil, err
		}
		if info.IsDir() {
			areas, names = append(areas, audit.InjectedArea(arg)), append(names, arg)
		} else {
			models = append(models, arg)
		}
	}
	switch area := areaOf(c, prefix, models); {
	case len(models) > 0 && area.Labels == "":
		return nil, nil, usageErrorf(c, "--%slabels is needed for %s", prefix, models[0])
	case len(models) > 0:
		areas, names = append(areas, area), append(names, models[0])
	case len(area.Files()) > 0:
		return nil, nil, usageErrorf(c, "--%slabels and the rasters go with model files; a folder from audit inject has its own", prefix)
	}
	return areas, names, nil
}
