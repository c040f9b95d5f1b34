package dgcnn

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/adam"
	"github.com/polder/polder/internal/atomicfile"
)

// CheckpointPath returns where a run that writes the model `output` keeps its state.
func CheckpointPath(output string) string { return output + ".checkpoint" }

// checkpoint is all that a run needs to go on as if it had never stopped.
type checkpoint struct {
	Recipe Recipe `json:"recipe"`
	Data   string `json:"data"` // digests of the training and validation data
	Steps  int    `json:"steps"`
	// The next batch starts at sample Offset of the sampler's round Round.
	Round     int     `json:"round"`
	Offset    int     `json:"offset"`
	EpochLoss float64 `json:"epoch_loss"` // summed over the steps of the unfinished epoch
	Best      Model   `json:"best"`       // its history covers every finished epoch

	current, average csrc.State
	optimiser        adam.State
}

// part is a set of tensors in a checkpoint file. statistics is nil where there are none.
type part struct {
	prefix                 string
	parameters, statistics *[]float32
}

func (c *checkpoint) parts() []part {
	return []part{
		{"current.", &c.current.Parameters, &c.current.Statistics},
		{"average.", &c.average.Parameters, &c.average.Statistics},
		{"best.", &c.Best.state.Parameters, &c.Best.state.Statistics},
		{"adam_mean.", &c.optimiser.Mean, nil},
		{"adam_magnitude.", &c.optimiser.Magnitude, nil},
	}
}

func cloneState(s csrc.State) csrc.State {
	return csrc.State{Parameters: slices.Clone(s.Parameters), Statistics: slices.Clone(s.Statistics)}
}

func (c *checkpoint) save(path string) error {
	file, err := newContainer(c)
	if err != nil {
		return err
	}
	for _, p := range c.parts() {
		state := csrc.State{Parameters: *p.parameters}
		if p.statistics != nil {
			state.Statistics = *p.statistics
		}
		if err := file.put(p.prefix, c.Recipe.Config.Network, state); err != nil {
			return err
		}
	}
	data, err := file.encode("checkpoint")
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, atomicfile.Options{Overwrite: true}, data)
}

func readCheckpoint(data []byte) (*checkpoint, error) {
	c := &checkpoint{}
	file, err := decodeContainer(data, "checkpoint", c)
	if err != nil {
		return nil, err
	}
	if err := c.Recipe.Validate(); err != nil {
		return nil, fmt.Errorf("the checkpoint is invalid: %w", err)
	}
	if min(c.Steps, c.Round, c.Offset) < 0 {
		return nil, fmt.Errorf("the checkpoint is invalid: it is at step %d, round %d, sample %d", c.Steps, c.Round, c.Offset)
	}
	for _, p := range c.parts() {
		state, err := file.get(p.prefix, c.Recipe.Config.Network, p.statistics != nil)
		if err != nil {
			return nil, fmt.Errorf("the checkpoint is invalid: %w", err)
		}
		if *p.parameters = state.Parameters; p.statistics != nil {
			*p.statistics = state.Statistics
		}
	}
	c.optimiser.Steps = int64(c.Steps)
	return c, nil
}

// checkRecipe names the first setting that differs from the checkpoint's. Only the number of epochs may.
func (c *checkpoint) checkRecipe(recipe Recipe) error {
	if done := len(c.Best.Training.History); recipe.Epochs < done {
		return fmt.Errorf("it has finished %d epochs, more than the %d asked for", done, recipe.Epochs)
	}
	recipe.Epochs = c.Recipe.Epochs
	var settings [2]any
	for i, r := range []Recipe{c.Recipe, recipe} {
		text, err := json.Marshal(r)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(text, &settings[i]); err != nil {
			return err
		}
	}
	return firstDifference("", settings[0], settings[1])
}

func firstDifference(name string, was, now any) error {
	before, isObject := was.(map[string]any)
	after, _ := now.(map[string]any)
	if !isObject {
		if reflect.DeepEqual(was, now) {
			return nil
		}
		return fmt.Errorf("it was started with %s %v, not %v", name, was, now)
	}
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
		if err := firstDifference(key, before[key], after[key]); err != nil {
			return err
		}
	}
	return nil
}
