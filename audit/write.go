package audit

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/internal/survey"
	"github.com/polder/polder/audit/taxonomy"
	"github.com/polder/polder/internal/table"
)

// Writer stores results as they come.
type Writer struct {
	format format // nil once closed
}

type format interface {
	Write(*Result) error
	io.Closer
}

// NewWriter returns a writer of a model's results, in the format that a file name's ending tells: .csv, .geojson,
// .city.json or .city.jsonl.
func NewWriter(w io.Writer, name string, model *Model) (*Writer, error) {
	if model.isEmpty() {
		return nil, errNoModel
	}
	format, err := newFormat(w, name, model.Labels())
	if err != nil {
		return nil, err
	}
	return &Writer{format}, nil
}

// Write adds a result from [Check].
func (w *Writer) Write(r *Result) error {
	switch {
	case w.format == nil:
		return os.ErrClosed
	case r == nil || r.Building == nil:
		return errors.New("the result to write has no building")
	}
	return w.format.Write(r)
}

// Close ends the document, and leaves the underlying writer open.
func (w *Writer) Close() (err error) {
	if w.format != nil {
		err, w.format = w.format.Close(), nil
	}
	return err
}

func newFormat(w io.Writer, name string, columns columns) (format, error) {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".csv":
		out, header := bufio.NewWriter(w), []any{"id"}
		for _, f := range columns.of(&Result{Building: &citymodel.Building{}}) {
			header = append(header, f.name)
		}
		return csvWriter{columns, out}, table.Write(out, [][]any{header})
	case ".geojson":
		return &geoJSONWriter{columns: columns, out: bufio.NewWriter(w)}, nil
	case ".json":
		out, err := citymodel.NewWriter(w)
		return cityWriter{columns, out}, err
	case ".jsonl":
		return cityWriter{columns, citymodel.NewSeqWriter(w)}, nil
	}
	return nil, fmt.Errorf("%s: the results' name must end in .csv, .geojson, .city.json or .city.jsonl", name)
}

// field is a value of a result: nil where it is not known.
type field struct {
	name  string
	value any
}

// columns are the labels that get a probability.
type columns []taxonomy.Label

func (c columns) of(r *Result) []field {
	number := func(value float64, known bool) any {
		if !known || math.IsNaN(value) {
			return nil
		}
		return math.Round(value*1000) / 1000
	}
	fields := []field{{"p_any", number(r.Any, true)}}
	for _, label := range c {
		p, known := r.Probabilities[label.Name]
		fields = append(fields, field{"p_" + label.Name, number(p, known)})
	}
	var watertight any
	if r.Status != Broken {
		watertight = r.Watertight
	}
	return append(fields, []field{
		{"rmse", number(r.RMSE, true)}, {"status", string(r.Status)}, {"errors", strings.Join(r.Likely, " ")},
		{"watertight", watertight}, {"coverage", number(r.Coverage, true)}, {"lod", r.LoD},
		{"worst_x", number(r.Worst.X, true)}, {"worst_y", number(r.Worst.Y, true)}, {"worst_z", number(r.Worst.Z, true)},
		{"reason", r.Reason},
	}...)
}

type csvWriter struct {
	columns
	out *bufio.Writer
}

func (w csvWriter) Write(r *Result) error {
	row := []any{table.Identifier(r.ID)}
	for _, f := range w.of(r) {
		row = append(row, f.value)
	}
	return table.Write(w.out, [][]any{row})
}

func (w csvWriter) Close() error { return w.out.Flush() }

// geoJSONWriter keeps the model's coordinates, and names their system in a "crs" member as GDAL does.
type geoJSONWriter struct {
	columns
	out      *bufio.Writer
	features int
}

func (w *geoJSONWriter) start(epsg int) {
	fmt.Fprint(w.out, `{"type":"FeatureCollection",`)
	if epsg != 0 {
		fmt.Fprintf(w.out, `"crs":{"type":"name","properties":{"name":"urn:ogc:def:crs:EPSG::%d"}},`, survey.Horizontal(epsg))
	}
	fmt.Fprint(w.out, `"features":[`+"\n")
}

func (w *geoJSONWriter) Write(r *Result) error {
	if w.features++; w.features == 1 {
		w.start(r.EPSG)
	} else {
		fmt.Fprint(w.out, ",")
	}
	properties := map[string]any{"id": r.ID}
	for _, f := range w.of(r) {
		properties[f.name] = f.value
	}
	coordinates := make([][][][2]float64, len(r.Footprint))
	for i, polygon := range r.Footprint {
		for _, ring := range polygon {
			closed := make([][2]float64, len(ring)+1)
			for j := range closed {
				closed[j] = [2]float64{ring[j%len(ring)].X, ring[j%len(ring)].Y}
			}
			coordinates[i] = append(coordinates[i], closed)
		}
	}
	var geometry any
	if len(coordinates) > 0 {
		geometry = map[string]any{"type": "MultiPolygon", "coordinates": coordinates}
	}
	return json.NewEncoder(w.out).Encode(map[string]any{"type": "Feature", "properties": properties, "geometry": geometry})
}

func (w *geoJSONWriter) Close() error {
	if w.features == 0 {
		w.start(0)
	}
	fmt.Fprint(w.out, "]}\n")
	return w.out.Flush()
}

// cityWriter adds the results to each building's own attributes.
type cityWriter struct {
	columns
	*citymodel.Writer
}

func (w cityWriter) Write(r *Result) (err error) {
	b := *r.Building
	b.Attributes = map[string]json.RawMessage{}
	maps.Copy(b.Attributes, r.Attributes)
	for _, f := range w.of(r) {
		if b.Attributes["audit_"+f.name], err = json.Marshal(f.value); err != nil {
			return err
		}
	}
	return w.Writer.Write(&b)
}
