// Package knn finds each point's k nearest neighbours, exactly, in batches of blocks, on the CPU or a CUDA card.
//
// Distances are float32 sums of squared differences. A point is its own first neighbour, even among duplicates; the
// others ascend by distance, then by index. In a block of fewer than k points, the spare slots hold the point itself.
// Memory is linear in the points. Float32 steps are 0.5 m at UTM northings, so centre map coordinates first.
package knn

import (
	"context"
	"fmt"

	"github.com/polder/polder/csrc"
)

// Query is a search of every point among the points of its own block.
type Query struct {
	Points []float32 // Dim values for each point
	Dim    int       // 1 to 256
	K      int       // 1 to 64, the point itself included
	Sizes  []int32   // the number of points in each block, in order; nil makes them one block
	// Progress, if set, is called with a count of points after each run of whole blocks.
	Progress func(done, total int64)
}

// Result holds K neighbours for each point, point after point.
type Result struct {
	csrc.Graph           // its Neighbours are indices into all the query's points
	Distances  []float32 // squared
}

// Of returns one point's neighbours.
func (r Result) Of(point int) []int32 { return r.Neighbours[point*r.K:][:r.K] }

// Search runs a query on all cores of the CPU.
func Search(ctx context.Context, query Query) (Result, error) {
	cpu, err := csrc.OpenCPU()
	if err != nil {
		return Result{}, err
	}
	defer cpu.Close()
	session, err := cpu.NewSession(0)
	if err != nil {
		return Result{}, err
	}
	return SearchOn(ctx, session, query)
}

// SearchOn runs a query in a session, which chooses the device and threads, and keeps its memory between searches.
func SearchOn(ctx context.Context, session *csrc.Session, query Query) (Result, error) {
	if query.Dim < 1 || len(query.Points)%query.Dim != 0 {
		return Result{}, fmt.Errorf("%d values are not whole points of %d dimensions", len(query.Points), query.Dim)
	}
	if query.K < 1 || query.K > csrc.MaxNeighbours {
		return Result{}, fmt.Errorf("k is %d; it must be from 1 to %d", query.K, csrc.MaxNeighbours)
	}
	points := len(query.Points) / query.Dim
	if points > csrc.MaxRows {
		return Result{}, fmt.Errorf("there are %d points; one search takes at most %d", points, csrc.MaxRows)
	}
	result := Result{csrc.Graph{Neighbours: make([]int32, points*query.K), K: query.K}, make([]float32, points*query.K)}
	if query.Sizes == nil {
		if points == 0 {
			return result, nil
		}
		query.Sizes = []int32{int32(points)}
	}
	var progress func(int)
	if done := int64(0); query.Progress != nil {
		progress = func(more int) {
			done += int64(more)
			query.Progress(done, int64(points))
		}
	}
	err := session.Neighbours(ctx, query.Points, query.Dim, query.Sizes, query.K, result.Neighbours, result.Distances, progress)
	if err != nil {
		return Result{}, err
	}
	return result, nil
}
