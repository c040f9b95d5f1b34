package dgcnn

import (
	"errors"
	"reflect"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/metrics"
)

// inherit overwrites a new model's weights with those of another. Each class starts from the output of the class
// that its code had there, so vegetation starts as "other"; a code that had none keeps its random weights.
func (m *Model) inherit(from *Model) error {
	if err := from.validate(); err != nil {
		return err
	}
	sameClasses := from.Config.Network
	sameClasses.Classes = m.Config.Network.Classes
	tensors := m.Config.Network.Tensors()
	if m.Config.Preparation.Inputs != from.Config.Preparation.Inputs || !reflect.DeepEqual(tensors, sameClasses.Tensors()) {
		return errors.New("fine-tuning keeps a model's inputs and the widths of its layers; start from its FineTuning recipe")
	}
	output := 0
	for i, t := range tensors {
		if t.Kind == csrc.Weight {
			output = i
		}
	}
	lookup, classes, oldClasses := from.Config.Classes.Lookup(), m.Config.Classes, len(from.Config.Classes)
	for i, old := range from.Config.Network.Tensors() {
		to, values := tensors[i].Values(m.state), old.Values(from.state)
		if i != output {
			copy(to, values)
			continue
		}
		for j := range to {
			if parent := lookup[classes[j%len(classes)].Code]; parent != metrics.NoClass {
				to[j] = values[j/len(classes)*oldClasses+int(parent)]
			}
		}
	}
	m.Training.From, m.Training.MinDensity, m.Training.MaxDensity = from.Digest(), from.Training.MinDensity, from.Training.MaxDensity
	return nil
}
