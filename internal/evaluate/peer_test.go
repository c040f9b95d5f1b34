//go:build peers

package evaluate

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/polder/polder/internal/synth"
	"github.com/polder/polder/metrics"
)

func byPeer(t testing.TB, pair Pair) (counts [][]int64) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("PYTHON"), "python3"), "testdata/laspy_scores.py", pair.Truth, pair.Predicted).CombinedOutput()
	if err != nil || json.Unmarshal(out, &counts) != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return counts
}

func byPolder(t testing.TB, pair Pair) [][]int64 {
	t.Helper()
	result, err := Run(t.Context(), []Pair{pair}, Options{Classes: metrics.AHN()})
	if err != nil {
		t.Fatal(err)
	}
	return result.Confusion.Counts
}

func TestPeerCountsTheSameMatrix(t *testing.T) {
	b := townBatch(100)
	for i := 0; i < b.Len(); i += 5 {
		b.Class[i], b.Withheld[i/2] = uint8(i%71), i%3 == 0
	}
	pair := Pair{save(t, "a.laz", b), save(t, "b.laz", townBatch(100))}
	if ours, theirs := byPolder(t, pair), byPeer(t, pair); !reflect.DeepEqual(ours, theirs) {
		t.Errorf("got %v, and the peer %v", ours, theirs)
	}
}

func BenchmarkTenMillionPointsBesidePeer(b *testing.B) {
	path := filepath.Join(b.TempDir(), "town.laz")
	if err := (synth.Town{Width: 990}).Save(b.Context(), path); err != nil {
		b.Fatal(err)
	}
	for name, score := range map[string]func(testing.TB, Pair) [][]int64{"polder": byPolder, "laspy": byPeer} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				score(b, Pair{path, path})
			}
		})
	}
}
