package survey

import (
	"errors"
	"fmt"
	"math"

	"github.com/polder/polder/audit/internal/feature"
	"github.com/polder/polder/audit/internal/plan"
	"github.com/polder/polder/audit/raster"
	"gonum.org/v1/gonum/spatial/r2"
)

// coarsest is the largest pixel, in metres, that still shows a roof's facets.
const coarsest = 1.001

// mosaic resamples GeoTIFF tiles. Where they overlap, the first with data wins.
type mosaic struct {
	files   []*raster.File
	sources []Source
	pixel   float64
	bands   int
}

// OpenDSM opens the tiles of a surface model.
func OpenDSM(paths []string) (Layer, error) {
	return open(paths, &mosaic{pixel: feature.HeightPixel, bands: 1})
}

// OpenOrtho opens the tiles of an orthophoto, whose first three bands are red, green and blue, or which is grey.
func OpenOrtho(paths []string) (Layer, error) {
	return open(paths, &mosaic{pixel: feature.ImagePixel, bands: 3})
}

func open(paths []string, m *mosaic) (Layer, error) {
	for _, path := range paths {
		file, err := raster.Open(path)
		if err != nil {
			return nil, errors.Join(err, m.Close())
		}
		m.files, m.sources = append(m.files, file), append(m.sources, Source{path, file.CRS.EPSG, plan.BoxOf(file.Grid)})
		if err := m.check(file); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", path, err), m.Close())
		}
	}
	return m, nil
}

func (m *mosaic) check(file *raster.File) error {
	switch pixel := max(file.PixelWidth, file.PixelHeight); {
	case file.CRS.Geographic || file.CRS.Feet:
		return errors.New("its coordinate system is not in metres; reproject it to the city model's, for instance with gdalwarp")
	case m.bands == 1 && file.Bands != 1:
		return fmt.Errorf("it has %d bands, so it is an image and not a surface model", file.Bands)
	case m.bands == 3 && file.Bits > 16:
		return fmt.Errorf("it has %d-bit samples, but an orthophoto has 8 or 16", file.Bits)
	case pixel > coarsest:
		return fmt.Errorf("its pixels are %.3g m wide, which hides the roofs' facets; the limit is 1 m", pixel)
	}
	return nil
}

func (m *mosaic) Sources() []Source { return m.sources }

func (m *mosaic) Close() (err error) {
	for _, file := range m.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

func (m *mosaic) Sample(box r2.Box) (sampled *raster.Image, err error) {
	for i, file := range m.files {
		if !plan.Overlap(box, m.sources[i].Bounds) {
			continue
		}
		if sampled == nil {
			sampled = raster.NewImage(plan.GridOver(box, m.pixel, r2.Vec{X: file.Left, Y: file.Top}), m.bands)
		}
		stored, err := file.Read(file.Window(sampled.Bounds()).Inset(-1))
		if err != nil {
			return nil, err
		}
		scale := 1.0
		if m.bands == 3 && file.Bits == 16 {
			scale = 255.0 / 65535
		}
		for band, samples := range sampled.Bands {
			from := stored.Bands[0]
			if len(stored.Bands) >= m.bands {
				from = stored.Bands[band]
			}
			resample(samples, sampled.Grid, from, stored.Grid, scale)
		}
	}
	return sampled, nil
}

// resample fills the gaps in to. Each pixel takes the mean of the source over a square of its own size or of a
// source pixel's, whichever is larger: an area mean when shrinking, and bilinear interpolation when enlarging.
func resample(to []float32, grid raster.Grid, from []float32, source raster.Grid, scale float64) {
	reachX, reachY := max(1, grid.PixelWidth/source.PixelWidth)/2, max(1, grid.PixelHeight/source.PixelHeight)/2
	for i := range to {
		if !math.IsNaN(float64(to[i])) {
			continue
		}
		centre := plan.Centre(grid, i)
		x, y := (centre.X-source.Left)/source.PixelWidth, (source.Top-centre.Y)/source.PixelHeight
		sum, weights := 0.0, 0.0
		for row := max(0, int(y-reachY)); row < source.Height && float64(row) < y+reachY; row++ {
			height := min(float64(row+1), y+reachY) - max(float64(row), y-reachY)
			for column := max(0, int(x-reachX)); column < source.Width && float64(column) < x+reachX; column++ {
				if value := float64(from[row*source.Width+column]); math.Abs(value) < largestSample {
					weight := height * (min(float64(column+1), x+reachX) - max(float64(column), x-reachX))
					sum, weights = sum+weight*value, weights+weight
				}
			}
		}
		if weights > reachX*reachY { // a quarter of the square
			to[i] = float32(scale * sum / weights)
		}
	}
}

// largestSample keeps out NaN, infinities, and the largest float where a file uses it for nodata without saying so.
const largestSample = 1e6
