// Command corpus writes the bundled model's training data besides AHN itself: foreign sites, real land with made-up
// water and summer trees, and synthetic towns.
//
//	corpus LIDAR_FOLDER OUTPUT_FOLDER
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"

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
	edits []edit
}

// edit changes a scene.
type edit func(*scene, dice)

func digging(plotMetres int64) edit {
	return func(s *scene, d dice) {
		for _, p := range s.plots(plotMetres) {
			s.dig(drawBasin(d, p), p, d)
		}
	}
}

func planting(crownsInPlot int) edit {
	return func(s *scene, d dice) {
		for _, p := range s.plots(smallPlot) {
			for range crownsInPlot {
				s.plant(drawCrown(d, p), p, d)
			}
		}
	}
}

var ditches, lakes, canals = digging(smallPlot), digging(largePlot), edit((*scene).fillCanals)

// A name holds that of the real site, so that a pattern can leave a site out with all that was made from it.
var sites = []site{
	{"abroad_770", "foreign/fr_lidarhd_770*", 0.06, nil},
	{"abroad_726", "foreign/fr_lidarhd_bridge_*", 0.06, nil},
	{"abroad_689", "foreign/fr_lidarhd_*_689*", 0.06, nil},
	{"abroad_698", "foreign/fr_bridge_*", 0.06, nil},
	{"abroad_corsica", "foreign/fr_lidarhd_corsica_*", 0.06, nil},
	{"abroad_farmland", "foreign/fr_lidarhd_farmland_*", 0.06, nil},
	{"abroad_sparse", "foreign/fr_lidarhd_km_*", 0.15, nil},
	{"abroad_lakes", "foreign/lidr_topography_*", 1.2, nil}, // it calls only a sparse choice of the lowest points ground
	{"edited_farmland_1", "foreign/fr_lidarhd_farmland_*", 0.06, []edit{ditches, planting(4)}},
	{"edited_farmland_2", "foreign/fr_lidarhd_farmland_*", 0.06, []edit{lakes, planting(2)}},
	{"edited_farmland_3", "foreign/fr_lidarhd_farmland_*", 0.06, []edit{lakes}},
	{"edited_rural_1", "train/ahn3_rural_*", 0, []edit{ditches}},
	{"edited_rural_2", "train/ahn3_rural_*", 0, []edit{ditches, planting(3)}},
	{"edited_rural_3", "train/ahn3_rural_*", 0, []edit{ditches, planting(12)}},
	{"edited_rural_4", "train/ahn3_rural_*", 0, []edit{lakes}},
	{"edited_rural_5", "train/ahn3_rural_*", 0, []edit{lakes}},
	{"edited_oostvaardersplassen_1", "train/ahn4_oostvaarders*", 0, []edit{ditches}},
	{"edited_oostvaardersplassen_2", "train/ahn4_oostvaarders*", 0, []edit{ditches, planting(8)}},
	{"edited_oostvaardersplassen_3", "train/ahn4_oostvaarders*", 0, []edit{lakes}},
	{"edited_delft", "train/ahn3_delft_*", 0, []edit{canals, planting(10)}},
	{"edited_25gn1_03", "train/*_25gn1_03_*", 0, []edit{canals}},
	{"edited_25gn1_04", "train/*_25gn1_04_*", 0, []edit{canals}},
	{"edited_25gn1_08", "train/*_25gn1_08_*", 0, []edit{canals}},
	{"edited_25gn1_12", "train/*_25gn1_12_*", 0, []edit{canals}},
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
	for _, edit := range s.edits {
		edit(&edited, d)
	}
	final.add(&edited.Points, edited.codes)
	return cloudio.Write(ctx, filepath.Join(output, s.name+".laz"), &final.Points, final.codes, atomicfile.Options{Overwrite: true})
}
