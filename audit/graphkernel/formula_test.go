package graphkernel

import (
	"math"
	"math/bits"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Each test here works a kernel out the slow way, from its definition.

func requireFormula(t *testing.T, k Kernel, graphs []Graph, tolerance float64, formula func(a, b *prepared) float64) {
	t.Helper()
	got := must(must(Fit(t.Context(), graphs, Options{Kernels: []Kernel{k}})).Gram(t.Context()))[0]
	all := must(prepareAll(graphs))
	var own []float64
	for i, a := range all {
		own = append(own, formula(a, a))
		for j, b := range all[:i] {
			if want := formula(a, b) / math.Sqrt(own[i]*own[j]); !(math.Abs(got.At(i, j)-want) < tolerance) {
				t.Errorf("%v of graphs %d and %d is %.12f, not %.12f", k, i, j, got.At(i, j), want)
			}
		}
	}
}

func (a adjacency) dense() *mat.SymDense {
	m := mat.NewSymDense(len(a), nil)
	for node, neighbours := range a {
		for _, neighbour := range neighbours {
			m.SetSym(node, int(neighbour), 1)
		}
	}
	return m
}

func addToDiagonal(m *mat.Dense, v float64) *mat.Dense {
	for i := range m.RawMatrix().Rows {
		m.Set(i, i, m.At(i, i)+v)
	}
	return m
}

func inverse(m mat.Matrix) *mat.Dense {
	var result mat.Dense
	return must(&result, result.Inverse(m))
}

func TestRandomWalkInvertsTheProductGraph(t *testing.T) {
	requireFormula(t, RandomWalk, randomGraphs(1, 4, 9, 12), 1e-13, func(a, b *prepared) float64 {
		var product mat.Dense
		product.Kronecker(a.dense(), b.dense())
		product.Scale(-walkDecay, &product)
		return mat.Sum(inverse(addToDiagonal(&product, 1)))
	})
}

func TestThetaWeightsAreOptimal(t *testing.T) {
	for _, g := range must(prepareAll(append(randomGraphs(1, 2, 7, 40, 200), prism(4), prism(50), chain(60)))) {
		var eigen mat.EigenSym
		eigen.Factorize(g.dense(), false)
		rho, alpha := rhoMargin*max(-eigen.Values(nil)[0], 1), thetaWeights(g.adjacency)
		for node, weight := range alpha {
			if slope := 1 - weight - g.sumAround(node, alpha)/rho; weight < 0 || slope > 1e-8 || weight > 0 && slope < -1e-8 {
				t.Fatalf("node %d of %d has the weight %g at the slope %g", node, len(alpha), weight, slope)
			}
		}
	}
}

func TestSVMThetaAveragesOverAllSubsets(t *testing.T) {
	subsetWeights := func(g *prepared) (bySize [maxSubset + 1][]float64) {
		alpha := thetaWeights(g.adjacency)
		for subset := uint(1); subset < 1<<len(alpha); subset++ {
			sum := 0.0
			for node, weight := range alpha {
				sum += weight * float64(subset>>node&1)
			}
			if size := bits.OnesCount(subset); size <= maxSubset {
				bySize[size] = append(bySize[size], sum)
			}
		}
		return bySize
	}
	requireFormula(t, SVMTheta, append(randomGraphs(1, 5, 8, 10), Graph{Nodes: make([]Node, 9)}), 1e-6, func(a, b *prepared) (sum float64) {
		others := subsetWeights(b)
		for size, weights := range subsetWeights(a) {
			for _, u := range weights {
				for _, v := range others[size] {
					sum += math.Exp(-(u-v)*(u-v)/(2*thetaWidth*thetaWidth)) / float64(len(weights)*len(others[size]))
				}
			}
		}
		return sum
	})
}

func TestPropagationCountsNodesThatShareABin(t *testing.T) {
	hash := newHashes(0)
	for set := range attributeSets {
		bins := func(g *prepared) (all [][4]float64) {
			x := mat.NewDense(len(g.adjacency), 3, nil)
			transition := mat.DenseCopyOf(g.dense())
			for node, neighbours := range g.adjacency {
				if x.SetRow(node, g.attributes[set][node][:]); len(neighbours) == 0 {
					transition.Set(node, node, 1)
				}
				floats.Scale(1/floats.Sum(transition.RawRowView(node)), transition.RawRowView(node))
			}
			for step := range propagationSteps {
				for node := range g.adjacency {
					bin := [4]float64{3: float64(step)}
					for axis, h := range hash[step] {
						bin[axis] = math.Floor((h.slope*x.At(node, axis) + h.offset) / binWidth)
					}
					all = append(all, bin)
				}
				x.Mul(transition, mat.DenseCopyOf(x))
			}
			return all
		}
		requireFormula(t, PropagationNormal+Kernel(set), randomGraphs(1, 6, 20, 35), 1e-12, func(a, b *prepared) (pairs float64) {
			others := bins(b)
			for _, u := range bins(a) {
				for _, v := range others {
					if u == v {
						pairs++
					}
				}
			}
			return pairs
		})
	}
}

func shortestPaths(a adjacency) (paths [][]int32) {
	for source := range a {
		reached := map[int32]bool{}
		for frontier := [][]int32{{int32(source)}}; len(frontier) > 0; {
			paths = append(paths, frontier...)
			for _, path := range frontier {
				reached[path[len(path)-1]] = true
			}
			var longer [][]int32
			for _, path := range frontier {
				for _, next := range a[path[len(path)-1]] {
					if !reached[next] {
						longer = append(longer, append(slices.Clone(path), next))
					}
				}
			}
			frontier = longer
		}
	}
	return paths
}

func TestGraphHopperHopsAlongAllPairsOfShortestPaths(t *testing.T) {
	bases := map[Kernel]func(x, y [3]float64) float64{
		HopperLinearNormal: func(x, y [3]float64) float64 { return floats.Dot(x[:], y[:]) },
		HopperBridgeNormal: func(x, y [3]float64) float64 {
			return max(0, 1-math.Abs(x[0]-y[0])/4) * max(0, 1-math.Abs(x[1]-y[1])/4) * max(0, 1-math.Abs(x[2]-y[2])/4)
		},
	}
	for first, base := range bases {
		for set := range attributeSets {
			requireFormula(t, first+Kernel(set), append(randomGraphs(7, 12, 19), chain(9)), 1e-6, func(a, b *prepared) (sum float64) {
				others := shortestPaths(b.adjacency)
				for _, path := range shortestPaths(a.adjacency) {
					for _, other := range others {
						for i := 0; i < len(path) && len(path) == len(other); i++ {
							sum += base(a.attributes[set][path[i]], b.attributes[set][other[i]])
						}
					}
				}
				return sum
			})
		}
	}
}

// covarianceOf is Uᵀ(L + ηI)⁻¹U + γI on an induced subgraph.
func covarianceOf(g *prepared, nodes []int, u *mat.Dense) *mat.Dense {
	laplacian, rows := mat.NewDense(len(nodes), len(nodes), nil), mat.NewDense(len(nodes), u.RawMatrix().Cols, nil)
	for i, node := range nodes {
		rows.SetRow(i, u.RawRowView(node))
		for j, other := range nodes {
			if slices.Contains(g.adjacency[node], int32(other)) {
				laplacian.Set(i, j, -1)
				laplacian.Set(i, i, laplacian.At(i, i)+1)
			}
		}
	}
	var s mat.Dense
	s.Product(rows.T(), inverse(addToDiagonal(laplacian, eta)), rows)
	return addToDiagonal(&s, gamma)
}

// flg is Kondor and Pan's feature-space Laplacian kernel, as they write it.
func flg(a, b *mat.Dense) float64 {
	var mean mat.Dense
	mean.Add(inverse(a), inverse(b))
	mean.Scale(0.5, &mean)
	return math.Sqrt(1/mat.Det(&mean)) / math.Pow(mat.Det(a)*mat.Det(b), 0.25)
}

func ballAround(g *prepared, centre, radius int) []int {
	ball := []int{centre}
	for range radius {
		wider := slices.Clone(ball)
		for _, node := range ball {
			for _, next := range g.adjacency[node] {
				wider = append(wider, int(next))
			}
		}
		if slices.Sort(wider); len(slices.Compact(slices.Clone(wider))) > maxBall {
			break
		}
		ball = slices.Compact(wider)
	}
	return ball
}

func TestLaplacianFollowsItsRecursion(t *testing.T) {
	graphs := append(randomGraphs(5, 11, 24), randomGraph(80, 4))
	all := must(prepareAll(graphs))
	const set = 1
	u := make([]*mat.Dense, len(all))
	for i, g := range all {
		u[i] = mat.NewDense(len(g.adjacency), 3, nil)
		for node, x := range g.attributes[set] {
			u[i].SetRow(node, x[:])
		}
	}
	for level := range levels {
		var marks []*mat.Dense
		for _, s := range landmarkSites(all, level, 0) {
			marks = append(marks, covarianceOf(all[s.graph], ballAround(all[s.graph], int(s.node), level+1), u[s.graph]))
		}
		against := func(s *mat.Dense) (row []float64) {
			for _, mark := range marks {
				row = append(row, flg(s, mark))
			}
			return row
		}
		overlaps := mat.NewDense(len(marks), len(marks), nil)
		for i, mark := range marks {
			overlaps.SetRow(i, against(mark))
		}
		var svd mat.SVD
		var axes mat.Dense
		svd.Factorize(overlaps, mat.SVDThin)
		svd.UTo(&axes)
		for i, g := range all {
			next := mat.NewDense(len(g.adjacency), dimensions, nil)
			for node := range g.adjacency {
				row := against(covarianceOf(g, ballAround(g, node, level+1), u[i]))
				for k, value := range svd.Values(nil)[:dimensions] {
					next.Set(node, k, floats.Dot(row, mat.Col(nil, k, &axes))/math.Sqrt(value))
				}
			}
			u[i] = next
		}
	}
	whole := map[int]*mat.Dense{} // by size
	for i, g := range all {
		var nodes []int
		for node := range g.adjacency {
			nodes = append(nodes, node)
		}
		whole[len(nodes)] = covarianceOf(g, nodes, u[i])
	}
	requireFormula(t, LaplacianNormal+set, graphs, 1e-9, func(a, b *prepared) float64 {
		return flg(whole[len(a.adjacency)], whole[len(b.adjacency)])
	})
}
