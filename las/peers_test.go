//go:build peers

package las

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// runPeer runs a command of testdata/peer.py and returns the lines that it prints.
func runPeer(t *testing.T, args ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("PYTHON"), "python3"), append([]string{"testdata/peer.py"}, args...)...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	must(t, err)
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

// peerFiles collects files, and the points that the peers must find in each.
type peerFiles struct {
	dir         string
	paths, want []string
}

func (p *peerFiles) add(t *testing.T, name string, file, points []byte) {
	path := filepath.Join(p.dir, name)
	must(t, os.WriteFile(path, file, 0o600))
	p.paths, p.want = append(p.paths, path), append(p.want, fmt.Sprintf("%x", sha256.Sum256(points)))
}

func (p *peerFiles) check(t *testing.T, command ...string) {
	got := runPeer(t, append(command, p.paths...)...)
	if len(got) != len(p.want) {
		t.Fatalf("%v answers for %d of %d files", command, len(got), len(p.want))
	}
	for i := range got {
		if got[i] != p.want[i] {
			t.Errorf("%v on %s: %s", command, filepath.Base(p.paths[i]), got[i])
		}
	}
}

func TestPeersReadEveryFormatThatWeWrite(t *testing.T) {
	files := peerFiles{dir: t.TempDir()}
	for format := range uint8(11) {
		for _, n := range []int{0, 1, 2, chunkPoints + 1000} {
			file, points := sample(t, format, 3, n, LAZ)
			files.add(t, fmt.Sprintf("format%d_%d.laz", format, n), file, points)
			edited := rewritten(t, file, relabel(LAZ, "p"))
			files.add(t, fmt.Sprintf("format%d_%d_edited.laz", format, n), edited, pointsOf(t, rewritten(t, file, relabel(LAS, "p"))))
		}
	}
	files.check(t, "hash", "lazrs")
	files.check(t, "hash", "laszip")
}

func TestPeersWriteTheSameChunksAndWeReadThem(t *testing.T) {
	files := peerFiles{dir: t.TempDir()}
	for format := range uint8(11) {
		file, points := sample(t, format, 3, 20_000, LAS)
		files.add(t, fmt.Sprintf("format%d.las", format), file, points)
	}
	runPeer(t, append([]string{"compress"}, files.paths...)...)
	for format, path := range files.paths {
		plain, err := os.ReadFile(path)
		must(t, err)
		theirs, err := os.ReadFile(path + ".laz")
		must(t, err)
		if !bytes.Equal(pointsOf(t, theirs), pointsOf(t, plain)) {
			t.Errorf("format %d: we misread LASzip's file", format)
		}
		chunk := func(file []byte) []byte {
			c := openBytes(t, file).chunks[0]
			return file[c.Offset:][:c.Size]
		}
		if !bytes.Equal(chunk(theirs), chunk(rewritten(t, plain, Edit{Encoding: LAZ}))) {
			t.Errorf("format %d: our chunk differs from LASzip's", format)
		}
	}
}

func TestPeersAgreeOnItemsOfVersion1(t *testing.T) {
	files := peerFiles{dir: t.TempDir()}
	plain, points := sample(t, 1, 0, 20_000, LAS)
	files.add(t, "time.las", plain, points)
	runPeer(t, "compress_v1", files.paths[0])
	theirs, err := os.ReadFile(files.paths[0] + ".laz")
	must(t, err)
	if !bytes.Equal(pointsOf(t, theirs), points) {
		t.Error("we misread the point and time of version 1")
	}

	// LASzip cannot read the colours and extra bytes that lazrs writes in version 1, so it judges ours instead.
	file, points := sample(t, 2, 3, 20_000, LAZ)
	file = withItemVersions(t, file, 2, 1, 1)
	files.add(t, "colour.laz", file, points)
	files.check(t, "hash", "laszip")
}

func TestPeersAgreeOnItemsOfVersion4(t *testing.T) {
	files := peerFiles{dir: t.TempDir()}
	file, points := sample(t, 10, 3, 20_000, LAZ)
	files.add(t, "version4.laz", withItemVersions(t, file, 4, 4, 4, 4), points)
	files.check(t, "hash", "laszip")
}

func TestPeersReadTheRewrittenCorpus(t *testing.T) {
	all, copc := peerFiles{dir: t.TempDir()}, peerFiles{dir: t.TempDir()}
	for _, row := range corpus(t) {
		file, err := os.ReadFile(row["path"])
		must(t, err)
		want := pointsOf(t, rewritten(t, file, relabel(LAS, "p")))
		all.add(t, row["name"]+".laz", rewritten(t, file, relabel(LAZ, "p")), want)
		if row["copc"] == "yes" {
			copc.add(t, row["name"], rewritten(t, file, relabel(COPC, "p")), want)
		}
	}
	all.check(t, "hash", "lazrs")
	all.check(t, "hash", "laszip")
	copc.check(t, "hash", "laszip")
	copc.check(t, "copc")
}
