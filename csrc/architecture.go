package csrc

import (
	"errors"
	"fmt"
)

// Architecture is the shape of a DGCNN. Every layer but the last has batch norm and LeakyReLU 0.2; none has a bias.
type Architecture struct {
	Features int `json:"features"` // inputs per point
	// The first graph joins points that are near in inputs [GraphFirst, GraphFirst+GraphDims). Each later graph
	// is made in the output of the EdgeConv before it.
	GraphFirst int `json:"graph_first"`
	GraphDims  int `json:"graph_dims"`
	// StaticGraphs is how many EdgeConvs after the first keep the first one's graph, which saves their searches.
	StaticGraphs int     `json:"static_graphs,omitempty"`
	K            int     `json:"k"`          // neighbours, 1 to 64, the point itself included
	EdgeConvs    [][]int `json:"edge_convs"` // one or two widths each, at most 256
	Embedding    int     `json:"embedding"`  // width of the feature that is pooled over the block; 0 for none
	Head         []int   `json:"head"`       // at least one width
	Dropout      float32 `json:"dropout"`    // after the last Head layer
	// With a PointHead, the network scores queries in place of points. A query's input is a weighted sum of the
	// Head's output at QueryNeighbours points, followed by its own QueryFeatures inputs.
	PointHead       []int `json:"point_head,omitempty"`
	QueryFeatures   int   `json:"query_features,omitempty"`
	QueryNeighbours int   `json:"query_neighbours,omitempty"`
	Classes         int   `json:"classes"`
}

// Thesis returns the network of Bai (2020) for four classes.
func Thesis(k int) Architecture {
	return Architecture{
		Features: 9, GraphFirst: 6, GraphDims: 3, K: k,
		EdgeConvs: [][]int{{64, 64}, {64, 64}, {64}},
		Embedding: 1024, Head: []int{512, 256}, Dropout: 0.5, Classes: 4,
	}
}

const (
	maxEdgeConvs = 8
	maxDepth     = 8
	maxWidth     = 4096
	maxClasses   = 256
)

// Validate reports the first setting that the core cannot run.
func (a Architecture) Validate() error {
	errs := []error{
		checkRange("the number of features", a.Features, 1, maxWidth),
		checkRange("graph_dims", a.GraphDims, 1, min(a.Features, MaxEdgeWidth)),
		checkRange("graph_first", a.GraphFirst, 0, a.Features-a.GraphDims),
		checkRange("k", a.K, 1, MaxNeighbours),
		checkRange("the number of EdgeConvs", len(a.EdgeConvs), 1, maxEdgeConvs),
		checkRange("static_graphs", a.StaticGraphs, 0, len(a.EdgeConvs)-1),
		checkRange("the embedding's width", a.Embedding, 0, maxWidth),
		checkWidths("the head", a.Head, 1, maxDepth, maxWidth),
		checkWidths("the point head", a.PointHead, 0, maxDepth, maxWidth),
		checkRange("the number of classes", a.Classes, 2, maxClasses),
	}
	for _, widths := range a.EdgeConvs {
		errs = append(errs, checkWidths("an EdgeConv", widths, 1, 2, MaxEdgeWidth))
	}
	if len(a.PointHead) > 0 {
		errs = append(errs, checkRange("query_features", a.QueryFeatures, 1, maxWidth),
			checkRange("query_neighbours", a.QueryNeighbours, 1, MaxNeighbours))
	} else if a.QueryFeatures != 0 || a.QueryNeighbours != 0 {
		errs = append(errs, errors.New("query_features and query_neighbours need a point head"))
	}
	if !(a.Dropout >= 0 && a.Dropout < 1) {
		errs = append(errs, fmt.Errorf("dropout is %v; it must be at least 0 and under 1", a.Dropout))
	}
	return firstError(errs...)
}

func checkWidths(part string, widths []int, fewest, most, widest int) error {
	err := checkRange("the number of layers in "+part, len(widths), fewest, most)
	for _, width := range widths {
		err = firstError(err, checkRange("a width in "+part, width, 1, widest))
	}
	return err
}
