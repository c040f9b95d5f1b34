package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/internal/cloudio"
)

const thesisFeatures = 9

func normals(count int) []float32 {
	random, values := rand.New(rand.NewPCG(1, uint64(count))), make([]float32, count)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func (b *bench) sizes() []int32 { return slices.Repeat([]int32{int32(b.N)}, b.Batch) }

// Input returns the values that a knn, edgeconv, infer or train job runs on, so that a peer can be given the same.
func Input(ctx context.Context, device *csrc.Device, options Options) ([]float32, error) {
	b, err := newBench(device, options)
	if err != nil {
		return nil, err
	}
	defer b.close()
	return b.input(ctx)
}

// input is random without a file. With one, the network gets real points, a search in three dimensions their
// coordinates, and one in more what a first EdgeConv makes of them.
func (b *bench) input(ctx context.Context) ([]float32, error) {
	dim, wholeNetwork := b.Dim, b.Job == "infer" || b.Job == "train"
	if wholeNetwork {
		dim = thesisFeatures
	}
	if b.File == "" {
		return normals(b.N * b.Batch * dim), nil
	}
	features, err := b.realBlocks(ctx)
	if err != nil || wholeNetwork {
		return features, err
	}
	if dim <= 3 {
		return firstColumns(features, dim), nil
	}
	graph, err := b.search(ctx, firstColumns(features, 3), 3)
	if err != nil {
		return nil, err
	}
	out := make([]float32, b.N*b.Batch*dim)
	return out, b.session.EdgeConv(ctx, features, thesisFeatures, graph, edgeLayers(thesisFeatures, dim), out)
}

func firstColumns(features []float32, count int) (columns []float32) {
	for point := range slices.Chunk(features, thesisFeatures) {
		columns = append(columns, point[:count]...)
	}
	return columns
}

// realBlocks cuts squares of N points, in file order, around points spread through the file.
func (b *bench) realBlocks(ctx context.Context) (features []float32, err error) {
	points, err := cloudio.ReadAll(ctx, b.File, cloudio.Options{})
	if err != nil {
		return nil, err
	}
	if points.Len() < b.N || points.Intensity == nil || points.Return == nil || points.Returns == nil {
		return nil, fmt.Errorf("%s: a benchmark needs at least %d points, with intensity and returns", b.File, b.N)
	}
	order := make([]int, points.Len())
	for block := range b.Batch {
		centre := (2*block + 1) * points.Len() / (2 * b.Batch)
		x, y, z := points.X[centre], points.Y[centre], points.Z[centre]
		reach := func(i int) float64 { return max(math.Abs(points.X[i]-x), math.Abs(points.Y[i]-y)) }
		for i := range order {
			order[i] = i
		}
		slices.SortFunc(order, func(i, j int) int { return cmp.Compare(reach(i), reach(j)) })
		slices.Sort(order[:b.N])
		for _, i := range order[:b.N] {
			dx, dy, dz := float32(points.X[i]-x), float32(points.Y[i]-y), float32(points.Z[i]-z)
			features = append(features, dx, dy, dz, float32(points.Return[i])/255, float32(points.Returns[i])/255,
				float32(points.Intensity[i])/255, dx, dy, dz)
		}
	}
	return features, nil
}

// edgeLayers returns a two-layer EdgeConv with random weights.
func edgeLayers(dim, width int) (layers []csrc.EdgeLayer) {
	for _, inputs := range []int{2 * dim, width} {
		weights := normals(inputs * width)
		for i := range weights {
			weights[i] /= float32(math.Sqrt(float64(inputs)))
		}
		layers = append(layers, csrc.EdgeLayer{Width: width, Weights: weights, Bias: normals(width)})
	}
	return layers
}
