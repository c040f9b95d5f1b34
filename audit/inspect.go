package audit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/internal/facet"
	"github.com/polder/polder/audit/internal/feature"
	"github.com/polder/polder/audit/internal/survey"
	"github.com/polder/polder/internal/inorder"
)

// Status says whether a building could be judged.
type Status string

// The statuses.
const (
	Checked   Status = "checked"
	Broken    Status = "broken"    // its geometry is missing or unusable
	Uncovered Status = "uncovered" // a raster has data for under half of its roof
)

const minCoverage = 0.5

// inspection is a building with its facets and its share of the surveys.
type inspection struct {
	building *citymodel.Building
	subject  *feature.Subject // nil if broken
	status   Status
	reason   string
	reached  feature.Evidence // the surveys that have any data for the roof
}

func inspect(b *citymodel.Building, layers []layer) (inspection, error) {
	in := inspection{building: b, status: Checked}
	mesh, fault := facet.New(b)
	if fault == nil {
		in.subject, fault = feature.NewSubject(mesh)
	}
	if fault != nil {
		in.status, in.reason, layers = Broken, fault.Error(), nil
	}
	for _, l := range layers {
		sampled, err := l.Sample(in.subject.Outline.Bounds(feature.Margin))
		coverage := 0.0
		switch {
		case err != nil:
			return in, err
		case sampled == nil:
		case l.kind == feature.Surface:
			in.subject.SetHeights(sampled)
			coverage = in.subject.Heights.Coverage
		default:
			in.subject.SetImage(sampled)
			coverage = in.subject.Image.Coverage
		}
		if coverage > 0 {
			in.reached |= l.kind
		}
		if coverage < minCoverage && in.status == Checked {
			in.status, in.reason = Uncovered, fmt.Sprintf("the %s covers %d%% of its roof", l.name, int(100*coverage))
		}
	}
	return in, nil
}

// pass is one run over an area's buildings.
type pass struct {
	wanted feature.Evidence
	// skip, if set, passes over a building before any work is done on it.
	skip func(*citymodel.Building) bool
	// work runs on several goroutines. What it returns is called in file order, on the goroutine of the pass.
	work func(inspection) (finish func() error, err error)
}

// tally finds out whether the files of a pass belong together at all.
type tally struct {
	models  survey.Source // the first file and its coordinate system; the bounds of all buildings
	reached feature.Evidence
	usable  int
	broken  string // why the first broken building is so
}

func (t *tally) add(in inspection) {
	if in.subject == nil {
		t.broken = cmp.Or(t.broken, in.building.ID+": "+in.reason)
		return
	}
	t.usable++
	t.reached |= in.reached
	t.models.Bounds = t.models.Bounds.Union(in.subject.Outline.Bounds(0))
}

func (t *tally) verdict(layers []layer) error {
	if t.usable == 0 && t.broken != "" {
		return fmt.Errorf("%s: no building can be used (%s)", t.models.Path, t.broken)
	}
	for _, l := range layers {
		if t.usable > 0 && t.reached&l.kind == 0 {
			return fmt.Errorf("no overlap: the %s %s has no data under any building of %s; check that both are of the same place and coordinate system",
				l.name, describeBounds(l.Sources()[0]), describeBounds(t.models))
		}
	}
	return nil
}

func (p pass) run(ctx context.Context, area Area) error {
	layers, err := area.open(ctx, p.wanted)
	for _, l := range layers {
		defer l.Close()
	}
	if err != nil {
		return err
	}
	// One building can take as long as a hundred others, which must not have to wait for it.
	queue := inorder.New(ctx, inorder.NewSlots(32*runtime.GOMAXPROCS(0)))
	defer queue.Close()
	t := tally{models: survey.Source{Path: area.Models[0]}}
	for _, path := range area.Models {
		checked := 0
		for b, err := range citymodel.ReadContext(ctx, path, area.LoD) {
			if err == nil && b.EPSG != checked {
				checked, t.models.EPSG = b.EPSG, cmp.Or(t.models.EPSG, b.EPSG)
				err = checkSystems(path, b.EPSG, t.models, layers)
			}
			if err == nil && (p.skip == nil || !p.skip(b)) {
				err = queue.Add(p.job(b, layers, &t))
			}
			if err = cmp.Or(ctx.Err(), err); err != nil {
				return err
			}
		}
	}
	if err := queue.Flush(); err != nil {
		return err
	}
	return t.verdict(layers)
}

func (p pass) job(b *citymodel.Building, layers []layer, t *tally) inorder.Job {
	var in inspection
	var finish func() error
	return inorder.Job{
		Bytes: memoryFor(b, layers),
		Work: func() (err error) {
			if in, err = inspect(b, layers); err == nil {
				finish, err = p.work(in)
			}
			if err != nil {
				return fmt.Errorf("building %s: %w", b.ID, err)
			}
			return nil
		},
		Finish: func() error {
			t.add(in)
			return finish()
		},
	}
}

// memoryFor estimates the bytes that a building's inspection holds.
func memoryFor(b *citymodel.Building, layers []layer) int {
	const perCorner, perSquareMetre = 300, 500 // the second for each survey
	west, south, east, north, corners := math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1), 0
	for _, face := range b.Faces {
		for _, ring := range face.Rings {
			for _, v := range ring {
				west, south, east, north, corners = min(west, v.X), min(south, v.Y), max(east, v.X), max(north, v.Y), corners+1
			}
		}
	}
	side := func(extent float64) int { return int(max(0, min(extent, facet.MaxExtent))) + 2*feature.Margin }
	return perCorner*corners + perSquareMetre*len(layers)*side(east-west)*side(north-south)
}
