package dgcnn

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/csrc"
	"github.com/polder/polder/fusion"
	"github.com/polder/polder/metrics"
)

// Model is a trained network. It is safe for concurrent use as long as its fields are left as they are.
type Model struct {
	Config Config `json:"config"`
	// Calibration was fitted to the validation data, for fusing with other models. A Predictor does not apply it.
	Calibration fusion.Calibration `json:"calibration"`
	Training    Provenance         `json:"training"`

	state csrc.State
}

// Provenance tells how a model was made.
type Provenance struct {
	Schedule Schedule `json:"schedule"`
	From     string   `json:"from,omitempty"` // the digest of the model that it was fine-tuned from
	Files    int      `json:"files"`
	Points   int64    `json:"points"` // with a class
	// The least and greatest points per square metre that training saw, augmentation included.
	MinDensity float64 `json:"min_density"`
	MaxDensity float64 `json:"max_density"`

	History    []Epoch            `json:"history"`
	BestEpoch  int                `json:"best_epoch"`          // the one whose weights the model has
	Validation metrics.Scores     `json:"validation"`          // of that epoch, on every point
	Confusion  *metrics.Confusion `json:"confusion,omitempty"` // behind those scores
}

// Epoch is one point of the learning curves.
type Epoch struct {
	Epoch           int           `json:"epoch"` // from 1
	Loss            float64       `json:"loss"`  // the mean over its training steps
	OverallAccuracy metrics.Score `json:"overall_accuracy"`
	MeanIoU         metrics.Score `json:"mean_iou"`
}

// New returns an untrained model with seeded random weights, as benchmarks and tests need.
func New(config Config, seed uint64) (*Model, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	m := &Model{Config: config, state: config.Network.Init(seed)}
	clear(config.positionWeights(m.state.Parameters))
	return m, nil
}

// positionWeights returns the part of the parameters, or of their gradient, through which the network would see
// where a point lies in its block. With the local inputs it stays zero, so only offsets between points count.
func (c Config) positionWeights(parameters []float32) []float32 {
	if c.Preparation.Inputs != cloud.LocalInputs {
		return nil
	}
	// The first layer has a row for each input of (neighbour - centre), then one for each input of the centre.
	width := c.Network.EdgeConvs[0][0]
	return parameters[(c.Network.Features+c.Network.GraphFirst)*width:][:c.Network.GraphDims*width]
}

func (m *Model) validate() error {
	if m == nil {
		return errors.New("the model is nil")
	}
	if err := m.Config.Validate(); err != nil {
		return err
	}
	if parameters, statistics := m.Config.Network.Sizes(); parameters != len(m.state.Parameters) || statistics != len(m.state.Statistics) {
		return errors.New("the model's weights do not fit its config")
	}
	return m.Calibration.Validate(len(m.Config.Classes))
}

// Parameters returns the number of trained values.
func (m *Model) Parameters() int { return len(m.state.Parameters) }

// Digest returns a SHA-256, in hexadecimal, of all that decides the model's results.
func (m *Model) Digest() string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{m.Config, m.Calibration}) // only an invalid model has a NaN to refuse
	hash.Write(floatBytes(m.state.Parameters))
	hash.Write(floatBytes(m.state.Statistics))
	return hex.EncodeToString(hash.Sum(nil))
}

// Needs returns the area whose points decide the results inside `inner`. It is smallest, and no block is computed
// for two areas, when the edges of `inner` are multiples of the block size.
func (m *Model) Needs(inner cloud.Rect) cloud.Rect { return m.Config.Preparation.Needs(inner) }

// Reach returns the most metres by which Needs grows an area.
func (m *Model) Reach() float64 { return m.Config.Preparation.Reach() }

// UsesTile reports whether results depend on Region.Tile, as the thesis's inputs do.
func (m *Model) UsesTile() bool { return m.Config.Preparation.Inputs == cloud.ThesisInputs }

// Unfamiliar returns a warning when a density, in points per square metre of Prediction.Area, lies well outside
// what the model was trained on. Otherwise it returns "".
func (m *Model) Unfamiliar(density float64) string {
	const tolerance = 1.5
	low, high := m.Training.MinDensity, m.Training.MaxDensity
	if outside := density < low/tolerance || density > high*tolerance; high == 0 || !outside {
		return ""
	}
	return fmt.Sprintf("it has %.1f points/m² and the model was trained on %.1f to %.1f, so check the labels", density, low, high)
}
