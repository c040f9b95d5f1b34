package audit

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/polder/polder/audit/taxonomy"
)

func TestEveryConfigurationTrainsStoresAndChecks(t *testing.T) {
	area := injectedTown(t, 0, InjectOptions{})
	var configs []Config
	for _, name := range []string{"fit", "G", "A", "RMSE", "KG", "G+SH", "g ⊕ sdi", "G+ScI", "SdA", "ScA", "KG+SH", "KG+SdI", "KG+ScI", "KSdA", "KScA", "RH"} {
		configs = append(configs, Config{Features: name, Trees: 5})
	}
	configs = append(configs, Config{Features: "SdA", Learner: SVM}, Config{Scheme: &taxonomy.Scheme{Finesse: 2, Exclusive: true}, Trees: 5})
	data := must(Load(t.Context(), area, LoadOptions{Configs: configs, Limit: 16}))
	area.Models = []string{saveBuildings(t, town.CityModel()[:1])}
	for _, config := range configs {
		model := must(Train(t.Context(), config, nil, data))
		var stored bytes.Buffer
		if err := model.Write(&stored); err != nil {
			t.Fatal(err)
		}
		want, got := checkAll(t, model, area)[0], checkAll(t, must(ReadModel(&stored)), area)[0]
		if len(want.Probabilities) != len(model.Labels()) || !(want.Any >= 0 && want.Any <= 1) || !cmp.Equal(want.Probabilities, got.Probabilities) {
			t.Errorf("%s: %v before storing, and %v after", config.Features, want.Probabilities, got.Probabilities)
		}
	}
	_, err := check(t.Context(), must(Train(t.Context(), configs[2], nil, data)), Area{Models: area.Models, DSM: area.DSM})
	wantError(t, err, "needs an orthophoto")
	for want, config := range map[string]Config{
		"only the svm": {Features: "KG", Learner: Forest}, "not a set of features": {Features: "G+X"},
		"not loaded": {Features: "RcI"}, "no learner": {Learner: "tree"}, "finesse 4": {Scheme: &taxonomy.Scheme{Finesse: 4}},
	} {
		_, err := Train(t.Context(), config, nil, data)
		wantError(t, err, want)
	}
}

func TestEvaluationLearnsAndDoesNotLeak(t *testing.T) {
	study := Study{Configs: []Config{{Features: "FG+FH", Trees: 15}, {Features: "KG"}}, Folds: 3}
	data := must(Load(t.Context(), injectedTown(t, 0, InjectOptions{Copies: 4}), LoadOptions{Configs: study.Configs, Limit: 240}))
	if got := must(CrossValidate(t.Context(), Study{Configs: study.Configs[:1], Folds: 3}, data))[0]; got.MeanF < 2*got.MeanAlwaysYes {
		t.Errorf("mean F %v beside %v for always yes", got.MeanF, got.MeanAlwaysYes)
	}
	// Twins with a label that nothing predicts: a learner scores only if it has seen the twin.
	twins := &Dataset{blocks: data.blocks, have: data.have}
	for i, s := range data.samples[:80] {
		twin := *s
		twin.group, twin.errors = fmt.Sprint(i), taxonomy.Set(i*i/7%2)*taxonomy.BIB
		twins.samples = append(twins.samples, &twin, &twin)
	}
	for i := range study.Configs {
		study.Configs[i].Scheme = &taxonomy.Scheme{Finesse: 1}
	}
	for _, e := range must(CrossValidate(t.Context(), study, twins)) {
		if e.Labels[0].AUC > 0.7 {
			t.Errorf("%s reaches an AUC of %v on arbitrary labels", e.Features, e.Labels[0].AUC)
		}
	}
	if seen := must(Transfer(t.Context(), study, twins, twins))[0][0]; seen.Labels[0].AUC < 0.9 {
		t.Errorf("a leak would not show: AUC %v on the training set", seen.Labels[0].AUC)
	}
}
