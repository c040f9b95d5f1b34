package inject

import (
	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/internal/plan"
	"github.com/polder/polder/audit/taxonomy"
)

// How often errors are drawn. Not every building has room for the error that it draws.
const (
	joinRate     = 0.22 // of the pairs
	divideRate   = 0.09 // each gives two samples
	sweepingRate = 0.05 // of each kind
	spoilRate    = 0.7  // of the rest; the others get no local errors
	localRate    = 0.22 // of each kind, in a building that is spoiled
)

// fault is an edit that makes an error.
type fault struct {
	kind taxonomy.Set
	edit edit
}

var (
	// sweeping faults would hide all others, from a person too, so they come alone.
	sweeping = []fault{{taxonomy.BIB, misplaceBuilding}, {taxonomy.FIG, changeAllPlanes}, {taxonomy.FUS, mergeAllFacets}}
	// local faults come in an order in which later ones seldom undo earlier ones.
	local = []fault{
		{taxonomy.FUS, mergeFacets}, {taxonomy.BIT, changeCourtyard}, {taxonomy.BIB, misplaceSide},
		{taxonomy.FIB, misplaceBorder}, {taxonomy.FIG, changePlane}, {taxonomy.FIT, changeIsland},
		{taxonomy.FOS, splitFacet}, {taxonomy.BIG, changeHeight},
	}
)

// commit makes a fault, if the building has room for it.
func (c chance) commit(p plan.Plan, f fault) (plan.Plan, bool) {
	if f.kind == taxonomy.FOS {
		return c.try(p, f.edit, 0)
	}
	return c.try(p, func(c chance, p *plan.Plan) bool {
		if !f.edit(c, p) {
			return false
		}
		*p = withoutSplitFacets(p.Stitched()) // or the edit could make a FOS too, with no label
		return true
	}, min(minChange, minShare*p.Outline().Area()))
}

// spoil makes one copy of a building and of its partner.
func (t *Town) spoil(c chance, o *original) (samples []Sample) {
	add := func(id string, p plan.Plan, errors taxonomy.Set) {
		b := &citymodel.Building{ID: id, LoD: o.LoD, EPSG: o.EPSG}
		if t.options.Blocks && !o.IsBlock() {
			b.LoD = "1"
		}
		p, added := c.spoil(p, b.IsBlock(), b.LoD != o.LoD, errors == 0)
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
func (c chance) spoil(truth plan.Plan, isBlock, makeBlock, sound bool) (p plan.Plan, errors taxonomy.Set) {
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
	for _, f := range sweeping {
		if sound && f.kind&possible != 0 && c.happens(sweepingRate) {
			if edited, ok := c.commit(p, f); ok {
				return edited, errors | f.kind
			}
		}
	}
	spoiled := c.happens(spoilRate)
	for _, f := range local {
		if spoiled && f.kind&possible != 0 && c.happens(localRate) {
			if edited, ok := c.commit(p, f); ok {
				p, errors = edited, errors|f.kind
			}
		}
	}
	return p, errors
}
