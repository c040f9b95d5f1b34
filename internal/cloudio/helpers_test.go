package cloudio

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/polder/polder/internal/atomicfile"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got error %v, want one with %q", err, word)
		}
	}
}

func fileWith(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func contentOf(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// scene has every attribute, and coordinates in the millions that all formats hold exactly.
func scene(n int) *Batch {
	random := rand.New(rand.NewPCG(1, 2))
	b := &Batch{}
	b.resize(n, 0)
	for i := range n {
		b.X[i], b.Y[i], b.Z[i] = 500_000+float64(i)/8, 5_800_000+float64(random.IntN(8000))/8, float64(random.IntN(800))/8-10
		b.Intensity[i], b.Return[i], b.Returns[i] = uint16(2+random.IntN(65534)), uint8(1+i%3), 3
		b.Class[i], b.Withheld[i] = uint8(random.IntN(256)), i%7 == 0
	}
	return b
}

func saved(t testing.TB, name string, b *Batch) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, WriteBatches(t.Context(), path, WriteOptions{}, func(emit func(*Batch) error) error { return emit(b) }))
	return path
}

// relabelled gives point i the class 6+i%100 and the value i+0.5 in each extra dimension.
func relabelled(t testing.TB, path string, opts Options, name string, extra ...string) (string, error) {
	f, err := Open(t.Context(), path, opts)
	if err != nil {
		return "", err
	}
	defer f.Close()
	out := filepath.Join(t.TempDir(), name)
	return out, f.Rewrite(t.Context(), out, atomicfile.Options{}, Edit{Extra: extra, Fill: func(first int64, classes []uint8, extra [][]float32) error {
		for i := range classes {
			classes[i] = uint8(6 + (first+int64(i))%100)
			for d := range extra {
				extra[d][i] = float32(first+int64(i)) + 0.5
			}
		}
		return nil
	}})
}
