package classify

import (
	"context"
	"slices"

	"github.com/polder/polder/dgcnn"
)

// crew is the predictors of all devices. Each of their threads keeps the memory of its densest block, so denser
// clouds need a smaller crew.
type crew struct {
	workers int // threads of each predictor; 0 if there are none
	teams   []team
	idle    chan team // holds each team once for every region that it may work on at a time
}

// team is one device's predictors, one for each model.
type team []*dgcnn.Predictor

// hire replaces the predictors. No region may be in progress.
func (c *crew) hire(opts Options, workers int) error {
	c.dismiss()
	c.teams = make([]team, len(opts.Devices))
	for i, device := range opts.Devices {
		for _, model := range opts.Models {
			predictor, err := model.NewPredictor(device, dgcnn.PredictorOptions{Threads: workers, Samplings: opts.Samplings})
			if err != nil {
				return err
			}
			c.teams[i] = append(c.teams[i], predictor)
		}
	}
	turns := max(2, workers)
	if len(c.teams) > 1 {
		turns = 2 // or one device would queue up regions while another has none
	}
	c.workers, c.idle = workers, make(chan team, turns*len(c.teams))
	for i := range cap(c.idle) {
		c.idle <- c.teams[i%len(c.teams)]
	}
	return nil
}

func (c *crew) dismiss() {
	for _, predictor := range slices.Concat(c.teams...) {
		predictor.Close()
	}
	*c = crew{}
}

// admit waits until a region of so many bytes fits, and the crew suits its density. The caller releases the bytes.
// Holding any region memory keeps the crew as it is.
func (c *Classifier) admit(ctx context.Context, bytes int64, density float64) error {
	memory, workers := c.budget.regions, c.budget.workers(density)
	if err := memory.Acquire(ctx, bytes); err != nil {
		return err
	}
	if c.crew.workers <= workers && 4*c.crew.workers >= 3*workers {
		return nil
	}
	memory.Release(bytes)
	if err := memory.Acquire(ctx, c.budget.maxRegion); err != nil {
		return err
	}
	if err := c.crew.hire(c.opts, workers); err != nil {
		memory.Release(c.budget.maxRegion)
		return err
	}
	memory.Release(c.budget.maxRegion - bytes)
	return nil
}
