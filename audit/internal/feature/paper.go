package feature

import (
	"context"
	"image"
	"math"
	"slices"

	"github.com/polder/polder/audit/graphkernel"
	"github.com/polder/polder/audit/internal/plan"
	"github.com/polder/polder/audit/raster"
	"github.com/polder/polder/audit/scattering"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/spatial/r3"
)

// Graph returns the facet graph, with the paper's three sets of attributes.
func (s *Subject) Graph() (g graphkernel.Graph) {
	array := func(v r3.Vec) [3]float64 { return [3]float64{v.X, v.Y, v.Z} }
	for i, f := range s.Mesh.Facets {
		g.Nodes = append(g.Nodes, graphkernel.Node{
			Normal: array(f.Normal), Centroid: array(f.Centroid), Shape: [3]float64{float64(len(f.Edges)), f.Area, f.Perimeter},
		})
		for _, j := range f.Neighbours {
			if i < j {
				g.Edges = append(g.Edges, [2]int{i, j})
			}
		}
	}
	return g
}

// geometricBaseline summarises the facets' degrees, areas and perimeters, and the distances and angles between
// facets that share an edge.
func geometricBaseline(s *Subject) []float64 {
	var degrees, areas, perimeters, distances, angles []float64
	for i, f := range s.Mesh.Facets {
		degrees, areas, perimeters = append(degrees, float64(len(f.Edges))), append(areas, f.Area), append(perimeters, f.Perimeter)
		for _, j := range f.Neighbours {
			if other := s.Mesh.Facets[j]; i < j {
				distances = append(distances, r3.Norm(r3.Sub(f.Centroid, other.Centroid)))
				angles = append(angles, math.Acos(max(-1, min(1, r3.Dot(f.Normal, other.Normal)))))
			}
		}
	}
	return slices.Concat(summary(degrees), summary(areas), summary(perimeters), summary(distances), summary(angles))
}

// heightBaseline is the histogram of the residual from -2.5 m to 2.5 m.
func heightBaseline(s *Subject) []float64 {
	var bins histogram
	for _, r := range s.Heights.Residual().Bands[0] {
		if !missing(r) {
			bins.add(float64(r), -2.5, 2.5, 1)
		}
	}
	return bins.normalised()
}

// eachEdgePixel visits the pixels under each roof edge, once per pixel's length.
func (s *Subject) eachEdgePixel(visit func(roof plan.Roof, edge plan.Segment, pixel int)) {
	for _, roof := range s.Plan.Roofs {
		for _, edge := range roof.Region {
			steps := math.Ceil(edge.Length() / ImagePixel)
			for i := 0.5; i < steps; i++ {
				visit(roof, edge, plan.PixelAt(s.Image.Grid, edge.At(i/steps)))
			}
		}
	}
}

// imageBaseline is the histogram of the cosine between the image's gradient and the normals of the roof edges.
// Each edge weighs by its share of its facet's perimeter, and each facet by its area.
func imageBaseline(s *Subject) []float64 {
	m := s.Image
	grey := func(i int) float64 { return float64(m.bands[0][i] + m.bands[1][i] + m.bands[2][i]) }
	var bins histogram
	s.eachEdgePixel(func(roof plan.Roof, edge plan.Segment, i int) {
		if gradient := (r2.Vec{X: grey(i+1) - grey(i-1), Y: grey(i-m.Width) - grey(i+m.Width)}); r2.Norm(gradient) > 0 {
			piece := edge.Length() / math.Ceil(edge.Length()/ImagePixel)
			bins.add(r2.Cos(gradient, edge.Outward()), -1, 1, piece/roof.Region.Length()*roof.Region.Area())
		}
	})
	return bins.normalised()
}

// scatter returns the scattering statistics of each channel, over the building and one metre around it. Pixels
// with no data count as 0.
func (s *Subject) scatter(ctx context.Context, kind scattering.Kind, grid raster.Grid, channels ...[]float32) (values []float32, err error) {
	box := s.Outline.Bounds(1)
	window := grid.Window(box.Min.X, box.Min.Y, box.Max.X, box.Max.Y).Intersect(image.Rect(0, 0, grid.Width, grid.Height))
	for _, channel := range channels {
		var pixels []float32
		for row := window.Min.Y; row < window.Max.Y; row++ {
			pixels = append(pixels, channel[row*grid.Width+window.Min.X:][:window.Dx()]...)
		}
		for i, value := range pixels {
			if missing(value) {
				pixels[i] = 0
			}
		}
		statistics, err := scattering.Features(ctx, pixels, window.Dx(), window.Dy(), kind)
		if err != nil {
			return nil, err
		}
		values = append(values, statistics...)
	}
	return values, nil
}

func heightScattering(kind scattering.Kind) extractor {
	return func(ctx context.Context, s *Subject) ([]float32, error) {
		return s.scatter(ctx, kind, s.Heights.Grid, s.Heights.Residual().Bands[0])
	}
}

// deletionScattering blacks out the pixels under the model's edges.
func deletionScattering(kind scattering.Kind) extractor {
	return func(ctx context.Context, s *Subject) ([]float32, error) {
		red, green, blue := slices.Clone(s.Image.bands[0]), slices.Clone(s.Image.bands[1]), slices.Clone(s.Image.bands[2])
		s.eachEdgePixel(func(_ plan.Roof, _ plan.Segment, i int) { red[i], green[i], blue[i] = 0, 0, 0 })
		return s.scatter(ctx, kind, s.Image.Grid, red, green, blue)
	}
}

// channelScattering adds the model's edges as a fourth channel.
func channelScattering(kind scattering.Kind) extractor {
	return func(ctx context.Context, s *Subject) ([]float32, error) {
		mask := make([]float32, len(s.Image.Roof))
		s.eachEdgePixel(func(_ plan.Roof, _ plan.Segment, i int) { mask[i] = 255 })
		return s.scatter(ctx, kind, s.Image.Grid, append(slices.Clone(s.Image.bands), mask)...)
	}
}
