package main

import (
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/synth"
)

// writeScoredTiles moves to a new folder with truth/NAME and predicted/NAME, where a quarter is wrongly water.
func writeScoredTiles(t *testing.T, names ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, name := range names {
		scan := synth.Town{Width: 30}.Scan()
		for _, folder := range []string{"truth/", "predicted/"} {
			if err := cloudio.Write(t.Context(), folder+name, &scan.Points, scan.Codes, atomicfile.Options{}); err != nil {
				t.Fatal(err)
			}
			for i := 0; i < scan.Len(); i += 4 {
				scan.Codes[i] = synth.CodeWater
			}
		}
	}
}

func TestEvaluateFolders(t *testing.T) {
	writeScoredTiles(t, "a.las", "b.las")
	got := runJSON[map[string]any](t, "evaluate", "truth", "predicted")
	if accuracy := got["overall_accuracy"].(float64); accuracy < 0.749 || accuracy > 0.751 || len(got["tiles"].([]any)) != 2 ||
		got["mean_class_accuracy"] == nil || got["mean_iou"] == nil {
		t.Errorf("got %v", got)
	}
	if got := runJSON[map[string]any](t, "evaluate", "truth", "predicted", "--classes", "low=2,9; high=1,6"); got["overall_accuracy"].(float64) < 0.76 {
		t.Errorf("with water as ground, got %v", got)
	}
	mustFail(t, "NAME=CODES", "evaluate", "truth", "predicted", "--classes", "2,6")
}

func TestEvaluateConfusion(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("m.csv", []byte("land,water\n6,2\n0,2\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(mustRun(t, "evaluate", "--confusion", "m.csv").stdout), " ")
	if !strings.Contains(text, "overall accuracy 80.00% mean class accuracy 87.50% mean IoU 62.50%") {
		t.Errorf("got %s", text)
	}
	mustFail(t, "neither clouds", "evaluate", "--confusion", "m.csv", "a.las")
}

func TestRender(t *testing.T) {
	writeScoredTiles(t, "a.las")
	render := []string{"render", "predicted/a.las", "-o", "map.png", "--size", "200"}
	for _, flags := range []string{"", "--truth truth/a.las", "--section 0,15,30,15", "--window 5,5,20,20 --classes ahn"} {
		mustRun(t, append(render, strings.Fields("--overwrite "+flags)...)...)
		file, err := os.Open("map.png")
		if err != nil {
			t.Fatal(err)
		}
		if drawn, err := png.Decode(file); err != nil || drawn.Bounds().Dx() < 200 {
			t.Errorf("%s: %v", flags, err)
		}
		file.Close()
	}
	mustFail(t, "--overwrite", render...)
	mustFail(t, "--probabilities", append(render, "--overwrite", "--confidence")...)
	mustFail(t, "four numbers", append(render, "--section", "1,2,3")...)
}

// reportHolds checks that report.html has each of the texts and that many pictures.
func reportHolds(t *testing.T, pictures int, texts ...string) {
	t.Helper()
	page, err := os.ReadFile("report.html")
	if got := strings.Count(string(page), "<img "); err != nil || got != pictures {
		t.Errorf("the report has %d pictures, want %d (%v)", got, pictures, err)
	}
	for _, text := range texts {
		if !strings.Contains(string(page), text) {
			t.Errorf("the report lacks %q", text)
		}
	}
}

func TestEvaluateReportReplacesOnlyAReport(t *testing.T) {
	writeScoredTiles(t, "<b>.las")
	args := []string{"evaluate", "truth", "predicted", "--report", "report.html"}
	mustRun(t, args...)
	mustRun(t, args...)
	reportHolds(t, 2, "predicted/&lt;b&gt;.las", "Confusion matrix", "Places with the most errors")
	if err := os.WriteFile("report.html", []byte("my notes"), 0o666); err != nil {
		t.Fatal(err)
	}
	mustFail(t, "--overwrite", args...)
	mustFail(t, "end in .html", "evaluate", "truth", "--report", "predicted")
}
