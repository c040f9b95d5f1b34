package dgcnn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/adam"
)

// checkpointInterval is the most work that a kill can lose, besides a validation.
const checkpointInterval = time.Minute

// trainer is a Job under way.
type trainer struct {
	Job
	resources  closers
	session    *csrc.Session
	train, val *dataset
	state      *checkpoint
	saved      time.Time

	rounds     <-chan drawnRound
	samples    []*sample // of the round state.Round, once it has come
	batch      sample
	gradient   []float32
	statistics []float32
}

type drawnRound struct {
	samples []*sample
	err     error
}

func (t *trainer) run(ctx context.Context) error {
	preparers, err := newPreparers(t.Threads, &t.resources)
	if err != nil {
		return err
	}
	stop := t.drawAhead(ctx, newSampler(t.train, t.Recipe, preparers))
	defer stop()
	t.gradient = make([]float32, len(t.state.current.Parameters))
	if err := t.save(); err != nil {
		return err
	}
	err = t.runEpochs(ctx)
	if err == nil || ctx.Err() != nil {
		err = errors.Join(err, t.save())
	}
	return err
}

// drawAhead prepares the next round while the device works on this one.
func (t *trainer) drawAhead(ctx context.Context, s *sampler) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	rounds := make(chan drawnRound)
	go func(number int) {
		defer close(rounds)
		for err := error(nil); err == nil; number++ {
			var samples []*sample
			samples, err = s.round(ctx, number)
			rounds <- drawnRound{samples, err}
			err = errors.Join(err, ctx.Err())
		}
	}(t.state.Round)
	t.rounds = rounds
	return func() {
		cancel()
		for range rounds {
		}
	}
}

func (t *trainer) stepsPerEpoch() int {
	r := t.Recipe
	if r.StepsPerEpoch > 0 {
		return r.StepsPerEpoch
	}
	thinned := 0.0
	for _, p := range t.train.pages() {
		thinned += min(float64(p.thinned)/(r.Config.Preparation.Spacing*r.Config.Preparation.Spacing), float64(p.points))
	}
	perStep := float64(r.Batch * r.Points)
	if r.Config.Preparation.Inputs == cloud.LocalInputs {
		perStep *= 0.75 // a cut leaves samples between half full and full
	}
	return int(math.Ceil(r.SampleRate * thinned / perStep))
}

func (t *trainer) runEpochs(ctx context.Context) error {
	perEpoch := t.stepsPerEpoch()
	total := perEpoch * t.Recipe.Epochs
	for epoch := len(t.state.Best.Training.History) + 1; epoch <= t.Recipe.Epochs; epoch++ {
		for t.state.Steps < epoch*perEpoch {
			if err := t.step(ctx, t.rate(total)); err != nil {
				return err
			}
			t.Progress(Progress{Stage: Training, Done: int64(t.state.Steps), Total: int64(total)})
			if time.Since(t.saved) > checkpointInterval {
				if err := t.save(); err != nil {
					return err
				}
			}
		}
		if err := t.finishEpoch(ctx, Epoch{Epoch: epoch, Loss: t.state.EpochLoss / float64(perEpoch)}); err != nil {
			return err
		}
	}
	return nil
}

// rate returns the learning rate of the next step.
func (t *trainer) rate(total int) float64 {
	if !t.Recipe.Anneal {
		return t.Recipe.LearningRate
	}
	step := float64(t.state.Steps)
	warmth := min(1, (step+1)/min(100, 1+float64(total)/20))
	return t.Recipe.LearningRate * warmth * (1 + math.Cos(math.Pi*step/float64(total))) / 2
}

// nextBatch fills t.batch. It moves on to a new round when this one has no whole batch left.
func (t *trainer) nextBatch(ctx context.Context) error {
	s := t.state
	for t.samples == nil || s.Offset > 0 && s.Offset+t.Recipe.Batch > len(t.samples) {
		round, open := <-t.rounds
		if !open {
			return ctx.Err()
		}
		if round.err != nil {
			return round.err
		}
		if t.samples != nil {
			s.Round, s.Offset = s.Round+1, 0
		}
		t.samples = round.samples
	}
	t.batch = sample{Batch: emptied(t.batch.Batch), labels: t.batch.labels[:0]}
	for _, part := range t.samples[s.Offset:min(s.Offset+t.Recipe.Batch, len(t.samples))] {
		t.batch.join(part)
	}
	return nil
}

