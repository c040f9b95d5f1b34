package dgcnn

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/prepare"
	"github.com/polder/polder/metrics"
)

// Augmentation needs to know what a few classes are, where the scheme has them.
const otherCode, buildingCode, waterCode = 1, 6, 9

// sampler draws training samples in rounds. A round follows from the seed and its number alone, whatever the
// thread count, which is what lets a run resume.
type sampler struct {
	data       *dataset
	recipe     Recipe
	pages      []*page
	cumulative []float64 // of the pages' chances
	classOf    *[256]int8
	cutters    []*cutter
}

func newSampler(data *dataset, recipe Recipe, preparers []*preparer) *sampler {
	s := &sampler{data: data, recipe: recipe, pages: data.pages(), classOf: recipe.Config.Classes.Lookup()}
	for _, p := range preparers {
		s.cutters = append(s.cutters, &cutter{preparer: p, recipe: &s.recipe})
	}
	rare, total := s.rareClasses(), 0.0
	for _, p := range s.pages {
		total += p.site.weight * s.chance(p, rare)
		s.cumulative = append(s.cumulative, total)
	}
	return s
}

// A class counts as present on a page from this many points.
const presentPoints = 8

// rareClasses tells which classes are present on under a third of the pages.
func (s *sampler) rareClasses() []bool {
	rare := make([]bool, len(s.data.counts))
	for class := range rare {
		present := 0
		for _, p := range s.pages {
			if p.counts[class] >= presentPoints {
				present++
			}
		}
		rare[class] = present < len(s.pages)/3
	}
	return rare
}

// chance is how much a page is worth drawing. A bare field or open water teaches little; a shore teaches much.
func (s *sampler) chance(p *page, rare []bool) float64 {
	var labelled, squares, bonus float64
	present := 0
	for class, count := range p.counts {
		labelled, squares = labelled+float64(count), squares+float64(count)*float64(count)
		if count >= presentPoints {
			if present++; rare[class] {
				bonus = 0.7
			}
		}
	}
	if !s.recipe.Balance || labelled == 0 {
		return float64(p.thinned) * labelled / float64(p.points)
	}
	if present < 2 {
		bonus = 0
	}
	const ample = 16 * pageMetres * pageMetres
	impurity := 1 - squares/(labelled*labelled)
	return math.Sqrt(min(labelled, ample)) * (0.15 + 1.5*impurity + bonus)
}

