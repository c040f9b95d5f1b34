package las

import (
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func dataPath(t testing.TB, name string) string {
	root := os.Getenv("POLDER_DATA")
	if root == "" {
		t.Skip("set POLDER_DATA to the folder of public sample data")
	}
	return filepath.Join(root, name)
}

// corpus returns the rows of the manifest of public sample files, with each file's place under "path".
func corpus(t testing.TB) []map[string]string {
	t.Helper()
	f, err := os.Open(dataPath(t, "las-formats/manifest.tsv"))
	must(t, err)
	defer f.Close()
	table := csv.NewReader(f)
	table.Comma, table.LazyQuotes = '\t', true
	lines, err := table.ReadAll()
	must(t, err)
	var rows []map[string]string
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, column := range lines[0] {
			row[column] = line[i]
		}
		row["path"] = dataPath(t, "las-formats/"+row["name"])
		rows = append(rows, row)
	}
	return rows
}

func TestCorpusGivesItsHashesBeforeAndAfterRewriting(t *testing.T) {
	for _, row := range corpus(t) {
		t.Run(row["name"], func(t *testing.T) {
			data, err := os.ReadFile(row["path"])
			must(t, err)
			check := func(stage string, file []byte) {
				if got := fmt.Sprintf("%x", sha256.Sum256(pointsOf(t, file))); got != row["sha256_point_records"] {
					t.Fatalf("%s: the records hash to %s", stage, got)
				}
			}
			check("as found", data)
			encoding := openBytes(t, data).Header().Encoding
			check("compressed", rewritten(t, data, Edit{Encoding: max(encoding, LAZ)}))
			if encoding != LAS {
				check("through plain LAS", rewritten(t, rewritten(t, data, Edit{}), Edit{Encoding: LAZ}))
			}
		})
	}
}
