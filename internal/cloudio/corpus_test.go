package cloudio

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestCorpusHasItsManifestsUnitsAndSums(t *testing.T) {
	root := os.Getenv("POLDER_DATA")
	if root == "" {
		t.Skip("set POLDER_DATA to the folder that holds las-formats")
	}
	manifest, err := os.ReadFile(filepath.Join(root, "las-formats", "manifest.tsv"))
	must(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(manifest)), "\n")[1:] {
		row := strings.Split(line, "\t")
		name, sums, crs := row[0], strings.Join(row[9:12], " "), row[12]
		switch name { // the manifest goes by the code of the system, which the coordinates of these two belie
		case "pdal_split_1_v11_pf1.laz":
			crs = "[metre]"
		case "pdal_mvk_thin_v12_pf1.las":
			crs = "[US survey foot]"
		}
		f, err := Open(t.Context(), filepath.Join(root, "las-formats", name), Options{})
		if strings.Contains(strings.ToLower(crs), "[degree]") {
			wantError(t, err, name, "degrees", "reproject")
			continue
		}
		must(t, err)
		units := map[bool]string{strings.Contains(crs, "[foot]"): "feet", strings.Contains(crs, "[US survey foot]"): "US survey feet"}[true]
		if units == "" && crs != "none" {
			units = "metres"
		}
		if !strings.HasPrefix(f.Units, units) {
			t.Errorf("%s is in %s, not %s", name, crs, f.Units)
		}
		b, err := f.ReadAll(t.Context())
		must(t, err)
		if got := sum(b.Intensity) + " " + sum(b.Class) + " " + sum(b.Return); got != sums {
			t.Errorf("%s: sums %s, want %s", name, got, sums)
		}
		f.Close()
	}
}

func sum[T uint8 | uint16](values []T) string {
	total := 0
	for _, v := range values {
		total += int(v)
	}
	return strconv.Itoa(total)
}
