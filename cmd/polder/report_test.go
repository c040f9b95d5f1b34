package main

import (
	"os"
	"testing"
)

func TestClassifyReportCoversWrittenSkippedAndFailedTiles(t *testing.T) {
	writeScoredTiles(t, "<i>.laz")
	command := []string{"classify", "truth", "-o", "out", "--device", "cpu", "--report", "report.html"}
	mustRun(t, command...)
	reportHolds(t, 2, "out/&lt;i&gt;.laz", "Least certain places", "Mean confidence")

	if err := os.WriteFile("truth/broken.laz", []byte("LASF"), 0o666); err != nil {
		t.Fatal(err)
	}
	mustFail(t, "1 of 2", command...)
	reportHolds(t, 1, "skipped", "truth/broken.laz", "no map of confidence")

	mustRun(t, "classify", "truth/<i>.laz", "-o", "sure.laz", "--device", "cpu", "--probabilities")
	mustRun(t, "render", "sure.laz", "--confidence", "-o", "sure.png", "--size", "100")
}

func TestTrainReport(t *testing.T) {
	mustRun(t, append([]string{"train", "-o", "model.safetensors", "--report", "report.html"}, tinyTraining(t)...)...)
	reportHolds(t, 2, "Learning curves", "Confusion matrix", "epoch 1 of 1")
}
