package synth

import (
	"math"
	"reflect"
	"slices"
	"testing"
)

func TestPiecesMakeUpTheScan(t *testing.T) {
	town := Town{Seed: 3, X: 85000, Y: 446000, Width: 200, Depth: 150, Density: 1, Rotation: 0.5, Relief: 15}
	whole := town.Scan()
	var z []float64
	for piece := range town.Pieces() {
		z = append(z, piece.Z...)
	}
	if !slices.Equal(z, whole.Z) || !reflect.DeepEqual(whole, town.Scan()) {
		t.Error("the same town gave other points")
	}
	for i := range whole.X {
		if !town.contains(Vec{whole.X[i], whole.Y[i]}) || whole.Return[i] < 1 || whole.Return[i] > whole.Returns[i] {
			t.Fatalf("point %d is at %v, %v, return %d of %d", i, whole.X[i], whole.Y[i], whole.Return[i], whole.Returns[i])
		}
	}
	if town.Seed++; slices.Equal(z, town.Scan().Z) {
		t.Error("another seed gave the same points")
	}
}

func TestTownHasEveryClassAtTheDensityAsked(t *testing.T) {
	town := Town{Seed: 1, Width: 900, Density: 0.5, Rotation: 1}
	scan := town.Scan()
	var points, multiple [256]int
	pulses := 0.0
	for i, code := range scan.Codes {
		points[code]++
		if scan.Returns[i] > 1 {
			multiple[code]++
		}
		if scan.Return[i] == 1 {
			pulses++
		}
	}
	for _, code := range []uint8{CodeOther, CodeGround, CodeBuilding, CodeWater, CodeBridge} {
		if points[code] == 0 {
			t.Errorf("no point has code %d", code)
		}
	}
	if share := pulses / (town.Width * town.Width * town.Density); share < 0.88 || share > 1.02 {
		t.Errorf("%.2f of the pulses came back", share)
	}
	if 2*multiple[CodeOther] < points[CodeOther] || 10*multiple[CodeBuilding] > points[CodeBuilding] {
		t.Errorf("multiple returns: %d of %d in other, %d of %d on buildings", multiple[1], points[1], multiple[6], points[6])
	}
}

func TestBuildingsAreClosedConvexSolids(t *testing.T) {
	buildings := Town{Seed: 2, X: 1000, Y: -500, Width: 600, Rotation: 0.3, Relief: 10}.Buildings()
	if len(buildings) < 100 {
		t.Fatalf("only %d buildings", len(buildings))
	}
	for _, building := range buildings {
		edges := map[[2]Vec]int{}
		for _, facet := range building.Facets {
			for i, corner := range facet.Ring {
				edges[[2]Vec{corner, facet.Ring[(i+1)%len(facet.Ring)]}]++
			}
		}
		for edge, n := range edges {
			if n != 1 || edges[[2]Vec{edge[1], edge[0]}] != 1 {
				t.Fatalf("%s is open at %v", building.ID, edge)
			}
			for _, side := range newPolyhedron(building.Facets).planes {
				if !(dot(side.normal, edge[0])-side.offset < 1e-6) {
					t.Fatalf("%s has a corner outside a facet", building.ID)
				}
			}
		}
	}
}

func TestBuildingPointsLieOnTheFacets(t *testing.T) {
	town := Town{Seed: 4, X: 300, Y: 700, Width: 128, Density: 1}
	var solids []*polyhedron
	for _, building := range town.Buildings() {
		solids = append(solids, newPolyhedron(building.Facets))
	}
	scan := town.Scan()
	var all, near int
	for i, code := range scan.Codes {
		onSurface := func(solid *polyhedron) bool {
			outside := math.Inf(-1)
			for _, side := range solid.planes {
				outside = max(outside, dot(side.normal, Vec{scan.X[i], scan.Y[i], scan.Z[i]})-side.offset)
			}
			return math.Abs(outside) < 0.1
		}
		if code == CodeBuilding {
			all++
			if slices.ContainsFunc(solids, onSurface) {
				near++
			}
		}
	}
	if all == 0 || float64(near) < 0.9*float64(all) {
		t.Errorf("%d of %d building points are on a facet", near, all)
	}
}

func BenchmarkPieces(b *testing.B) {
	points := 0
	for b.Loop() {
		for piece := range (Town{Width: 512}).Pieces() {
			points += piece.Len()
		}
	}
	b.ReportMetric(float64(points)/b.Elapsed().Seconds(), "points/s")
}
