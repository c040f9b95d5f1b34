package csrc

import (
	"errors"
	"fmt"
	"slices"
	"sort"
)

// Batch is blocks of points, one after another. Blocks may differ in size, and do not see each other.
type Batch struct {
	Sizes    []int32   // points in each block
	Features []float32 // Architecture.Features for each point

	// Only for a network with a point head. Queries come in the order of their blocks.
	QueryFeatures []float32 // Architecture.QueryFeatures for each query
	QueryPoints   []int32   // Architecture.QueryNeighbours points of one block for each query, as rows of the batch
	QueryShares   []float32 // the weight of each of QueryPoints

	// Graphs, if set, replaces every k-NN search: for each EdgeConv in turn, K rows of the batch for each point.
	// It lets a check hold the neighbours fixed.
	Graphs []int32
}

func (b Batch) queries(a Architecture) int {
	if a.QueryNeighbours == 0 {
		return 0
	}
	return len(b.QueryPoints) / a.QueryNeighbours
}

// check returns the number of rows that the network scores.
func (b Batch) check(a Architecture) (int, error) {
	points, err := countRows(b.Sizes)
	if err != nil {
		return 0, err
	}
	queries := b.queries(a)
	if err := firstError(
		checkFloats("Features", b.Features, points*a.Features),
		checkRange("the number of queries", queries, 0, MaxRows),
		checkLength("QueryPoints", b.QueryPoints, queries*a.QueryNeighbours),
		checkFloats("QueryShares", b.QueryShares, queries*a.QueryNeighbours),
		checkFloats("QueryFeatures", b.QueryFeatures, queries*a.QueryFeatures),
	); err != nil {
		return 0, err
	}
	if err := firstError(b.checkGraphs(a, points), b.checkQueryBlocks(a)); err != nil {
		return 0, err
	}
	if len(a.PointHead) > 0 {
		return queries, nil
	}
	return points, nil
}

func (b Batch) checkGraphs(a Architecture, points int) error {
	if b.Graphs == nil {
		return nil
	}
	if err := checkLength("Graphs", b.Graphs, len(a.EdgeConvs)*points*a.K); err != nil {
		return err
	}
	for rest := b.Graphs; len(rest) > 0; {
		first := 0
		for _, size := range b.Sizes {
			if checkIndices("", rest[:int(size)*a.K], first, first+int(size)) != nil {
				return errors.New("an edge in Graphs leaves its block")
			}
			rest, first = rest[int(size)*a.K:], first+int(size)
		}
	}
	return nil
}

func (b Batch) checkQueryBlocks(a Architecture) error {
	block, first, end := 0, int32(0), b.Sizes[0]
	for q := range b.queries(a) {
		points := b.QueryPoints[q*a.QueryNeighbours:][:a.QueryNeighbours]
		for points[0] >= end && block+1 < len(b.Sizes) {
			block++
			first, end = end, end+b.Sizes[block]
		}
		for _, point := range points {
			if point < first || point >= end {
				return fmt.Errorf("query %d uses point %d, outside block %d; a query keeps to one block, "+
					"and queries come in the order of their blocks", q, point, block)
			}
		}
	}
	return nil
}

// halves cuts a checked batch of several blocks in two, and returns how many rows the first half scores.
func (b Batch) halves(a Architecture) (head, tail Batch, rows int) {
	blocks := len(b.Sizes) / 2
	points, _ := countRows(b.Sizes[:blocks])
	queries := sort.Search(b.queries(a), func(q int) bool { return int(b.QueryPoints[q*a.QueryNeighbours]) >= points })
	head.Sizes, tail.Sizes = cut(b.Sizes, blocks)
	head.Features, tail.Features = cut(b.Features, points*a.Features)
	if len(a.PointHead) == 0 {
		return head, tail, points
	}
	head.QueryFeatures, tail.QueryFeatures = cut(b.QueryFeatures, queries*a.QueryFeatures)
	head.QueryShares, tail.QueryShares = cut(b.QueryShares, queries*a.QueryNeighbours)
	head.QueryPoints, tail.QueryPoints = cut(b.QueryPoints, queries*a.QueryNeighbours)
	tail.QueryPoints = slices.Clone(tail.QueryPoints)
	shift(tail.QueryPoints, -points)
	return head, tail, queries
}

func cut[T any](values []T, at int) (head, tail []T) { return values[:at], values[at:] }

func shift(rows []int32, by int) {
	for i := range rows {
		rows[i] += int32(by)
	}
}