// step changes the state only once nothing can fail, so that a checkpoint after Ctrl-C is exact.
func (t *trainer) step(ctx context.Context, rate float64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := t.nextBatch(ctx); err != nil {
		return err
	}
	s, r := t.state, t.Recipe
	t.statistics = append(t.statistics[:0], s.current.Statistics...)
	target := csrc.Target{Labels: t.batch.labels, Smoothing: float32(r.Smoothing), DropoutSeed: uint32(r.Seed)*0x9E3779B1 + uint32(s.Steps)}
	if len(r.ClassWeights) > 0 {
		target.ClassWeights = r.ClassWeights
	}
	loss, err := t.session.Gradient(ctx, r.Config.Network, csrc.State{Parameters: s.current.Parameters, Statistics: t.statistics}, t.batch.Batch, target, t.gradient)
	if err != nil {
		return err
	}
	if math.IsNaN(loss) || math.IsInf(loss, 0) {
		return fmt.Errorf("the loss became %v at step %d; lower the learning rate", loss, s.Steps+1)
	}
	copy(s.current.Statistics, t.statistics)
	clear(r.Config.positionWeights(t.gradient))
	s.optimiser.Step(s.current.Parameters, t.gradient, adam.Settings{Rate: rate, WeightDecay: r.WeightDecay, Decoupled: r.Decoupled})
	s.Steps, s.Offset, s.EpochLoss = s.Steps+1, s.Offset+r.Batch, s.EpochLoss+loss

	// The average starts short, or the first random weights would linger in it.
	share := float32(1 / max(1, min(float64(r.Average), float64(s.Steps)/8)))
	follow(s.average.Parameters, s.current.Parameters, share)
	follow(s.average.Statistics, s.current.Statistics, share)
	return nil
}

func follow(average, values []float32, share float32) {
	for i, v := range values {
		average[i] = (1-share)*average[i] + share*v
	}
}

func (t *trainer) finishEpoch(ctx context.Context, epoch Epoch) error {
	candidate := Model{Config: t.Recipe.Config, state: cloneState(t.state.average)}
	predictor, err := candidate.NewPredictor(t.Device, PredictorOptions{Threads: t.Threads})
	if err != nil {
		return err
	}
	defer predictor.Close()
	confusion, calibration, err := t.val.score(ctx, predictor, func(done, total int64) {
		t.Progress(Progress{Stage: Validating, Done: done, Total: total})
	})
	if err != nil {
		return err
	}
	scores := confusion.Scores()
	epoch.OverallAccuracy, epoch.MeanIoU = scores.OverallAccuracy, scores.MeanIoU
	best := &t.state.Best
	improved := best.Training.BestEpoch == 0 || scores.OverallAccuracy > best.Training.Validation.OverallAccuracy
	if improved {
		best.state, best.Calibration = candidate.state, calibration
		best.Training.BestEpoch, best.Training.Validation, best.Training.Confusion = epoch.Epoch, scores, confusion
	}
	best.Training.History, t.state.EpochLoss = append(best.Training.History, epoch), 0
	if err := t.save(); err != nil {
		return err
	}
	t.Progress(Progress{Stage: EpochDone, Done: int64(epoch.Epoch), Total: int64(t.Recipe.Epochs), Epoch: epoch, Best: improved})
	return nil
}

// save writes the checkpoint first: the model can be made from it again, but not the other way round.
func (t *trainer) save() error {
	t.saved = time.Now()
	if t.Output == "" {
		return nil
	}
	if err := t.state.save(CheckpointPath(t.Output)); err != nil || t.state.Best.Training.BestEpoch == 0 {
		return err
	}
	return t.state.Best.Save(t.Output)
}
