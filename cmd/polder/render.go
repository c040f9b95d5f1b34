package main

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/evaluate"
	"github.com/polder/polder/internal/picture"
	"github.com/polder/polder/internal/progress"
)

func init() { register(renderCommand) }

func renderCommand() *cli.Command {
	return &cli.Command{
		Name:        "render",
		Usage:       "draw a cloud as a shaded map or a cross-section",
		UsageText:   "polder render CLOUD -o MAP.png [FLAG...]",
		Description: "Points are coloured by class, unless --truth or --confidence is given. Coordinates are in metres.",
		Flags: append([]cli.Flag{
			outputFlag("write the picture to `FILE`, a PNG"),
			&cli.StringFlag{Name: "truth", TakesFile: true, Usage: "colour the points whose class differs from that in `CLOUD`"},
			&cli.BoolFlag{Name: "confidence", Usage: "colour by the probabilities that classify --probabilities wrote"},
			&cli.StringFlag{Name: "section", Usage: "draw the cross-section along `X1,Y1,X2,Y2`"},
			&cli.Float64Flag{Name: "thickness", Value: 4, Usage: "the cross-section's thickness in `METRES`"},
			&cli.StringFlag{Name: "window", Usage: "draw only the map within `MINX,MINY,MAXX,MAXY`"},
			&cli.IntFlag{Name: "size", Value: picture.DefaultSize, Usage: "the longer side in `PIXELS`"},
			&cli.StringFlag{Name: "title", DefaultText: "the file's name", Usage: "write `TEXT` above the picture"},
			classesFlag("name and compare classes"),
			overwriteFlag(),
		}, cloudFlags()...),
		Action: runRender,
	}
}

func runRender(c *cli.Context) error {
	opts, err := pictureOptions(c)
	if err != nil {
		return err
	}
	output, rules := c.String("output"), atomicfile.Options{Overwrite: c.Bool("overwrite"), Inputs: []string{c.Args().First(), c.String("truth")}}
	if err := atomicfile.Check(output, rules); err != nil {
		return err
	}
	source, closeSource, err := pictureSource(c)
	if err != nil {
		return err
	}
	defer closeSource()
	display := progress.New(c.App.ErrWriter)
	defer display.Close()
	opts.Progress = display.Bar("drawing", "points").Set
	drawn, err := picture.Draw(c.Context, source, opts)
	if err != nil {
		return err
	}
	return drawn.Save(output, rules)
}

func pictureOptions(c *cli.Context) (opts picture.Options, err error) {
	if err := requireArgs(c, "CLOUD"); err != nil {
		return opts, err
	}
	if err := requireFlags(c, "output"); err != nil {
		return opts, err
	}
	if !strings.EqualFold(filepath.Ext(c.String("output")), ".png") {
		return opts, usageErrorf(c, "the picture is a PNG, so its name must end in .png")
	}
	opts = picture.Options{Size: c.Int("size"), Title: filepath.Base(c.Args().First())}
	if c.IsSet("title") {
		opts.Title = c.String("title")
	}
	if c.IsSet("window") {
		v, err := fourNumbers(c, "window")
		if err != nil {
			return opts, err
		}
		opts.Window = &picture.Window{MinX: v[0], MinY: v[1], MaxX: v[2], MaxY: v[3]}
	}
	if c.IsSet("section") {
		v, err := fourNumbers(c, "section")
		if err != nil {
			return opts, err
		}
		opts.Section = &picture.Section{X1: v[0], Y1: v[1], X2: v[2], Y2: v[3], Thickness: c.Float64("thickness")}
	}
	return opts, nil
}

func fourNumbers(c *cli.Context, flag string) (numbers [4]float64, err error) {
	fields := strings.Fields(strings.ReplaceAll(c.String(flag), ",", " "))
	for i := 0; len(fields) == len(numbers) && i < len(numbers) && err == nil; i++ {
		numbers[i], err = strconv.ParseFloat(fields[i], 64)
	}
	if err != nil || len(fields) != len(numbers) {
		return numbers, usageErrorf(c, "--%s takes four numbers, as in 85000,446000,85100.5,446080", flag)
	}
	return numbers, nil
}

func pictureSource(c *cli.Context) (source picture.Source, closeSource func(), err error) {
	classes, err := classesOf(c)
	if err != nil {
		return source, nil, err
	}
	if c.IsSet("truth") {
		if c.Bool("confidence") {
			return source, nil, usageErrorf(c, "choose either --truth or --confidence")
		}
		pair, err := evaluate.Pair{Truth: c.String("truth"), Predicted: c.Args().First()}.Open(c.Context, cloudOptions(c))
		if err != nil {
			return source, nil, err
		}
		return picture.ByError(pair, classes), pair.Close, nil
	}
	file, err := cloudio.Open(c.Context, c.Args().First(), cloudOptions(c))
	if err != nil {
		return source, nil, err
	}
	switch {
	case c.Bool("confidence"):
		if source, err = picture.ByConfidence(file); err != nil {
			file.Close()
		}
	case c.IsSet("classes"):
		source = picture.ByClass(file, classes)
	default:
		source = picture.ByClass(file, nil)
	}
	return source, func() { file.Close() }, err
}
