package prepare

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/polder/polder/cloud"
)

func drawPoints(t *rapid.T) []Packed {
	spread := rapid.SampledFrom([]int32{0, 3, 1500, 12_000}).Draw(t, "spread")
	height := rapid.SampledFrom([]int32{0, 3, 4000, maxHeight - 1e6}).Draw(t, "height")
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Packed {
		return Packed{
			X: rapid.Int32Range(-spread, spread).Draw(t, "x"), Y: rapid.Int32Range(-spread, spread).Draw(t, "y"),
			Z: rapid.Int32Range(-height, height).Draw(t, "z"), Intensity: rapid.Uint16().Draw(t, "intensity"), Echo: rapid.Uint8().Draw(t, "echo"),
		}
	}), 1, 150).Draw(t, "points")
}

func TestInputsAreFiniteAndIgnoreOrderDuplicatesLabelsAndTheDatum(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		p, points := testPreparation, drawPoints(r)
		p.Thinning = rapid.SampledFrom([]cloud.Thinning{cloud.GridThinning, cloud.OctreeThinning}).Draw(r, "thinning")
		order := rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "order"), 0)).Perm(len(points))
		var other []Packed
		for _, i := range append(order, order[0]) {
			q := points[i]
			q.Z, q.Label = q.Z+123_456, uint8(i)
			other = append(other, q)
		}
		a, b := prepared(t, p, points), prepared(t, p, other)
		if !slices.Equal(a.Features, b.Features) {
			r.Fatal("the thinned points' inputs differ")
		}
		all := slices.Clone(a.Features)
		for place, i := range order {
			if !slices.Equal(queryOf(a, i), queryOf(b, place)) {
				r.Fatalf("the inputs of point %d differ", i)
			}
			all = append(all, queryOf(a, i)...)
		}
		if i := slices.IndexFunc(all, func(v float32) bool { return math.IsNaN(float64(v - v)) }); i >= 0 {
			r.Fatalf("input %d is %v", i, all[i])
		}
	})
}

func TestEveryRowIsInOneVoxelNearItsThinnedPoint(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		b := prepared(t, testPreparation, drawPoints(r))
		seen := make([]int, b.Rows())
		for i := range int32(b.Thinned()) {
			for _, row := range b.Members(i) {
				seen[row]++
				if v := b.Point(row).from(b.ThinnedPoint(i)); max(abs(v.x), abs(v.y), abs(v.z)) >= 1 {
					r.Fatalf("row %d is %v from its thinned point", row, v)
				}
				if s := b.Link(row).Shares; abs(s[0]+s[1]+s[2]-1) > 1e-5 || s[0] < s[1] || s[1] < s[2] {
					r.Fatalf("shares %v", s)
				}
			}
		}
		if slices.Min(seen) != 1 || slices.Max(seen) != 1 {
			r.Fatalf("rows are in %v voxels", seen)
		}
	})
}

func TestOctreeThinningKeepsDetailWhereTheSurfaceIsRough(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	p := testPreparation
	p.Thinning = cloud.OctreeThinning
	b := prepared(t, p, scan(1, 6, 40, func(x, _ float64) float64 {
		if x < 0 {
			return 0
		}
		return 0.4 * random.Float64()
	}))
	var flat, rough int
	for i := range int32(b.Thinned()) {
		if b.ThinnedPoint(i).X < 0 {
			flat++
		} else {
			rough++
		}
	}
	if flat != 18 || rough < 250 {
		t.Errorf("72 m² each kept %d points when flat and %d when rough; want 18 and nearly 288", flat, rough)
	}
}

func TestRoofsStandOutAndSlopesDoNot(t *testing.T) {
	for _, slope := range []float64{0, 0.3} {
		b := prepared(t, testPreparation, scan(2, 22, 3, func(x, y float64) float64 { return house(x, y) + slope*x }))
		roof, ground := featuresNear(b, 0, 0), featuresNear(b, 0, 12)
		for _, column := range []int{thinnedOwn + ownTerrain + 1, terrainStepped} {
			if roof[column] < coarse(4000) || ground[column] > coarse(700) {
				t.Errorf("slope %v, input %d: %v on the roof and %v on the ground", slope, column, roof[column], ground[column])
			}
		}
		// The roof is one segment of about 100 points, and the ground a larger one.
		if size := roof[thinnedSegments] + 1; size < squash(50) || size > squash(130) || ground[thinnedSegments]+1 != squash(400) {
			t.Errorf("slope %v: segment sizes %v and %v", slope, roof[thinnedSegments], ground[thinnedSegments])
		}
	}
}

func TestLowNoiseLeavesHeightsAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, count := range []int{1, 60} {
		points := scan(3, 15, 4, level)
		clean := len(points)
		points = append(points, scan(4, 15, float64(count)/900+1e-9, func(_, _ float64) float64 { return -5 - 80*random.Float64() })...)
		b := prepared(t, testPreparation, points)
		for i := range clean {
			f := queryOf(b, i)
			if heights := slices.Concat(f[:10], f[ownTerrain:ownIntensity]); slices.Max(heights) != 0 || slices.Min(heights) != 0 {
				t.Fatalf("with %d noise points, level ground has heights %v", count, heights)
			}
		}
		if f := featuresNear(b, 0, 0); f[thinnedTerrain+2] > 0 {
			t.Errorf("with %d noise points, the ground is %v above the lowest cell", count, f[thinnedTerrain+2])
		}
	}
}

