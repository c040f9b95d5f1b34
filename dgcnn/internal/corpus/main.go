// Command corpus writes the bundled model's training data besides AHN itself: foreign sites, real land with made-up
// ditches, ponds and summer trees, and synthetic towns.
//
//	corpus LIDAR_FOLDER OUTPUT_FOLDER
package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/polder/polder/cloud"
	"github.com/polder/polder/internal/atomicfile"
	"github.com/polder/polder/internal/cloudio"
	"github.com/polder/polder/internal/synth"
)

// site is a set of files that become one cloud.
type site struct {
	name, pattern string
	// Unclassified and low-vegetation points this close to the ground, in metres, lose their label, since surveys
	// disagree about where the ground ends.
	doubt float64
	// How many basins are dug and crowns planted in each plot.
	basins, crowns int
}

// The foreign sites that are not listed stay unseen, for the model card.
var sites = []site{
	{"fr_770", "foreign/fr_lidarhd_770*", 0.06, 0, 0},
	{"fr_bridge", "foreign/fr_lidarhd_bridge_*", 0.06, 0, 0},
	{"fr_689", "foreign/fr_lidarhd_*_689*", 0.06, 0, 0},
	{"fr_farmland", "foreign/fr_lidarhd_farmland_*", 0.06, 0, 0},
	{"fr_sparse", "foreign/fr_lidarhd_km_*", 0.15, 0, 0},
	{"lakes", "foreign/lidr_topography_*", 1.2, 0, 0}, // it calls only a sparse choice of the lowest points ground
	{"edited_farmland", "foreign/fr_lidarhd_farmland_*", 0.06, 1, 4},
	{"edited_polder_1", "train/ahn3_rural_*", 0, 1, 0},
	{"edited_polder_2", "train/ahn3_rural_*", 0, 1, 3},
	{"edited_polder_3", "train/ahn3_rural_*", 0, 1, 12},
	{"edited_marsh_1", "train/ahn4_oostvaarders*", 0, 1, 0},
	{"edited_marsh_2", "train/ahn4_oostvaarders*", 0, 1, 8},
	{"edited_delft", "train/ahn3_delft_*", 0, 0, 10},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: corpus LIDAR_FOLDER OUTPUT_FOLDER")
	}
	ctx, lidar, output := context.Background(), os.Args[1], os.Args[2]
	for i, s := range sites {
		if err := s.write(ctx, lidar, output, dice{rand.New(rand.NewPCG(uint64(i), 0))}); err != nil {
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

func (s site) write(ctx context.Context, lidar, output string, d dice) error {
	paths, err := cloudio.Expand(filepath.Join(lidar, s.pattern))
	if err != nil {
		return err
	}
	var edited, final scene
	for _, path := range paths {
		b, err := cloudio.ReadAll(ctx, path, cloudio.Options{})
		if err != nil {
			return err
		}
		edited.add(&b.Points, b.Class)
	}
	if s.doubt > 0 {
		edited.unlabelNearGround(s.doubt)
	}
	plots := map[cloud.Square][]int{}
	for i := range edited.codes {
		at := edited.square(i, plotMetres*1000)
		plots[at] = append(plots[at], i)
	}
	for _, at := range slices.SortedFunc(maps.Keys(plots), cloud.Square.Compare) {
		for range s.basins {
			edited.flood(new(drawBasin(d, at)), plots[at], d)
		}
		for range s.crowns {
			edited.plant(new(drawCrown(d, at)), plots[at], d)
		}
	}
	final.add(&edited.Points, edited.codes)
	return cloudio.Write(ctx, filepath.Join(output, s.name+".laz"), &final.Points, final.codes, atomicfile.Options{Overwrite: true})
}
