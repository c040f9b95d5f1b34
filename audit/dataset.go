package audit

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/graphkernel"
	"github.com/polder/polder/audit/internal/feature"
)

// sample is one building as the learners see it.
type sample struct {
	label
	lod     int // 1 or 2
	vectors feature.Vectors
	graph   graphkernel.Graph
}

// describe returns a checked building's features, or else nil. One that is too large for them becomes broken.
func (in *inspection) describe(ctx context.Context, blocks feature.Set) (*sample, error) {
	if in.status != Checked {
		return nil, nil
	}
	s := &sample{lod: 2}
	if in.building.IsBlock() {
		s.lod = 1
	}
	var err error
	if s.vectors, err = blocks.Extract(ctx, in.subject); err == nil && blocks.HasKernels() {
		s.graph = in.subject.Graph()
		err = s.graph.Validate()
	}
	if err != nil {
		in.status, in.reason = Broken, err.Error()
		return nil, ctx.Err()
	}
	return s, nil
}

// Dataset holds the features and labels of an area's buildings.
type Dataset struct {
	samples []*sample
	blocks  feature.Set
	have    feature.Evidence
	// Unusable counts the labelled buildings that are broken or uncovered, and Missing lists the labelled ids that
	// the models lack. Neither are in the dataset.
	Unusable int
	Missing  []string
}

// Len returns the number of buildings.
func (d *Dataset) Len() int { return len(d.samples) }

// LoadOptions says what to load.
type LoadOptions struct {
	// Configs lists every configuration that the dataset will serve. The default is the zero one.
	Configs []Config
	// Limit, if positive, takes about that many of the labelled buildings, drawn by group with the first seed.
	Limit int
	// Progress, if set, is called with counts of labelled buildings.
	Progress func(done, total int64)
}

// Load reads an area's labels, and computes the features of the labelled buildings on all processors.
func Load(ctx context.Context, area Area, options LoadOptions) (*Dataset, error) {
	if area.Labels == "" {
		return nil, errors.New("no label file is given")
	}
	d := &Dataset{have: area.evidence()}
	if len(options.Configs) == 0 {
		options.Configs = []Config{{}}
	}
	for _, config := range options.Configs {
		r, err := config.resolve(d.have)
		if err != nil {
			return nil, err
		}
		d.blocks = append(d.blocks, r.blocks...)
	}
	slices.Sort(d.blocks)
	d.blocks = slices.Compact(d.blocks)
	labels, err := readLabels(area.Labels)
	if err != nil {
		return nil, err
	}
	if err := d.fill(ctx, area, draw(labels, options.Limit, options.Configs[0].Seed), options.Progress); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Dataset) fill(ctx context.Context, area Area, labels []label, progress func(done, total int64)) error {
	byID, found := map[string]label{}, map[string]bool{}
	for _, l := range labels {
		byID[l.id] = l
	}
	err := pass{
		wanted: d.blocks.Needs(),
		skip:   func(b *citymodel.Building) bool { return byID[b.ID].id == "" },
		work: func(in inspection) (func() error, error) {
			s, err := in.describe(ctx, d.blocks)
			return func() error {
				id := in.building.ID
				if found[id] {
					return fmt.Errorf("two buildings have the id %s, so its label in %s is ambiguous", id, area.Labels)
				}
				if found[id] = true; s != nil {
					s.label, d.samples = byID[id], append(d.samples, s)
				}
				if progress != nil {
					progress(int64(len(found)), int64(len(labels)))
				}
				return nil
			}, err
		},
	}.run(ctx, area)
	if err != nil {
		return err
	}
	for _, l := range labels {
		if !found[l.id] {
			d.Missing = append(d.Missing, l.id)
		}
	}
	if d.Unusable = len(found) - len(d.samples); len(found) == 0 {
		return fmt.Errorf("%s: none of its ids, such as %s, is that of a building in %s", area.Labels, labels[0].id, area.Models[0])
	}
	return nil
}

// draw keeps random groups until it has limit labels.
func draw(labels []label, limit int, seed uint64) []label {
	if limit <= 0 {
		return labels
	}
	sizes, chosen := map[string]int{}, map[string]bool{}
	var groups []string
	for _, l := range labels {
		if sizes[l.group]++; sizes[l.group] == 1 {
			groups = append(groups, l.group)
		}
	}
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(groups)) {
		if limit > 0 {
			chosen[groups[i]], limit = true, limit-sizes[groups[i]]
		}
	}
	return slices.DeleteFunc(labels, func(l label) bool { return !chosen[l.group] })
}

// groupNumbers numbers the samples' groups.
func groupNumbers(samples []*sample) []int {
	numbers, groups := map[string]int{}, make([]int, len(samples))
	for i, s := range samples {
		if _, known := numbers[s.group]; !known {
			numbers[s.group] = len(numbers)
		}
		groups[i] = numbers[s.group]
	}
	return groups
}

func vectorsOf(samples []*sample, blocks feature.Set) [][]float32 {
	vectors := make([][]float32, len(samples))
	for i, s := range samples {
		vectors[i] = blocks.Join(s.vectors)
	}
	return vectors
}

func graphsOf(samples []*sample) []graphkernel.Graph {
	graphs := make([]graphkernel.Graph, len(samples))
	for i, s := range samples {
		graphs[i] = s.graph
	}
	return graphs
}
