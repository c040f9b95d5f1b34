package audit

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/metrics"
	"gonum.org/v1/gonum/spatial/r3"
)

// warped returns a copy of a building with every vertex moved. It shares no code with the injector.
func warped(b *citymodel.Building, move func(r3.Vec) r3.Vec) *citymodel.Building {
	copied := *b
	copied.Faces = slices.Clone(b.Faces)
	for i, face := range copied.Faces {
		copied.Faces[i].Rings = make([][]r3.Vec, len(face.Rings))
		for j, ring := range face.Rings {
			for _, v := range ring {
				copied.Faces[i].Rings[j] = append(copied.Faces[i].Rings[j], move(v))
			}
		}
	}
	return &copied
}

// spoilers keep the number of facets, so that counting them tells nothing.
var spoilers = []struct {
	name  string
	spoil func(r *Result, direction r3.Vec) *citymodel.Building
}{
	{"moved 2 m", func(r *Result, direction r3.Vec) *citymodel.Building {
		return warped(r.Building, func(v r3.Vec) r3.Vec { return r3.Add(v, r3.Scale(2, direction)) })
	}},
	{"roof 1 m too high", func(r *Result, _ r3.Vec) *citymodel.Building {
		return withRoof(r, func(r3.Vec) float64 { return 1 })
	}},
	{"roof sheared by 15°", func(r *Result, direction r3.Vec) *citymodel.Building {
		return withRoof(r, func(v r3.Vec) float64 { return math.Tan(math.Pi/12) * r3.Dot(r3.Sub(v, r.Worst), direction) })
	}},
}

func withRoof(r *Result, lift func(r3.Vec) float64) *citymodel.Building {
	floor := math.Inf(1)
	warped(r.Building, func(v r3.Vec) r3.Vec { floor = min(floor, v.Z); return v })
	return warped(r.Building, func(v r3.Vec) r3.Vec {
		if v.Z > floor+0.5 {
			v.Z = max(floor+0.5, v.Z+lift(v))
		}
		return v
	})
}

func ranking(t *testing.T, sound, faulty []*Result, score func(*Result) float64) float64 {
	var truth []bool
	var scores []float64
	for i, r := range slices.Concat(sound, faulty) {
		truth, scores = append(truth, i >= len(sound)), append(scores, score(r))
	}
	auc, err := metrics.AUC(truth, scores)
	if err != nil {
		t.Fatal(err)
	}
	return float64(auc)
}

func only(results []*Result, keep func(*Result) bool) []*Result {
	return slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return r.Status != Checked || !keep(r) })
}

// The bundled model has seen neither Delft nor a real survey. docs/audit.md quotes what this test logs.
func TestBundledModelOnRealDelft(t *testing.T) {
	centre, lidar := realData(t, "buildings/delft_centre_3dbag.city.jsonl"), []string{realData(t, "lidar/train/ahn3_delft_centre_west.laz")}
	t.Run("surface model", func(t *testing.T) {
		area := Area{Models: []string{realData(t, "buildings/delft_3dbag_5910_lod22.city.json"), centre}, DSM: []string{realData(t, "buildings/delft_ahn3_dsm50cm_bk.tif")}}
		testDelft(t, area, nil)
	})
	t.Run("lidar", func(t *testing.T) {
		testDelft(t, Area{Models: []string{centre}, Lidar: lidar}, map[string]Area{
			"3dfier LoD1":  {Models: []string{realData(t, "buildings/delft_3dfier_lod1.city.json")}, Lidar: lidar},
			"3DBAG LoD1.2": {Models: []string{centre}, LoD: "1.2", Lidar: lidar},
		})
	})
}

func testDelft(t *testing.T, area Area, blocks map[string]Area) {
	all := checkAll(t, nil, area)
	sound := only(all, func(r *Result) bool { return r.RMSE <= 0.3 })
	flagged := only(sound, (*Result).Flagged)
	t.Logf("%d checked, %d within 0.3 m, %d of those flagged", len(only(all, func(*Result) bool { return true })), len(sound), len(flagged))
	if len(sound) < 10 || 5*len(flagged) > len(sound) {
		t.Errorf("over a fifth of the buildings that fit are flagged")
	}
	rank := func(name string, faulty []*Result) {
		auc := ranking(t, sound, faulty, func(r *Result) float64 { return r.Any })
		byCount := ranking(t, sound, faulty, func(r *Result) float64 { return -float64(len(r.Roofs)) })
		t.Logf("%s: %d buildings, %d flagged, AUC %.3f; by counting roof facets %.3f", name, len(faulty), len(only(faulty, (*Result).Flagged)), auc, byCount)
		if auc < 0.9 {
			t.Errorf("%s: the AUC is under 0.9", name)
		}
	}
	for name, area := range blocks {
		rank(name, only(checkAll(t, nil, area), func(r *Result) bool { return r.RMSE > 1 }))
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, spoiler := range spoilers {
		var spoiled []*citymodel.Building
		for _, r := range sound {
			y, x := math.Sincos(2 * math.Pi * random.Float64())
			spoiled = append(spoiled, spoiler.spoil(r, r3.Vec{X: x, Y: y}))
		}
		area.Models = []string{saveBuildings(t, spoiled)}
		// A sheared shed, or a flat roof slid along its neighbour, may still fit, and then it is no fault.
		results := only(checkAll(t, nil, area), func(*Result) bool { return true })
		t.Logf("%s, all %d: AUC %.3f", spoiler.name, len(results), ranking(t, sound, results, func(r *Result) float64 { return r.Any }))
		rank(spoiler.name+" and off by over 0.3 m", only(results, func(r *Result) bool { return r.RMSE > 0.3 }))
	}
}
