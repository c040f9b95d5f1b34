package evaluate

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/synth"
	"github.com/polder/polder/metrics"
)

func townBatch(width float64) *cloudio.Batch {
	scan := synth.Town{Width: width}.Scan()
	return &cloudio.Batch{Points: scan.Points, Class: scan.Codes, Withheld: make([]bool, scan.Len())}
}

func save(t *testing.T, name string, b *cloudio.Batch) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := cloudio.WriteBatches(t.Context(), path, cloudio.WriteOptions{}, func(emit func(*cloudio.Batch) error) error { return emit(b) }); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestStreamedScoresEqualThoseInMemory(t *testing.T) {
	b := townBatch(120) // several chunks, of other lengths in LAS than in LAZ
	b.Class[0], b.Class[1], b.Class[2], b.Withheld[3] = 7, 7, 65, true
	truth, trueCodes := save(t, "a.laz", b), slices.Clone(b.Class)
	for i := 0; i < b.Len(); i += 7 {
		b.Class[i] = uint8(i % 11)
	}
	want := metrics.NewConfusion(metrics.AHN().Names())
	trueCodes[3] = 0
	if err := want.AddCodes(metrics.AHN(), trueCodes, b.Class); err != nil {
		t.Fatal(err)
	}
	var done, total int64
	got, err := Run(t.Context(), []Pair{{truth, save(t, "b.las", b)}}, Options{Classes: metrics.AHN(), Progress: func(d, n int64) { done, total = d, n }})
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got.Confusion, want) || done != int64(b.Len()) || total != done {
		t.Errorf("got %v after %d of %d points, want %v", got.Confusion, done, total, want)
	}
	if want := "Points left out: 2 with true code 7, 1 with true code 65, 1 withheld."; got.LeftOut() != want {
		t.Errorf("got %q, want %q", got.LeftOut(), want)
	}
}

func TestCloudsThatCannotBeScoredAreRefused(t *testing.T) {
	truth := save(t, "a.laz", townBatch(20))
	moved, unclassified := townBatch(20), townBatch(20)
	moved.Z[moved.Len()-1] += 0.001
	clear(unclassified.Class)
	cut := save(t, "cut.laz", townBatch(20))
	if err := os.Truncate(cut, 3000); err != nil {
		t.Fatal(err)
	}
	for cause, pair := range map[string]Pair{
		"has z =":               {truth, save(t, "b.las", moved)},
		"points and the second": {truth, save(t, "b.las", townBatch(10))},
		"nothing to score":      {save(t, "b.las", unclassified), truth},
		"cut short":             {truth, cut},
	} {
		if _, err := Run(t.Context(), []Pair{pair}, Options{Classes: metrics.AHN()}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q in it", err, cause)
		}
	}
}

func TestFoldersPairByName(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"t/a.las", "t/b.copc.laz", "p/A.LAZ", "p/b.laz", "p/c.laz", "two/a.las", "two/a.laz"} {
		if os.MkdirAll(filepath.Dir(path), 0o777) != nil || os.WriteFile(path, nil, 0o666) != nil {
			t.Fatal("cannot write", path)
		}
	}
	pairs, unpaired, err := Match("t", "p")
	if err != nil || !slices.Equal(pairs, []Pair{{"t/a.las", "p/A.LAZ"}, {"t/b.copc.laz", "p/b.laz"}}) || !slices.Equal(unpaired, []string{"p/c.laz"}) {
		t.Errorf("got %v, %v, %v", pairs, unpaired, err)
	}
	if pairs, _, err := Match("t", "p/b.laz"); err != nil || !slices.Equal(pairs, []Pair{{"t/b.copc.laz", "p/b.laz"}}) {
		t.Errorf("got %v, %v", pairs, err)
	}
	for cause, args := range map[string][2]string{"p/c.laz: no cloud": {"p", "t"}, "keep one": {"p/A.LAZ", "two"}, "rename one": {"two", "p"}} {
		if _, _, err := Match(args[0], args[1]); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%v gave %v, want %q in it", args, err, cause)
		}
	}
}

func readMatrix(t *testing.T, text string) (*metrics.Confusion, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "m.csv")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return ReadConfusion(path)
}

func TestMatrixLayouts(t *testing.T) {
	for _, text := range []string{
		"a,b\n1200,3\n4,50\n",
		",a,b\na,1200,3\nb,4,50\n",
		"truth,a,b\nB,4,50\nA,1200,3\n",
		"a,b\na,1200,3\nb,4,50\n",
		"Run 7;;\n;;\n;a;b;Total;Recall (%)\na;1 200;3;1 203;99,75\nb;4;50;54;92,59\nTotal;1204;53;1257\nSource: thesis\n",
		",,a,b\n,a,1200,3\n,b,4,50\n",
		"a,,b,note,truth\n4,,50,odd,b\n1200,,3,,a\n",
		"2,6\n1200,3\n4,50\n",
		",2,6\n2,1200,3\n6,4,50\n",
	} {
		if got, err := readMatrix(t, text); err != nil || !reflect.DeepEqual(got.Counts, [][]int64{{1200, 3}, {4, 50}}) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestBadMatricesNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                              "no rows of counts",
		"1,2\n3,4\n":                    "header row",
		"a,b,c\n1,2,3\n4,5,6\n":         "3 classes (a, b, c), and 2 rows",
		"a,b\n1,2\n3,4,5\n":             "line 3: the row has more",
		"a,b\n1,2\n3,-4\n":              `line 3: "-4"`,
		"a,b\n0.9,0.1\n0.2,0.8\n":       `"0.9" is not a count`,
		"a,b,c\n#N/A,2,3\n4,5,6\n7,8,9": `line 2: "#N/A"`,
		",a,b\na,n/a,2\nb,3,4\n":        `line 2: "n/a"`,
		"a,a\n1,2\n3,4\n":               "name of its own",
		",a,b\na,1,2\nc,3,4\n":          `"c"`,
		"a,b\n0,0\n0,0\n":               "every count is 0",
		"a,b,c\n1,2,3\n4,,6\n7,8,9":     "empty cell in column 2",
	} {
		if _, err := readMatrix(t, text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v, want %q in it", text, err, cause)
		}
	}
}
