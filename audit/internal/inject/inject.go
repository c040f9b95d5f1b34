// Package inject makes labelled training data for the audit. It puts the taxonomy's errors into sound building
// models, and renders a surface model and an orthophoto of the untouched originals.
package inject

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/internal/facet"
	"github.com/polder/polder/audit/internal/plan"
	"github.com/polder/polder/audit/taxonomy"
)

// MaxCopies bounds Options.Copies.
const MaxCopies = 1000

// These keep the random numbers of the three stages apart.
const furnishing, scenery = 1 << 62, 1 << 63

// maxRoofs leaves out the few giants, which take long to edit and in which one error would vanish.
const maxRoofs = 150

// Options sets what is made. The zero value makes one copy of each building, from seed 0.
type Options struct {
	Seed uint64
	// Copies is how many times each building is used, each time with other errors.
	Copies int
	// Blocks flattens the buildings to LoD1. A block that misses its true roof by over 1 m RMS has BIG.
	Blocks bool
	// Progress, if set, is called as the work advances.
	Progress func(done, total int64)
}

// Sample is a building with known errors.
type Sample struct {
	*citymodel.Building
	Errors taxonomy.Set
	// Group is the same for all samples that come from the same originals.
	Group string
}

// original is a building of the input, and the neighbour with which it may be joined.
type original struct {
	*citymodel.Building
	plan    plan.Plan
	partner *original
	taken   bool // it is another's partner
}

// Town is a set of sound buildings, ready to be spoiled and rendered.
type Town struct {
	options   Options
	originals []*original
	scene     *scene
	// Skipped counts the buildings that give no samples: broken ones, and those with no roof or over 150 roof facets.
	Skipped int
}

// NewTown prepares the buildings, which must share a coordinate system in metres and have distinct ids.
func NewTown(ctx context.Context, buildings []*citymodel.Building, options Options) (*Town, error) {
	if options.Copies < 0 || options.Copies > MaxCopies {
		return nil, fmt.Errorf("%d copies is not between 1 and %d", options.Copies, MaxCopies)
	}
	t := &Town{options: options}
	var plans []plan.Plan
	ids := map[string]bool{}
	for _, b := range buildings {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if b == nil {
			return nil, errors.New("a building is nil")
		}
		if ids[b.ID] {
			return nil, fmt.Errorf("two buildings have the id %q, so labels could not tell them apart", b.ID)
		}
		ids[b.ID] = true
		if mesh, err := facet.New(b); err == nil {
			if p := plan.New(mesh); p.Outline().Area() > 1 {
				if !b.IsBlock() {
					p = newChance(options.Seed^furnishing, uint64(len(plans))).furnish(p)
				}
				plans, t.originals = append(plans, p), append(t.originals, &original{Building: b, plan: p})
			}
		}
	}
	t.scene = newScene(plans, options.Seed)
	t.pair()
	t.originals = slices.DeleteFunc(t.originals, func(o *original) bool { return len(o.plan.Roofs) > maxRoofs })
	if t.Skipped = len(buildings) - len(t.originals); len(t.originals) == 0 {
		return nil, errors.New("no building has a roof that errors could be put into")
	}
	return t, nil
}

// pair gives buildings a neighbour each. Fixed pairs keep the groups small: were any two neighbours joined, a
// whole terrace would have to stay within one fold.
func (t *Town) pair() {
	for i, o := range t.originals {
		if o.taken || len(o.plan.Roofs) > maxRoofs {
			continue
		}
		for _, j := range t.scene.near(o.plan.Outline().Bounds(0.1)) {
			other := t.originals[j]
			if j <= i || other.taken || len(other.plan.Roofs) > maxRoofs || o.IsBlock() != other.IsBlock() ||
				!plan.Overlap(o.plan.Outline().Bounds(0.1), other.plan.Outline().Bounds(0)) {
				continue
			}
			if _, ok := join(o.plan, other.plan); ok {
				o.partner, other.taken = other, true
				break
			}
		}
	}
}

// Samples calls use with each spoiled or harmlessly edited building, in a repeatable order.
func (t *Town) Samples(ctx context.Context, use func(Sample) error) error {
	for i, o := range t.originals {
		if err := ctx.Err(); err != nil {
			return err
		}
		for n := 0; !o.taken && n < max(1, t.options.Copies); n++ {
			for _, sample := range t.spoil(newChance(t.options.Seed, uint64(i*MaxCopies+n)), o) {
				if t.options.Copies > 1 {
					sample.ID += fmt.Sprintf("~%d", n+1)
				}
				if err := use(sample); err != nil {
					return err
				}
			}
		}
		if t.options.Progress != nil {
			t.options.Progress(int64(i+1), int64(len(t.originals)))
		}
	}
	return nil
}
