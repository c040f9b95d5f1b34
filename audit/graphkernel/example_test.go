package graphkernel_test

import (
	"context"
	"fmt"
	"log"

	"github.com/polder/polder/audit/graphkernel"
)

func ExampleFit() {
	up := graphkernel.Node{Normal: [3]float64{0, 0, 1}}
	east, west := graphkernel.Node{Normal: [3]float64{0.8, 0, 0.6}}, graphkernel.Node{Normal: [3]float64{-0.8, 0, 0.6}}
	flat := graphkernel.Graph{Nodes: []graphkernel.Node{up}}
	gable := graphkernel.Graph{Nodes: []graphkernel.Node{east, west}, Edges: [][2]int{{0, 1}}}

	ctx, options := context.Background(), graphkernel.Options{Kernels: []graphkernel.Kernel{graphkernel.HopperLinearNormal}}
	bank, err := graphkernel.Fit(ctx, []graphkernel.Graph{flat, gable}, options)
	if err != nil {
		log.Fatal(err)
	}
	matrices, err := bank.Compare(ctx, []graphkernel.Graph{gable})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", matrices[0].RawRowView(0))
	// Output: [0.58 1.00]
}
