package dgcnn

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/nlpodyssey/safetensors"

	"github.com/polder/polder/csrc"
)

// FormatVersion is the version of the model files and checkpoints that this release writes.
const FormatVersion = 1

const (
	maxFileBytes   = 1 << 30
	maxHeaderBytes = 16 << 20
)

// container is a safetensors file of float32 tensors, with a JSON description and a checksum in its metadata.
// Models and checkpoints are both kept in one.
type container struct {
	description string
	tensors     map[string]safetensors.TensorView
}

func floatBytes(values []float32) []byte {
	data := make([]byte, 0, 4*len(values))
	for _, v := range values {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(v))
	}
	return data
}

func newContainer(description any) (*container, error) {
	text, err := json.Marshal(description)
	return &container{description: string(text), tensors: map[string]safetensors.TensorView{}}, err
}

func isStatistic(t csrc.Tensor) bool { return t.Kind == csrc.Mean || t.Kind == csrc.Variance }

func shapeOf(t csrc.Tensor) []uint64 {
	shape := make([]uint64, len(t.Shape))
	for i, size := range t.Shape {
		shape[i] = uint64(size)
	}
	return shape
}

// put stores a state's tensors, with a prefix before each name.
func (c *container) put(prefix string, network csrc.Architecture, state csrc.State) error {
	for _, t := range network.Tensors() {
		if state.Statistics != nil || !isStatistic(t) {
			view, err := safetensors.NewTensorView(safetensors.F32, shapeOf(t), floatBytes(t.Values(state)))
			if err != nil {
				return err
			}
			c.tensors[prefix+t.Name] = view
		}
	}
	return nil
}

// get is the reverse of put. It allocates only once it knows that the file holds that much.
func (c *container) get(prefix string, network csrc.Architecture, withStatistics bool) (csrc.State, error) {
	tensors := slices.DeleteFunc(network.Tensors(), func(t csrc.Tensor) bool {
		return !withStatistics && isStatistic(t)
	})
	for _, t := range tensors {
		if view, ok := c.tensors[prefix+t.Name]; !ok || view.DType() != safetensors.F32 || !slices.Equal(view.Shape(), shapeOf(t)) {
			return csrc.State{}, fmt.Errorf("it lacks a float32 tensor %s of shape %v", prefix+t.Name, t.Shape)
		}
	}
	parameters, statistics := network.Sizes()
	state := csrc.State{Parameters: make([]float32, parameters)}
	if withStatistics {
		state.Statistics = make([]float32, statistics)
	}
	for _, t := range tensors {
		values, data := t.Values(state), c.tensors[prefix+t.Name].Data()
		for i := range values {
			v := math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
			if v-v != 0 || t.Kind == csrc.Variance && v < 0 {
				return csrc.State{}, fmt.Errorf("tensor %s holds %v", prefix+t.Name, v)
			}
			values[i] = v
		}
	}
	return state, nil
}

func (c *container) checksum() string {
	hash := sha256.New()
	hash.Write([]byte(c.description))
	for _, name := range slices.Sorted(maps.Keys(c.tensors)) {
		hash.Write(c.tensors[name].Data())
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// encode returns the file's bytes. kind is "model" or "checkpoint".
func (c *container) encode(kind string) ([]byte, error) {
	return safetensors.Serialize(c.tensors, map[string]string{
		"format": "polder-" + kind, "format_version": strconv.Itoa(FormatVersion),
		"description": c.description, "sha256": c.checksum(),
	})
}

func decodeContainer(data []byte, kind string, description any) (*container, error) {
	if len(data) < 9 || data[8] != '{' || binary.LittleEndian.Uint64(data) > maxHeaderBytes {
		return nil, fmt.Errorf("not a Polder %s: it does not begin as a safetensors file does", kind)
	}
	headerBytes, header, err := safetensors.ReadMetadata(data)
	if err != nil {
		return nil, fmt.Errorf("the %s is damaged or cut short (%w); copy it again", kind, err)
	}
	metadata := header.Metadata()
	switch format := metadata["format"]; {
	case format == "polder-checkpoint" && kind == "model":
		return nil, errors.New("this is a training checkpoint; use the model beside it")
	case format != "polder-"+kind:
		return nil, fmt.Errorf("a safetensors file, but not a Polder %s", kind)
	}
	if version := metadata["format_version"]; version != strconv.Itoa(FormatVersion) {
		return nil, fmt.Errorf("the %s has format version %.20q and this release reads %d; upgrade Polder", kind, version, FormatVersion)
	}
	c := &container{description: metadata["description"], tensors: map[string]safetensors.TensorView{}}
	body := data[8+headerBytes:]
	for name, info := range header.Tensors() {
		if info.DataOffsets[1] > uint64(len(body)) {
			return nil, fmt.Errorf("the %s is damaged: tensor %.40q lies beyond its end", kind, name)
		}
		if c.tensors[name], err = safetensors.NewTensorView(info.DType, info.Shape, body[info.DataOffsets[0]:info.DataOffsets[1]]); err != nil {
			return nil, fmt.Errorf("the %s is damaged: %w", kind, err)
		}
	}
	if c.checksum() != metadata["sha256"] {
		return nil, fmt.Errorf("the %s is damaged: its checksum does not match; copy it again", kind)
	}
	if err := json.Unmarshal([]byte(c.description), description); err != nil {
		return nil, fmt.Errorf("the %s's description cannot be read: %w", kind, err)
	}
	return c, nil
}

// readLimited reads a model or checkpoint, and refuses a file that is too large to be one.
func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s: not a model: it is larger than the limit of 1 GiB", path)
	}
	return io.ReadAll(io.LimitReader(file, maxFileBytes))
}
