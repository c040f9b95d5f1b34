package raster

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/klauspost/compress/zlib"
)

// Layout describes a file to write.
type Layout struct {
	Grid
	Bands int
	EPSG  int // of a projected CRS, or 0 for none
	// Bytes stores one or three bands rounded to 0–255, with an alpha band for
	// the gaps. Otherwise samples are float32.
	Bytes bool
}

const (
	tileSize = 256
	maxTiles = 1 << 24
)

// Write writes a tiled, deflated BigTIFF from the start of w. It hands render
// each tile in turn, filled with NaN; a tile left so takes no space. Render
// must not keep the tile, and its error ends the writing.
func Write(w io.WriteSeeker, layout Layout, render func(tile *Image) error) error {
	if err := layout.check(); err != nil || w == nil || render == nil {
		return fmt.Errorf("raster: %w", cmp.Or(err, errors.New("the writer or the render function is nil")))
	}
	const headerSize = 16
	end, err := w.Seek(headerSize, io.SeekStart)
	if err != nil {
		return err
	}
	var offsets, sizes []uint64
	var packed bytes.Buffer
	deflater, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed) // fails only for an unknown level
	raw := make([]byte, tileSize*layout.rowBytes())
	blank, tile := NewImage(Grid{Width: tileSize, Height: tileSize}, 1).Bands[0], NewImage(Grid{Width: tileSize, Height: tileSize}, layout.Bands)
	for y := 0; y < layout.Height; y += tileSize {
		for x := 0; x < layout.Width; x += tileSize {
			tile.Grid = layout.Sub(image.Rect(x, y, x+tileSize, y+tileSize).Intersect(layout.rectangle()))
			for b, band := range tile.Bands {
				tile.Bands[b] = append(band[:0], blank[:tile.Width*tile.Height]...)
			}
			if err := render(tile); err != nil {
				return err
			}
			if len(tile.Bands) != layout.Bands || slices.ContainsFunc(tile.Bands, func(band []float32) bool { return len(band) != tile.Width*tile.Height }) {
				return errors.New("raster: the render function changed the tile's size")
			}
			if !slices.ContainsFunc(tile.Bands, hasData) {
				offsets, sizes = append(offsets, 0), append(sizes, 0)
				continue
			}
			layout.encode(raw, tile)
			deflater.Reset(&packed)
			_, _ = deflater.Write(raw) // writing to memory cannot fail
			deflater.Close()
			size, err := packed.WriteTo(w)
			if err != nil {
				return err
			}
			offsets, sizes, end = append(offsets, uint64(end)), append(sizes, uint64(size)), end+size
		}
	}
	padding := make([]byte, end%2) // a directory starts at an even offset
	start := uint64(end + end%2)
	if _, err := w.Write(append(padding, encodeDirectory(layout.tags(offsets, sizes), start)...)); err != nil {
		return err
	}
	if _, err := w.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err = w.Write(binary.LittleEndian.AppendUint64([]byte("II+\x00\x08\x00\x00\x00"), start))
	return err
}

func hasData(band []float32) bool {
	return slices.ContainsFunc(band, func(v float32) bool { return !isNaN(v) })
}

func (l Layout) check() error {
	switch {
	case !l.valid():
		return errors.New("the grid is empty, or its origin or pixel size is impossible")
	case max(l.Width, l.Height) > math.MaxInt32 || (l.Width/tileSize+1)*(l.Height/tileSize+1) > maxTiles:
		return fmt.Errorf("%d×%d pixels are too many for one file", l.Width, l.Height)
	case l.Bands < 1 || l.Bands > maxSamples || l.Bytes && l.Bands != 1 && l.Bands != 3:
		return fmt.Errorf("cannot write %d bands", l.Bands)
	case l.EPSG < 0 || l.EPSG >= userDefined:
		return fmt.Errorf("GeoTIFF cannot hold the code EPSG:%d", l.EPSG)
	}
	return nil
}

func (l Layout) rowBytes() int {
	if l.Bytes {
		return tileSize * (l.Bands + 1)
	}
	return tileSize * l.Bands * 4
}

