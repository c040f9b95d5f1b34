// Command corpus writes the bundled model's training data besides AHN: foreign sites, with the labels removed where
// their surveys disagree with AHN about what ground is, and synthetic towns.
//
//	corpus FOREIGN_FOLDER OUTPUT_FOLDER
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/synth"
)

// site is a set of foreign files that become one cloud.
type site struct {
	name, pattern string
	// Unclassified and low-vegetation points this close to the ground, in metres, lose their label.
	doubt float64
}

// The sites that are not listed stay unseen, for the model card.
var sites = []site{
	{"fr_770", "fr_lidarhd_770*", 0.3},
	{"fr_bridge", "fr_lidarhd_bridge_*", 0.3},
	{"fr_689", "fr_lidarhd_*_689*", 0.3},
	{"fr_farmland", "fr_lidarhd_farmland_*", 0.3},
	{"fr_sparse", "fr_lidarhd_km_*", 0.5},
	// This survey calls only a sparse choice of the lowest points ground.
	{"lakes", "lidr_topography_*", 1.2},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: corpus FOREIGN_FOLDER OUTPUT_FOLDER")
	}
	ctx, foreign, output := context.Background(), os.Args[1], os.Args[2]
	for _, s := range sites {
		if err := s.write(ctx, foreign, output); err != nil {
			log.Fatal(err)
		}
	}
	for i, town := range []synth.Town{
		{Width: 640, Depth: 640, Density: 8},
		{Width: 512, Depth: 512, Density: 14, Relief: 0.6},
		{Width: 640, Depth: 640, Density: 4},
		{Width: 512, Depth: 512, Density: 6, Relief: 12},
		{Width: 384, Depth: 384, Density: 12, Relief: 30},
		{Width: 256, Depth: 256, Density: 45},
	} {
		// These seeds and places are far from those of the demo and the tests.
		town.Seed, town.X, town.Y, town.Rotation = uint64(7001+i), 9e6+1e4*float64(i), 9e6, float64(i)
		if err := town.Save(ctx, filepath.Join(output, fmt.Sprintf("synthetic_%d.laz", i+1))); err != nil {
			log.Fatal(err)
		}
	}
}

const (
	groundCode  = 2
	virtualCode = 66 // Lidar HD adds such points under bridges; no scanner saw them
)

func (s site) write(ctx context.Context, foreign, output string) error {
	paths, err := cloudio.Expand(filepath.Join(foreign, s.pattern))
	if err != nil {
		return err
	}
	var (
		points cloud.Points
		codes  []uint8
	)
	for _, path := range paths {
		b, err := cloudio.ReadAll(ctx, path, cloudio.Options{})
		if err != nil {
			return err
		}
		for i, code := range b.Class {
			if code != virtualCode {
				points.X, points.Y, points.Z = append(points.X, b.X[i]), append(points.Y, b.Y[i]), append(points.Z, b.Z[i])
				points.Return, points.Returns = append(points.Return, b.Return[i]), append(points.Returns, b.Returns[i])
				points.Intensity, codes = append(points.Intensity, b.Intensity[i]), append(codes, code)
			}
		}
	}
	s.unlabelDoubtful(&points, codes)
	return cloudio.Write(ctx, filepath.Join(output, s.name+".laz"), &points, codes, atomicfile.Options{Overwrite: true})
}

func (s site) unlabelDoubtful(p *cloud.Points, codes []uint8) {
	const cellSize = 2000
	cellOf := func(i int) cloud.Square {
		return cloud.SquareAt(cloud.Millimetres(p.X[i]), cloud.Millimetres(p.Y[i]), cellSize)
	}
	ground := map[cloud.Square][]int{}
	for i, code := range codes {
		if code == groundCode {
			ground[cellOf(i)] = append(ground[cellOf(i)], i)
		}
	}
	for i, code := range codes {
		if code != 1 && code != 3 {
			continue
		}
		at, nearest, height := cellOf(i), math.Inf(1), math.Inf(1)
		for near := range int64(25) {
			for _, j := range ground[cloud.Square{X: at.X + near%5 - 2, Y: at.Y + near/5 - 2}] {
				if dx, dy := p.X[i]-p.X[j], p.Y[i]-p.Y[j]; dx*dx+dy*dy < nearest {
					nearest, height = dx*dx+dy*dy, p.Z[i]-p.Z[j]
				}
			}
		}
		if height < s.doubt {
			codes[i] = 0
		}
	}
}
