package dgcnn

import (
	_ "embed"
	"fmt"

	"github.com/polder/polder/internal/atomicfile"
)

// BundledName stands for the bundled model wherever the path of a model is expected.
const BundledName = "bundled"

//go:embed bundled.safetensors
var bundled []byte

// Bundled returns the model that ships with Polder. docs/model-card.md describes it.
func Bundled() (*Model, error) { return Read(bundled) }

// Load reads a model file, or the bundled model for BundledName.
func Load(path string) (*Model, error) {
	if path == BundledName {
		return Bundled()
	}
	data, err := readLimited(path)
	if err != nil {
		return nil, err
	}
	m, err := Read(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Read decodes the bytes of a model file.
func Read(data []byte) (*Model, error) {
	m := &Model{}
	c, err := decodeContainer(data, "model", m)
	if err != nil {
		return nil, err
	}
	if err = m.Config.Validate(); err == nil {
		m.state, err = c.get("", m.Config.Network, true)
	}
	if err == nil {
		err = m.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("the model is invalid: %w", err)
	}
	return m, nil
}

// Save writes the model as a safetensors file, whole or not at all. It replaces a file that exists.
func (m *Model) Save(path string) error {
	data, err := m.encode()
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, atomicfile.Options{Overwrite: true}, data)
}

func (m *Model) encode() ([]byte, error) {
	if err := m.validate(); err != nil {
		return nil, err
	}
	c, err := newContainer(m)
	if err != nil {
		return nil, err
	}
	if err := c.put("", m.Config.Network, m.state); err != nil {
		return nil, err
	}
	return c.encode("model")
}
