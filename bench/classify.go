package bench

import (
	"context"
	"os"
	"path/filepath"

	"github.com/polder/polder/classify"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/evaluate"
	"github.com/polder/polder/metrics"
)

// classify labels the file with the bundled model, which each run loads anew, as the command does.
func (b *bench) classify(ctx context.Context) (_ workload, err error) {
	if b.folder, err = os.MkdirTemp("", "polder-bench-"); err != nil {
		return workload{}, err
	}
	output := filepath.Join(b.folder, "labelled.laz")
	run := func() error {
		classifier, err := classify.New(ctx, classify.Options{Devices: []*csrc.Device{b.device}})
		if err != nil {
			return err
		}
		defer classifier.Close()
		result, err := classifier.File(ctx, b.File, output, classify.FileOptions{Overwrite: true})
		b.N, b.Batch, b.K, b.Dim = int(result.Points), 1, 0, 0
		return err
	}
	if err := run(); err != nil {
		return workload{}, err
	}
	// The file may have no classes, so the output plays the truth: it must hold the same points, and have classes.
	pairs := []evaluate.Pair{{Truth: output, Predicted: b.File}}
	_, err = evaluate.Run(ctx, pairs, evaluate.Options{Classes: metrics.AHN()})
	return workload{run: run}, wrongAnswer(err)
}
