package audit

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/metrics"
)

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
	var faulty []*citymodel.Building
	for _, spoiler := range spoilers {
		for _, r := range sound {
			if spoiler.suits(siteOf(r.Building, 0)) {
				b := spoiled(r.Building, spoiler.move, 2*math.Pi*random.Float64())
				b.ID, faulty = spoiler.name, append(faulty, b)
			}
		}
	}
	area.Models = []string{saveBuildings(t, faulty)}
	results := checkAll(t, nil, area)
	for _, spoiler := range spoilers {
		rank(spoiler.name, only(results, func(r *Result) bool { return r.ID == spoiler.name }))
	}
}
