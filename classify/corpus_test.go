package classify

// Public files, from the folder that POLDER_DATA names.

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/synth"
)

func dataPath(t *testing.T, name string) string {
	root := os.Getenv("POLDER_DATA")
	if root == "" {
		t.Skip("set POLDER_DATA to the folder of public sample data")
	}
	return filepath.Join(root, name)
}

func TestEveryOrdinaryFileClassifiesOrIsInDegrees(t *testing.T) {
	// Most of these files are sparse, with a block for every few points; the model's size is beside the point.
	c := newClassifier(t, Options{Models: []*dgcnn.Model{smallModel(1)}})
	results, _ := c.Tiles(t.Context(), []string{dataPath(t, "las-formats")}, t.TempDir(), TilesOptions{Alone: true})
	if len(results) < 90 {
		t.Fatalf("only %d files were tried", len(results))
	}
	for _, result := range results {
		if result.Err == nil {
			checkOnlyClassesChanged(t, result.Input, result.Output)
		} else if info := must(cloudio.Describe(t.Context(), result.Input, cloudio.Options{})); !strings.HasPrefix(info.Units, "degrees") {
			t.Error(result.Err)
		}
	}
}

func TestARealTileCutInFourHasNoSeam(t *testing.T) {
	path := dataPath(t, "lidar/val/ahn3_amsterdam_west_2386_9702.laz")
	c, all := newClassifier(t, Options{}), must(cloudio.ReadAll(t.Context(), path, cloudio.Options{}))
	whole, extent := labelFile(t, c, path, withProbabilities), all.Extent()
	s, output := sheet{folder: t.TempDir(), indices: make([][]int, 4)}, t.TempDir()
	for i := range all.X {
		quarter := 0
		for axis, v := range []float64{all.X[i], all.Y[i]} {
			if v > (extent.Min[axis]+extent.Max[axis])/2 {
				quarter |= 1 << axis
			}
		}
		s.indices[quarter] = append(s.indices[quarter], i)
	}
	for i, indices := range s.indices {
		save(t, s.tile(s.folder, i), pick(&synth.Scan{Points: all.Points, Codes: all.Class}, indices))
	}
	s.statuses(t, c, output, TilesOptions{FileOptions: withProbabilities})
	for i, indices := range s.indices {
		if !load(t, s.tile(output, i)).equal(whole.pick(indices)) {
			t.Errorf("quarter %d differs from the whole", i)
		}
	}
}
