// Package audit finds the errors in 3D building models, from their shape and from how they agree with a surface
// model, lidar or an orthophoto. It follows Ennafii, Le Bris, Lafarge and Mallet, "An efficient representation of
// 3D buildings: application to the evaluation of city models" (2021).
//
// [Check] judges the buildings of an [Area] with a [Model]: the [Bundled] one, whose training labels are injected
// errors, or one that [Train] has made from a labelled [Dataset]. [CrossValidate] and [Transfer] score the
// choices of features and learner. [Inject] makes a labelled area out of sound models.
package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/polder/polder/audit/internal/feature"
	"github.com/polder/polder/audit/internal/survey"
	"github.com/polder/polder/internal/cloudio"
)

// Area names the files that describe one place. All must be in the same coordinate system, in metres.
type Area struct {
	// Models are CityJSON, CityJSONSeq, CityGML, OBJ or OFF files.
	Models []string
	// LoD chooses the level of detail: "2.2" is that level, "2" the highest of 2.x, and "" each building's highest.
	LoD string
	// DSM and Ortho are the GeoTIFF tiles of a surface model and of an orthophoto. Both are optional.
	DSM, Ortho []string
	// Lidar lists clouds, or folders of them, to make the surface model from, in place of DSM.
	Lidar []string
	// Units and Columns say how to read the clouds, as in package classify.
	Units, Columns string
	// Classify writes a classified copy of a cloud that has no building points. If nil, such a cloud is an error.
	Classify func(ctx context.Context, input, output string) error
	// Labels is a CSV file of the buildings' known errors. Only [Load] reads it.
	Labels string
}

// Files lists every file that the area names.
func (a Area) Files() []string {
	files := slices.Concat(a.Models, a.DSM, a.Ortho, a.Lidar)
	if a.Labels != "" {
		files = append(files, a.Labels)
	}
	return files
}

func (a Area) evidence() (have feature.Evidence) {
	if len(a.DSM)+len(a.Lidar) > 0 {
		have |= feature.Surface
	}
	if len(a.Ortho) > 0 {
		have |= feature.Photo
	}
	return have
}

// layer is an open survey, and how a building takes its share of it.
type layer struct {
	survey.Layer
	kind feature.Evidence
	name string
}

// open opens the wanted surveys. The caller closes those returned, even with an error.
func (a Area) open(ctx context.Context, wanted feature.Evidence) (layers []layer, err error) {
	switch {
	case len(a.Models) == 0:
		return nil, errors.New("no city model is given")
	case len(a.DSM) > 0 && len(a.Lidar) > 0:
		return nil, errors.New("give a surface model or lidar, not both")
	}
	if wanted&a.evidence()&feature.Photo != 0 {
		ortho, err := survey.OpenOrtho(a.Ortho)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer{ortho, feature.Photo, "orthophoto"})
	}
	surface := layer{kind: feature.Surface, name: "surface model"}
	switch {
	case wanted&a.evidence()&feature.Surface == 0:
		return layers, nil
	case len(a.DSM) > 0:
		surface.Layer, err = survey.OpenDSM(a.DSM)
	default:
		surface.name = "lidar"
		surface.Layer, err = survey.OpenLidar(ctx, a.Lidar, cloudio.Options{Units: a.Units, Columns: a.Columns}, a.Classify)
	}
	if err != nil {
		return layers, err
	}
	return slices.Insert(layers, 0, surface), nil
}

// checkSystems reports a model file whose coordinate system differs from a survey's or from the first model's.
func checkSystems(path string, epsg int, first survey.Source, layers []layer) error {
	others := []survey.Source{first}
	for _, l := range layers {
		others = append(others, l.Sources()...)
	}
	for _, other := range others {
		if err := survey.CheckSame(path, epsg, other); err != nil {
			return err
		}
	}
	return survey.CheckModel(path, epsg)
}

func describeBounds(s survey.Source) string {
	return fmt.Sprintf("%s (x %.0f to %.0f, y %.0f to %.0f)", s.Path, s.Bounds.Min.X, s.Bounds.Max.X, s.Bounds.Min.Y, s.Bounds.Max.Y)
}
