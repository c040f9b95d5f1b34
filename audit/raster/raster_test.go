package raster

import (
	"bytes"
	"errors"
	"image"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/polder/polder/audit/internal/allocation"
	"pgregory.net/rapid"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var testGrid = Grid{Width: 600, Height: 300, Left: 85000, Top: 447000, PixelWidth: 0.5, PixelHeight: 0.25}

// paint draws a pattern fixed to the map, with a gap wider than a tile.
func paint(img *Image) error {
	for row := range img.Height {
		for column := range img.Width {
			x, y := img.Centre(column, row)
			if minX, minY, maxX, maxY := testGrid.Bounds(); x < minX || x > maxX || y < minY || y > maxY || x > 85100 && x < 85270 {
				continue
			}
			for b, band := range img.Bands {
				band[row*img.Width+column] = float32((int(7*x+13*y) + 50*b) % 256)
			}
		}
	}
	return nil
}

func writeFile(t testing.TB, layout Layout) string {
	file := must(os.Create(filepath.Join(t.TempDir(), "made.tif")))
	if err := errors.Join(Write(file, layout, paint), file.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

func open(t testing.TB, path string) *File {
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func sameSamples(a, b [][]float32) bool {
	return slices.EqualFunc(slices.Concat(a...), slices.Concat(b...), func(u, v float32) bool { return u == v || isNaN(u) && isNaN(v) })
}

func painted(window image.Rectangle, bands int) [][]float32 {
	img := NewImage(testGrid.Sub(window), bands)
	_ = paint(img)
	return img.Bands
}

func TestAnyWindowReadsBackWhatWasWritten(t *testing.T) {
	for _, layout := range []Layout{{testGrid, 1, 28992, false}, {testGrid, 2, 0, false}, {testGrid, 3, 2154, true}, {testGrid, 1, 0, true}} {
		f := open(t, writeFile(t, layout))
		if f.Grid != testGrid || f.Bands != layout.Bands || f.CRS.EPSG != layout.EPSG {
			t.Fatalf("wrote %+v, read %+v with %d bands in %+v", layout, f.Grid, f.Bands, f.CRS)
		}
		rapid.Check(t, func(t *rapid.T) {
			x, y := rapid.IntRange(-50, 620).Draw(t, "x"), rapid.IntRange(-50, 320).Draw(t, "y")
			window := image.Rect(x, y, x+rapid.IntRange(0, 300).Draw(t, "width"), y+rapid.IntRange(0, 60).Draw(t, "height"))
			img := must(f.Read(window))
			if !sameSamples(img.Bands, painted(window, f.Bands)) || f.Window(img.Bounds()) != window {
				t.Fatalf("window %v differs", window)
			}
		})
	}
}

func TestReadersShareASmallCache(t *testing.T) {
	path, shared := writeFile(t, Layout{Grid: testGrid, Bands: 1}), newCache(2<<20)
	files := []*File{open(t, path), open(t, path)}
	files[0].cache, files[1].cache = shared, shared
	var readers sync.WaitGroup
	for reader := range 4 {
		f := files[reader%2]
		readers.Go(func() {
			for i := range 20 {
				window := image.Rect(0, 0, 40, 40).Add(image.Pt((reader*150+i*97)%580, i*53%280))
				if !sameSamples(must(f.Read(window)).Bands, painted(window, 1)) {
					t.Errorf("window %v differs", window)
				}
			}
		})
	}
	readers.Wait()
	if shared.used > shared.budget {
		t.Errorf("the cache holds %d bytes of %d", shared.used, shared.budget)
	}
	if files[0].Close() != nil || files[1].Close() != nil || shared.used != 0 {
		t.Errorf("closed files keep %d bytes", shared.used)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	path := writeFile(t, Layout{Grid: testGrid, Bands: 1})
	whole := must(os.ReadFile(path))
	flipped := slices.Clone(whole)
	flipped[200] ^= 1
	for want, data := range map[string][]byte{"not a TIFF": nil, "cut short": whole[:len(whole)/2], "block 1 of 6 is damaged": flipped} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		f, err := Open(path)
		if err == nil {
			_, err = f.Read(testGrid.rectangle())
			f.Close()
		}
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("want %q and the path, got %v", want, err)
		}
	}
}

func TestBadCallsAreErrors(t *testing.T) {
	f := open(t, writeFile(t, Layout{Grid: testGrid, Bands: 1}))
	if _, err := f.Read(f.Window(-1e300, -1e300, 1e300, 1e300)); err == nil {
		t.Error("a huge window was read")
	}
	f.Close()
	if _, err := f.Read(image.Rect(0, 0, 1, 1)); !errors.Is(err, os.ErrClosed) {
		t.Errorf("reading a closed file gave %v", err)
	}
	file := must(os.Create(filepath.Join(t.TempDir(), "bad.tif")))
	defer file.Close()
	for _, layout := range []Layout{{Bands: 1}, {Grid: testGrid}, {testGrid, 2, 0, true}, {testGrid, 1, 100000, false}} {
		if Write(file, layout, paint) == nil {
			t.Errorf("%+v was written", layout)
		}
	}
}

// readAnyhow reads a corner of whatever data is, and fails if that takes more memory than the data warrants.
func readAnyhow(t *testing.T, data []byte) {
	f, limit := new(File), 4<<20+8000*len(data) // deflate can expand 1,000-fold
	var err error
	allocation.Require(t, limit, func() { err = f.readTags(bytes.NewReader(data), int64(len(data))) })
	if err != nil {
		return
	}
	if f.cache = newCache(cacheBytes); f.picture.compression == compressionZSTD {
		limit += 2 * maxZSTDWindow
	}
	allocation.Require(t, limit, func() { _, _ = f.Read(image.Rect(-2, -2, 20, 20)) })
}

func smallFile(t testing.TB, bytes bool) []byte {
	return must(os.ReadFile(writeFile(t, Layout{testGrid.Sub(image.Rect(0, 0, 9, 9)), 3, 28992, bytes})))
}

func TestNoTagIsTakenAtItsWord(t *testing.T) {
	data := smallFile(t, false)
	for at := len(data) - 520; at < len(data); at++ {
		for _, v := range []byte{0, 0x7f} {
			damaged := slices.Clone(data)
			damaged[at] = v
			readAnyhow(t, damaged)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(smallFile(f, false))
	f.Add(smallFile(f, true))
	for _, compression := range []byte{compressionNone, compressionLZW, compressionJPEG} {
		entry := []byte{tagCompression & 0xff, tagCompression >> 8, typeShort, 0}
		data := smallFile(f, true)
		data[bytes.LastIndex(data, entry)+12] = compression // the value's place in BigTIFF
		f.Add(data)
	}
	f.Fuzz(readAnyhow)
}

func sharedFolder(t testing.TB) string {
	if os.Getenv("POLDER_DATA") == "" {
		t.Skip("set POLDER_DATA to test real files")
	}
	return filepath.Join(os.Getenv("POLDER_DATA"), "buildings")
}

func TestRealFiles(t *testing.T) {
	folder := sharedFolder(t)
	images := map[string]*Image{}
	for name, want := range map[string]struct {
		epsg, bands int
		left, top   float64
	}{
		"delft_ahn3_dsm50cm_bk.tif":               {28992, 1, 85046.5, 447101},
		"derived_delft_dsm_cog_deflate_pred3.tif": {28992, 1, 85046.5, 447101},
		"amsterdam_ortho.tif":                     {28992, 3, 121488, 487512},
		"ign_ortho_rgb.tif":                       {2154, 3, 770549.8, 6277600.2},
		"dsm_float32_lzw_nan.tif":                 {3005, 1, 885020, 630220},
		"athens_dsm_float64.tif":                  {2100, 1, 476800, 4206250},
		"ortho_jpeg_ycbcr_tiled.tif":              {26911, 3, 368584.2, 3770838.6},
		"ortho_jpeg_strips_wgs84.tif":             {4326, 3, 145.727, 14.937},
		"ortho_rgba_deflate_tiled.tif":            {3857, 3, -6853649.7, 1831431.2},
	} {
		f := open(t, filepath.Join(folder, name))
		images[name] = must(f.Read(f.rectangle()))
		if f.CRS.EPSG != want.epsg || f.CRS.Geographic != (want.epsg == 4326) || f.Bands != want.bands ||
			math.Hypot(f.Left-want.left, f.Top-want.top) > 0.1 || !hasData(images[name].Bands[0]) {
			t.Errorf("%s: %d bands on %+v in %+v", name, f.Bands, f.Grid, f.CRS)
		}
	}
	if !sameSamples(images["delft_ahn3_dsm50cm_bk.tif"].Bands, images["derived_delft_dsm_cog_deflate_pred3.tif"].Bands) {
		t.Error("the two encodings of Delft differ")
	}
}
