// Package graphkernel compares buildings as graphs of facets, by the 14 kernels
// of Ennafii, Le Bris, Lafarge and Mallet (2021).
//
// Fit prepares training graphs; the resulting Bank gives their kernel matrices,
// and compares later graphs with them. Every kernel is normalised, finite,
// positive semi-definite and blind to the order of the facets. Fit depends on
// nothing but its graphs and seed, so those are all that a model file must store.
package graphkernel

import "fmt"

// Kernel names one of the 14 kernels. Stored models rely on these numbers.
type Kernel int

// Two kernels see the graph's structure only. The other four kinds each come
// once for the facets' normals, centroids and shapes.
const (
	RandomWalk Kernel = iota
	SVMTheta
	LaplacianNormal
	LaplacianCentroid
	LaplacianShape
	PropagationNormal
	PropagationCentroid
	PropagationShape
	HopperLinearNormal
	HopperLinearCentroid
	HopperLinearShape
	HopperBridgeNormal
	HopperBridgeCentroid
	HopperBridgeShape
	kernelCount
)

// All returns the 14 kernels.
func All() []Kernel {
	all := make([]Kernel, kernelCount)
	for k := range kernelCount {
		all[k] = k
	}
	return all
}

// kind returns the first kernel of k's kind, and k's attribute set.
func (k Kernel) kind() (first Kernel, set int) {
	if k < LaplacianNormal {
		return k, 0
	}
	set = int(k-LaplacianNormal) % attributeSets
	return k - Kernel(set), set
}

func (k Kernel) valid() bool { return k >= 0 && k < kernelCount }

// Fitted reports whether the kernel depends on the training graphs, as only the
// Laplacian ones do. The others depend on the two graphs and the seed alone, so
// one matrix serves all folds of a cross-validation.
func (k Kernel) Fitted() bool {
	first, _ := k.kind()
	return first == LaplacianNormal
}

func (k Kernel) String() string {
	switch {
	case !k.valid():
		return fmt.Sprintf("Kernel(%d)", int(k))
	case k < LaplacianNormal:
		return [...]string{"random-walk", "svm-theta"}[k]
	}
	_, set := k.kind()
	kinds := [...]string{"laplacian", "propagation", "hopper-linear", "hopper-bridge"}
	return kinds[(k-LaplacianNormal)/attributeSets] + "-" + [...]string{"normal", "centroid", "shape"}[set]
}
