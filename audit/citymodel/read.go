package citymodel

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// source is an open model file, and what its reader needs to hand buildings on.
type source struct {
	ctx  context.Context
	text io.Reader
	name string // the file's name without folder or extension: the id where the format has none
	lod  string
	emit func(*Building) error
}

func (s source) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.text.Read(p[:min(len(p), 1<<20)])
}

var readers = map[string]func(source) error{
	".json": readCityJSON, ".jsonl": readCityJSON, ".cityjson": readCityJSON,
	".gml": readCityGML, ".xml": readCityGML, ".citygml": readCityGML,
	".obj": readOBJ, ".off": readOFF,
}

var (
	errStopped = errors.New("stopped by the caller")
	lodSyntax  = regexp.MustCompile(`^([1-4](\.\d)?)?$`)
)

// Read returns the buildings of a file, whose extension gives its format; it may be gzipped, with ".gz" added.
// CityJSONSeq and CityGML are streamed. A building that cannot be used comes with its Err set; an error beside
// a nil building concerns the whole file and ends the sequence.
//
// lod chooses the level of detail: "2.2" is that level, "2" the highest of 2.x, and "" each building's highest.
// OBJ and OFF name no level, so their buildings are taken to be of level lod, or 2.
func Read(path, lod string) iter.Seq2[*Building, error] {
	return ReadContext(context.Background(), path, lod)
}

// ReadContext is [Read] that ends with the context's error, also while it loads a file that cannot be streamed.
func ReadContext(ctx context.Context, path, lod string) iter.Seq2[*Building, error] {
	return func(yield func(*Building, error) bool) {
		if !lodSyntax.MatchString(lod) {
			yield(nil, fmt.Errorf("%q is not a level of detail with volume; give one such as 1, 1.3 or 2.2", lod))
			return
		}
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		count := 0
		err = decode(ctx, file, lod, func(b *Building) error {
			count++
			if b.Err = b.Validate(); b.Err != nil {
				b.Faces = nil
			}
			if !yield(b, nil) {
				return errStopped
			}
			return ctx.Err()
		})
		if err != nil && ctx.Err() != nil && !errors.Is(err, errStopped) {
			yield(nil, ctx.Err())
			return
		}
		if err == nil && count == 0 {
			err = errors.New("the file has no buildings")
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, fmt.Errorf("%s: %w", path, err))
		}
	}
}

func decode(ctx context.Context, file *os.File, lod string, emit func(*Building) error) (err error) {
	var data io.Reader = file
	name := filepath.Base(file.Name())
	if extension := filepath.Ext(name); strings.EqualFold(extension, ".gz") {
		name = strings.TrimSuffix(name, extension)
		if data, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	extension := filepath.Ext(name)
	read, known := readers[strings.ToLower(extension)]
	if !known {
		return errors.New("not a city model by its name; use .city.json, .city.jsonl, .gml, .xml, .obj or .off")
	}
	text := transform.NewReader(data, unicode.BOMOverride(transform.Nop))
	return read(source{ctx, text, strings.TrimSuffix(name, extension), lod, emit})
}

var epsgSyntax = regexp.MustCompile(`(?i)EPSG(?::[\d.]*:|/[\d.]+/|:|\.xml#)(\d+)`)

// germanSystems are the horizontal systems that German surveys name by AdV code.
var germanSystems = map[string]int{
	"ETRS89_UTM32": 25832, "ETRS89_UTM33": 25833,
	"DE_DHDN_3GK2": 31466, "DE_DHDN_3GK3": 31467, "DE_DHDN_3GK4": 31468, "DE_DHDN_3GK5": 31469,
}

// parseEPSG returns the first EPSG code in a URN or URL, or 0.
func parseEPSG(name string) int {
	if match := epsgSyntax.FindStringSubmatch(name); match != nil {
		code, _ := strconv.Atoi(match[1])
		return code
	}
	horizontal, _, _ := strings.Cut(strings.TrimPrefix(name, "urn:adv:crs:"), "*")
	return germanSystems[horizontal]
}
