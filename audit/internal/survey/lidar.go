package survey

import (
	"context"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"

	"github.com/polder/polder/audit/internal/feature"
	"github.com/polder/polder/audit/internal/plan"
	"github.com/polder/polder/audit/raster"
	"github.com/polder/polder/internal/cloudio"
	"gonum.org/v1/gonum/spatial/r2"
)

// Classifier writes a copy of a cloud in which buildings have class code 6.
type Classifier func(ctx context.Context, input, output string) error

// A pixel takes its height from its points of the highest rank: so roofs show through trees, and ground does not
// pull the eaves down. Vegetation, noise and unclassified points have no rank.
const (
	rankGround = 1 + iota
	rankBuilding
)

var ranks = [256]uint8{2: rankGround, 9: rankGround, 11: rankGround, 17: rankGround, 26: rankGround, 6: rankBuilding}

// cell sums whole millimetres, so that the order of the points does not matter.
type cell struct {
	sum   int64
	top   int32
	count uint16
	rank  uint8
}

func (c *cell) add(z float64, rank uint8) {
	millimetres := int32(math.Round(z * 1000))
	if rank > c.rank {
		*c = cell{top: millimetres, rank: rank}
	}
	if rank == c.rank && c.count < math.MaxUint16 {
		c.sum, c.top, c.count = c.sum+int64(millimetres), max(c.top, millimetres), c.count+1
	}
}

// height returns the mean, or the top where points on a wall would pull the mean down.
func (c *cell) height() float32 {
	const widestSpread = 400 // millimetres
	mean := float32(c.sum) / float32(c.count)
	if float32(c.top)-mean > widestSpread {
		return float32(c.top) / 1000
	}
	return mean / 1000
}

const blockShift = 6 // blocks of 64 × 64 pixels

// sparse is an endless grid with a corner at the origin, which takes memory only where it has values.
type sparse[T any] map[image.Point]*[1 << (2 * blockShift)]T

func locate(x, y float64) (block image.Point, index int) {
	const mask = 1<<blockShift - 1
	column, row := int(math.Floor(x/feature.HeightPixel)), int(math.Floor(y/feature.HeightPixel))
	return image.Pt(column>>blockShift, row>>blockShift), row&mask<<blockShift | column&mask
}

// lidar is a surface model made from clouds.
type lidar struct {
	heights sparse[float32]
	sources []Source
}

// OpenLidar grids clouds into a surface model of buildings and ground. A cloud with no building points is first
// handed to classify.
func OpenLidar(ctx context.Context, paths []string, options cloudio.Options, classify Classifier) (Layer, error) {
	paths, err := cloudio.Expand(paths...)
	if err != nil {
		return nil, err
	}
	l := &lidar{heights: sparse[float32]{}}
	for _, path := range paths {
		tile, err := gridCloud(ctx, path, options)
		if err == nil && !tile.classified {
			tile, err = gridClassified(ctx, path, options, classify)
		}
		if err != nil {
			return nil, err
		}
		l.sources = append(l.sources, Source{path, tile.EPSG, tile.Bounds})
		l.merge(tile.cells)
	}
	return l, nil
}

type gridded struct {
	Source
	cells      sparse[cell]
	classified bool
}

func gridCloud(ctx context.Context, path string, options cloudio.Options) (gridded, error) {
	file, err := cloudio.Open(ctx, path, options)
	if err != nil {
		return gridded{}, err
	}
	defer file.Close()
	g := gridded{cells: sparse[cell]{}}
	g.EPSG, g.Bounds = file.EPSG, r2.NewBox(file.Min[0], file.Min[1], file.Max[0], file.Max[1])
	var key image.Point
	var block *[1 << (2 * blockShift)]cell
	err = file.Scan(ctx, func(batch *cloudio.Batch) error {
		for i, class := range batch.Class {
			if ranks[class] == 0 || batch.Withheld != nil && batch.Withheld[i] {
				continue
			}
			next, index := locate(batch.X[i], batch.Y[i])
			if block == nil || next != key {
				if key, block = next, g.cells[next]; block == nil {
					block = new([1 << (2 * blockShift)]cell)
					g.cells[key] = block
				}
			}
			block[index].add(batch.Z[i], ranks[class])
			g.classified = g.classified || ranks[class] == rankBuilding
		}
		return nil
	})
	return g, err
}

func gridClassified(ctx context.Context, path string, options cloudio.Options, classify Classifier) (gridded, error) {
	if classify == nil {
		return gridded{}, fmt.Errorf("%s: no point has the building class (6); classify the cloud first", path)
	}
	folder, err := os.MkdirTemp("", "polder-audit-")
	if err != nil {
		return gridded{}, err
	}
	defer os.RemoveAll(folder)
	classified := filepath.Join(folder, "classified.laz")
	if err := classify(ctx, path, classified); err != nil {
		return gridded{}, err
	}
	return gridCloud(ctx, classified, cloudio.Options{Units: options.Units})
}

// merge adds a tile. Where tiles overlap, the higher surface wins.
func (l *lidar) merge(cells sparse[cell]) {
	for key, block := range cells {
		heights := l.heights[key]
		if heights == nil {
			heights = new([1 << (2 * blockShift)]float32)
			for i := range heights {
				heights[i] = float32(math.NaN())
			}
			l.heights[key] = heights
		}
		for i := range block {
			if block[i].count > 0 && !(heights[i] > block[i].height()) {
				heights[i] = block[i].height()
			}
		}
		delete(cells, key)
	}
}

func (l *lidar) Sources() []Source { return l.sources }
func (l *lidar) Close() error      { return nil }

func (l *lidar) Sample(box r2.Box) (*raster.Image, error) {
	sampled, reached := raster.NewImage(plan.GridOver(box, feature.HeightPixel, r2.Vec{}), 1), false
	for i := range sampled.Bands[0] {
		centre := plan.Centre(sampled.Grid, i)
		if key, index := locate(centre.X, centre.Y); l.heights[key] != nil {
			sampled.Bands[0][i], reached = l.heights[key][index], true
		}
	}
	if !reached {
		return nil, nil
	}
	sampled.Bands[0] = closePinholes(sampled.Bands[0], sampled.Width)
	return sampled, nil
}

// closePinholes interpolates the single empty pixels that a cloud of under about 10 points/m² leaves in a roof,
// along the direction in which their neighbours differ least.
func closePinholes(heights []float32, width int) []float32 {
	closed := append([]float32(nil), heights...)
	for i := width + 1; i < len(heights)-width-1; i++ {
		if !math.IsNaN(float64(heights[i])) {
			continue
		}
		least := float32(1.5)
		for _, step := range [4]int{1, width, width - 1, width + 1} {
			a, b := heights[i-step], heights[i+step]
			if difference := max(a-b, b-a); difference < least {
				closed[i], least = (a+b)/2, difference
			}
		}
	}
	return closed
}
