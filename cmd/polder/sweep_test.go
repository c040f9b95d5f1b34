package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/polder/polder/internal/sweep"
	"github.com/polder/polder/internal/synth"
)

// tinyTraining moves to a new folder with two small towns, and returns flags that train on them in a moment.
func tinyTraining(t *testing.T) []string {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, x := range map[string]float64{"train.laz": 0, "val.laz": 1000} {
		if err := (synth.Town{Seed: 1181, X: x, Width: 60, Depth: 70, Density: 0.3}).Save(t.Context(), name); err != nil {
			t.Fatal(err)
		}
	}
	return strings.Fields("--train train.laz --val val.laz --device cpu --steps 1 --batch 2 --points 64 --epochs 1")
}

func TestSweepInShardsEqualsOneRunAndResumes(t *testing.T) {
	command := append([]string{"sweep"}, tinyTraining(t)...)
	with := func(flags string) []string { return slices.Concat(command, strings.Fields(flags)) }
	mustFail(t, "both trained and tested", with("-o whole --test train.laz")...)

	if first := runJSON[sweep.Results](t, with("-o parts --shard 1/2")...); len(first.Waiting) != 3 {
		t.Errorf("after one shard of two, the tables wait for %v", first.Waiting)
	}
	parts := mustRun(t, with("-o parts --shard 0/2")...).stdout
	if whole := mustRun(t, with("-o whole")...).stdout; whole != parts || !strings.Contains(whole, "calibrated") {
		t.Errorf("one run gave\n%s\nand two shards\n%s", whole, parts)
	}
	if again := mustRun(t, with("-o whole")...); again.stdout != parts || strings.Contains(again.stderr, "overall accuracy") {
		t.Errorf("a rerun did work again, or gave other tables:\n%s%s", again.stderr, again.stdout)
	}

	// Each matrix must give its row of table 4.1.
	summary, err := os.ReadFile("whole/table-4.1.csv")
	if err != nil {
		t.Fatal(err)
	}
	for i, row := range strings.Split(strings.TrimSpace(string(summary)), "\n")[1:] {
		scores := runJSON[map[string]any](t, "evaluate", "--confusion", fmt.Sprintf("whole/table-4.%d.csv", i+2))
		if want := fmt.Sprintf("%v,%v,%v", scores["overall_accuracy"], scores["mean_class_accuracy"], scores["mean_iou"]); !strings.HasSuffix(row, want) {
			t.Errorf("table 4.%d gives %s, and table 4.1 has %s", i+2, want, row)
		}
	}
	for pattern, want := range map[string]int{"table-4.?.csv": 9, "*.png": 5, "sweep.html": 1} {
		if found, _ := filepath.Glob("parts/" + pattern); len(found) != want {
			t.Errorf("%s matches %v", pattern, found)
		}
	}

	if longer := runJSON[sweep.Results](t, with("-o parts --shard 0/5 --epochs 2")...); len(longer.Waiting) != 4 || len(longer.Outcomes[0].History) != 2 {
		t.Errorf("with another epoch, the tables wait for %v", longer.Waiting)
	}
	mustFail(t, "cannot resume", with("-o whole --seed 5")...)
}
