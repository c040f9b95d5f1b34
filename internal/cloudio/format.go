package cloudio

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/polder/polder/las"
)

// family groups the formats between which a rewrite keeps every attribute.
type family uint8

const (
	lasFamily family = iota
	textFamily
	plyFamily
)

type format struct {
	suffix    string
	family    family
	encoding  las.Encoding
	separator byte // of a new text file
}

var formats = []format{
	{suffix: ".copc.laz", encoding: las.COPC},
	{suffix: ".laz", encoding: las.LAZ},
	{suffix: ".las", encoding: las.LAS},
	{suffix: ".ply", family: plyFamily},
	{suffix: ".csv", family: textFamily, separator: ','},
	{suffix: ".txt", family: textFamily, separator: blanks},
	{suffix: ".xyz", family: textFamily, separator: blanks},
}

func formatOf(path string) (format, error) {
	name := strings.ToLower(filepath.Base(path))
	for _, f := range formats {
		if strings.HasSuffix(name, f.suffix) {
			return f, nil
		}
	}
	return format{}, fmt.Errorf("%s: the name does not tell the format; end it in %s", path, suffixList())
}

func suffixList() string {
	var suffixes []string
	for _, f := range formats {
		suffixes = append(suffixes, f.suffix)
	}
	return strings.Join(suffixes, ", ")
}

// IsCloud reports whether path is named like a point cloud.
func IsCloud(path string) bool {
	_, err := formatOf(path)
	return err == nil
}

// openSource goes by the name only to choose a family. A name that tells none is taken for LAS or LAZ.
func (f *File) openSource(ctx context.Context, size int64, opts Options) (crs las.CRS, err error) {
	from, _ := formatOf(f.Path)
	if from.family == lasFamily {
		return f.openLAS()
	}
	t := &table{kind: from.family, threads: f.threads}
	if t.File, err = os.Open(f.Path); err != nil {
		return crs, err
	}
	f.source, f.Format, f.MaxClass = t, "text", math.MaxUint8
	if from.family == textFamily {
		t.columns, t.rows, err = openText(t.File, opts.Columns)
	} else {
		t.columns, t.rows, err = openPLY(t.File, size, &f.Info)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", f.Path, err)
	} else {
		err = t.survey(ctx, &f.Info)
	}
	if err != nil {
		t.Close()
	}
	return t.crs, err
}