// round returns at least one sample, in random order. Blocks are cut into several samples each, and a round has
// enough of them that a batch seldom holds two from one block.
func (s *sampler) round(ctx context.Context, number int) ([]*sample, error) {
	windows := min(4*s.recipe.Batch, 256)
	if s.recipe.Config.Preparation.Inputs == cloud.ThesisInputs {
		windows = s.recipe.Batch
	}
	var samples []*sample
	const attempts = 20
	for attempt := 0; attempt < attempts && len(samples) < s.recipe.Batch; attempt++ {
		cut := make([][]*sample, windows)
		var next atomic.Int64
		group, ctx := errgroup.WithContext(ctx)
		for _, c := range s.cutters {
			group.Go(func() (err error) {
				for i := int(next.Add(1)) - 1; i < windows && err == nil; i = int(next.Add(1)) - 1 {
					cut[i], err = s.draw(ctx, c, s.random(number, 1+attempt*windows+i))
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		samples = append(samples, slices.Concat(cut...)...)
	}
	if len(samples) == 0 {
		return nil, errors.New("the training clouds are too sparse or too small: hardly a block has enough labelled points")
	}
	s.random(number, 0).Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
	return samples, nil
}

func (s *sampler) random(round, stream int) *rand.Rand {
	const odd = 0x9E3779B97F4A7C15 // spreads neighbouring numbers over all bits
	return rand.New(rand.NewPCG(s.recipe.Seed*odd+uint64(round), (uint64(round)<<24+uint64(stream))*odd))
}

// draw prepares a block around a random point, and cuts it into samples.
func (s *sampler) draw(ctx context.Context, c *cutter, random *rand.Rand) (samples []*sample, err error) {
	target := random.Float64() * s.cumulative[len(s.pages)-1]
	p := s.pages[sort.Search(len(s.pages)-1, func(i int) bool { return s.cumulative[i] > target })]
	if c.buffer, err = s.data.cache.read(c.buffer, p.lowest); err != nil {
		return nil, err
	}
	centre := c.buffer[random.IntN(len(c.buffer))]
	x := p.at.X*pageSize + int64(centre.X) + random.Int64N(1000) - 500
	y := p.at.Y*pageSize + int64(centre.Y) + random.Int64N(1000) - 500
	a := noAugmentation()
	if s.recipe.Augment {
		a = drawAugmentation(random, p.site.density(), s.holds(p.site, x, y, waterCode), s.holds(p.site, x, y, buildingCode))
	}
	if err := s.gather(c, p.site, x, y, &a, random); err != nil {
		return nil, err
	}
	if water := s.classWriting(waterCode); a.drained && water != metrics.NoClass {
		c.window.Core = slices.DeleteFunc(c.window.Core, func(p prepare.Packed) bool { return p.Label == uint8(water) })
	}
	if len(c.window.Core) == 0 {
		return nil, nil
	}
	if s.recipe.Augment {
		a.alter(&c.window, uint8(s.classOf[otherCode]), random)
	}
	if err := c.prepare(ctx, s.recipe.Config.Preparation); err != nil {
		return nil, err
	}
	return c.cut(random), nil
}

func around(x, y int64, metres float64) cloud.Rect {
	return cloud.Rect{MinX: float64(x) / 1000, MinY: float64(y) / 1000, MaxX: float64(x) / 1000, MaxY: float64(y) / 1000}.Grow(metres)
}

func (s *sampler) classWriting(code uint8) int8 {
	if class := s.classOf[code]; class != metrics.NoClass && s.recipe.Config.Classes[class].Code == code {
		return class
	}
	return metrics.NoClass
}

// holds reports whether the block at (x, y) has points of the class that writes `code`.
func (s *sampler) holds(site *site, x, y int64, code uint8) (found bool) {
	if class := s.classWriting(code); class != metrics.NoClass {
		_ = site.pagesIn(around(x, y, s.recipe.Config.Preparation.BlockSize*0.7), func(p *page) error {
			found = found || p.counts[class] >= presentPoints
			return nil
		})
	}
	return found
}

// gather fills the cutter's window around (x, y), turned and thinned as the augmentation says.
func (s *sampler) gather(c *cutter, site *site, x, y int64, a *augmentation, random *rand.Rand) error {
	w, preparation := &c.window, s.recipe.Config.Preparation
	w.Core, w.Around = w.Core[:0], w.Around[:0]
	w.SetTile(site.extent, x, y)
	core := float32(1000 * (preparation.BlockSize/2 + preparation.Margin))
	outer := core + float32(1000*preparation.Context)
	reach := func(x, y float32) float32 { return float32(max(math.Abs(float64(x)), math.Abs(float64(y)))) }
	spread := float32(math.Abs(float64(a.xx)) + math.Abs(float64(a.xy))) // how far a turned unit square reaches
	radius := outer * spread / (a.xx*a.xx + a.xy*a.xy)

	return site.pagesIn(around(x, y, float64(radius)/1000), func(p *page) (err error) {
		dx, dy := int32(p.at.X*pageSize-x), int32(p.at.Y*pageSize-y)
		nearest := reach(a.place(dx+pageSize/2, dy+pageSize/2)) - spread*pageSize/2
		runs, keep := p.runs, a.keep
		if nearest >= outer {
			return nil
		} else if nearest >= core {
			runs, keep = []run{p.lowest}, a.keepContext
		}
		if c.buffer, err = s.data.cache.read(c.buffer, runs...); err != nil {
			return err
		}
		for _, q := range c.buffer {
			if keep < 1 && random.Float64() >= keep {
				continue
			}
			px, py := a.place(q.X+dx, q.Y+dy)
			if q.X, q.Y = int32(px), int32(py); a.hides(q, random) {
				continue
			}
			if distance := float32(max(q.X, -q.X, q.Y, -q.Y)); distance < core {
				w.Core = append(w.Core, q)
			} else if distance < outer {
				w.Around = append(w.Around, q)
			}
		}
		return nil
	})
}
