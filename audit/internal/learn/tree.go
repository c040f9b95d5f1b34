package learn

// voteSteps is how finely a leaf's vote is kept, so that it is stored in a byte.
const voteSteps = 255

// A tree lists its nodes in preorder.
type tree []node

type node struct {
	next    [2]int32 // the left and the right child; a leaf names itself twice
	feature int32
	value   float32 // values above it go right; in a leaf, the vote from 0 to voteSteps
	bin     uint8   // the cut's number in the training table
}

func leaf(at int, vote float32) node { return node{next: [2]int32{int32(at), int32(at)}, value: vote} }

func (n *node) isLeaf() bool { return n.next[0] == n.next[1] }

// step goes one level down without a branch, since no processor can predict the way.
func (t tree) step(at int32, x []float32) int32 {
	n := &t[at]
	return n.next[classOf(x[n.feature] > n.value)&1]
}

// sumVotes adds up the trees' votes. It walks four trees at a time, so that their loads overlap.
func sumVotes(trees []tree, x []float32) (sum float64) {
	abstainer := tree{leaf(0, 0)}
	for len(trees) > 0 {
		four := [4]tree{abstainer, abstainer, abstainer, abstainer}
		for i := 0; i < len(four) && len(trees) > 0; i++ {
			four[i], trees = trees[0], trees[1:]
		}
		var a, b, c, d int32
		for last := int32(-1); a+b+c+d != last; { // children come after their parents
			last = a + b + c + d
			a, b, c, d = four[0].step(a, x), four[1].step(b, x), four[2].step(c, x), four[3].step(d, x)
		}
		sum += float64(four[0][a].value + four[1][b].value + four[2][c].value + four[3][d].value)
	}
	return sum
}

func (t tree) voteOnSample(table *Table, sample int) float32 {
	n := &t[0]
	for !n.isLeaf() {
		n = &t[n.next[classOf(table.bins[n.feature][sample] > n.bin)&1]]
	}
	return n.value
}
