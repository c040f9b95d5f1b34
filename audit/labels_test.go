package audit

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/polder/polder/audit/taxonomy"
)

func parseLabels(t *testing.T, text string) ([]label, error) {
	path := filepath.Join(t.TempDir(), "labels.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return readLabels(path)
}

func TestLabelsAsSpreadsheetsSaveThem(t *testing.T) {
	want := []label{{"0503", "0503", taxonomy.BIB | taxonomy.FOS}, {"=b", "=b", 0}}
	var written bytes.Buffer
	if err := writeLabels(&written, want); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		written.String(),
		"\uFEFFChecked in May;;\r\nID;Bib;FOS;note\r\n'0503;1,0;WAAR;odd roof\r\n;;\r\n=b;0;;\r\n",
		"errors\tbuilding_id\nfos, BIB\t0503\nnone\t=b\n",
	} {
		if got, err := parseLabels(t, text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for want, text := range map[string]string{
		"neither yes nor no":   "id,BIB\na,0.5\n",
		`"FOZ" is not`:         "id,errors\na,FOZ\n",
		"rounded the id":       "id;BIB\n5,031E+14;1\n",
		"on an earlier line":   "id,BIB\na,1\na,0\n",
		"no column named erro": "id,quality\na,bad\n",
	} {
		_, err := parseLabels(t, text)
		wantError(t, err, want)
	}
}
