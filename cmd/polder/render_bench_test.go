package main

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/polder/polder/internal/cloudio"
)

// BenchmarkScoresAndPictures times evaluate, render and the reports beside their floor, which is decoding the cloud.
func BenchmarkScoresAndPictures(b *testing.B) {
	for _, scene := range benchScenes {
		if !slices.Contains([]string{"100_points", "one_file", "sparse_km2", "thin_strip", "10M_points"}, scene.name) {
			continue
		}
		b.Run(scene.name, func(b *testing.B) {
			input, picture, page := scene.files(b), filepath.Join(b.TempDir(), "map.png"), filepath.Join(b.TempDir(), "page.html")
			b.Run("decode", func(b *testing.B) {
				file, err := cloudio.Open(b.Context(), input, cloudio.Options{})
				noError(b, err)
				defer file.Close()
				for b.Loop() {
					noError(b, file.Scan(b.Context(), func(*cloudio.Batch) error { return nil }))
				}
			})
			b.Run("evaluate", func(b *testing.B) { timeCommand(b, "", "evaluate", input, input) })
			b.Run("render", func(b *testing.B) { timeCommand(b, picture, "render", input, "-o", picture) })
			b.Run("report", func(b *testing.B) { timeCommand(b, page, "evaluate", input, input, "--report", page) })
		})
	}
}
