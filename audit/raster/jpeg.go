package raster

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/jpeg"
	"slices"
)

// adobeMarker tells image/jpeg that the bands are stored as they are, not as YCbCr.
var adobeMarker = []byte("\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00")

var errJPEGShape = errors.New("its JPEG data does not fit the block")

func (l *layer) decodeJPEG(data []byte, rows int) ([]byte, error) {
	start, end := []byte("\xff\xd8"), []byte("\xff\xd9")
	var marker []byte
	if l.photometric != photometricYCbCr {
		marker = adobeMarker
	}
	tables := bytes.TrimSuffix(bytes.TrimPrefix(l.jpegTables, start), end)
	stream := slices.Concat(start, marker, tables, bytes.TrimPrefix(data, start))
	// image/jpeg allocates what the header claims. No JPEG packs over 512 pixels in a byte.
	config, err := jpeg.DecodeConfig(bytes.NewReader(stream))
	if err != nil {
		return nil, err
	}
	if config.Width != l.blockWidth || config.Height < rows || config.Width*config.Height > min(512*len(data), maxBlockBytes) {
		return nil, errJPEGShape
	}
	decoded, err := jpeg.Decode(bytes.NewReader(stream))
	if err != nil {
		return nil, err
	}
	var out []byte
	for y := range rows {
		switch img := decoded.(type) {
		case *image.Gray:
			out = append(out, img.Pix[y*img.Stride:][:config.Width]...)
		case *image.YCbCr:
			for x := range config.Width {
				c := img.YCbCrAt(x, y)
				r, g, b := color.YCbCrToRGB(c.Y, c.Cb, c.Cr)
				out = append(out, r, g, b)
			}
		case *image.RGBA:
			for x := range config.Width {
				out = append(out, img.Pix[img.PixOffset(x, y):][:3]...)
			}
		case *image.CMYK: // any four bands, which image/jpeg has inverted as Adobe's inks
			for _, v := range img.Pix[y*img.Stride:][:4*config.Width] {
				out = append(out, 255-v)
			}
		}
	}
	if len(out) != rows*l.rowBytes() {
		return nil, errJPEGShape
	}
	return out, nil
}
