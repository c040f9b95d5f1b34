package main

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/polder/polder/internal/synth"
)

// saveTileRow writes tiles that lie side by side into a new folder.
func saveTileRow(t *testing.T, folder string, count int, width float64) {
	t.Helper()
	for i := range count {
		town := synth.Town{X: 1000 + width*float64(i), Y: 2000, Width: width, Depth: 20, Density: 3}
		if err := town.Save(t.Context(), filepath.Join(folder, fmt.Sprintf("tile %d's.laz", i))); err != nil {
			t.Fatal(err)
		}
	}
}

// checkOutputs checks that each cloud in got is as in want and, if whole, that nothing else is there or missing.
func checkOutputs(t *testing.T, got, want string, whole bool) {
	t.Helper()
	outputs, _ := filepath.Glob(got + "/*.laz")
	for _, output := range outputs {
		ours, _ := os.ReadFile(output)
		if theirs, err := os.ReadFile(filepath.Join(want, filepath.Base(output))); err != nil || !bytes.Equal(ours, theirs) {
			t.Errorf("%s differs from an unbroken run's (%v)", output, err)
		}
	}
	if differences, err := exec.Command("diff", "-r", got, want).CombinedOutput(); whole && err != nil {
		t.Errorf("%v:\n%s", err, differences)
	}
}

func TestClassifyOneFile(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTileRow(t, ".", 1, 30)
	const input = "tile 0's.laz"
	summary := runJSON[classifySummary](t, "classify", input, "-o", "out.laz", "--device", "cpu", "--probabilities", "--model", "bundled")
	info := runJSON[map[string]any](t, "info", "out.laz")
	if summary.Written != 1 || summary.Points == 0 || float64(summary.Points) != info["points"] || !strings.Contains(summary.Device, "cpu") {
		t.Errorf("got %+v and %v", summary, info)
	}
	mustRun(t, "classify", "--overwrite", "--threads", "1", "--max-memory", "256M", "--probabilities", "-o", "again.laz", input)
	if err := exec.Command("cmp", "out.laz", "again.laz").Run(); err != nil {
		t.Error("the threads or the memory cap changed the bytes")
	}
	mustRun(t, "fuse", "out.laz", "again.laz", "-o", "fused.laz", "--fusion", "confident")
	if text := mustRun(t, "info", "fused.laz").stdout; !strings.Contains(text, "prob_6_building") {
		t.Errorf("info printed:\n%s", text)
	}

	if err := os.WriteFile("short.laz", []byte("LASF and no more"), 0o666); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"--overwrite":      {input, "-o", "out.laz"},
		"is the input":     {input, "-o", input, "--overwrite"},
		"short.laz":        {"short.laz", "-o", "new.laz"},
		"missing.laz":      {"missing.laz", "-o", "new.laz"},
		"short.laz: ":      {input, "-o", "new.laz", "--model", "short.laz"},
		"must be a folder": {input, "out.laz", "-o", "new.laz"},
		"--output":         {input},
		"--preserve":       {input, "-o", "new.laz", "--preserve", "water"},
		"--units":          {input, "-o", "new.laz", "--units", "yards"},
		"from 0 to n-1":    {".", "-o", "new", "--shard", "4/4"},
	} {
		got := mustFail(t, want, append([]string{"classify"}, args...)...)
		if _, err := os.Stat("new.laz"); err == nil || strings.Count(got.stderr, "\n") != 1 {
			t.Errorf("%q left an output, or printed more than a line:\n%s", args, got.stderr)
		}
	}
}

func TestInfoDescribesAModel(t *testing.T) {
	if info := runJSON[map[string]any](t, "info", "bundled"); info["kind"] != "model" || info["config"] == nil {
		t.Errorf("got %v", info)
	}
	if text := mustRun(t, "info", "bundled").stdout; !strings.Contains(text, "building=6") {
		t.Errorf("info printed:\n%s", text)
	}
}

func TestClassifyTakesListsGlobsAndShards(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTileRow(t, "in", 3, 20)
	mustRun(t, "classify", "in", "-o", "whole")
	for _, shard := range []string{"0/2", "1/2"} {
		mustRun(t, "classify", "in/*.laz", "-o", "shards", "--shard", shard)
	}
	checkOutputs(t, "shards", "whole", true)

	if err := os.WriteFile("list.txt", []byte("in/tile 1's.laz\r\nin/gone.laz\r\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	got := mustFail(t, "1 of 2 tiles failed", "classify", "--list", "list.txt", "--context", "in", "-o", "listed", "--json")
	if !strings.Contains(got.stderr, "\n  in/gone.laz: ") || !strings.Contains(got.stdout, `"error": "in/gone.laz: `) {
		t.Errorf("the failure is not listed: %+v", got)
	}
	checkOutputs(t, "listed", "whole", false)
	if summary := runJSON[classifySummary](t, "classify", "in", "-o", "listed"); summary.Skipped != 1 || summary.Written != 2 {
		t.Errorf("got %+v", summary)
	}
}

func TestARerunCompletesAfterAKillOrAFullDisk(t *testing.T) {
	t.Chdir(t.TempDir())
	saveTileRow(t, "in", 8, 30)
	classifyInto := func(output string) []string { return []string{"classify", "in", "--alone", "-o", output} }
	mustRun(t, classifyInto("unbroken")...)

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		output := signal.String()
		process := polderProcess(t, classifyInto(output)...)
		stderr, _ := process.StderrPipe()
		if err := process.Start(); err != nil {
			t.Fatal(err)
		}
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			if strings.HasPrefix(lines.Text(), output) {
				_ = process.Process.Signal(signal) // it may have ended already
			}
		}
		_ = process.Wait()
		checkOutputs(t, output, "unbroken", false)
		if summary := runJSON[classifySummary](t, classifyInto(output)...); summary.Skipped == 0 {
			t.Errorf("after %v, no tile was skipped", signal)
		}
		checkOutputs(t, output, "unbroken", true)
	}

	// A limit on the size of files fails a write halfway, as a full disk does.
	limited := polderProcess(t, classifyInto("full")...)
	limited.Path, limited.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 4; exec "$@"`, "sh"}, limited.Args...)
	if out, err := limited.CombinedOutput(); err == nil || !bytes.Contains(out, []byte("8 of 8 tiles failed")) {
		t.Errorf("got %v:\n%s", err, out)
	}
	if left, _ := os.ReadDir("full"); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
	mustRun(t, classifyInto("full")...)
	checkOutputs(t, "full", "unbroken", true)
}
