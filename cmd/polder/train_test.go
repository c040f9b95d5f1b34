package main

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/synth"
)

// trainingCommand writes two small towns, and returns their folder and a command that trains on them in a moment.
func trainingCommand(t *testing.T) (folder string, args func(output string, more ...string) []string) {
	folder = t.TempDir()
	train, val := filepath.Join(folder, "train", "town.las"), filepath.Join(folder, "val.las")
	for path, town := range map[string]synth.Town{
		train: {Seed: 3, Width: 100, Depth: 100, Density: 3}, val: {Seed: 3, X: 1000, Width: 30, Depth: 30, Density: 3},
	} {
		if err := town.Save(t.Context(), path); err != nil {
			t.Fatal(err)
		}
	}
	return folder, func(output string, more ...string) []string {
		return slices.Concat([]string{
			"train", "--train", filepath.Dir(train), "--val", val, "-o", filepath.Join(folder, output), "--device", "cpu",
			"--classes", "other=1; ground=2,26; building=6", "--block-size", "16", "--points", "128", "--batch", "2", "--epochs", "1", "--steps", "2",
		}, more)
	}
}

func TestTrainPutsItsSettingsInTheModel(t *testing.T) {
	folder, args := trainingCommand(t)
	recipe := filepath.Join(folder, "recipe.json")
	if err := os.WriteFile(recipe, []byte("\uFEFF{\"label_smoothing\": 0.1,\r\n \"config\": {\"network\": {\"k\": 5}}}\r\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	m := runJSON[dgcnn.Model](t, args("m", "--preset", "thesis", "--recipe", recipe, "--k", "7", "--thin", "octree", "--samplings", "2", "--weight", "town*=2")...)
	if p := m.Config.Preparation; p.Inputs != "thesis" || p.BlockSize != 16 || p.Thinning != "octree" || p.Samplings != 2 ||
		m.Config.Network.K != 7 || m.Config.Network.Embedding != 1024 || m.Training.Schedule.Smoothing != 0.1 {
		t.Errorf("got %+v", m)
	}
	if got := mustRun(t, args("tuned", "--from", "bundled")...); !strings.Contains(got.stdout, "holds epoch 1") || !strings.Contains(got.stderr, "epoch 1 of 1") {
		t.Errorf("got %+v", got)
	}
	mustFail(t, "cannot go with --preset", args("x", "--from", "bundled", "--preset", "thesis")...)
	mustFail(t, "no preset", args("x", "--preset", "best")...)
	mustFail(t, "block size is 1;", args("x", "--block-size", "1")...)
	mustFail(t, "matches the name of no", args("x", "--weight", "city*=2")...)
	mustFail(t, "not a recipe", args("x", "--recipe", filepath.Join(folder, "val.las"))...)
	mustFail(t, "follows no flag", args("x", "another.laz")...)
	mustFail(t, "input", args("val.las", "--overwrite")...)
	mustFail(t, "input", args("tuned", "--from", filepath.Join(folder, "tuned"), "--overwrite")...)
}

func TestTrainResumesAfterAKill(t *testing.T) {
	folder, args := trainingCommand(t)
	longer := []string{"--epochs", "8", "--steps", "10", "--resume"}
	mustRun(t, args("whole", longer...)...)

	process := polderProcess(t, args("killed", longer...)...)
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if _, err := os.Stat(filepath.Join(folder, "killed")); err == nil {
			break
		}
	}
	_ = process.Process.Kill()
	_ = process.Wait()
	if got := mustRun(t, args("killed", longer...)...); strings.Contains(got.stderr, "epoch 1 of") {
		t.Error("it started afresh")
	}
	whole, _ := os.ReadFile(filepath.Join(folder, "whole"))
	if killed, _ := os.ReadFile(filepath.Join(folder, "killed")); len(whole) == 0 || !bytes.Equal(whole, killed) {
		t.Error("the models differ")
	}
}
