package csrc

// #include "polder.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
)

// Neighbours finds each point's k nearest in its own block, exactly, by float32 sums of squared differences.
//
// It writes k rows of the batch for each point to `index`, and their squared distances to `distances` unless that
// is nil. A point is its own first neighbour; the others ascend by distance, then by row. In a block of fewer than
// k points, the spare slots hold the point itself.
// progress, if not nil, is told how many more points are done after each run of whole blocks.
func (s *Session) Neighbours(ctx context.Context, points []float32, dim int, sizes []int32, k int, index []int32,
	distances []float32, progress func(points int),
) error {
	rows, err := countRows(sizes)
	if err = firstError(err, checkRange("dim", dim, 1, MaxEdgeWidth), checkRange("k", k, 1, MaxNeighbours),
		checkFloats("points", points, rows*dim), checkLength("index", index, rows*k)); err != nil {
		return err
	}
	if distances != nil {
		if err := checkLength("distances", distances, rows*k); err != nil {
			return err
		}
	}
	return s.neighbours(ctx, points, dim, sizes, k, index, distances, progress)
}

// pointsBetweenReports is enough to keep any device busy.
const pointsBetweenReports = 1 << 17

func (s *Session) neighbours(ctx context.Context, points []float32, dim int, sizes []int32, k int, index []int32,
	distances []float32, progress func(points int),
) error {
	done := func(err error) error {
		if err == nil && progress != nil {
			progress(len(points) / dim)
		}
		return err
	}
	work := s.locked(func() error {
		return s.perform(ctx, func(status *C.polder_status, session *C.polder_session, dry C.int32_t) C.int64_t {
			batch := C.polder_batch{blocks: C.int32_t(len(sizes)), sizes: cInts(sizes), features: cFloats(points)}
			return C.polder_knn(status, session, dry, batch, C.int32_t(dim), C.int32_t(k), cInts(index), cFloats(distances))
		})
	})
	if len(sizes) == 1 {
		return done(explainShortage(s.device.insist(work), sizes[0]))
	}
	if progress == nil || len(points)/dim <= pointsBetweenReports {
		if err := s.device.whileOpen(work); !errors.Is(err, ErrOutOfMemory) {
			return done(err)
		}
	}
	head, tail := cut(sizes, len(sizes)/2)
	rows, _ := countRows(head)
	headDistances, tailDistances := cut(distances, min(rows*k, len(distances)))
	if err := s.neighbours(ctx, points[:rows*dim], dim, head, k, index[:rows*k], headDistances, progress); err != nil {
		return err
	}
	defer shift(index[rows*k:], rows)
	return s.neighbours(ctx, points[rows*dim:], dim, tail, k, index[rows*k:], tailDistances, progress)
}

// Graph joins each point to K points, as [Session.Neighbours] lists them.
type Graph struct {
	Neighbours []int32
	K          int
}

func (g Graph) check(dim int) (rows int, err error) {
	if err := firstError(checkRange("K", g.K, 1, MaxNeighbours), checkRange("dim", dim, 1, maxWidth)); err != nil {
		return 0, err
	}
	rows = len(g.Neighbours) / g.K
	return rows, firstError(checkRange("the number of points", rows, 1, MaxRows),
		checkLength("Neighbours", g.Neighbours, rows*g.K), checkIndices("Neighbours", g.Neighbours, 0, rows))
}

func (g Graph) native(values []float32, dim int) C.polder_graph {
	return C.polder_graph{
		C.int32_t(len(g.Neighbours) / g.K), C.int32_t(dim), C.int32_t(g.K), cFloats(values), cInts(g.Neighbours),
	}
}

// EdgeFeatures writes (neighbour − centre, centre) for each edge: 2·dim values.
func (s *Session) EdgeFeatures(ctx context.Context, features []float32, dim int, graph Graph, out []float32) error {
	rows, err := graph.check(dim)
	if err = firstError(err, checkFloats("features", features, rows*dim), checkLength("out", out, rows*graph.K*2*dim)); err != nil {
		return err
	}
	return s.run(ctx, func(status *C.polder_status, session *C.polder_session, dry C.int32_t) C.int64_t {
		return C.polder_edge_features(status, session, dry, graph.native(features, dim), cFloats(out))
	})
}

// EdgeFeaturesBackward turns the gradient at the output of [Session.EdgeFeatures] into that at its input.
func (s *Session) EdgeFeaturesBackward(ctx context.Context, gradient []float32, dim int, graph Graph, out []float32) error {
	rows, err := graph.check(dim)
	if err = firstError(err, checkFloats("gradient", gradient, rows*graph.K*2*dim), checkLength("out", out, rows*dim)); err != nil {
		return err
	}
	return s.run(ctx, func(status *C.polder_status, session *C.polder_session, dry C.int32_t) C.int64_t {
		return C.polder_edge_features_backward(status, session, dry, graph.native(gradient, dim), cFloats(out))
	})
}

// EdgeLayer is one layer of an EdgeConv: LeakyReLU 0.2 of x·Weights + Bias.
type EdgeLayer struct {
	Width   int
	Weights []float32 // [inputs, Width]
	Bias    []float32 // nil for none
}

// EdgeConv applies one or two layers to each edge's (neighbour − centre, centre), and writes for each point the
// largest value over its edges, in each of the last layer's columns. No edge tensor is stored.
func (s *Session) EdgeConv(ctx context.Context, features []float32, dim int, graph Graph, layers []EdgeLayer, out []float32) error {
	rows, err := graph.check(dim)
	if err = firstError(err, checkFloats("features", features, rows*dim), checkRange("the number of layers", len(layers), 1, 2)); err != nil {
		return err
	}
	conv, inputs := C.polder_edge_conv{depth: C.int32_t(len(layers))}, 2*dim
	for i, l := range layers {
		err := firstError(checkRange("Width", l.Width, 1, MaxEdgeWidth), checkFloats("Weights", l.Weights, inputs*l.Width))
		if l.Bias != nil {
			err = firstError(err, checkFloats("Bias", l.Bias, l.Width))
		}
		if err != nil {
			return fmt.Errorf("layer %d: %w", i, err)
		}
		conv.widths[i], conv.weights[i], conv.biases[i] = C.int32_t(l.Width), cFloats(l.Weights), cFloats(l.Bias)
		inputs = l.Width
	}
	if err := checkLength("out", out, rows*inputs); err != nil {
		return err
	}
	return s.run(ctx, func(status *C.polder_status, session *C.polder_session, dry C.int32_t) C.int64_t {
		return C.polder_run_edge_conv(status, session, dry, graph.native(features, dim), conv, cFloats(out))
	})
}