func TestIntensityHasNoScale(t *testing.T) {
	points := scan(5, 8, 5, house)
	want := prepared(t, testPreparation, points).Features
	for i := range points {
		points[i].Intensity *= 256
	}
	if !slices.Equal(prepared(t, testPreparation, points).Features, want) {
		t.Error("the inputs changed")
	}
}

func TestDroppedGroupsHideTheirAttributes(t *testing.T) {
	p, points := testPreparation, scan(6, 8, 5, house)
	p.Without = []string{"intensity", "returns"}
	a := prepared(t, p, points)
	for i := range points {
		points[i].Intensity, points[i].Echo = uint16(i), 0x12+uint8(i%2)<<4
	}
	if b := prepared(t, p, points); !slices.Equal(a.Features, b.Features) || !slices.Equal(queryOf(a, 7), queryOf(b, 7)) {
		t.Error("the inputs changed")
	}
}

func TestEveryNamedGroupHasItsColumns(t *testing.T) {
	if got, want := slices.Sorted(maps.Keys(inputGroups)), slices.Sorted(slices.Values(cloud.InputGroups())); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestThesisInputs(t *testing.T) {
	w := Window{Core: []Packed{{X: 3000, Y: -4000, Z: 12_000, Intensity: 51, Echo: 0x23}}}
	w.SetTile(cloud.Extent{Min: [3]float64{1000, 2000, 2}, Max: [3]float64{1200, 2100, 42}}, 1_050_000, 2_050_000)
	var b Block
	if err := b.Prepare(cloud.Preparation{Inputs: cloud.ThesisInputs, Spacing: 1}, &w, plainSearch); err != nil {
		t.Fatal(err)
	}
	if want := []float32{3, -4, 10, 2.0 / 255, 3.0 / 255, 0.2, -0.47, -0.04, -0.1}; !slices.Equal(b.Features, want) {
		t.Errorf("got %v, want %v", b.Features, want)
	}
}

func TestShapeOfATiltedPlane(t *testing.T) {
	var m moments
	for _, p := range scan(7, 3, 100, func(x, _ float64) float64 { return 0.75 * x }) {
		m.addPoint(p.from(Packed{}))
	}
	s := m.shape()
	if s.normal.minus(vector{-0.6, 0, 0.8}).squared() > 1e-5 || s.roughness > 0.01 || abs(s.length/s.width-1.25) > 0.05 {
		t.Errorf("%+v", s)
	}
}

func TestErosionMatchesItsDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := morphology{grid: grid{width: rapid.IntRange(1, 20).Draw(t, "width"), height: rapid.IntRange(1, 20).Draw(t, "height")}}
		in := rapid.SliceOfN(rapid.Int32(), m.cells(), m.cells()).Draw(t, "heights")
		radius := rapid.IntRange(0, 16).Draw(t, "radius")
		for c, got := range m.erode(nil, in, radius) {
			want := in[c]
			for other, z := range in {
				if dx, dy := other%m.width-c%m.width, other/m.width-c/m.width; max(dx, -dx, dy, -dy) <= radius {
					want = min(want, z)
				}
			}
			if got != want {
				t.Fatalf("cell %d is %d, want %d", c, got, want)
			}
		}
	})
}

func TestTwinsAreCloseAndOfOneKind(t *testing.T) {
	points := scan(8, 6, 80, house)
	for i := range points {
		points[i].Z, points[i].Echo = points[i].Z+int32(i%50), 0x11+uint8(i%7/6)
	}
	b := prepared(t, testPreparation, points)
	twins, speakers := b.Twins(), 0
	for row, twin := range twins {
		p, q := b.Point(int32(row)), b.Point(twin)
		if v := p.from(q); max(abs(v.x), abs(v.y)) >= 0.5 || abs(v.z) > 0.0301 || p.Echo != q.Echo || twins[twin] != twin {
			t.Fatalf("%+v takes the result of %+v", p, q)
		}
		if int(twin) == row {
			speakers++
		}
	}
	if speakers > len(points)/2 {
		t.Errorf("%d of %d points speak for themselves", speakers, len(points))
	}
}

func TestARoofInTheCornerOfAFileStandsOut(t *testing.T) {
	b := prepared(t, testPreparation, scan(9, 20, 3, func(x, y float64) float64 { return house(x-16, y-16) }))
	if roof, street := featuresNear(b, 17, 17)[terrainSighted], featuresNear(b, -17, -17)[terrainSighted]; roof != coarse(6000) || street != 0 {
		t.Errorf("the input is %v on the roof and %v on the street", roof, street)
	}
}

func TestSortEight(t *testing.T) {
	for bits := range int32(256) { // a network that sorts all zeros and ones sorts everything
		var v [8]int32
		for i := range v {
			v[i] = bits >> i & 1
		}
		if sortEight(&v); !slices.IsSorted(v[:]) {
			t.Fatalf("got %v", v)
		}
	}
}
