package scattering_test

import (
	"context"
	"fmt"
	"log"

	"github.com/polder/polder/audit/scattering"
)

func ExampleFeatures() {
	const width, height = 40, 25
	residual := make([]float32, width*height)
	residual[12*width+20] = 2.5 // a chimney that the model lacks

	features, err := scattering.Features(context.Background(), residual, width, height, scattering.Translation)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(features))
	// Output: 1085
}
