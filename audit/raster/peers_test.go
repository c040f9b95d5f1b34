//go:build peers

package raster

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/polder/polder/audit/internal/peer"

	"gonum.org/v1/gonum/floats"
)

type gdalView struct {
	Bounds            []float64
	EPSG              int
	Feet, JPEG, YCbCr bool
}

// GDAL reads its own files of many encodings, ours, and the real ones; we must see the same.
func TestPeerGDAL(t *testing.T) {
	folder := t.TempDir()
	links := map[string]string{
		"our_heights.tif": writeFile(t, Layout{testGrid, 1, 28992, false}),
		"our_image.tif":   writeFile(t, Layout{testGrid, 3, 0, true}),
	}
	t.Run("find real files", func(t *testing.T) {
		for _, path := range must(filepath.Glob(filepath.Join(sharedFolder(t), "*.tif"))) {
			links[filepath.Base(path)] = must(filepath.Abs(path))
		}
	})
	for name, path := range links {
		if err := os.Symlink(path, filepath.Join(folder, name)); err != nil {
			t.Fatal(err)
		}
	}
	python := exec.CommandContext(t.Context(), peer.Python(), "testdata/gdal_view.py", folder)
	python.Stderr = os.Stderr
	var views map[string]gdalView
	if err := json.Unmarshal(must(python.Output()), &views); err != nil || len(views) <= len(links) {
		t.Fatalf("GDAL saw %d files (error: %v)", len(views), err)
	}
	for path, view := range views {
		t.Run(filepath.Base(path), func(t *testing.T) {
			if compareWithGDAL(t, path, view); links[filepath.Base(path)] == "" {
				damage(t, must(os.ReadFile(path)))
			}
		})
	}
}

// damage changes bytes among the tags and the first block, in encodings that our writer cannot make.
func damage(t *testing.T, data []byte) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 400 {
		damaged := slices.Clone(data)
		for range 1 + random.IntN(3) {
			damaged[random.IntN(min(len(data), 1000))] = byte(random.IntN(1 << random.IntN(9)))
		}
		readAnyhow(t, damaged)
	}
}

func compareWithGDAL(t *testing.T, path string, view gdalView) {
	f := open(t, path)
	if view.EPSG == 7415 { // RD New with NAP heights, of which we give the horizontal part
		view.EPSG = 28992
	}
	if view.EPSG == 0 && f.CRS.Name == "EPSG:2154" { // GDAL does not look in the citation
		view.EPSG = 2154
	}
	minX, minY, maxX, maxY := f.Bounds()
	if !floats.EqualApprox([]float64{minX, minY, maxX, maxY}, view.Bounds, 1e-12) || f.CRS.EPSG != view.EPSG || f.CRS.Feet != view.Feet {
		t.Errorf("we see %+v in %+v, GDAL %+v", f.Grid, f.CRS, view)
	}
	got := slices.Concat(must(f.Read(f.rectangle())).Bands...)
	want := make([]float32, len(got))
	raw := must(os.ReadFile(strings.TrimSuffix(path, ".tif") + ".raw"))
	if must(binary.Decode(raw, binary.LittleEndian, want)) != len(raw) {
		t.Fatal("GDAL sees more bands")
	}
	mean := 0.0
	for i, v := range got {
		if isNaN(v) != isNaN(want[i]) {
			t.Fatalf("sample %d is %g, not %g", i, v, want[i])
		} else if !isNaN(v) {
			mean += math.Abs(float64(v-want[i])) / float64(len(got))
		}
	}
	// JPEG decoders round differently, and libjpeg interpolates the colour planes.
	tolerance := 0.0
	if view.YCbCr {
		tolerance = 2
	} else if view.JPEG {
		tolerance = 0.1
	}
	if view.JPEG {
		t.Logf("mean difference %.3f", mean)
	}
	if mean > tolerance {
		t.Errorf("samples differ by %g on average", mean)
	}
}
