package main

import (
	"context"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/graphkernel"
	"github.com/polder/polder/audit/internal/facet"
	"github.com/polder/polder/audit/internal/feature"
	"github.com/polder/polder/audit/internal/peer"
	"github.com/polder/polder/audit/raster"
	"github.com/polder/polder/audit/scattering"
)

// GraKeL's Laplacian kernel takes minutes for a single building much larger than this.
const maxFacets = 100

func drawGraphs() (graphs []graphkernel.Graph, err error) {
	for building, err := range citymodel.Read(*modelPath, "") {
		if err != nil {
			return nil, err
		}
		// GraKeL's GraphHopper fails on a facet with no neighbour.
		lone := func(f facet.Facet) bool { return len(f.Neighbours) == 0 }
		if mesh, err := facet.New(building); err == nil && len(mesh.Facets) <= maxFacets && !slices.ContainsFunc(mesh.Facets, lone) {
			graphs = append(graphs, (&feature.Subject{Mesh: mesh}).Graph())
		}
	}
	if *buildings < 1 || *buildings > len(graphs) {
		return nil, fmt.Errorf("cannot draw %d buildings; the model has %d of at most %d facets", *buildings, len(graphs), maxFacets)
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(graphs), func(i, j int) { graphs[i], graphs[j] = graphs[j], graphs[i] })
	return graphs[:*buildings], nil
}

// timeKernels goes from graphs to the matrices of each kind of kernel, for all its attribute sets, and then of all.
func timeKernels(ctx context.Context) error {
	graphs, err := drawGraphs()
	if err != nil {
		return err
	}
	raceOn := func(name string, kernels []graphkernel.Kernel, peerSeconds float64) error {
		return race(fmt.Sprintf("%s, %d buildings", name, len(graphs)), "GraKeL", peerSeconds, func() error {
			bank, err := graphkernel.Fit(ctx, graphs, graphkernel.Options{Kernels: kernels})
			if err == nil {
				_, err = bank.Gram(ctx)
			}
			return err
		})
	}
	total := 0.0
	for _, kind := range []string{"random-walk", "svm-theta", "laplacian", "propagation", "hopper-linear", "hopper-bridge"} {
		var kernels []graphkernel.Kernel
		var names []string
		for _, k := range graphkernel.All() {
			if strings.HasPrefix(k.String(), kind) {
				kernels, names = append(kernels, k), append(names, k.String())
			}
		}
		theirs, err := peer.Call[any](ctx, ".", "graph_kernels", peer.Arguments{"graphs": graphs, "kernels": names})
		if err == nil {
			err = raceOn(kind, kernels, theirs.Seconds)
		}
		if err != nil {
			return err
		}
		total += theirs.Seconds
	}
	return raceOn("all 14 kernels", graphkernel.All(), total)
}

func timeScattering(ctx context.Context) error {
	// The last two pad to sides of 8 times a prime, which suits our transform least.
	sizes := [][2]int{{32, 32}, {64, 48}, {112, 112}, {120, 170}, {360, 280}}
	random := rand.New(rand.NewPCG(1, 1))
	var images []peer.Arguments
	var pixels [][]float32
	for _, size := range sizes {
		values := normals(random, size[0]*size[1])
		pixels, images = append(pixels, values), append(images, peer.Arguments{"pixels": values, "width": size[0]})
	}
	theirs, err := peer.Call[[]struct {
		Maps    [][]float64
		Best    string
		Seconds float64
	}](ctx, ".", "scattering", peer.Arguments{"images": images, "backends": []string{"numpy", "torch"}, "batches": []int{1, 4, 16}})
	if err != nil {
		return err
	}
	for i, result := range theirs.Value {
		var features []float32
		err := race(fmt.Sprintf("scattering, %d×%d", sizes[i][0], sizes[i][1]), "Kymatio on "+result.Best, result.Seconds, func() (err error) {
			features, err = scattering.Features(ctx, pixels[i], sizes[i][0], sizes[i][1], scattering.Translation)
			return err
		})
		if err != nil {
			return err
		}
		for path, values := range result.Maps {
			if want := floats.Max(values); !(math.Abs(float64(features[5*path])/want-1) < 1e-3) {
				return fmt.Errorf("map %d peaks at %g, but Kymatio's at %g", path, features[5*path], want)
			}
		}
	}
	return nil
}

func timeRaster(ctx context.Context) error {
	const windows, side = 1000, 64
	file, err := raster.Open(*rasterPath)
	if err != nil {
		return err
	}
	defer file.Close()
	random := rand.New(rand.NewPCG(1, 1))
	corners := make([][2]int, windows)
	for i := range corners {
		corners[i] = [2]int{random.IntN(max(file.Width-side, 1)), random.IntN(max(file.Height-side, 1))}
	}
	theirs, err := peer.Call[any](ctx, ".", "raster_windows", peer.Arguments{"path": *rasterPath, "corners": corners, "side": side})
	if err != nil {
		return err
	}
	return race(fmt.Sprintf("open a GeoTIFF and read %d windows of %d×%[2]d", windows, side), "rasterio on GDAL", theirs.Seconds, func() error {
		file, err := raster.Open(*rasterPath)
		if err != nil {
			return err
		}
		defer file.Close()
		for _, corner := range corners {
			if _, err := file.Read(image.Rect(0, 0, side, side).Add(image.Pt(corner[0], corner[1]))); err != nil {
				return err
			}
		}
		return nil
	})
}
