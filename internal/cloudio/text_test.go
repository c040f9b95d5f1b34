package cloudio

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const cleanText = "x,y,z,class\n85000.5,447000.25,-1.5,2\n85001,447001,12.125,6\n"

func TestTextVariantsGiveTheCleanResult(t *testing.T) {
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanText) }
	_, body, _ := strings.Cut(cleanText, "\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanText)
	must(t, err)
	for name, c := range map[string]struct{ text, columns string }{
		"clean":                  {text: cleanText},
		"semicolon and comma":    {text: replaced(",", ";", ".", ",")},
		"spaces and comma":       {text: replaced(",", "  ", ".", ",")},
		"tabs":                   {text: replaced(",", "\t")},
		"comma and space":        {text: replaced(",", ", ")},
		"quoted decimal comma":   {text: `"` + strings.TrimSuffix(replaced(",", `","`, ".", ",", "\n", "\"\n\""), `"`)},
		"CRLF and a BOM":         {text: "\ufeff" + replaced("\n", "\r\n")},
		"CR":                     {text: replaced("\n", "\r")},
		"UTF-16":                 {text: utf16},
		"no last newline":        {text: strings.TrimSpace(cleanText)},
		"title and empty rows":   {text: "Scan 2024 01 02\n,,,\n" + replaced("\n", "\n\n,,,\n# note\n")},
		"empty columns":          {text: replaced("\n", ",,\n")},
		"other names":            {text: "Easting (m),NORTHING,Z,Label\n" + body},
		"CloudCompare":           {text: "//X,Y,Z,Classification\n2\n" + body},
		"header in a comment":    {text: "# x y z class\n" + body},
		"exponents":              {text: replaced("85000.5", "8.50005e+04", ",2\n", ",2.000000\n")},
		"index and text columns": {text: ",note,class,z,y,x\n0,\"a, \"\"b\"\", c\",2,-1.5,447000.25,85000.5\n1,,6,12.125,447001,85001\n"},
		"columns":                {"2\n" + body, "x,y,z,class"},
		"columns over a header":  {"a,b,c,d\n" + body, "X Y Z class"},
	} {
		b, err := ReadAll(t.Context(), fileWith(t, "a.txt", c.text), Options{Columns: c.columns})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := fmt.Sprintf("%v %v %v %d %t", b.X, b.Y, b.Z, b.Class, b.Intensity == nil); got != "[85000.5 85001] [447000.25 447001] [-1.5 12.125] [2 6] true" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestUnclearTextNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"1 2 3 4\n":                          "--columns",
		"a,b,c\n1,2,3\n":                     "no columns are named x",
		"x,y,z,X\n1,2,3,4\n":                 "two columns",
		"x,y,z\n1,5,2,5,3,5\n":               "line 2 has 6 columns",
		"x;y;z\n1.5;2;3\n1,500;2;3\n":        "line 3, column \"x\"",
		"x;y;z\n85.000,5;2;3\n":              "thousands",
		"1 2\n4 5 6\n":                       "line 1",
		"1 2 oops\n4 5 6\n":                  "not a number",
		"x,y,z\n#DIV/0!,2,3\n4,5,6\n":        "line 2, column \"x\"",
		"1 2 3\n#N/A 5 6\n":                  "line 2, column \"x\"",
		"1 2 3\n4 nan 6\n":                   "not a coordinate",
		"x,y,z,class\n1,2,3,2.5\n":           "whole number",
		"1 2 3\n" + strings.Repeat("1", 2e6): "line 2 is longer",
		"x\x00y\x00":                         "UTF-8",
	} {
		_, err := Open(t.Context(), fileWith(t, "a.csv", text), Options{})
		wantError(t, err, "a.csv", cause)
	}
}

func TestTextRewriteKeepsTheRest(t *testing.T) {
	for _, c := range []struct{ text, columns, name, want string }{
		{"Title\nX;Class;Y;Z;Who\n1,50;0;2;3;\"a;b\"\n# end\n", "", "o.csv", "Title\nX;Class;Y;Z;Who;p\n1,50;6;2;3;\"a;b\";0,5\n# end\n"},
		{"1.0  2.00 3\r\n4 5 6", "", "o.xyz", "x y z classification p\n1.0 2.00 3 6 0.5\n4 5 6 7 1.5\n"},
		{"9 1,5 2 3\n", "-,x,y,z", "o.csv", "-,x,y,z,classification,p\n9,\"1,5\",2,3,6,\"0,5\"\n"},
	} {
		out, err := relabelled(t, fileWith(t, "a.txt", c.text), Options{Columns: c.columns}, c.name, "p")
		must(t, err)
		b, err := ReadAll(t.Context(), out, Options{}, "p")
		if got := contentOf(t, out); got != c.want || err != nil || b.Extra[0][0] != 0.5 {
			t.Errorf("got %q, want %q (%v)", got, c.want, err)
		}
	}
}

func TestUnitsAndIntensityScalesOfText(t *testing.T) {
	for values, want := range map[string][]uint16{"0.25 1": {16384, 65535}, "-2048 2047": {0, 65535}, "30.4 160": {30, 160}, "NaN 9": {0, 9}} {
		low, high, _ := strings.Cut(values, " ")
		b, err := ReadAll(t.Context(), fileWith(t, "a.txt", "x (ft) y (ft) z [m] i\n10 0 1 "+low+"\n0 0 0 "+high), Options{})
		if err != nil || !slices.Equal(b.Intensity, want) || b.X[0] != 3.048 || b.Z[0] != 1 {
			t.Errorf("%s: %+v, %v", values, b, err)
		}
	}
}

func TestParseNumberRoundsLikeStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		text := strconv.FormatFloat(random.NormFloat64()*powersOfTen[random.IntN(10)], 'f', random.IntN(12), 64)
		want, _ := strconv.ParseFloat(text, 64)
		if got, ok := parseNumber(strings.Replace(text, ".", ",", 1), ','); !ok || got != want {
			t.Fatalf("%s gave %v", text, got)
		}
	}
}

// fuzzTable checks that a file is refused, or else read and rewritten with all its points.
func fuzzTable(f *testing.F, name string) {
	f.Fuzz(func(t *testing.T, content string) {
		path, opts := fileWith(t, name, content), Options{Threads: 1, Units: "m"}
		before, err := ReadAll(t.Context(), path, opts)
		if err != nil {
			return
		}
		out, err := relabelled(t, path, opts, name, "added")
		must(t, err)
		after, err := ReadAll(t.Context(), out, opts, "added")
		must(t, err)
		if !slices.Equal(after.X, before.X) {
			t.Fatalf("%v became %v", before.X, after.X)
		}
	})
}

func FuzzText(f *testing.F) {
	f.Add(cleanText)
	f.Add("Title\n//\"x\";y;z (ft);i\n1,5;2;3;\n")
	f.Add("1 2 3\r4 5 6")
	fuzzTable(f, "a.txt")
}

func TestReadList(t *testing.T) {
	got, err := ReadList(strings.NewReader("\ufeff# sheets\r\n\r\n a b.laz \r\n\"é,'.laz\"\rc.laz"))
	if want := []string{"a b.laz", "é,'.laz", "c.laz"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, text := range []string{"", "\n#\n", "LASF\x00\x00"} {
		if _, err := ReadList(strings.NewReader(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
