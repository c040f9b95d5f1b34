package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/internal/inject"
	"github.com/polder/polder/audit/internal/survey"
	"github.com/polder/polder/internal/atomicfile"
)

// InjectedArea returns the files that [Inject] writes into a folder.
func InjectedArea(folder string) Area {
	in := func(name string) []string { return []string{filepath.Join(folder, name)} }
	return Area{Models: in("buildings.city.jsonl"), DSM: in("dsm.tif"), Ortho: in("ortho.tif"), Labels: in("labels.csv")[0]}
}

// InjectOptions says what to read and make.
type InjectOptions struct {
	LoD  string // as in [Area]
	Seed uint64
	// Copies is how many times each building is used, each time with other errors: 1 by default, and at most 1,000.
	Copies int
	// Blocks flattens the buildings to LoD1. A block that misses its true roof by over 1 m RMS has BIG.
	Blocks    bool
	Overwrite bool // replace the files of an earlier run
	// Progress, if set, is called as the work advances.
	Progress func(done, total int64)
}

// Injection counts what [Inject] made.
type Injection struct {
	Buildings int            `json:"buildings"`
	Clean     int            `json:"clean"`
	Errors    map[string]int `json:"errors"`
	Skipped   int            `json:"skipped"` // originals that are broken, roofless or very large
}

// Inject makes a labelled area in a folder: the model's buildings with errors put in, their labels, and a surface
// model and an orthophoto rendered from the untouched originals.
func Inject(ctx context.Context, model, folder string, options InjectOptions) (Injection, error) {
	area, writing := InjectedArea(folder), atomicfile.Options{Overwrite: options.Overwrite, Inputs: []string{model}}
	for _, path := range area.Files() {
		if err := atomicfile.Check(path, writing); err != nil {
			return Injection{}, err
		}
	}
	town, err := readTown(ctx, model, options)
	if err != nil {
		return Injection{}, err
	}
	// The labels go first and come back last, so that a run which is stopped leaves no labels beside other buildings.
	if err := os.Remove(area.Labels); err != nil && !errors.Is(err, os.ErrNotExist) {
		return Injection{}, err
	}
	var labels []label
	for _, output := range []struct {
		path  string
		write func(*os.File) error
	}{
		{area.Models[0], func(f *os.File) error {
			w := citymodel.NewSeqWriter(f)
			return errors.Join(town.Samples(ctx, func(s inject.Sample) error {
				labels = append(labels, label{s.ID, s.Group, s.Errors})
				return w.Write(s.Building)
			}), w.Close())
		}},
		{area.DSM[0], func(f *os.File) error { return town.WriteDSM(ctx, f) }},
		{area.Ortho[0], func(f *os.File) error { return town.WriteOrtho(ctx, f) }},
		{area.Labels, func(f *os.File) error { return writeLabels(f, labels) }},
	} {
		if err := atomicfile.Write(output.path, writing, output.write); err != nil {
			return Injection{}, err
		}
	}
	return summarise(labels, town.Skipped), nil
}

func readTown(ctx context.Context, model string, options InjectOptions) (*inject.Town, error) {
	var buildings []*citymodel.Building
	for b, err := range citymodel.ReadContext(ctx, model, options.LoD) {
		if err == nil {
			err = survey.CheckModel(model, b.EPSG)
		}
		if err != nil {
			return nil, err
		}
		b.Attributes, b.EPSG = nil, survey.Horizontal(b.EPSG)
		buildings = append(buildings, b)
	}
	town, err := inject.NewTown(ctx, buildings, inject.Options{Seed: options.Seed, Copies: options.Copies, Blocks: options.Blocks, Progress: options.Progress})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", model, err)
	}
	return town, nil
}

func summarise(labels []label, skipped int) Injection {
	made := Injection{Buildings: len(labels), Errors: map[string]int{}, Skipped: skipped}
	for _, l := range labels {
		if l.errors == 0 {
			made.Clean++
		}
		for name := range strings.FieldsSeq(l.errors.String()) {
			made.Errors[name]++
		}
	}
	return made
}
