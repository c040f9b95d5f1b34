package graphkernel_test

import (
	"os"
	"path/filepath"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/audit/graphkernel"
	"github.com/polder/polder/audit/internal/facet"
	"github.com/polder/polder/audit/internal/feature"
)

func realGraphs(t testing.TB, name string) (graphs []graphkernel.Graph) {
	if os.Getenv("POLDER_DATA") == "" {
		t.Skip("set POLDER_DATA to test real buildings")
	}
	for building, err := range citymodel.Read(filepath.Join(os.Getenv("POLDER_DATA"), "buildings", name), "") {
		if err != nil {
			t.Fatal(err)
		}
		if mesh, err := facet.New(building); err == nil {
			graphs = append(graphs, (&feature.Subject{Mesh: mesh}).Graph())
		}
	}
	return graphs
}

// The first has the building of 2,934 faces.
var cities = []string{
	"delft_3dbag_5910_lod22.city.json", "rotterdam_delfshaven.city.json", "denhaag_01.city.json", "delft_3dfier_lod1.city.json",
	"delft_centre_3dbag.city.jsonl", "3dbag_5870_subset.city.jsonl", "3dbag_901_subset.city.jsonl",
	"antibes_roofer.city.jsonl", "bavaria_4424_5482.gml",
}

func gram(t testing.TB, graphs []graphkernel.Graph) []*mat.Dense {
	bank, err := graphkernel.Fit(t.Context(), graphs, graphkernel.Options{})
	if err != nil {
		t.Fatal(err)
	}
	matrices, err := bank.Gram(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return matrices
}

func TestKernelsAreProperOnRealBuildings(t *testing.T) {
	for _, name := range cities {
		t.Run(name, func(t *testing.T) { graphkernel.RequireProperKernels(t, gram(t, realGraphs(t, name))) })
	}
}

func BenchmarkAllKernels(b *testing.B) {
	for _, name := range cities[:3] {
		b.Run(name, func(b *testing.B) {
			for graphs := realGraphs(b, name); b.Loop(); {
				gram(b, graphs)
			}
		})
	}
}
