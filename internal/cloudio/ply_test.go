package cloudio

import (
	"fmt"
	"strings"
	"testing"
)

const (
	asciiPLY = "ply\r\nformat ascii 1.0\r\ncomment made up\r\nelement vertex 2\r\nproperty float x\r\nproperty float y\r\n" +
		"property float z\r\nproperty float scalar_Classification\r\nproperty uchar red\r\n" +
		"element face 1\r\nproperty list uchar int vertex_indices\r\nend_header\r\n1.50 -2 3 2.0 255\r\n4 5 6 1 0\r\n3 0 1 1\r\n"
	bigEndianPLY = "ply\nformat binary_big_endian 1.0\nelement vertex 1\nproperty float x\nproperty short y\nproperty uint z\n" +
		"element face 1\nproperty uchar f\nend_header\n\x3f\xc0\x00\x00\xff\xfe\x00\x00\x00\x03F"
)

func TestPLYIsReadAndRewrittenAroundItsFaces(t *testing.T) {
	for content, want := range map[string]string{
		asciiPLY: strings.NewReplacer("red\r\n", "red\r\nproperty float p\n", "2.0 255\r", "6 255 0.5", "1 0\r", "7 0 1.5").Replace(asciiPLY),
		bigEndianPLY: strings.NewReplacer("z\n", "z\nproperty uchar classification\nproperty float p\n", "F", "\x06\x3f\x00\x00\x00F").
			Replace(bigEndianPLY),
	} {
		in := fileWith(t, "a.ply", content)
		b, err := ReadAll(t.Context(), in, Options{})
		must(t, err)
		out, err := relabelled(t, in, Options{}, "b.ply", "p")
		must(t, err)
		if got := contentOf(t, out); got != want || fmt.Sprint(b.X[0], b.Y[0], b.Z[0]) != "1.5 -2 3" {
			t.Errorf("read %v and wrote %q, want %q", b.Points, got, want)
		}
	}
}

func TestBadPLYNamesTheCause(t *testing.T) {
	for content, cause := range map[string]string{
		strings.Replace(bigEndianPLY, "vertex 1", "vertex 4000000000000", 1): "cut short",
		strings.Replace(bigEndianPLY, "\x3f\xc0", "\x7f\xc0", 1):             "vertex 1, property \"x\"",
		strings.Replace(bigEndianPLY, "short y", "list uchar int y", 1):      "single number",
		strings.Replace(bigEndianPLY, "short y", "short w", 1):               "x, y and z",
		asciiPLY[:strings.Index(asciiPLY, "4 5 6")]:                          "cut short",
		asciiPLY[:50]: "header does not end",
	} {
		_, err := Open(t.Context(), fileWith(t, "a.ply", content), Options{})
		wantError(t, err, "a.ply", cause)
	}
}

func FuzzPLY(f *testing.F) {
	f.Add(asciiPLY)
	f.Add(bigEndianPLY)
	fuzzTable(f, "a.ply")
}
