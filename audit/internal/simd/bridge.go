package simd

import "math"

// Coordinates is how many values of a node Bridge compares: three sets of three.
const Coordinates = 9

// Bridge compares one node with all nodes of another graph. A node is its
// coordinates followed by weights; blocks holds the other graph's nodes eight
// at a time, in stride vectors each, of which the first len(node) are used.
// For each set of coordinates, lane by lane, sums receives the sum over blocks of
//
//	(weights · weights′) × Π max(0, 1 − |x − x′|)
//
// There must be at least one block and one weight.
func Bridge(sums *[3]Vector, node []float32, blocks []Vector, stride int) {
	if fast {
		bridgeFast(sums, node, blocks, stride)
		return
	}
	*sums = [3]Vector{}
	for ; len(blocks) > 0; blocks = blocks[stride:] {
		for lane := range Lanes {
			var weight float32
			for i := Coordinates; i < len(node); i++ {
				weight += node[i] * blocks[i][lane]
			}
			for set := range sums {
				product := weight
				for i := 3 * set; i < 3*set+3; i++ {
					hat := 1 - float32(math.Abs(float64(node[i]-blocks[i][lane])))
					product *= (hat + float32(math.Abs(float64(hat)))) / 2
				}
				sums[set][lane] += product
			}
		}
	}
}
