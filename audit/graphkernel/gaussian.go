package graphkernel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	dimensions = 10   // of a node's features in the Laplacian kernel
	eta        = 0.01 // added to the Laplacian's diagonal
	gamma      = 0.01 // added to the covariance's diagonal
)

// features describes a node; unused dimensions are zero.
type features [dimensions]float64

// triangle is the lower half of a symmetric matrix, row by row.
type triangle [dimensions * (dimensions + 1) / 2]float64

// gaussian describes a graph whose nodes have the features U by the covariance
// S = Uᵀ(L + ηI)⁻¹U + γI, where L is the graph's Laplacian.
type gaussian struct {
	covariance triangle
	size       int     // the dimensions in use
	root       float64 // |S|^¼
}

// newGaussian completes Uᵀ(L + ηI)⁻¹U.
func newGaussian(covariance *triangle, size int) gaussian {
	g := gaussian{covariance: *covariance, size: size}
	for i := range size {
		g.covariance[i*(i+3)/2] += gamma
	}
	g.root = math.Sqrt(math.Sqrt(g.meanDeterminant(&g)))
	return g
}

// overlap is Bhattacharyya's kernel: |S|^¼ |S′|^¼ / |(S + S′)/2|^½.
func (g *gaussian) overlap(other *gaussian) float64 {
	return min(g.root*other.root/math.Sqrt(g.meanDeterminant(other)), 1)
}

// meanDeterminant returns |(S + S′)/2| by an LDLᵀ factorisation.
func (g *gaussian) meanDeterminant(other *gaussian) float64 {
	var factor [dimensions]features
	var row, inverse features
	determinant, at := 1.0, 0
	for i := range min(g.size, dimensions) {
		pivot := (g.covariance[at+i] + other.covariance[at+i]) / 2
		for j := range i {
			v := (g.covariance[at+j] + other.covariance[at+j]) / 2
			for k := range j {
				v -= row[k] * factor[j][k]
			}
			row[j], factor[i][j] = v, v*inverse[j]
			pivot -= v * factor[i][j]
		}
		if pivot < gamma { // only by rounding
			pivot = gamma
		}
		determinant, inverse[i], at = determinant*pivot, 1/pivot, at+i+1
	}
	return determinant
}

// addOuter adds weight·u·uᵀ.
func (t *triangle) addOuter(weight float64, u *features, size int) {
	at := 0
	for i, v := range u[:size] {
		for j, w := range u[:i+1] {
			t[at+j] += weight * v * w
		}
		at += i + 1
	}
}

// elimination is the Gaussian elimination of L + ηI for a small induced
// subgraph. It is recorded once, and replayed on each attribute set's features.
type elimination struct {
	nodes  []int32
	pivots []float64 // inverted
	steps  []step
	// Scratch space.
	matrix [maxBall][maxBall]float64
	rows   [maxBall]features
}

// step adds factor times one row to another.
type step struct {
	from, to int32
	factor   float64
}

// plan eliminates the nodes of lowest degree first, which keeps the matrix sparse.
func (e *elimination) plan(a adjacency, nodes []int32) {
	n := len(nodes)
	e.nodes, e.pivots, e.steps = append(e.nodes[:0], nodes...), e.pivots[:0], e.steps[:0]
	slices.SortStableFunc(e.nodes, func(u, v int32) int { return len(a[u]) - len(a[v]) })
	for i := range n {
		clear(e.matrix[i][i:n])
		e.matrix[i][i] = eta
	}
	for i, node := range e.nodes {
		for j := i + 1; j < n; j++ {
			if slices.Contains(a[node], e.nodes[j]) {
				e.matrix[i][j] = -1
				e.matrix[i][i]++
				e.matrix[j][j]++
			}
		}
	}
	for i := range n {
		row := e.matrix[i][:n]
		e.pivots = append(e.pivots, 1/row[i])
		for j := i + 1; j < n; j++ {
			if row[j] != 0 {
				factor := -row[j] / row[i]
				floats.AddScaled(e.matrix[j][j:n], factor, row[j:])
				e.steps = append(e.steps, step{int32(i), int32(j), factor})
			}
		}
	}
}

// gaussian describes the planned subgraph; u is indexed by the whole graph's nodes.
func (e *elimination) gaussian(u []features, size int) gaussian {
	for i, node := range e.nodes {
		e.rows[i] = u[node]
	}
	for _, s := range e.steps {
		to := &e.rows[s.to]
		for k, v := range e.rows[s.from][:size] {
			to[k] += s.factor * v
		}
	}
	var covariance triangle
	for i, inverse := range e.pivots {
		covariance.addOuter(inverse, &e.rows[i], size)
	}
	return newGaussian(&covariance, size)
}

// wholeGaussian describes a graph of any size, by conjugate gradients.
func wholeGaussian(a adjacency, u []features) gaussian {
	var covariance triangle
	column, at := make([]float64, len(a)), 0
	for i := range dimensions {
		for node := range a {
			column[node] = u[node][i]
		}
		for node, solved := range solveLaplacian(a, column) {
			for j := range i + 1 {
				covariance[at+j] += solved * u[node][j]
			}
		}
		at += i + 1
	}
	return newGaussian(&covariance, dimensions)
}

// solveLaplacian returns (L + ηI)⁻¹b, with the diagonal as preconditioner. It overwrites b.
func solveLaplacian(a adjacency, b []float64) []float64 {
	vector := func() []float64 { return make([]float64, len(a)) }
	x, diagonal, direction, scaled, image := vector(), vector(), vector(), vector(), vector()
	for node := range a {
		diagonal[node] = float64(len(a[node])) + eta
	}
	residual := floats.Dot(b, floats.DivTo(direction, b, diagonal))
	for goal := 1e-24 * residual; residual > goal; {
		for node := range a {
			image[node] = diagonal[node]*direction[node] - a.sumAround(node, direction)
		}
		length := residual / floats.Dot(direction, image)
		floats.AddScaled(x, length, direction)
		floats.AddScaled(b, -length, image)
		next := floats.Dot(b, floats.DivTo(scaled, b, diagonal))
		floats.AddScaledTo(direction, scaled, next/residual, direction)
		residual = next
	}
	return x
}
