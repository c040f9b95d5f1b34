package fusion_test

import (
	"fmt"
	"log"

	"github.com/polder/polder/fusion"
)

func ExampleFuse() {
	// Two points and three classes, as seen at two scales.
	small := fusion.Member{Probabilities: []float32{0.5, 0.4, 0.1, 0.1, 0.1, 0.8}}
	large := fusion.Member{Probabilities: []float32{0.2, 0.7, 0.1, 0.6, 0.2, 0.2}}
	fused, err := fusion.Fuse(fusion.MostConfident, 3, small, large)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fusion.Labels(fused, 3))
	// Output: [1 2] <nil>
}

func ExampleBlend() {
	blend, err := fusion.NewBlend(1, 2)
	if err != nil {
		log.Fatal(err)
	}
	// The point lies 1 m inside one block and 3 m inside the next; they overlap by 4 m.
	for inside, probabilities := range map[float32][]float32{1: {0.9, 0.1}, 3: {0.2, 0.8}} {
		if err := blend.Add([]int32{0}, probabilities, []float32{fusion.Taper(inside, 4)}); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%.2f\n", blend.Probabilities())
	// Output: [0.31 0.69]
}
