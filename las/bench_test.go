package las

import (
	"os"
	"path/filepath"
	"testing"
)

// eachTile times job on real tiles, small and large, in the two families of point formats.
func eachTile(b *testing.B, job func(b *testing.B, r *Reader) func() error) {
	for _, name := range []string{
		"lidar/train/ahn3_delft_centre_west.laz",
		"lidar/val/ahn3_rural_41cz2.laz",
		"lidar/val/ahn3_amsterdam_west_2386_9702.laz",
		"lidar/train/ahn4_amsterdam_2463_9714.laz",
		"lidar/foreign/fr_lidarhd_farmland_484649.laz",
		"las-formats/laspy_simple_v12_pf3.laz",
	} {
		b.Run(filepath.Base(name), func(b *testing.B) {
			file, err := os.ReadFile(dataPath(b, name))
			must(b, err)
			r := openBytes(b, file)
			run := job(b, r)
			for b.Loop() {
				must(b, run())
			}
			b.ReportMetric(float64(r.header.Count)*float64(b.N)/b.Elapsed().Seconds()/1e6, "Mpoints/s")
		})
	}
}

func BenchmarkReadAll(b *testing.B) {
	eachTile(b, func(b *testing.B, r *Reader) func() error {
		return func() error {
			_, err := r.ReadAll(b.Context(), ReadOptions{})
			return err
		}
	})
}

func BenchmarkScanForClassifying(b *testing.B) {
	eachTile(b, func(b *testing.B, r *Reader) func() error {
		opts := ReadOptions{Only: FieldZ | FieldClass | FieldFlags | FieldIntensity}
		return func() error { return r.Scan(b.Context(), opts, func(Records) error { return nil }) }
	})
}

func BenchmarkWrite(b *testing.B) {
	eachTile(b, func(b *testing.B, r *Reader) func() error {
		records, err := r.ReadAll(b.Context(), ReadOptions{})
		must(b, err)
		return func() error {
			written(b, r.Header(), records)
			return nil
		}
	})
}

func BenchmarkRewrite(b *testing.B) {
	eachTile(b, func(b *testing.B, r *Reader) func() error {
		keep := func(int64, []uint8, [][]float32) error { return nil }
		return func() error { return r.Rewrite(b.Context(), &memFile{}, Edit{Encoding: LAZ, Fill: keep}) }
	})
}
