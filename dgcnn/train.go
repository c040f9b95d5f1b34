package dgcnn

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/adam"
	"github.com/polder/polder/internal/atomicfile"
)

// Job is a training run.
type Job struct {
	Recipe     Recipe
	Train, Val []Source
	From       *Model // optional: the model to fine-tune

	// Output, if not empty, always holds the best model so far, with the run's state at CheckpointPath(Output).
	Output string
	// Resume goes on from the checkpoint if there is one. The model is then the same, bit for bit, as that of an
	// unbroken run on the same kind of device. Only Recipe.Epochs may differ from the first call.
	Resume       bool
	Overwrite    bool // start afresh although the output or its checkpoint exists
	AllowOverlap bool // for clouds in local coordinates, which only seem to cover the same ground

	Device   *csrc.Device   // nil for the processor
	Threads  int            // 0 for all processors; it never changes the result
	TempDir  string         // for the cache of the data; by default the output's folder, or else the system's
	Progress func(Progress) // optional; never called by two goroutines at once
}

// Stage is a part of a training run.
type Stage int

// The stages.
const (
	Reading    Stage = iota // counted in clouds
	Training                // counted in steps, over the whole run
	Validating              // counted in points
	EpochDone               // counted in epochs
)

// Progress tells how far a run has come.
type Progress struct {
	Stage       Stage
	Done, Total int64
	// At EpochDone: the epoch's result, and whether it is the best so far.
	Epoch Epoch
	Best  bool
}

// Train returns the model of the epoch with the best overall accuracy on the validation data. It checks the job and
// the data before the first step. When ctx is cancelled it writes the checkpoint and returns ctx's error.
func Train(ctx context.Context, job Job) (*Model, error) {
	if job.Progress == nil {
		job.Progress = func(Progress) {}
	}
	job.Threads = threadsOrAll(job.Threads)
	t := &trainer{Job: job}
	defer t.resources.close()
	for _, step := range []func(context.Context) error{t.checkJob, t.start, t.openDevice, t.loadData, t.run} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return &t.state.Best, nil
}

func (t *trainer) checkJob(context.Context) (err error) {
	if err := t.Recipe.Validate(); err != nil {
		return err
	}
	if len(t.Train) == 0 || len(t.Val) == 0 {
		return errors.New("training needs clouds to train on, and others to validate on")
	}
	if t.Train, err = expand(t.Train); err != nil {
		return err
	}
	if t.Val, err = expand(t.Val); err != nil || t.Output == "" {
		return err
	}
	_, err = os.Stat(CheckpointPath(t.Output))
	t.Resume = t.Resume && !errors.Is(err, fs.ErrNotExist)
	if err == nil && !t.Resume && !t.Overwrite {
		return fmt.Errorf("%s holds an earlier run; pass --resume to go on with it, or --overwrite to start afresh", CheckpointPath(t.Output))
	}
	options := atomicfile.Options{Overwrite: t.Overwrite || t.Resume}
	for _, source := range slices.Concat(t.Train, t.Val) {
		options.Inputs = append(options.Inputs, source.Path)
	}
	return atomicfile.Check(t.Output, options)
}

// start sets up the state before the first step, or reads it from the checkpoint.
func (t *trainer) start(context.Context) error {
	model, err := New(t.Recipe.Config, t.Recipe.Seed)
	if err == nil && t.From != nil {
		err = model.inherit(t.From)
	}
	if err != nil {
		return err
	}
	if !t.Resume || t.Output == "" {
		t.state = &checkpoint{Best: *model, current: cloneState(model.state), average: cloneState(model.state), optimiser: *adam.New(model.Parameters())}
	} else if err := t.resume(model); err != nil {
		return err
	}
	t.state.Recipe, t.state.Best.Config, t.state.Best.Training.Schedule = t.Recipe, t.Recipe.Config, t.Recipe.Schedule
	return nil
}

func (t *trainer) resume(initial *Model) error {
	data, err := readLimited(CheckpointPath(t.Output))
	if err != nil {
		return err
	}
	if t.state, err = readCheckpoint(data); err != nil {
		return fmt.Errorf("%s: %w", CheckpointPath(t.Output), err)
	}
	if t.state.Best.Training.From != initial.Training.From {
		return t.cannotResume(errors.New("it was not started from the same model"))
	}
	if err := t.state.checkRecipe(t.Recipe); err != nil {
		return t.cannotResume(err)
	}
	return nil
}

func (t *trainer) cannotResume(cause error) error {
	return fmt.Errorf("cannot resume %s: %w; repeat its first command, or start afresh with --overwrite", CheckpointPath(t.Output), cause)
}

// openDevice refuses a batch that cannot fit before any data is read.
func (t *trainer) openDevice(context.Context) (err error) {
	if t.Device == nil {
		if t.Device, err = csrc.OpenCPU(); err != nil {
			return err
		}
		t.resources.add(t.Device)
	}
	if t.session, err = t.Device.NewSession(t.Threads); err != nil {
		return err
	}
	t.resources.add(t.session)
	queries := 0
	if t.Recipe.Config.hasPointHead() {
		queries = t.Recipe.Batch * t.Recipe.Points * queriesPerPoint
	}
	return t.session.CheckTraining(t.Recipe.Config.Network, slices.Repeat([]int32{int32(t.Recipe.Points)}, t.Recipe.Batch), queries)
}

func (t *trainer) loadData(ctx context.Context) error {
	if t.TempDir == "" && t.Output != "" {
		t.TempDir = filepath.Dir(t.Output)
		if err := os.MkdirAll(t.TempDir, 0o777); err != nil {
			return err
		}
	}
	cache, err := newCache(t.TempDir)
	if err != nil {
		return err
	}
	t.resources.add(cache)
	progress := Progress{Stage: Reading, Total: int64(len(t.Train) + len(t.Val))}
	loaded := func() {
		progress.Done++
		t.Progress(progress)
	}
	classes := t.Recipe.Config.Classes
	if t.train, err = loadDataset(ctx, t.Train, classes, cache, t.Threads, loaded); err != nil {
		return err
	}
	if t.val, err = loadDataset(ctx, t.Val, classes, cache, t.Threads, loaded); err != nil {
		return err
	}
	if !t.AllowOverlap {
		if err := checkApart(t.train, t.val); err != nil {
			return err
		}
	}
	if err := checkClasses(t.train, t.val, classes); err != nil {
		return err
	}
	digest := t.train.digest() + " " + t.val.digest()
	if t.state.Data != "" && t.state.Data != digest {
		return t.cannotResume(errors.New("the clouds or their weights have changed"))
	}
	t.state.Data = digest
	t.describeData(&t.state.Best.Training)
	return nil
}

func (t *trainer) describeData(p *Provenance) {
	p.Files, p.Points = len(t.train.sites), t.train.labelled()
	for _, s := range t.train.sites {
		least := s.density()
		if t.Recipe.Augment {
			least = min(least, leastAugmentedDensity)
		}
		if p.MaxDensity == 0 || least < p.MinDensity {
			p.MinDensity = least
		}
		p.MaxDensity = max(p.MaxDensity, s.density())
	}
}
