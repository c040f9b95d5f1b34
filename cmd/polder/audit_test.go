package main

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/polder/polder/audit"
	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/internal/auditreport"
	"github.com/polder/polder/internal/synth"
)

func auditFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAuditFromInjectionToReport(t *testing.T) {
	t.Chdir(t.TempDir())
	buildings := synth.Town{Seed: 3, Width: 160, Depth: 160}.CityModel()
	if err := synth.SaveCityModel("town.city.jsonl", buildings); err != nil {
		t.Fatal(err)
	}
	made := runJSON[audit.Injection](t, "audit", "inject", "town.city.jsonl", "-o", "a", "--seed", "1")
	mustRun(t, "audit", "inject", "town.city.jsonl", "-o", "b", "--seed", "2")
	mustFail(t, "--overwrite", "audit", "inject", "town.city.jsonl", "-o", "a")
	model, dsm, labels := filepath.Join("a", "buildings.city.jsonl"), filepath.Join("a", "dsm.tif"), filepath.Join("a", "labels.csv")

	trials := runJSON[[]auditreport.Trial](t, "audit", "evaluate", "a", "b", "--folds", "2", "--trees", "5", "--features", "G", "--features", "RMSE")
	if len(trials) != 4 || trials[1].Trained != "a" || trials[1].Tested != "b" || len(trials[1].Evaluations) != 2 {
		t.Errorf("got %+v", trials)
	}
	if out := mustRun(t, "audit", "evaluate", "b", "--test", model, "--test-labels", labels, "--trees", "5").stdout; !strings.Contains(out, "always yes") {
		t.Errorf("got %s", out)
	}
	mustFail(t, "--labels is needed", "audit", "train", model, "-o", "own.model")
	mustFail(t, "need a surface model", "audit", "train", model, "--labels", labels, "--features", "KG+SH", "-o", "own.model")
	mustRun(t, "audit", "train", model, "--labels", labels, "--dsm", dsm, "--trees", "5", "-o", "own.model")

	summary := runJSON[auditreport.Summary](t, "audit", "check", model, "--dsm", dsm, "--model", "own.model", "-o", "out.geojson")
	var collection struct {
		Features []struct{ Properties map[string]any }
	}
	if err := json.Unmarshal([]byte(auditFile(t, "out.geojson")), &collection); err != nil || len(collection.Features) != made.Buildings || summary.Flagged == 0 {
		t.Errorf("%d features for %d buildings, %+v, %v", len(collection.Features), made.Buildings, summary, err)
	}
	mustRun(t, "audit", "check", model, "--dsm", dsm, "-o", "out.city.json", "--report", "out.html")
	for b, err := range citymodel.Read("out.city.json", "") {
		if err != nil || b.Err != nil || b.Attributes["audit_status"] == nil {
			t.Fatal(b, err)
		}
	}
	if page := auditFile(t, "out.html"); strings.Count(page, "<img") < 5 || !strings.Contains(page, "injected") {
		t.Error("the report must have pictures, and say that the labels are injected")
	}
	mustFail(t, "must end in", "audit", "check", model, "-o", "out.txt")
	mustFail(t, model, "audit", "check", model, "-o", model, "--overwrite")
}

func TestAuditKeepsIdsAsText(t *testing.T) {
	ids := map[string]string{"0503100000004247": "'0503100000004247", "=1+1": "'=1+1", "3-4": "'3-4", "858": "858", "<script>": "<script>"}
	var buildings []*citymodel.Building
	for id := range ids {
		for b, err := range citymodel.Read("../../audit/testdata/house.obj", "") {
			if err == nil && b.ID == "split-roof" {
				b.ID, buildings = id, append(buildings, b)
			}
		}
	}
	t.Chdir(t.TempDir())
	if err := synth.SaveCityModel("in.jsonl", buildings); err != nil {
		t.Fatal(err)
	}
	mustRun(t, "audit", "check", "in.jsonl", "-o", "out.csv", "--report", "out.html")
	rows, err := csv.NewReader(strings.NewReader(auditFile(t, "out.csv"))).ReadAll()
	if err != nil || len(rows) != len(ids)+1 || !strings.HasPrefix(strings.Join(rows[0], " "), "id p_any p_BOS p_BUS p_BIB p_BIT p_BIG p_FOS p_FUS p_FIB p_FIT p_FIG rmse status") {
		t.Fatal(rows, err)
	}
	for i, b := range buildings {
		if rows[i+1][0] != ids[b.ID] {
			t.Errorf("%s became %s", b.ID, rows[i+1][0])
		}
	}
	if page := auditFile(t, "out.html"); strings.Contains(page, "<script>") || !strings.Contains(page, "&lt;script&gt;") {
		t.Error("the report must show ids as text")
	}
}
