package cloudio

import (
	"context"
	"fmt"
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
	suffix   string
	family   family
	encoding las.Encoding
}

var formats = []format{
	{".copc.laz", lasFamily, las.COPC},
	{".laz", lasFamily, las.LAZ},
	{".las", lasFamily, las.LAS},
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

func (f *File) openSource(_ context.Context, _ Options) (las.CRS, error) {
	return f.openLAS()
}
