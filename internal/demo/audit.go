package demo

import (
	"context"

	"github.com/polder/polder/audit"
	"github.com/polder/polder/audit/citymodel"
	"github.com/polder/polder/internal/auditreport"
	"github.com/polder/polder/internal/synth"
)

// Audited is the audit of the town's building models against the cloud that the demo has just labelled.
type Audited struct {
	auditreport.Summary
	Spoiled int    `json:"spoiled"` // buildings that were made wrong on purpose
	Caught  int    `json:"caught"`  // those of them that are flagged
	Report  string `json:"report"`
}

// auditTown returns nil if the town is too small to hold a building.
func auditTown(ctx context.Context, town synth.Town, stem, cloud string) (*Audited, error) {
	buildings := town.CityModel()
	if len(buildings) == 0 {
		return nil, nil
	}
	spoiled := spoil(buildings)
	area := audit.Area{Models: []string{stem + ".city.jsonl"}, Lidar: []string{cloud}}
	if err := synth.SaveCityModel(area.Models[0], buildings); err != nil {
		return nil, err
	}
	model, err := audit.Bundled()
	if err != nil {
		return nil, err
	}
	audited := &Audited{Spoiled: len(spoiled), Report: stem + "-audit.html"}
	var gathered auditreport.Report
	if err := auditreport.Save(ctx, model, area, stem+"-audit.csv", replace, func(r *audit.Result) {
		audited.Add(r)
		if gathered.Add(r); spoiled[r.ID] && r.Flagged() {
			audited.Caught++
		}
	}); err != nil {
		return nil, err
	}
	page, err := gathered.Page("A synthetic town, with every tenth building moved or raised by 2 m", model.Labels(), true)
	if err != nil {
		return nil, err
	}
	return audited, page.Save(audited.Report, replace)
}

// spoil moves or raises every tenth building by 2 m, and returns their ids.
func spoil(buildings []*citymodel.Building) map[string]bool {
	spoiled := map[string]bool{}
	for i := 0; i < len(buildings); i += 10 {
		spoiled[buildings[i].ID] = true
		for _, face := range buildings[i].Faces {
			for j := range face.Rings[0] {
				if v := &face.Rings[0][j]; i%20 == 0 {
					v.Z += 2
				} else {
					v.X, v.Y = v.X+1.2, v.Y+1.6
				}
			}
		}
	}
	return spoiled
}
