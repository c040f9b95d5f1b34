package audit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/internal/synth"
	"gonum.org/v1/gonum/spatial/r3"
)

func realData(t testing.TB, name string) string {
	t.Helper()
	if os.Getenv("POLDER_DATA") == "" {
		t.Skip("set POLDER_DATA to the folder of real data to run this")
	}
	return filepath.Join(os.Getenv("POLDER_DATA"), name)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(ctx context.Context, model *Model, area Area) (results []*Result, err error) {
	if model == nil {
		model = must(Bundled())
	}
	err = Check(ctx, model, area, func(r *Result) error {
		results = append(results, r)
		return nil
	})
	return results, err
}

// checkAll uses the bundled model if model is nil.
func checkAll(t testing.TB, model *Model, area Area) []*Result {
	t.Helper()
	return must(check(t.Context(), model, area))
}

func saveBuildings(t testing.TB, buildings []*citymodel.Building) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "buildings.city.jsonl")
	if err := synth.SaveCityModel(path, buildings); err != nil {
		t.Fatal(err)
	}
	return path
}

var town = synth.Town{Seed: 3, X: 1000, Y: 2000, Width: 200, Depth: 200, Rotation: 0.3}

func injectedTown(t testing.TB, epsg int, options InjectOptions) Area {
	t.Helper()
	buildings, folder := town.CityModel(), t.TempDir()
	for _, b := range buildings {
		b.EPSG = epsg
	}
	must(Inject(t.Context(), saveBuildings(t, buildings), folder, options))
	return InjectedArea(folder)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error that says %q", err, want)
	}
}

func TestCheckAgainstLidar(t *testing.T) {
	cloud := filepath.Join(t.TempDir(), "town.las")
	if err := town.Save(t.Context(), cloud); err != nil {
		t.Fatal(err)
	}
	buildings := town.CityModel()
	sound := checkAll(t, nil, Area{Models: []string{saveBuildings(t, buildings)}, Lidar: []string{cloud}})
	fitting := only(sound, func(r *Result) bool { return r.RMSE < 0.2 })
	if flagged := len(only(fitting, (*Result).Flagged)); len(fitting) < len(sound)/3 || flagged > len(fitting)/5 {
		t.Fatalf("%d of %d true models fit, and %d of those are flagged", len(fitting), len(sound), flagged)
	}
	high, away := spoiled(fitting[0].Building, raised(2), 0), spoiled(buildings[1], moved(500), 0)
	got := checkAll(t, nil, Area{Models: []string{saveBuildings(t, []*citymodel.Building{{ID: "empty"}, away, high})}, Lidar: []string{cloud}})
	if got[0].Status != Broken || got[1].Status != Uncovered || !math.IsNaN(got[1].Any) || got[1].Reason != "the lidar covers 0% of its roof" {
		t.Errorf("got %+v and %+v", got[0], got[1])
	}
	r := got[2]
	if !r.Flagged() || r.Likely[0] != "FIG" || math.Abs(r.RMSE-2) > 0.2 || !r.Watertight || r3.Norm(r3.Sub(r.Worst, fitting[0].Worst)) > 15 {
		t.Errorf("a roof 2 m too high gave %+v", r)
	}
}

func TestBundledModelServesEveryCombinationOfRasters(t *testing.T) {
	for _, blocks := range []bool{false, true} {
		area := injectedTown(t, 0, InjectOptions{Blocks: blocks})
		labels := must(readLabels(area.Labels))
		for _, c := range []struct {
			dsm, ortho []string
			auc        float64
		}{{nil, nil, 0.5}, {nil, area.Ortho, 0.5}, {area.DSM, nil, 0.85}, {area.DSM, area.Ortho, 0.85}} {
			var sound, faulty []*Result
			for i, r := range checkAll(t, nil, Area{Models: area.Models, DSM: c.dsm, Ortho: c.ortho}) {
				if r.Status != Checked {
					continue
				}
				_, hasBIG := r.Probabilities["BIG"]
				if _, hasFIG := r.Probabilities["FIG"]; hasBIG != blocks || hasFIG == blocks || r.ID != labels[i].id {
					t.Fatalf("blocks %v: %+v", blocks, r)
				}
				if labels[i].errors == 0 {
					sound = append(sound, r)
				} else {
					faulty = append(faulty, r)
				}
			}
			if auc := ranking(t, sound, faulty, func(r *Result) float64 { return r.Any }); auc < c.auc {
				t.Errorf("blocks %v with %d rasters: AUC %.2f", blocks, len(c.dsm)+len(c.ortho), auc)
			}
		}
	}
}

func TestFilesThatDoNotBelongTogether(t *testing.T) {
	area := injectedTown(t, 7415, InjectOptions{})
	french, degrees := town.CityModel()[:1], town.CityModel()[:1]
	french[0].EPSG, degrees[0].EPSG = 2154, 4979
	for want, a := range map[string]Area{
		"is in EPSG:2154 but":  {Models: []string{saveBuildings(t, french)}, DSM: area.DSM},
		"in degrees":           {Models: []string{saveBuildings(t, degrees)}},
		"no overlap":           {Models: []string{"testdata/house.obj"}, DSM: area.DSM},
		"not a surface model":  {Models: area.Models, DSM: area.Ortho},
		"at LoD 1, only at 2":  {Models: area.Models, LoD: "1"},
		"not both":             {Models: area.Models, DSM: area.DSM, Lidar: area.DSM},
		"no city model is giv": {},
	} {
		_, err := check(t.Context(), nil, a)
		wantError(t, err, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := check(ctx, nil, area); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled check gave %v", err)
	}
}

func TestRealFilesInEveryFormat(t *testing.T) {
	for name, want := range map[string][2]int{
		"3dbag_5870_subset.city.jsonl": {55, 54}, "amsterdam_3dbag_b3attrs.city.jsonl": {2, 2}, "antibes_roofer.city.jsonl": {221, 72},
		"bavaria_4424_5482.gml": {111, 111}, "denhaag_01.city.json": {844, 844}, "projcity_building_sum_mesh.off": {1, 1},
	} {
		all := checkAll(t, nil, Area{Models: []string{realData(t, "buildings/"+name)}})
		if got := [2]int{len(all), len(only(all, func(r *Result) bool { return r.Any >= 0 && r.Any <= 1 }))}; got != want {
			t.Errorf("%s: %v buildings and checked ones, want %v", name, got, want)
		}
	}
}

func TestTriangulatedTwinGetsTheSameResults(t *testing.T) {
	const overlapping = "NL.IMBAG.Pand.0503100000033695" // its twin's triangles overlap, so it is another shape
	results := func(name string) (lines []string) {
		area := Area{Models: []string{realData(t, name)}, DSM: []string{realData(t, "buildings/delft_ahn3_dsm50cm_bk.tif")}}
		for _, r := range only(checkAll(t, nil, area), func(r *Result) bool { return r.ID != overlapping }) {
			lines = append(lines, fmt.Sprintf("%s %.2f %.3f %.1f", r.ID, r.Any, r.RMSE, r.Worst))
		}
		return lines
	}
	a, b := results("buildings/delft_3dbag_5910_lod22.city.json"), results("buildings/delft_3dbag_5910_lod22_triangulated.city.json")
	if !slices.Equal(a, b) {
		t.Errorf("got\n%q\nand\n%q", a, b)
	}
}
