package survey

import (
	"context"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/polder/polder/audit/internal/plan"
	"github.com/polder/polder/audit/raster"
	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
	"gonum.org/v1/gonum/spatial/r2"
)

func ramp(v r2.Vec) float64 { return 5 + 0.5*v.X - 0.25*v.Y }

func writeRamp(t *testing.T, box r2.Box, pixel float64) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "dsm.tif"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := raster.Write(file, raster.Layout{Grid: plan.GridOver(box, pixel, r2.Vec{}), Bands: 1}, func(tile *raster.Image) error {
		for i := range tile.Bands[0] {
			tile.Bands[0][i] = float32(ramp(plan.Centre(tile.Grid, i)))
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

func expectRamp(t *testing.T, layer Layer, tolerance float64) {
	t.Helper()
	got, err := layer.Sample(r2.NewBox(-6, -6, 6, 6))
	if err != nil {
		t.Fatal(err)
	}
	for i, z := range got.Bands[0] {
		if want := ramp(plan.Centre(got.Grid, i)); !(math.Abs(float64(z)-want) <= tolerance) {
			t.Fatalf("pixel %d is %v, want %v", i, z, want)
		}
	}
	if far, err := layer.Sample(r2.NewBox(900, 0, 910, 10)); far != nil || err != nil {
		t.Errorf("far away there is %v, %v", far, err)
	}
}

func TestTilesOfAnyPixelSizeGiveThePlane(t *testing.T) {
	// At the seam, a 1 m tile's outer quarter of a metre is not interpolated.
	for pixel, tolerance := range map[float64]float64{0.1: 1e-4, 0.5: 1e-4, 1: 0.126} {
		layer, err := OpenDSM([]string{writeRamp(t, r2.NewBox(-10, -10, 0, 10), pixel), writeRamp(t, r2.NewBox(0, -10, 10, 10), pixel)})
		if err != nil {
			t.Fatal(err)
		}
		expectRamp(t, layer, tolerance)
		layer.Close()
	}
}

func TestUnfitRastersAreRefused(t *testing.T) {
	path := writeRamp(t, r2.NewBox(0, 0, 50, 50), 5)
	if _, err := OpenDSM([]string{path}); err == nil || !strings.Contains(err.Error(), "5 m wide") {
		t.Error(err)
	}
	if _, err := OpenOrtho([]string{path}); err == nil || !strings.Contains(err.Error(), "32-bit") {
		t.Error(err)
	}
}

// writeRoof writes a roof under a tree and over the ground, with a pinhole.
func writeRoof(ctx context.Context, path string, classes [3]uint8) error {
	var points cloud.Points
	var codes []uint8
	grid := plan.GridOver(r2.NewBox(-8, -8, 8, 8), 0.5, r2.Vec{})
	for i := range grid.Width * grid.Height {
		v := plan.Centre(grid, i)
		for layer, z := range []float64{-10, ramp(v), 30} {
			if v != (r2.Vec{X: 0.25, Y: 0.25}) {
				points.X, points.Y, points.Z, codes = append(points.X, v.X), append(points.Y, v.Y), append(points.Z, z), append(codes, classes[layer])
			}
		}
	}
	return cloudio.Write(ctx, path, &points, codes, atomicfile.Options{})
}

func TestLidarShowsRoofsThroughTrees(t *testing.T) {
	classify := func(ctx context.Context, _, output string) error { return writeRoof(ctx, output, [3]uint8{2, 6, 1}) }
	for _, classes := range [][3]uint8{{2, 6, 5}, {2, 1, 1}} {
		path := filepath.Join(t.TempDir(), "roof.las")
		if err := writeRoof(t.Context(), path, classes); err != nil {
			t.Fatal(err)
		}
		if _, err := OpenLidar(t.Context(), []string{path}, cloudio.Options{}, nil); (err == nil) != (classes[1] == 6) {
			t.Errorf("classes %v and no classifier: %v", classes, err)
		}
		layer, err := OpenLidar(t.Context(), []string{path}, cloudio.Options{}, classify)
		if err != nil {
			t.Fatal(err)
		}
		expectRamp(t, layer, 0.002)
	}
}
