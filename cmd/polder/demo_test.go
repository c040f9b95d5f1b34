package main

import (
	"os"
	"strings"
	"testing"
)

func TestDemoRunsTwiceAndEndsByNamingItsReport(t *testing.T) {
	t.Chdir(t.TempDir())
	text := mustRun(t, "demo", "--size", "90", "--device", "cpu").stdout
	if !strings.HasPrefix(text, "Scores on a synthetic town") || !strings.HasSuffix(text, "polder-demo/synthetic-town.html\n") {
		t.Errorf("got %s", text)
	}
	got := runJSON[map[string]any](t, "demo", "--size", "90", "--device", "cpu")
	if got["overall_accuracy"].(float64) < 0.9 {
		t.Errorf("overall accuracy %v", got["overall_accuracy"])
	}
	for _, file := range []string{"truth", "predicted", "map", "report"} {
		if _, err := os.Stat(got[file].(string)); err != nil {
			t.Error(err)
		}
	}
}
