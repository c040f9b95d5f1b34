package cloudio

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/atomicfile"
)

func TestRewriteChangesClassesAndAddsDimensions(t *testing.T) {
	in, out := filepath.Join(t.TempDir(), "in.las"), filepath.Join(t.TempDir(), "out.las")
	points := &cloud.Points{X: []float64{1000.5, 1002}, Y: []float64{3, 4}, Z: []float64{5, 6}}
	if err := Write(t.Context(), in, points, []uint8{1, 2}, atomicfile.Options{}); err != nil {
		t.Fatal(err)
	}
	f, err := Open(t.Context(), in, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	err = f.Rewrite(t.Context(), out, atomicfile.Options{}, Edit{Extra: []string{"p"}, Fill: func(_ int64, c []uint8, e [][]float32) error {
		c[0], e[0][1] = 6, 0.5
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	got, err := ReadAll(t.Context(), out, Options{}, "p")
	if err != nil || !slices.Equal(got.X, points.X) || !slices.Equal(got.Class, []uint8{6, 2}) || got.Extra[0][1] != 0.5 {
		t.Fatal(got, err)
	}
}
