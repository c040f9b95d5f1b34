package raster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
)

const (
	tagSubfileType     = 254
	tagWidth           = 256
	tagHeight          = 257
	tagBitsPerSample   = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagStripOffsets    = 273
	tagSamplesPerPixel = 277
	tagRowsPerStrip    = 278
	tagStripSizes      = 279
	tagPlanar          = 284
	tagPredictor       = 317
	tagTileWidth       = 322
	tagTileHeight      = 323
	tagTileOffsets     = 324
	tagTileSizes       = 325
	tagExtraSamples    = 338
	tagSampleFormat    = 339
	tagJPEGTables      = 347
	tagPixelScale      = 33550
	tagTiePoints       = 33922
	tagTransformation  = 34264
	tagGeoKeys         = 34735
	tagGeoText         = 34737
	tagGDALMetadata    = 42112
	tagGDALNoData      = 42113
)

const (
	typeByte      = 1
	typeText      = 2
	typeShort     = 3
	typeLong      = 4
	typeUndefined = 7
	typeDouble    = 12
	typeLong8     = 16
)

// typeSizes has the field types that the tags above can have.
var typeSizes = map[uint64]uint64{typeByte: 1, typeText: 1, typeShort: 2, typeLong: 4, typeUndefined: 1, typeDouble: 8, typeLong8: 8}

// container reads the structure of a TIFF or BigTIFF file.
type container struct {
	source io.ReaderAt
	size   uint64
	order  binary.ByteOrder
	word   uint64 // the size of an offset: 4, or 8 in BigTIFF
}

// openContainer also returns the offset of the first directory.
func openContainer(source io.ReaderAt, size int64) (*container, uint64, error) {
	c := &container{source: source, size: uint64(size), order: binary.LittleEndian, word: 4}
	magic, err := c.bytes(0, min(c.size, 4), "the header")
	if err != nil {
		return nil, 0, err
	}
	switch string(magic) {
	case "II*\x00":
	case "II+\x00":
		c.word = 8
	case "MM\x00*":
		c.order = binary.BigEndian
	case "MM\x00+":
		c.order, c.word = binary.BigEndian, 8
	default:
		return nil, 0, errors.New("not a TIFF file; convert it to GeoTIFF, for instance with gdal_translate")
	}
	first, err := c.bytes(c.word, c.word, "the header")
	return c, c.unsigned(first), err
}

func (c *container) holds(offset, length uint64, what string) error {
	if offset > c.size || length > c.size-offset {
		return fmt.Errorf("%s reaches past the end; the file is cut short or damaged, so download it again", what)
	}
	return nil
}

// bytes allocates only what the file really holds.
func (c *container) bytes(offset, length uint64, what string) ([]byte, error) {
	if err := c.holds(offset, length, what); err != nil || length == 0 {
		return nil, err
	}
	data := make([]byte, length)
	if _, err := c.source.ReadAt(data, int64(offset)); err != nil {
		return nil, fmt.Errorf("reading %s: %w", what, err)
	}
	return data, nil
}

// unsigned decodes a number as wide as data.
func (c *container) unsigned(data []byte) uint64 {
	switch len(data) {
	case 1:
		return uint64(data[0])
	case 2:
		return uint64(c.order.Uint16(data))
	case 4:
		return uint64(c.order.Uint32(data))
	case 8:
		return c.order.Uint64(data)
	}
	return 0
}

// directory holds the tags of one image. Values are read when asked for; after
// a failure, which stays in err, they come back empty.
type directory struct {
	*container
	entries map[uint64][]byte
	next    uint64
	err     error
}

func (c *container) directory(offset uint64) (*directory, error) {
	const what = "the tag directory"
	countSize := uint64(2)
	if c.word == 8 {
		countSize = 8
	}
	head, err := c.bytes(offset, countSize, what)
	if err != nil {
		return nil, err
	}
	count, entrySize := c.unsigned(head), 4+2*c.word
	if count > math.MaxUint16 {
		return nil, fmt.Errorf("damaged: it claims %d tags", count)
	}
	data, err := c.bytes(offset+countSize, count*entrySize+c.word, what)
	if err != nil {
		return nil, err
	}
	d := &directory{container: c, entries: map[uint64][]byte{}}
	for range count {
		d.entries[c.unsigned(data[:2])], data = data[2:entrySize], data[entrySize:]
	}
	d.next = c.unsigned(data)
	return d, nil
}

func (d *directory) has(tag uint64) bool { return d.entries[tag] != nil }

// field returns a tag's bytes and the size of each of its values.
func (d *directory) field(tag uint64) (data []byte, size uint64) {
	entry := d.entries[tag]
	if entry == nil || d.err != nil {
		return nil, 1
	}
	size, count, value := typeSizes[d.unsigned(entry[:2])], d.unsigned(entry[2:2+d.word]), entry[2+d.word:]
	switch {
	case size == 0:
		d.err = fmt.Errorf("damaged: tag %d has the wrong type", tag)
		return nil, 1
	case count <= d.word/size:
		return value[:count*size], size
	}
	data, d.err = d.bytes(d.unsigned(value), min(count, d.size+1)*size, fmt.Sprint("tag ", tag))
	return data, size
}

func (d *directory) integers(tag uint64) []uint64 {
	data, size := d.field(tag)
	values := make([]uint64, 0, uint64(len(data))/size)
	for ; len(data) > 0; data = data[size:] {
		values = append(values, d.unsigned(data[:size]))
	}
	return values
}

// integer returns a tag's first value, capped so that products of two cannot overflow.
func (d *directory) integer(tag uint64, otherwise int) int {
	if values := d.integers(tag); len(values) > 0 {
		return int(min(values[0], math.MaxInt32))
	}
	return otherwise
}

func (d *directory) doubles(tag uint64) (values []float64) {
	for _, bits := range d.integers(tag) {
		values = append(values, math.Float64frombits(bits))
	}
	return values
}

func (d *directory) text(tag uint64) string {
	data, _ := d.field(tag)
	return strings.TrimRight(string(data), "\x00")
}
