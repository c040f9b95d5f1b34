// Package sweep repeats the study of Bai (2020): it trains a model for each block size and k, scores each alone
// and two pairs fused, and writes the thesis's tables.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/dgcnn"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/progress"
)

// Study describes a sweep. Run again with the same study, it goes on where it stopped.
type Study struct {
	Recipe dgcnn.Recipe // its block size and k are replaced
	// Train and Val are files, folders or patterns. Test is what the tables score; empty means Val.
	Train, Val, Test []string
	Read             cloudio.Options
	Folder           string
	FullGrid         bool
	// This run trains every Shards-th model, from number Shard on. Whichever run ends last finishes the study.
	Shard, Shards int

	Device  *csrc.Device
	Display *progress.Display
}

// Results is where a study stands.
type Results struct {
	Outcomes []*Outcome `json:"trials"`
	// Waiting names the models that other shards have yet to finish. The tables exist once it is empty.
	Waiting []string `json:"waiting_for"`
}

type run struct {
	Study
	data string // a digest of the clouds' names and sizes
}

// Run does this shard's part of the study.
func Run(ctx context.Context, study Study) (*Results, error) {
	r := &run{Study: study}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	for i, setting := range settings(r.FullGrid) {
		if i%max(1, r.Shards) != r.Shard {
			continue
		}
		if _, err := r.complete(ctx, single(setting)); err != nil {
			return nil, fmt.Errorf("%s: %w", setting, err)
		}
	}
	unlock, err := lockFolder(ctx, r.Folder)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return r.conclude(ctx)
}

// conclude scores the fused pairs and writes the tables, if every model is there.
func (r *run) conclude(ctx context.Context) (*Results, error) {
	results := &Results{Outcomes: []*Outcome{}, Waiting: []string{}}
	for _, setting := range settings(r.FullGrid) {
		if outcome := r.saved(single(setting)); outcome != nil {
			results.Outcomes = append(results.Outcomes, outcome)
		} else {
			results.Waiting = append(results.Waiting, setting.String())
		}
	}
	if len(results.Waiting) > 0 {
		return results, nil
	}
	for _, trial := range fusedTrials() {
		outcome, err := r.complete(ctx, trial)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", trial, err)
		}
		results.Outcomes = append(results.Outcomes, outcome)
	}
	return results, r.publish(results)
}

// lockFolder makes shards that end together conclude one after the other. Where the file system has no locks,
// the safe writes still keep every file whole.
func lockFolder(ctx context.Context, folder string) (unlock func(), err error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(folder, ".lock"), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	for errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		select {
		case <-ctx.Done():
			file.Close()
			return nil, ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
	return func() { file.Close() }, nil
}
