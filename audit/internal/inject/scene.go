package inject

import (
	"image"
	"math"
	"slices"

	"github.com/polder/polder/audit/internal/plan"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"
)

const (
	// surroundings is how far, in metres, the ground is rendered around each building.
	surroundings = 10
	bucketSize   = 64 // metres
)

type colour = r3.Vec

var (
	// Red, orange, brown and dark tiles, slate and zinc.
	tiles = []colour{{X: 165, Y: 90, Z: 70}, {X: 190, Y: 120, Z: 85}, {X: 125, Y: 95, Z: 80}, {X: 80, Y: 78, Z: 80}, {X: 95, Y: 102, Z: 115}, {X: 150, Y: 155, Z: 160}}
	// Bitumen, gravel and pale foil.
	flatCovers = []colour{{X: 85, Y: 85, Z: 88}, {X: 150, Y: 143, Z: 130}, {X: 190, Y: 192, Z: 195}}
	paving     = colour{X: 135, Y: 130, Z: 125}
	foliage    = colour{X: 75, Y: 105, Z: 60}
	solarPanel = colour{X: 40, Y: 48, Z: 75}
)

// patch is a surface that a sensor sees: a roof, its overhang, a chimney or a shed.
type patch struct {
	plan.Roof
	colour colour
}

// disc is a tree's crown or a gap in the heights.
type disc struct {
	centre      r2.Vec
	radius, top float64
}

// plot is a building as it really stands, with all that its model leaves out.
type plot struct {
	footprint, bounds r2.Box
	floor             float64
	unevenness        float64 // of the roofs, in metres
	patches           []patch
	trees, gaps       []disc
	skylights         []disc // their top is how far the laser gets below the roof
}

// scene holds the plots by place.
type scene struct {
	seed    uint64
	plots   []plot
	buckets map[image.Point][]int
	bounds  r2.Box
}

func newScene(plans []plan.Plan, seed uint64) *scene {
	s := &scene{seed: seed, buckets: map[image.Point][]int{}}
	for i, p := range plans {
		s.plots = append(s.plots, newChance(seed^scenery, uint64(i)).plot(p))
		s.bounds = s.bounds.Union(s.plots[i].bounds)
		eachBucket(s.plots[i].bounds, func(key image.Point) { s.buckets[key] = append(s.buckets[key], i) })
	}
	return s
}

func eachBucket(box r2.Box, visit func(image.Point)) {
	for x := math.Floor(box.Min.X / bucketSize); x*bucketSize <= box.Max.X; x++ {
		for y := math.Floor(box.Min.Y / bucketSize); y*bucketSize <= box.Max.Y; y++ {
			visit(image.Pt(int(x), int(y)))
		}
	}
}

// near returns the plots that reach into a box, in order.
func (s *scene) near(box r2.Box) (found []int) {
	eachBucket(box, func(key image.Point) { found = append(found, s.buckets[key]...) })
	slices.Sort(found)
	return slices.DeleteFunc(slices.Compact(found), func(i int) bool { return !plan.Overlap(box, s.plots[i].bounds) })
}

// weathered varies a colour's brightness by up to one share, and each of its channels by up to another.
func (c chance) weathered(base colour, brightness, tint float64) colour {
	vary := func(value float64) float64 { return value * c.between(1-tint, 1+tint) }
	return r3.Scale(c.between(1-brightness, 1+brightness), colour{X: vary(base.X), Y: vary(base.Y), Z: vary(base.Z)})
}

func (c chance) plot(p plan.Plan) plot {
	outline := p.Outline()
	pl := plot{footprint: outline.Bounds(0), bounds: outline.Bounds(surroundings), floor: p.Floor, unevenness: c.between(0.01, 0.12)}
	pitched := c.weathered(tiles[c.IntN(len(tiles))], 0.15, 0.06)
	flat := c.weathered(flatCovers[c.IntN(len(flatCovers))], 0.15, 0.06)
	overhang := max(0, c.between(-0.3, 0.45))
	for _, roof := range p.Roofs {
		cover := pitched
		if r2.Norm(roof.Slope) < 0.15 {
			cover = flat
		}
		cover = c.weathered(cover, 0.05, 0.01)
		roof.Z += 0.03 * c.NormFloat64()
		pl.patches = append(pl.patches, patch{roof, cover})
		for _, s := range roof.Region {
			if overhang > 0 && slices.Contains(outline, s) {
				eaves := strip(s, r2.Scale(overhang, s.Outward()))
				pl.patches = append(pl.patches, patch{plan.Roof{Region: eaves, Plane: roof.Plane}, cover})
			}
		}
	}
	c.addClutter(&pl, p, outline)
	if c.happens(0.1) {
		c.addNeighbour(&pl, p, outline)
	}
	c.addTreesAndGaps(&pl, p, outline)
	return pl
}

