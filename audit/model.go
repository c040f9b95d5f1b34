package audit

import (
	"bufio"
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/polder/polder/audit/internal/feature"
	"github.com/polder/polder/audit/taxonomy"
)

// Model predicts the errors of buildings. It is safe for concurrent use.
type Model struct {
	variants []*variant // for each level of detail, those that use the most rasters come first
}

var errNoModel = errors.New("an audit model is needed, from Bundled, ReadModel or Train")

func (m *Model) isEmpty() bool { return m == nil || len(m.variants) == 0 }

// choose returns the best variant for a level of detail and the rasters at hand, or nil.
func (m *Model) choose(lod int, have feature.Evidence) *variant {
	for _, v := range m.variants {
		if v.LoD == lod && v.Blocks.Needs()&^have == 0 {
			return v
		}
	}
	return nil
}

// Labels returns what the model gives probabilities for, beside any error at all.
func (m *Model) Labels() []taxonomy.Label {
	if m.isEmpty() {
		return nil
	}
	var labels []taxonomy.Label
	for _, v := range m.variants {
		for _, name := range v.Labels {
			if label, _ := taxonomy.Find(name); label != anyError && !slices.Contains(labels, label) {
				labels = append(labels, label)
			}
		}
	}
	return labels
}

//go:embed bundled.model
var bundled []byte

var readBundled = sync.OnceValues(func() (*Model, error) { return ReadModel(bytes.NewReader(bundled)) })

// Bundled returns the built-in forests for LoD1 and LoD2, with or without each kind of raster. They were trained
// on injected errors and rendered rasters, not on buildings that people have judged, and they expect a third of
// all buildings to have an error.
func Bundled() (*Model, error) { return readBundled() }

// A model file is this line, and then the variants as a gzipped gob.
const (
	modelHeader  = "polder audit model, format %d\n"
	modelVersion = 1
)

// Write stores the model.
func (m *Model) Write(w io.Writer) error {
	if m.isEmpty() {
		return errNoModel
	}
	if _, err := fmt.Fprintf(w, modelHeader, modelVersion); err != nil {
		return err
	}
	compressed, _ := gzip.NewWriterLevel(w, gzip.BestCompression)
	return errors.Join(gob.NewEncoder(compressed).Encode(m.variants), compressed.Close())
}

// ReadModel reads a model that [Model.Write] stored.
func ReadModel(r io.Reader) (*Model, error) {
	buffered, version := bufio.NewReader(r), 0
	if _, err := fmt.Fscanf(buffered, modelHeader, &version); err != nil || version < 1 {
		return nil, errors.New("not an audit model; `polder audit train` makes one")
	}
	if version > modelVersion {
		return nil, fmt.Errorf("the audit model has format %d, and this release reads up to %d; upgrade Polder", version, modelVersion)
	}
	m := new(Model)
	if err := m.decode(buffered); err != nil {
		return nil, fmt.Errorf("the audit model is damaged (%w); copy or train it again", err)
	}
	return m, nil
}

func (m *Model) decode(r io.Reader) error {
	content, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	if err := gob.NewDecoder(content).Decode(&m.variants); err != nil {
		return err
	}
	// The checksum is tested only at the end of the stream.
	if _, err := io.Copy(io.Discard, content); err != nil {
		return err
	}
	if len(m.variants) == 0 {
		return errors.New("it has no classifiers")
	}
	for _, v := range m.variants {
		if err := v.restore(); err != nil {
			return err
		}
	}
	return nil
}

// restore checks a stored variant, and works out what was not stored.
func (v *variant) restore() error {
	blocks, err := feature.ParseSet(strings.Join(v.Blocks, "+"), feature.Surface|feature.Photo)
	unknown := func(name string) bool {
		label, _ := taxonomy.Find(name)
		return name == "" || label.Name != name
	}
	switch {
	case err != nil:
		return err
	case !slices.Equal(blocks, v.Blocks) || len(v.Labels) == 0 || slices.ContainsFunc(v.Labels, unknown):
		return errors.New("its features or labels are not known")
	case len(v.Labels) != len(v.Forests)+len(v.SVMs) || v.Forests != nil && v.SVMs != nil:
		return errors.New("its labels and classifiers do not match")
	case !(v.Odds >= 0 && v.Odds < math.MaxFloat32):
		return errors.New("its prevalence is out of range")
	case v.Scaler != nil:
		v.scaled, err = v.Scaler.Apply(v.Vectors)
	}
	return err
}
