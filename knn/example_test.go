package knn_test

import (
	"context"
	"fmt"
	"log"

	"github.com/polder/polder/csrc"
	"github.com/polder/polder/device"
	"github.com/polder/polder/knn"
)

func ExampleSearch() {
	points := []float32{0, 0, 1, 0, 5, 0, 5, 2}
	result, err := knn.Search(context.Background(), knn.Query{Points: points, Dim: 2, K: 3})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Of(2), result.Distances[6:9])
	// Output: [2 3 1] [0 4 16]
}

// A search's graph feeds the EdgeConv operator, on a GPU if there is one.
func ExampleSearchOn() {
	ctx := context.Background()
	choice, err := device.Choose(ctx, "auto", device.Options{OneCard: true})
	if err != nil {
		log.Fatal(err)
	}
	defer choice.Close()
	session, err := choice.Devices[0].NewSession(0)
	if err != nil {
		log.Fatal(err)
	}

	heights := []float32{0, 1, 4}
	result, err := knn.SearchOn(ctx, session, knn.Query{Points: heights, Dim: 1, K: 2})
	if err != nil {
		log.Fatal(err)
	}
	// This layer passes on neighbour − centre, so the maximum is the rise to the nearest point, if it is higher.
	rise := make([]float32, len(heights))
	layers := []csrc.EdgeLayer{{Width: 1, Weights: []float32{1, 0}}}
	if err := session.EdgeConv(ctx, heights, 1, result.Graph, layers, rise); err != nil {
		log.Fatal(err)
	}
	fmt.Println(rise)
	// Output: [1 0 0]
}
