package csrc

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
