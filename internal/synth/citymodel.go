package synth

import (
	"errors"
	"os"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/internal/atomicfile"
	"gonum.org/v1/gonum/spatial/r3"
)

// CityModel returns the town's buildings as LoD2 models.
func (t Town) CityModel() (models []*citymodel.Building) {
	for _, b := range t.Buildings() {
		model := &citymodel.Building{ID: b.ID, LoD: "2"}
		for i, facet := range b.Facets {
			ring := make([]r3.Vec, len(facet.Ring))
			for j, v := range facet.Ring {
				ring[j] = r3.Vec{X: v[0], Y: v[1], Z: v[2]}
			}
			model.Faces = append(model.Faces, citymodel.Face{Rings: [][]r3.Vec{ring}, Surface: i + 1, Type: string(facet.Surface)})
		}
		models = append(models, model)
	}
	return models
}

// SaveCityModel writes buildings as CityJSONSeq. It replaces a file of that name.
func SaveCityModel(path string, buildings []*citymodel.Building) error {
	return atomicfile.Write(path, atomicfile.Options{Overwrite: true}, func(file *os.File) (err error) {
		w := citymodel.NewSeqWriter(file)
		for _, b := range buildings {
			err = errors.Join(err, w.Write(b))
		}
		return errors.Join(err, w.Close())
	})
}
