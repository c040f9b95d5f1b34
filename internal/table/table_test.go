package table

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func parse(t *testing.T, text string) *Table {
	t.Helper()
	table, err := Parse("t.csv", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestFilesAsSpreadsheetsSaveThem(t *testing.T) {
	const clean = "building id,errors\né1,BOS;FUS\n2,\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for _, text := range []string{
		clean, "\ufeff" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r"),
		"sep=;\r\nLabels, March;;\r\n;;\r\nBuilding_ID;Errors;\r\n\r\né1;\"BOS;FUS\";\r\n2;;\r\n;;\r\n",
		"# a \"comment\n building id , errors\n é1 , \"BOS;FUS\"\n2",
	} {
		header, body, err := parse(t, text).Header("building id")
		if err != nil || header.Column("errors") != 1 || len(body) != 2 ||
			!reflect.DeepEqual(body[0].Cells, []string{"é1", "BOS;FUS"}) || body[1].Cell(0) != "2" || body[1].Cell(1) != "" {
			t.Errorf("%q gave %v, %v, %v", text, header, body, err)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{"a,b\n\xe9,1\n": "UTF-8", "a,b\n\"1,2\n3,4\n": "line 2"} {
		if _, err := Parse("t.csv", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestCounts(t *testing.T) {
	const refused = -1
	for text, want := range map[string]int64{
		"1234;x": 1234, "1234.0;x": 1234, "1234,00;x": 1234, "1 234;x": 1234, "1\u202f234;x": 1234, "1'234;x": 1234,
		"1,234.00;x": 1234, "\"1,234\",x": 1234, "1.234;1.234.567": 1234, "1.234000e+03;x": 1234, "12,34,567;x": 1234567,
		"1.234;x": refused, "1,234;x": refused, "12.000;x": refused, "12.5;x": refused, "-3;x": refused, ";x": refused,
		"1.26E+07;x": refused, "1.234,567;x": refused, "1,234.567;x": refused, "99999999999999999999;x": refused, "NaN;x": refused,
	} {
		table := parse(t, text)
		got, err := table.Count(table.Rows[0], 0)
		if err != nil {
			got = refused
		}
		if got != want {
			t.Errorf("%q gave %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestTextStaysTextAndComesBack(t *testing.T) {
	var file bytes.Buffer
	if err := Write(&file, [][]any{{"#1", "=1+1", "'@x", "it's", "a,\"b\"", -1.5, -2}}); err != nil {
		t.Fatal(err)
	}
	if want := "'#1,'=1+1,''@x,it's,\"a,\"\"b\"\"\",-1.5,-2\n"; file.String() != want {
		t.Errorf("wrote %q, want %q", file.String(), want)
	}
	if got := parse(t, file.String()).Rows[0].Cells; !reflect.DeepEqual(got, []string{"#1", "=1+1", "'@x", "it's", "a,\"b\"", "-1.5", "-2"}) {
		t.Errorf("read back %q", got)
	}
}
