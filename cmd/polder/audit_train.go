package main

import (
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/audit"
	"github.com/polder/polder/audit/taxonomy"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/progress"
)

const featuresUsage = "use the features in `SET`: fit, or any of G, H, I, RMSE, KG, SH, SdI, ScI, RH, RdI, RcI, FG, FH, FI and FJ " +
	"joined by +, or A, SdA, ScA, KSdA or KScA"

func auditTrainCommand() *cli.Command {
	return &cli.Command{
		Name:      "train",
		Usage:     "learn the errors from labelled buildings",
		UsageText: "polder audit train MODEL... --labels CSV -o FILE [FLAG...]\npolder audit train FOLDER... -o FILE [FLAG...]",
		Description: "A FOLDER is one from audit inject. The labels have a column named id, and either a 0 or 1 column\n" +
			"for each error (BOS BUS BIB BIT BIG FOS FUS FIB FIT FIG) or a column named errors that lists them.",
		Flags: slices.Concat([]cli.Flag{
			outputFlag("write the audit model to `FILE`"), overwriteFlag(),
			&cli.StringFlag{Name: "features", Value: "fit", Usage: featuresUsage},
			&cli.Float64Flag{Name: "prevalence", DefaultText: "as in the labels", Usage: "expect this `SHARE` of the buildings that are checked to have an error"},
		}, learningFlags(), areaFlags()),
		Action: runAuditTrain,
	}
}

func labelsFlag(prefix string) cli.Flag {
	return &cli.StringFlag{Name: prefix + "labels", TakesFile: true, Usage: "read the buildings' errors from `CSV`"}
}

// learningFlags are shared by train and evaluate. auditConfigOf and loadDatasets read them.
func learningFlags() []cli.Flag {
	return []cli.Flag{
		labelsFlag(""),
		&cli.StringFlag{Name: "learner", DefaultText: "svm with KG, else forest", Usage: "train a `KIND` of classifier: svm or forest"},
		&cli.IntFlag{Name: "finesse", Value: 3, Usage: "learn at `LEVEL` 0 (qualifiable or not), 1 (valid or not), 2 (the family) or 3 (each error)"},
		&cli.BoolFlag{Name: "exclusive", Usage: "let building errors hide facet errors"},
		&cli.IntFlag{Name: "trees", DefaultText: "100 on fit, else 1000", Usage: "grow `N` trees for each label"},
		&cli.IntFlag{Name: "depth", DefaultText: "12 on fit, else 4", Usage: "grow trees to depth `N`"},
		&cli.Float64Flag{Name: "svm-c", Value: 0.1, Usage: "the `COST` of an SVM's margin errors"},
		&cli.Float64Flag{Name: "svm-gamma", Value: 0.001, Usage: "the `GAMMA` of an SVM's RBF kernel"},
		&cli.IntFlag{Name: "limit", DefaultText: "all", Usage: "draw about `N` buildings from each area"},
		&cli.Uint64Flag{Name: "seed", Usage: "draw random numbers from seed `S`"},
	}
}

func auditConfigOf(c *cli.Context, features string) audit.Config {
	return audit.Config{
		Features: features, Learner: audit.Learner(c.String("learner")), Seed: c.Uint64("seed"),
		Scheme: &taxonomy.Scheme{Finesse: c.Int("finesse"), Exclusive: c.Bool("exclusive")},
		Trees:  c.Int("trees"), Depth: c.Int("depth"), C: c.Float64("svm-c"), Gamma: c.Float64("svm-gamma"),
	}
}

func loadDatasets(c *cli.Context, display *progress.Display, areas []audit.Area, configs ...audit.Config) (datasets []*audit.Dataset, err error) {
	for _, area := range areas {
		bar := display.Bar(area.Labels, "buildings")
		d, err := audit.Load(c.Context, area, audit.LoadOptions{Configs: configs, Limit: c.Int("limit"), Progress: bar.Set})
		if bar.Done(); err != nil {
			return nil, err
		}
		if d.Unusable > 0 {
			display.Printf("%s: left out %d buildings that are broken or uncovered", area.Labels, d.Unusable)
		}
		if len(d.Missing) > 0 {
			display.Printf("%s: left out %d ids that the models lack, such as %q", area.Labels, len(d.Missing), d.Missing[0])
		}
		datasets = append(datasets, d)
	}
	return datasets, nil
}

func runAuditTrain(c *cli.Context) error {
	if !c.Args().Present() {
		return usageErrorf(c, "a city model or a folder from audit inject is needed")
	}
	if err := requireFlags(c, "output"); err != nil {
		return err
	}
	areas, _, err := labelledAreas(c, "", c.Args().Slice())
	if err != nil {
		return err
	}
	rules := atomicfile.Options{Overwrite: c.Bool("overwrite")}
	for _, area := range areas {
		rules.Inputs = append(rules.Inputs, area.Files()...)
	}
	if err := atomicfile.Check(c.String("output"), rules); err != nil {
		return err
	}
	display := progress.New(c.App.ErrWriter)
	defer display.Close()
	config := auditConfigOf(c, c.String("features"))
	config.Prevalence = c.Float64("prevalence")
	datasets, err := loadDatasets(c, display, areas, config)
	if err != nil {
		return err
	}
	model, err := audit.Train(c.Context, config, display.Bar("training", "steps").Set, datasets...)
	if err != nil {
		return err
	}
	return atomicfile.Write(c.String("output"), rules, func(file *os.File) error { return model.Write(file) })
}
