package inject

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/polder/polder/audit/internal/facet"
	"github.com/polder/polder/audit/internal/plan"
	"github.com/polder/polder/audit/taxonomy"
	"github.com/polder/polder/internal/synth"
)

func spoilTown(t *testing.T, options Options) (*Town, []Sample) {
	town, err := NewTown(t.Context(), synth.Town{Seed: 3, Width: 300, Depth: 300, Rotation: 0.3}.CityModel(), options)
	if err != nil {
		t.Fatal(err)
	}
	var samples []Sample
	if err := town.Samples(t.Context(), func(s Sample) error {
		samples = append(samples, s)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return town, samples
}

func TestLabelsMatchTheEdits(t *testing.T) {
	town, samples := spoilTown(t, Options{Seed: 1})
	truths := map[string]plan.Plan{}
	for _, o := range town.originals {
		truths[o.ID] = o.plan
	}
	var seen taxonomy.Set
	clean, untouched, leaky := 0, 0, 0
	for _, s := range samples {
		seen |= s.Errors
		mesh, err := facet.New(s.Building)
		if err != nil {
			t.Fatal(s.ID, err)
		}
		if !mesh.Watertight {
			leaky++
		}
		if s.Errors&(taxonomy.BOS|taxonomy.BUS) != 0 {
			continue
		}
		got, truth := plan.New(mesh), truths[s.ID]
		switch d := compare(truth, got); {
		case s.Errors == 0:
			// A harmless move of a quarter of a metre changes a strip along the edges, and no more.
			if clean++; d.changed > 0.35*truth.Outline().Length() {
				t.Errorf("%s is clean but differs over %v m²", s.ID, d.changed)
			}
			if d.rms < 1e-3 && d.changed == 0 {
				untouched++
			}
		case s.Errors == taxonomy.FOS:
			if len(got.Roofs) <= len(truth.Roofs) {
				t.Errorf("%s has FOS but no extra facet", s.ID)
			}
		case d.changed < min(minChange, minShare*truth.Outline().Area())/2:
			t.Errorf("%s has %v but differs over only %v m²", s.ID, s.Errors, d.changed)
		}
	}
	if seen != taxonomy.AtLoD(2) || clean < len(samples)/4 || untouched > clean/2 || leaky > len(samples)/50 {
		t.Errorf("%d samples have %v; %d are clean, %d of those unedited; %d leak", len(samples), seen, clean, untouched, leaky)
	}
}

func TestBlocksGetBuildingErrors(t *testing.T) {
	_, samples := spoilTown(t, Options{Blocks: true})
	var seen taxonomy.Set
	for _, s := range samples {
		if seen |= s.Errors; !s.IsBlock() {
			t.Fatalf("%s has LoD %s", s.ID, s.LoD)
		}
	}
	if seen != taxonomy.Building {
		t.Errorf("got %v", seen)
	}
}

func TestSeedDecidesAndCopiesShareAGroup(t *testing.T) {
	_, first := spoilTown(t, Options{Seed: 5, Copies: 2})
	_, again := spoilTown(t, Options{Seed: 5, Copies: 2})
	_, other := spoilTown(t, Options{Seed: 6, Copies: 2})
	if !cmp.Equal(first, again) || cmp.Equal(first[:20], other[:20]) {
		t.Error("the samples must follow from the seed")
	}
	groups := map[string]string{}
	for _, s := range first {
		original, _, _ := strings.Cut(s.ID, "~")
		if group, known := groups[original]; known && group != s.Group {
			t.Errorf("%s is in the groups %s and %s", original, group, s.Group)
		}
		groups[original] = s.Group
	}
}
