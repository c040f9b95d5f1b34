package raster

import (
	"errors"
	"fmt"
	"image"
	"slices"
)

const (
	compressionNone       = 1
	compressionLZW        = 5
	compressionJPEG       = 7
	compressionDeflate    = 8
	compressionPackBits   = 32773
	compressionOldDeflate = 32946
	compressionZSTD       = 50000

	predictorNone       = 1
	predictorHorizontal = 2
	predictorFloat      = 3

	formatUnsigned = 1
	formatSigned   = 2
	formatFloat    = 3

	photometricGrey  = 1
	photometricRGB   = 2
	photometricMask  = 4
	photometricYCbCr = 6

	maxSamples    = 64
	maxBlockBytes = 1 << 30
	rewriteAdvice = "rewrite it with gdal_translate -co TILED=YES -co COMPRESS=DEFLATE"
)

// layer is one image of a file, the picture or its mask, cut into blocks: tiles or strips.
type layer struct {
	*container
	width, height           int
	blockWidth, blockHeight int
	samples, planes         int // per pixel; planes is 1 when samples are interleaved
	bits, format            int
	compression, predictor  int
	photometric             int
	offsets, sizes          []uint64 // per block
	jpegTables              []byte
}

func readLayer(d *directory) (*layer, error) {
	l := &layer{
		container: d.container, width: d.integer(tagWidth, 0), height: d.integer(tagHeight, 0),
		samples: d.integer(tagSamplesPerPixel, 1), planes: 1,
		bits: d.integer(tagBitsPerSample, 1), format: d.integer(tagSampleFormat, formatUnsigned),
		compression: d.integer(tagCompression, compressionNone), predictor: d.integer(tagPredictor, predictorNone),
		photometric: d.integer(tagPhotometric, photometricGrey),
	}
	if d.integer(tagPlanar, 1) == 2 {
		l.planes = l.samples
	}
	if d.has(tagTileWidth) {
		l.blockWidth, l.blockHeight = d.integer(tagTileWidth, 0), d.integer(tagTileHeight, 0)
		l.offsets, l.sizes = d.integers(tagTileOffsets), d.integers(tagTileSizes)
	} else {
		l.blockWidth, l.blockHeight = l.width, min(d.integer(tagRowsPerStrip, l.height), l.height)
		l.offsets, l.sizes = d.integers(tagStripOffsets), d.integers(tagStripSizes)
	}
	l.jpegTables, _ = d.field(tagJPEGTables)
	mixed := len(slices.Compact(d.integers(tagBitsPerSample))) > 1
	if d.err != nil {
		return nil, d.err
	}
	if mixed {
		return nil, errors.New("its bands differ in depth; " + rewriteAdvice)
	}
	if err := l.checkEncoding(); err != nil {
		return nil, err
	}
	return l, l.checkBlocks()
}

func (l *layer) checkEncoding() error {
	whole := l.bits == 8 || l.bits == 16 || l.bits == 32
	jpeg := l.compression == compressionJPEG
	switch {
	case !slices.Contains([]int{compressionNone, compressionLZW, compressionJPEG, compressionDeflate, compressionPackBits, compressionOldDeflate, compressionZSTD}, l.compression):
		name := map[int]string{6: " (old JPEG)", 34887: " (LERC)", 34925: " (LZMA)", 50001: " (WebP)"}[l.compression]
		return fmt.Errorf("compression %d%s is not supported; %s", l.compression, name, rewriteAdvice)
	case l.samples < 1 || l.samples > maxSamples:
		return fmt.Errorf("it has %d bands; 1 to %d are supported", l.samples, maxSamples)
	case l.photometric == photometricMask && l.bits == 1 && l.samples == 1 && l.predictor == predictorNone && !jpeg:
		return nil
	case l.photometric > photometricRGB && (l.photometric != photometricYCbCr || !jpeg):
		return fmt.Errorf("its colour model (%d) is not grey or RGB; for a palette, use gdal_translate -expand rgb", l.photometric)
	case (!whole || l.format != formatUnsigned && l.format != formatSigned) && (l.format != formatFloat || l.bits != 32 && l.bits != 64), jpeg && l.bits != 8:
		return fmt.Errorf("%d-bit samples of format %d are not supported; %s -ot Float32", l.bits, l.format, rewriteAdvice)
	case l.predictor < predictorNone || l.predictor > predictorFloat || l.predictor == predictorFloat && l.format != formatFloat:
		return fmt.Errorf("predictor %d is not supported; %s", l.predictor, rewriteAdvice)
	}
	return nil
}

func (l *layer) checkBlocks() error {
	if min(l.width, l.height, l.blockWidth, l.blockHeight) < 1 {
		return errors.New("damaged: its width, height or block size is zero")
	}
	// Stored blocks are read a few rows at a time, so only compressed ones need a limit.
	if rows := l.sliceHeight(); l.rowBytes() > maxBlockBytes/rows {
		return fmt.Errorf("its blocks of %d×%d pixels are over the limit of 1 GiB; %s", l.blockWidth, l.blockHeight, rewriteAdvice)
	}
	count := len(l.offsets)
	if count != len(l.sizes) || count%l.planes != 0 || count/l.planes != l.across()*l.down() {
		return fmt.Errorf("damaged: its list of %d blocks does not fit %d×%d pixels", count, l.width, l.height)
	}
	for i, offset := range l.offsets {
		if l.holds(offset, l.sizes[i], "") != nil {
			return l.holds(offset, l.sizes[i], l.blockName(i))
		}
	}
	return nil
}

func (l *layer) blockName(block int) string {
	return fmt.Sprintf("block %d of %d", block+1, len(l.offsets))
}

func (l *layer) across() int      { return (l.width + l.blockWidth - 1) / l.blockWidth }
func (l *layer) down() int        { return (l.height + l.blockHeight - 1) / l.blockHeight }
func (l *layer) interleaved() int { return l.samples / l.planes }
func (l *layer) rowBytes() int    { return (l.blockWidth*l.interleaved()*l.bits + 7) / 8 }

// sliceHeight is how many rows are decoded and cached together: a whole block
// if it is compressed, and otherwise at most about 256 KiB of it.
func (l *layer) sliceHeight() int {
	if l.compression != compressionNone {
		return l.blockHeight
	}
	return min(l.blockHeight, 1+256<<10/l.rowBytes())
}

// piece names the rows of a block that are decoded together.
type piece struct {
	layer          *layer
	block          int
	firstRow, rows int
}

// pieceAt returns the piece of a plane that holds a pixel, and the pixels that it covers.
func (l *layer) pieceAt(plane, x, y int) (piece, image.Rectangle) {
	column, row, height := x/l.blockWidth, y/l.blockHeight, l.sliceHeight()
	first := y % l.blockHeight / height * height
	top := row*l.blockHeight + first
	rows := min(height, l.blockHeight-first, l.height-top)
	return piece{l, (plane*l.down()+row)*l.across() + column, first, rows},
		image.Rect(column*l.blockWidth, top, (column+1)*l.blockWidth, top+rows)
}
