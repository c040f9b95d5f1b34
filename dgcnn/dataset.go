package dgcnn

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"maps"
	"math/bits"
	"slices"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/prepare"
	"github.com/polder/polder/metrics"
)

const (
	pageMetres = 32
	pageSize   = pageMetres * 1000
	noLabel    = 255
)

// bufferedPoints is how many points are gathered in memory before they go to the cache.
var bufferedPoints = 4 << 20

// dataset is a set of clouds in a cache. Memory holds only a summary of each page, about 0.4 MB for a km².
type dataset struct {
	cache  *cache
	sites  []*site
	counts []int64 // of points, by class
}

// site is one cloud. Each stands alone, since two may be in different coordinate systems.
type site struct {
	name   string
	weight float64
	extent cloud.Extent
	pages  map[prepare.Square]*page
	order  []*page
	points int64
	area   float64
}

func (s *site) density() float64 { return float64(s.points) / s.area }

// page is a square of a site. Its points are relative to its lower corner.
type page struct {
	site     *site
	at       prepare.Square
	runs     []run
	lowest   run // see prepare.Lowest
	points   int
	thinned  int     // about how many points a thinning to 1 m leaves
	counts   []int32 // by class
	occupied [pageMetres]uint32
	checksum uint32
}

func loadDataset(ctx context.Context, sources []Source, classes metrics.Classes, c *cache, threads int, loaded func()) (*dataset, error) {
	d := &dataset{cache: c, counts: make([]int64, len(classes))}
	for _, source := range sources {
		s := &site{name: source.Path, weight: source.Weight, pages: map[prepare.Square]*page{}}
		w := siteWriter{site: s, cache: c, labels: classes.Lookup(), waiting: map[prepare.Square][]prepare.Packed{}}
		if err := source.scan(ctx, threads, func(b *cloudio.Batch) error { return w.add(ctx, b) }); err != nil {
			return nil, err
		}
		if err := w.flush(); err != nil {
			return nil, err
		}
		if err := d.summarise(ctx, s); err != nil {
			return nil, err
		}
		if s.points > 0 {
			d.sites = append(d.sites, s)
		}
		loaded()
	}
	return d, nil
}

// siteWriter sorts a stream of points into pages.
type siteWriter struct {
	site     *site
	cache    *cache
	labels   *[256]int8
	waiting  map[prepare.Square][]prepare.Packed
	buffered int
	started  bool
}

func (w *siteWriter) add(ctx context.Context, batch *cloudio.Batch) error {
	index, err := prepare.NewIndex(ctx, &batch.Points, pageMetres)
	if err != nil {
		return err
	}
	for _, at := range index.Squares() {
		points, sources := index.Square(at)
		kept := w.waiting[at]
		for i, p := range points {
			code := batch.Class[sources[i]]
			// Noise and withheld points are left out, as they are when classifying. Other codes without a class
			// stay as context.
			if metrics.IsNoise(code) && w.labels[code] == metrics.NoClass || batch.Withheld != nil && batch.Withheld[sources[i]] {
				continue
			}
			p.Label = uint8(w.labels[code])
			kept = append(kept, p)
			w.extend(batch, sources[i])
		}
		if len(kept) > 0 {
			w.waiting[at] = kept
		}
	}
	if w.buffered += batch.Len(); w.buffered >= bufferedPoints {
		return w.flush()
	}
	return nil
}

func (w *siteWriter) extend(batch *cloudio.Batch, i int32) {
	e := &w.site.extent
	for axis, v := range [3]float64{batch.X[i], batch.Y[i], batch.Z[i]} {
		if !w.started || v < e.Min[axis] {
			e.Min[axis] = v
		}
		if !w.started || v > e.Max[axis] {
			e.Max[axis] = v
		}
	}
	w.started = true
}

func (w *siteWriter) flush() error {
	for at, points := range w.waiting {
		r, err := w.cache.write(points)
		if err != nil {
			return err
		}
		if w.site.pages[at] == nil {
			w.site.pages[at] = &page{site: w.site, at: at}
		}
		w.site.pages[at].runs = append(w.site.pages[at].runs, r)
	}
	clear(w.waiting)
	w.buffered = 0
	return nil
}

func (d *dataset) summarise(ctx context.Context, s *site) (err error) {
	var (
		points []prepare.Packed
		cover  prepare.Cover
	)
	for _, at := range slices.SortedFunc(maps.Keys(s.pages), prepare.Square.Compare) {
		if err := ctx.Err(); err != nil {
			return err
		}
		p := s.pages[at]
		if points, err = d.cache.read(points, p.runs...); err != nil {
			return err
		}
		if p.lowest, err = d.cache.write(prepare.Lowest(points)); err != nil {
			return err
		}
		p.points, p.counts, p.checksum = len(points), make([]int32, len(d.counts)), crc32.ChecksumIEEE(bytesOf(points))
		var levels [pageMetres][pageMetres]uint64 // a bit for each metre of height, wrapping around
		for _, q := range points {
			x, y := q.X/1000, q.Y/1000
			levels[y][x] |= 1 << (q.Z >> 10 & 63)
			p.occupied[y] |= 1 << x
			if q.Label != noLabel {
				p.counts[q.Label]++
				d.counts[q.Label]++
			}
		}
		for y := range levels {
			for _, column := range levels[y] {
				p.thinned += bits.OnesCount64(column)
			}
		}
		s.order, s.points, s.area = append(s.order, p), s.points+int64(len(points)), s.area+cover.Area(points)
	}
	return nil
}

// pagesIn calls visit with the pages that touch an area, in order.
func (s *site) pagesIn(area cloud.Rect, visit func(*page) error) error {
	low := prepare.SquareAt(cloud.Millimetres(area.MinX), cloud.Millimetres(area.MinY), pageSize)
	high := prepare.SquareAt(cloud.Millimetres(area.MaxX), cloud.Millimetres(area.MaxY), pageSize)
	for y := low.Y; y <= high.Y; y++ {
		for x := low.X; x <= high.X; x++ {
			if p := s.pages[prepare.Square{X: x, Y: y}]; p != nil {
				if err := visit(p); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (d *dataset) pages() (all []*page) {
	for _, s := range d.sites {
		all = append(all, s.order...)
	}
	return all
}

func (d *dataset) labelled() (points int64) {
	for _, count := range d.counts {
		points += count
	}
	return points
}

// digest changes with the points, their labels and the weights, and not with the files' names.
func (d *dataset) digest() string {
	hash := sha256.New()
	for _, p := range d.pages() {
		fmt.Fprintln(hash, p.site.weight, p.at, p.checksum)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
