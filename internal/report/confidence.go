package report

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/metrics"
)

// Confidence follows a classification and remembers where it was unsure. It keeps a bounded map for each tile in
// progress and for the few least certain ones. Its zero value is ready, and it is safe for concurrent use.
type Confidence struct {
	mu       sync.Mutex
	tiles    map[string]*confidenceGrid
	finished []string // the tiles that still have their cells, the least certain first
}

const (
	maxCells = 1 << 18
	// Sums are whole numbers, so that the order in which regions finish does not show.
	confidenceUnit = 1 << 16
)

type confidenceSum struct{ units, points int64 }

func (s confidenceSum) plus(other confidenceSum) confidenceSum {
	return confidenceSum{s.units + other.units, s.points + other.points}
}

func (s confidenceSum) mean() metrics.Score {
	return metrics.Score(s.units) / confidenceUnit / metrics.Score(s.points)
}

type confidenceGrid struct {
	total confidenceSum
	level int // cells are 2^level metres wide
	cells map[[2]int64]confidenceSum
}

func (g *confidenceGrid) cellOf(x, y float64) [2]int64 {
	return [2]int64{int64(math.Floor(x)) >> g.level, int64(math.Floor(y)) >> g.level}
}

func (g *confidenceGrid) add(x, y float64, confidence float32) {
	cell, one := g.cellOf(x, y), confidenceSum{int64(confidence * confidenceUnit), 1}
	g.total, g.cells[cell] = g.total.plus(one), g.cells[cell].plus(one)
	for len(g.cells) > maxCells {
		coarser := map[[2]int64]confidenceSum{}
		for cell, sum := range g.cells {
			parent := [2]int64{cell[0] >> 1, cell[1] >> 1}
			coarser[parent] = coarser[parent].plus(sum)
		}
		g.cells, g.level = coarser, g.level+1
	}
}

// at returns NaN where no point was judged.
func (g *confidenceGrid) at(x, y float64) float32 { return float32(g.cells[g.cellOf(x, y)].mean()) }

// Observe takes the class probabilities of the indexed points of a tile, a row for each.
func (c *Confidence) Observe(tile string, points *cloud.Points, index []int32, probabilities []float32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tiles == nil {
		c.tiles = map[string]*confidenceGrid{}
	}
	if c.tiles[tile] == nil || c.tiles[tile].cells == nil {
		c.tiles[tile] = &confidenceGrid{cells: map[[2]int64]confidenceSum{}}
	}
	grid, classes := c.tiles[tile], len(probabilities)/max(1, len(index))
	for row, i := range index {
		grid.add(points.X[i], points.Y[i], slices.Max(probabilities[row*classes:][:classes]))
	}
}

// Finish says that a tile is done, or has failed, so that its map may be dropped.
func (c *Confidence) Finish(tile string, failed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if failed || c.tiles[tile] == nil || c.tiles[tile].total.points == 0 {
		delete(c.tiles, tile)
		return
	}
	c.finished = append(c.finished, tile)
	slices.SortFunc(c.finished, func(a, b string) int { return cmp.Or(cmp.Compare(c.mean(a), c.mean(b)), cmp.Compare(a, b)) })
	if len(c.finished) > mappedTiles {
		c.tiles[c.finished[mappedTiles]].cells = nil
		c.finished = c.finished[:mappedTiles]
	}
}

// mean is not defined for a tile that was not observed.
func (c *Confidence) mean(tile string) metrics.Score {
	if grid := c.tiles[tile]; grid != nil {
		return grid.total.mean()
	}
	return confidenceSum{}.mean()
}

func (c *Confidence) overallMean() metrics.Score {
	var total confidenceSum
	for grid := range maps.Values(c.tiles) {
		total = total.plus(grid.total)
	}
	return total.mean()
}
