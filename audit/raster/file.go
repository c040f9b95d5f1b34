package raster

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// File is an open GeoTIFF. It is safe for concurrent use.
type File struct {
	Grid
	CRS   CRS
	Bands int // without the alpha band, which Read applies
	Bits  int // per stored sample

	path           string
	closer         io.Closer
	closed         atomic.Bool
	picture, mask  *layer // the mask may be nil
	southUp, alpha bool
	missing        float64 // the nodata value, or NaN
	scale, offset  []float64
	cache          *cache
}

// Open reads a GeoTIFF's tags, and checks that all its blocks lie within the file.
func Open(path string) (*File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, closer: source}
	info, err := source.Stat()
	if err == nil {
		err = f.readTags(source, info.Size())
	}
	if err != nil {
		source.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Close releases the file. Later reads fail.
func (f *File) Close() error {
	if f.closer == nil || f.closed.Swap(true) {
		return nil
	}
	f.cache.forget(f.picture.container)
	return f.closer.Close()
}

func (f *File) readTags(source io.ReaderAt, size int64) error {
	c, first, err := openContainer(source, size)
	if err != nil {
		return err
	}
	d, err := c.directory(first)
	if err != nil {
		return err
	}
	if f.picture, err = readLayer(d); err != nil {
		return err
	}
	keys := readGeoKeys(d)
	if f.Grid, f.southUp, err = readGrid(d, keys, f.picture.width, f.picture.height); err != nil {
		return err
	}
	f.CRS, f.Bands, f.Bits, f.cache = keys.crs(), f.picture.samples, f.picture.bits, cacheFor(f.picture)
	if extra := d.integers(tagExtraSamples); len(extra) > 0 && extra[len(extra)-1] != 0 && f.Bands > 1 {
		f.alpha = true
		f.Bands--
	}
	if err := cmp.Or(f.readNoData(d), f.readScales(d), d.err); err != nil {
		return err
	}
	return f.findMask(d)
}

func (f *File) readNoData(d *directory) (err error) {
	text := strings.TrimSpace(d.text(tagGDALNoData))
	if text == "" || strings.Contains(strings.ToLower(text), "nan") { // C prints "-nan" too
		f.missing = math.NaN()
		return nil
	}
	if f.missing, err = strconv.ParseFloat(text, 64); err != nil && !math.IsInf(f.missing, 0) {
		return fmt.Errorf("its nodata value %.40q is not a number", text)
	}
	return nil
}

// readScales finds GDAL's scale and offset, with which integer files store heights.
func (f *File) readScales(d *directory) error {
	f.scale, f.offset = slices.Repeat([]float64{1}, f.Bands), make([]float64, f.Bands)
	text := d.text(tagGDALMetadata)
	if !strings.Contains(text, `role="scale"`) && !strings.Contains(text, `role="offset"`) {
		return nil
	}
	var metadata struct {
		Item []struct {
			Role  string `xml:"role,attr"`
			Band  uint   `xml:"sample,attr"`
			Value string `xml:",chardata"`
		}
	}
	err := xml.Unmarshal([]byte(text), &metadata)
	for _, item := range metadata.Item {
		if list := map[string][]float64{"scale": f.scale, "offset": f.offset}[item.Role]; err == nil && item.Band < uint(len(list)) {
			list[item.Band], err = strconv.ParseFloat(strings.TrimSpace(item.Value), 64)
		}
	}
	if err != nil {
		return fmt.Errorf("its scale and offset are damaged: %w", err)
	}
	return nil
}

// findMask looks among the overviews for the full-size mask, which JPEG files use for gaps.
func (f *File) findMask(d *directory) (err error) {
	const fullSizeMask, mostImages = 4, 64
	for i := 0; i < mostImages && d.next != 0; i++ {
		if d, err = d.directory(d.next); err != nil {
			return err
		}
		if d.integer(tagSubfileType, 0) == fullSizeMask && d.integer(tagWidth, 0) == f.Width && d.integer(tagHeight, 0) == f.Height {
			f.mask, err = readLayer(d)
			return err
		}
	}
	return nil
}