// addClutter adds what is too small to model: chimneys, vents, parapets, solar panels, and sheds against a wall.
func (c chance) addClutter(pl *plot, p plan.Plan, outline plan.Region) {
	side, ok := c.side(outline.Sides(), 0)
	if !ok {
		return
	}
	add := func(region plan.Region, plane plan.Plane, cover colour) {
		pl.patches = append(pl.patches, patch{plan.Roof{Region: region, Plane: plane}, cover})
	}
	density, parapet := c.between(0, 0.05), max(0, c.between(-0.6, 0.5))
	for _, roof := range p.Roofs {
		box := roof.Region.Bounds(0)
		for range int(density*box.Size().X*box.Size().Y + c.Float64()) {
			if centre := c.within(box); roof.Region.Contains(centre) {
				top := plan.Plane{Z: roof.Height(centre) + c.between(0.2, 1.6)}
				add(plan.Rectangle(centre, side.Outward(), c.between(0.3, 1.6), c.between(0.3, 1.2)), top, c.weathered(paving, 0.4, 0.1))
			}
		}
		if c.happens(0.06) {
			if panels, ok := c.inscribe(roof.Region, 1.5, 4, 0.2); ok {
				add(panels, plan.Plane{At: roof.At, Z: roof.Z + 0.2, Slope: roof.Slope}, solarPanel)
			}
		}
		for _, s := range roof.Region {
			if parapet > 0 && r2.Norm(roof.Slope) < 0.15 && slices.Contains(outline, s) {
				add(plan.Rectangle(s.At(0.5), s.Outward(), 0.4, s.Length()), plan.Plane{Z: roof.Z + parapet}, paving)
			}
		}
	}
	if c.happens(0.25) {
		depth := c.between(1, 3)
		centre := r2.Add(side.At(c.Float64()), r2.Scale(depth/2, side.Outward()))
		add(plan.Rectangle(centre, side.Outward(), depth, c.between(1, 3)), plan.Plane{Z: p.Floor + c.between(1, 2.2)}, c.weathered(paving, 0.4, 0.1))
	}
}

// addNeighbour carries the roofs on past a level side or a gable, as the next house of a terrace or the other half
// of a pair of sheds does when the city model lacks it.
func (c chance) addNeighbour(pl *plot, p plan.Plan, outline plan.Region) {
	side, ok := c.side(outline.Sides(), 2)
	if !ok {
		return
	}
	out, step := r2.Scale(c.between(3.5, 7), side.Outward()), 0.04*c.NormFloat64()
	cover := c.weathered(tiles[c.IntN(len(tiles))], 0.15, 0.06)
	for _, roof := range p.Roofs {
		roof.Z += step
		for _, s := range roof.Region {
			if liesOn(side, s) && math.Abs(r2.Dot(roof.Slope, side.Outward())) < 0.05 {
				pl.patches = append(pl.patches, patch{plan.Roof{Region: strip(s, out), Plane: roof.Plane}, cover})
			}
		}
	}
}

func (c chance) addTreesAndGaps(pl *plot, p plan.Plan, outline plan.Region) {
	for range int(outline.Length()/120 + c.Float64()) {
		s := outline[c.IntN(len(outline))]
		radius := c.between(1.5, 4)
		centre := r2.Add(s.At(c.Float64()), r2.Scale(radius*c.between(0.5, 1.4), s.Outward()))
		if !outline.Contains(centre) {
			pl.trees = append(pl.trees, disc{centre, radius, p.Floor + radius*c.between(1.5, 3.5)})
		}
	}
	for c.happens(0.3) {
		pl.skylights = append(pl.skylights, disc{c.within(outline.Bounds(0)), c.between(0.3, 0.7), c.between(0.3, 2)})
	}
	for c.happens(0.25) {
		pl.gaps = append(pl.gaps, disc{centre: c.within(outline.Bounds(2)), radius: c.between(0.4, 2)})
	}
}
