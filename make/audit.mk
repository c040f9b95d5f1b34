.PHONY: audit-model audit-study
BUILDINGS := $(POLDER_DATA)/buildings
AUDIT := build/audit
INJECT := $(POLDER) audit inject --overwrite

# None of these holds a building of the Delft files that the bundled model is tested on.
audit-model: build ## retrain the bundled audit forest on injected errors; needs POLDER_DATA
	$(INJECT) $(BUILDINGS)/rotterdam_delfshaven.city.json --seed 1 --copies 2 -o $(AUDIT)/bundled/rotterdam
	$(INJECT) $(BUILDINGS)/denhaag_01.city.json --seed 2 --copies 2 -o $(AUDIT)/bundled/denhaag
	$(INJECT) $(BUILDINGS)/3dbag_5870_subset.city.jsonl --seed 3 --copies 25 -o $(AUDIT)/bundled/3dbag-5870
	$(INJECT) $(BUILDINGS)/3dbag_901_subset.city.jsonl --seed 4 --copies 25 -o $(AUDIT)/bundled/3dbag-901
	$(INJECT) $(BUILDINGS)/antibes_roofer.city.jsonl --seed 5 --copies 12 -o $(AUDIT)/bundled/antibes
	$(INJECT) $(BUILDINGS)/bavaria_4424_5482.gml --seed 8 --copies 8 -o $(AUDIT)/bundled/bavaria
	$(INJECT) $(BUILDINGS)/denhaag_01.city.json --seed 6 --blocks -o $(AUDIT)/bundled/denhaag-blocks
	$(INJECT) $(BUILDINGS)/3dbag_901_subset.city.jsonl --seed 7 --copies 6 --blocks -o $(AUDIT)/bundled/3dbag-blocks
	$(POLDER) audit train $(AUDIT)/bundled/* --trees 40 --depth 11 --prevalence 0.33 --overwrite -o audit/bundled.model

STUDY := $(addprefix $(AUDIT)/study/,delft rotterdam denhaag)
VECTOR_FEATURES := $(addprefix --features ,RMSE G G+H G+I A G+SH G+RH G+SdI G+ScI SdA ScA fit)
KERNEL_FEATURES := $(addprefix --features ,KG KG+SH KG+SdI KG+ScI KSdA KScA)

audit-study: build ## print the F-scores in docs/audit.md; needs POLDER_DATA
	$(INJECT) $(BUILDINGS)/delft_3dbag_5910_lod22.city.json --seed 11 --copies 6 -o $(AUDIT)/study/delft
	$(INJECT) $(BUILDINGS)/rotterdam_delfshaven.city.json --seed 12 --copies 3 -o $(AUDIT)/study/rotterdam
	$(INJECT) $(BUILDINGS)/denhaag_01.city.json --seed 13 --copies 3 -o $(AUDIT)/study/denhaag
	$(POLDER) audit evaluate $(STUDY)
	$(POLDER) audit evaluate $(STUDY) --limit 600 --learner svm $(VECTOR_FEATURES) $(KERNEL_FEATURES)
	$(POLDER) audit evaluate $(STUDY) --limit 600 --learner forest --trees 100 $(VECTOR_FEATURES)
