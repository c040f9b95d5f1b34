package classify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/polder/polder/fusion"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/lockstep"
)

// FuseOptions says how to fuse files. Units and Columns are as in FileOptions.
type FuseOptions struct {
	Rule           fusion.Rule
	Overwrite      bool
	Units, Columns string
	Progress       func(done, total int64)
}

// Fuse combines files of the same points that were written with Probabilities. The output is the first input with
// the fused classes, probabilities and entropy. A point that any input left unjudged keeps the first input's code.
//
// Files that were written under the calibrated rule are already corrected by their model's temperature, so here
// that rule is the same as the mean.
func Fuse(ctx context.Context, inputs []string, output string, opts FuseOptions) (Counts, error) {
	if len(inputs) < 2 {
		return Counts{}, errors.New("fusing takes at least two files")
	}
	if _, err := fusion.ParseRule(string(opts.Rule)); err != nil {
		return Counts{}, err
	}
	var files []*cloudio.File
	for _, input := range inputs {
		file, err := cloudio.Open(ctx, input, cloudio.Options{Units: opts.Units, Columns: opts.Columns})
		if err != nil {
			return Counts{}, err
		}
		defer file.Close()
		files = append(files, file)
	}
	names, codes, err := sharedProbabilities(files)
	if err != nil {
		return Counts{}, err
	}
	reader, err := lockstep.New(ctx, files, names...)
	if err != nil {
		return Counts{}, err
	}
	defer reader.Close()

	f := fuser{reader: reader, rule: opts.Rule, codes: codes}
	var counter classCounter
	edit := cloudio.Edit{Extra: append(names, entropyDimension)}
	edit.Fill = func(first int64, classes []uint8, extra [][]float32) error {
		probabilities, judged, err := f.fill(classes)
		if err != nil {
			return err
		}
		counter.add(classes, judged)
		if opts.Progress != nil {
			opts.Progress(first+int64(len(classes)), files[0].Count)
		}
		return fillDimensions(extra, probabilities)
	}
	if err := files[0].Rewrite(ctx, output, atomicfile.Options{Overwrite: opts.Overwrite, Inputs: inputs}, edit); err != nil {
		return Counts{}, err
	}
	return counter.counts(), nil
}

// sharedProbabilities returns the dimensions that hold probabilities, and the code of each.
func sharedProbabilities(files []*cloudio.File) (names []string, codes []uint8, err error) {
	for i, file := range files {
		var own []string
		for _, name := range file.Extra {
			if code, ok := codeOfDimension(name); ok {
				if own = append(own, name); i == 0 {
					names, codes = own, append(codes, code)
				}
			}
		}
		if len(own) == 0 {
			return nil, nil, fmt.Errorf("%s: it has no class probabilities; classify it with --probabilities", file.Path)
		}
		if !slices.Equal(slices.Sorted(slices.Values(own)), slices.Sorted(slices.Values(names))) {
			return nil, nil, fmt.Errorf("%s has %v and %s has %v; only files with the same classes can be fused",
				files[0].Path, names, file.Path, own)
		}
	}
	return names, codes, nil
}

type fuser struct {
	reader *lockstep.Reader
	rule   fusion.Rule
	codes  []uint8 // of each class
}

// fill is like answers.fill, for the next points of the files.
func (f fuser) fill(codes []uint8) (probabilities []float32, judged int64, err error) {
	classes := len(f.codes)
	for len(codes) > 0 {
		batches, err := f.reader.Next(len(codes))
		if err != nil {
			return nil, 0, err
		}
		members, unjudged := membersOf(batches)
		fused, err := fusion.Fuse(f.rule, classes, members...)
		if err != nil {
			return nil, 0, err
		}
		labels, err := fusion.Labels(fused, classes)
		if err != nil {
			return nil, 0, err
		}
		for i, label := range labels {
			if unjudged[i] {
				clear(fused[i*classes:][:classes])
			} else {
				codes[i] = f.codes[label]
				judged++
			}
		}
		probabilities, codes = append(probabilities, fused...), codes[len(labels):]
	}
	return probabilities, judged, nil
}

func membersOf(batches []*cloudio.Batch) (members []fusion.Member, unjudged []bool) {
	unjudged = make([]bool, batches[0].Len())
	for _, b := range batches {
		rows := make([]float32, 0, b.Len()*len(b.Extra))
		for i := range unjudged {
			var sum float32
			for _, values := range b.Extra {
				rows, sum = append(rows, values[i]), sum+values[i]
			}
			unjudged[i] = unjudged[i] || sum == 0
		}
		members = append(members, fusion.Member{Probabilities: rows})
	}
	return members, unjudged
}
