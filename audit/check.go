package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/internal/feature"
	"github.com/polder/polder/audit/internal/plan"
	"github.com/polder/polder/audit/raster"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"
)

// Result is the verdict on one building. Numbers that are not known are NaN.
type Result struct {
	*citymodel.Building
	Status Status
	Reason string // why the status is not Checked
	// Any is the probability of any error, and at least as high as each of Probabilities.
	Any float64
	// Probabilities has a value for each label of the building's level of detail, by name.
	Probabilities map[string]float64
	// Likely names the most probable errors of a flagged building, the likeliest first.
	Likely []string
	// RMSE is the roof's distance from the surface model in metres, leaving out the pixels along the outline and
	// along steps in the roof. Coverage is the share of the roof for which the surface model has data.
	RMSE, Coverage float64
	Watertight     bool
	// Worst is the centre of the roof facet that misses the surface model by the largest volume. With no surface
	// model, it is that of a facet which looks split off.
	Worst r3.Vec
	// Residual is the surface model minus the roof, or nil.
	Residual *raster.Image
	// Footprint and Roofs are the building and its roof facets from above.
	Footprint, Roofs []Polygon
}

// Polygon is an anticlockwise outer ring and then its holes. A ring does not repeat its first corner.
type Polygon [][]r2.Vec

func polygons(region plan.Region) (found []Polygon) {
	for _, rings := range region.Pieces() {
		polygon := make(Polygon, len(rings))
		for i, ring := range rings {
			for _, s := range ring {
				polygon[i] = append(polygon[i], s[0])
			}
		}
		found = append(found, polygon)
	}
	return found
}

// Flagged reports whether an error is more likely than not.
func (r *Result) Flagged() bool { return r.Any >= 0.5 }

// Check judges each building of an area, and calls use with the results in file order, on the caller's goroutine.
// It works on all processors, in memory that does not grow with the number of buildings where the files can be
// streamed. A broken or uncovered building gets a result that says so; files that do not belong together give an
// error, which for a lack of overlap comes after the last result.
func Check(ctx context.Context, model *Model, area Area, use func(*Result) error) error {
	if model.isEmpty() {
		return errNoModel
	}
	if use == nil {
		return errors.New("a check needs a function for its results")
	}
	have := area.evidence()
	blocks, shaped := model.choose(1, have), model.choose(2, have)
	if blocks == nil && shaped == nil {
		return fmt.Errorf("the audit model needs %s", model.variants[0].Blocks.Needs()&^have)
	}
	wanted := feature.Surface // for the RMSE, even where the model has no use for it
	for _, v := range model.variants {
		wanted |= v.Blocks.Needs()
	}
	return pass{wanted: wanted, work: func(in inspection) (func() error, error) {
		v := shaped
		if in.building.IsBlock() {
			v = blocks
		}
		if v == nil && in.status == Checked {
			return nil, fmt.Errorf("the audit model was not trained on buildings of LoD %s; choose another level of detail", in.building.LoD)
		}
		s, err := in.describe(ctx, cmp.Or(v, shaped, blocks).Blocks)
		result := measure(in)
		if s != nil {
			err = v.judge(ctx, s, result)
		}
		return func() error { return use(result) }, err
	}}.run(ctx, area)
}

// measure returns the part of a result that needs no model.
func measure(in inspection) *Result {
	unknown := math.NaN()
	r := &Result{
		Building: in.building, Status: in.status, Reason: in.reason,
		Any: unknown, RMSE: unknown, Coverage: unknown, Worst: r3.Vec{X: unknown, Y: unknown, Z: unknown},
	}
	if in.subject == nil {
		return r
	}
	r.Watertight, r.Footprint = in.subject.Mesh.Watertight, polygons(in.subject.Outline)
	for _, roof := range in.subject.Plan.Roofs {
		r.Roofs = append(r.Roofs, polygons(roof.Region)...)
	}
	if heights := in.subject.Heights; heights != nil {
		if r.Coverage = heights.Coverage; in.status == Checked {
			r.RMSE, r.Residual = heights.RMSE(), heights.Residual()
		}
	}
	if roof, ok := in.subject.WorstRoof(); ok && in.status == Checked {
		centre := roof.Region.Centroid()
		r.Worst = r3.Vec{X: centre.X, Y: centre.Y, Z: roof.Height(centre)}
	}
	return r
}
