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

// How often errors are drawn. Not every building has room for the error that it draws.
const (
	joinRate   = 0.2  // of the pairs
	divideRate = 0.06 // each gives two samples
	spoilRate  = 0.65 // of the rest; the others stay clean
	errorRate  = 0.2  // of each kind, in a building that is spoiled
)

// edits come in an order in which later ones seldom undo earlier ones.
var edits = []struct {
	taxonomy.Set
	edit
}{
	{taxonomy.FUS, mergeFacets}, {taxonomy.BIT, changeCourtyard}, {taxonomy.BIB, misplaceFootprint},
	{taxonomy.FIB, misplaceBorder}, {taxonomy.FIG, changePlane}, {taxonomy.FIT, changeIsland},
	{taxonomy.FOS, splitFacet}, {taxonomy.BIG, changeHeight},
}

// spoil makes one copy of a building and of its partner.
func (t *Town) spoil(c chance, o *original) (samples []Sample) {
	add := func(id string, p plan.Plan, errors taxonomy.Set) {
		b := &citymodel.Building{ID: id, LoD: o.LoD, EPSG: o.EPSG}
		if t.options.Blocks && !o.IsBlock() {
			b.LoD = "1"
		}
		p, added := c.spoil(p, b.IsBlock(), b.LoD != o.LoD)
		b.Faces = p.Faces()
		samples = append(samples, Sample{b, errors | added, o.ID})
	}
	if o.partner != nil && c.happens(joinRate) {
		both, _ := join(o.plan, o.partner.plan)
		add(o.ID, both, taxonomy.BUS)
		return samples
	}
	for _, member := range []*original{o, o.partner} {
		if member == nil {
			continue
		}
		p := withoutSplitFacets(member.plan)
		if c.happens(divideRate) {
			if halves, ok := c.divide(p); ok {
				add(member.ID+"~a", halves[0], taxonomy.BOS)
				add(member.ID+"~b", halves[1], taxonomy.BOS)
				continue
			}
		}
		add(member.ID, p, 0)
	}
	return samples
}

// spoil makes the harmless edits, and the errors that lie within one building.
func (c chance) spoil(truth plan.Plan, isBlock, makeBlock bool) (p plan.Plan, errors taxonomy.Set) {
	p, possible := truth, taxonomy.AtLoD(2)
	if isBlock {
		possible = taxonomy.AtLoD(1)
	}
	if makeBlock {
		p, _ = c.try(p, flatten, 0)
	}
	for _, change := range harmless {
		if c.happens(0.5) {
			p, _ = c.try(p, change, 0)
		}
	}
	p = withoutSplitFacets(p)
	if makeBlock && compare(truth, p).rms > 1 {
		errors, possible = taxonomy.BIG, possible&^taxonomy.BIG
	}
	if c.happens(spoilRate) {
		for _, e := range edits {
			if e.Set&possible == 0 || !c.happens(errorRate) {
				continue
			}
			change, least := e.edit, float64(minChange)
			if e.Set == taxonomy.FOS {
				least = 0
			} else {
				// An edit that leaves two touching roofs in one plane has not split a facet.
				change = func(c chance, p *plan.Plan) bool {
					ok := e.edit(c, p)
					if ok {
						*p = withoutSplitFacets(p.Stitched())
					}
					return ok
				}
			}
			if edited, ok := c.try(p, change, least); ok {
				p, errors = edited, errors|e.Set
			}
		}
	}
	return p, errors
}