// encode lays a tile out as restoreRow expects it, with the predictor that suits its samples.
func (l Layout) encode(raw []byte, tile *Image) {
	clear(raw)
	stride := l.Bands
	if l.Bytes {
		stride++
	}
	for y := range tile.Height {
		row := raw[y*l.rowBytes():][:l.rowBytes()]
		for b, band := range tile.Bands {
			for x, v := range band[y*tile.Width:][:tile.Width] {
				if at, plane := x*stride+b, len(row)/4; !l.Bytes {
					bits := math.Float32bits(v)
					row[at], row[at+plane], row[at+2*plane], row[at+3*plane] = byte(bits>>24), byte(bits>>16), byte(bits>>8), byte(bits)
				} else if !isNaN(v) {
					row[at], row[x*stride+l.Bands] = byte(min(max(v, 0), 255)+0.5), 255
				}
			}
		}
		for i := len(row) - 1; i >= stride; i-- {
			row[i] -= row[i-stride]
		}
	}
}

func (l Layout) tags(offsets, sizes []uint64) map[uint16]any {
	samples, bits, format, predictor := l.Bands, uint16(32), uint16(formatFloat), uint16(predictorFloat)
	photometric, extra := uint16(photometricGrey), make([]uint16, l.Bands-1)
	tags := map[uint16]any{
		tagWidth: []uint32{uint32(l.Width)}, tagHeight: []uint32{uint32(l.Height)},
		tagTileWidth: []uint16{tileSize}, tagTileHeight: []uint16{tileSize},
		tagTileOffsets: offsets, tagTileSizes: sizes, tagCompression: []uint16{compressionDeflate},
		tagPixelScale: []float64{l.PixelWidth, l.PixelHeight, 0}, tagTiePoints: []float64{0, 0, 0, l.Left, l.Top, 0},
		tagPlanar: []uint16{1},
	}
	if l.Bytes {
		const unassociatedAlpha = 2
		samples, bits, format, predictor, extra = l.Bands+1, 8, formatUnsigned, predictorHorizontal, []uint16{unassociatedAlpha}
		if l.Bands == 3 {
			photometric = photometricRGB
		}
	} else {
		tags[tagGDALNoData] = []byte("nan\x00")
	}
	tags[tagSamplesPerPixel], tags[tagPredictor], tags[tagPhotometric] = []uint16{uint16(samples)}, []uint16{predictor}, []uint16{photometric}
	tags[tagBitsPerSample], tags[tagSampleFormat] = slices.Repeat([]uint16{bits}, samples), slices.Repeat([]uint16{format}, samples)
	if len(extra) > 0 {
		tags[tagExtraSamples] = extra
	}
	if l.EPSG != 0 {
		tags[tagGeoKeys] = []uint16{1, 1, 0, 3, keyModelType, 0, 1, modelProjected, keyRasterType, 0, 1, pixelIsArea, keyProjectedCRS, 0, 1, uint16(l.EPSG)}
	}
	return tags
}

// encodeDirectory lays out a BigTIFF directory that will stand at start, with its long values behind it.
func encodeDirectory(tags map[uint16]any, start uint64) []byte {
	le := binary.LittleEndian
	directory := le.AppendUint64(nil, uint64(len(tags)))
	valuesStart := start + uint64(8+20*len(tags)+8)
	var values []byte
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		var kind uint64
		switch tags[tag].(type) {
		case []byte:
			kind = typeText
		case []uint16:
			kind = typeShort
		case []uint32:
			kind = typeLong
		case []uint64:
			kind = typeLong8
		case []float64:
			kind = typeDouble
		}
		data, _ := binary.Append(nil, le, tags[tag]) // slices of these types always encode
		directory = le.AppendUint64(le.AppendUint16(le.AppendUint16(directory, tag), uint16(kind)), uint64(len(data))/typeSizes[kind])
		if len(data) <= 8 {
			directory = append(append(directory, data...), make([]byte, 8-len(data))...)
		} else {
			directory = le.AppendUint64(directory, valuesStart+uint64(len(values)))
			values = append(values, data...)
		}
	}
	return append(le.AppendUint64(directory, 0), values...)
}
