.PHONY: model model-sites model-trials model-fine-tuning
LIDAR := $(POLDER_DATA)/lidar
MODELS := build/model
CORPUS := $(MODELS)/corpus
comma := ,

# How often each cloud is drawn from, against its size and mix of classes. The last pattern that matches counts.
WEIGHTS := ahn3_delft*=1.5 ahn3_rural*=2 ahn4_amsterdam*=5 ahn4_limburg*=2 \
	abroad_770*=2 abroad_corsica*=2 abroad_farmland*=0.5 abroad_lakes*=0.5 abroad_sparse*=0.2 \
	edited_25gn1*=0.4 edited_delft*=0.4 edited_rural*=0.35 edited_farmland*=0.25 edited_oostvaardersplassen*=0.2 \
	synthetic*=0.045

# The corpus has far more water than the country, and the model would see it everywhere.
CLASS_WEIGHTS := [1, 1, 1, 0.35]

# $(call without,SITES,WORDS) drops the words that hold the name of a site.
without = $(foreach word,$2,$(if $(strip $(foreach site,$1,$(findstring $(site),$(notdir $(word))))),,$(word)))
# $(call train,SITES,JSON) is the command that trains on all but those sites, with more settings for the recipe.
# It resumes, so delete build/model to start afresh.
train = echo '{"class_weights": $(CLASS_WEIGHTS)$(if $2,$(comma) $2)}' > $@.json && \
	$(POLDER) train --recipe $@.json --resume --val $(LIDAR)/val -o $@ \
	$(addprefix --train ,$(call without,$1,$(shell ls -d $(LIDAR)/train/* $(CORPUS)/*))) \
	$(foreach weight,$(call without,$1,$(WEIGHTS)),--weight '$(weight)') $(TRAIN_FLAGS)

$(CORPUS):
	$(GO) run ./dgcnn/internal/corpus $(LIDAR) $@.partial
	mv $@.partial $@

$(MODELS)/bundled.safetensors: build | $(CORPUS)
	$(call train) --epochs 10 --steps 2000

model: $(MODELS)/bundled.safetensors ## retrain the bundled model; needs POLDER_DATA
	cp $< dgcnn/bundled.safetensors

# Two models, each without half of the sites and all that was made from them.
left-out.towns := delft ahn4_amsterdam limburg corsica 698
left-out.country := water_structure rural oostvaardersplassen 770

$(MODELS)/without-%.safetensors: build | $(CORPUS)
	$(call train,$(left-out.$*)) --epochs 3 --steps 2000

# $(call score,MODEL,PATTERNS) labels the files of POLDER_DATA/lidar that match, and prints their scores.
score = rm -rf $(MODELS)/truth $(MODELS)/labelled && mkdir $(MODELS)/truth && echo '$1 on $2' && \
	ln -s $(addprefix $(abspath $(LIDAR))/,$2) $(MODELS)/truth && \
	$(POLDER) classify $(MODELS)/truth -o $(MODELS)/labelled/ --model $1 && $(POLDER) evaluate $(MODELS)/truth $(MODELS)/labelled

model-sites: $(MODELS)/without-towns.safetensors $(MODELS)/without-country.safetensors ## score sites that training left out
	@$(foreach site,train/*delft* train/ahn4_amsterdam* train/*limburg* foreign/*corsica* foreign/fr_bridge*,$(call score,$<,$(site)) &&) true
	@$(foreach site,train/*structure* train/*rural* train/*oostvaardersplassen* foreign/*_770*,$(call score,$(word 2,$^),$(site)) &&) true
	@$(foreach site,val/* foreign/*_792* foreign/laspy* foreign/lasrs*,$(call score,bundled,$(site)) &&) true

# Short runs that each change one setting of the default recipe, given as JSON.
preparation = "config": {"preparation": {$1}}
network = "config": {"network": {$1}}
INPUT_GROUPS := surface terrain shape intensity returns segments
$(foreach group,$(INPUT_GROUPS),$(eval trial.no-$(group) := $(call preparation,"without": ["$(group)"])))
trial.default :=
trial.seed := "seed": 2
trial.no-augmenting := "augment": false
trial.no-balance := "balance": false
trial.no-context := $(call preparation,"context": 0)
trial.no-point-head := $(call network,"point_head": null$(comma) "query_features": 0$(comma) "query_neighbours": 0)
trial.no-corpus :=
left-out.no-corpus := abroad edited synthetic
trial.octree := $(call preparation,"thinning": "octree")
trial.embedding := $(call network,"embedding": 128)
trial.dynamic-graph := $(call network,"static_graphs": 1)
trial.small-blocks := $(call preparation,"block_size": 30)
TRIALS := $(sort $(patsubst trial.%,$(MODELS)/trial-%.safetensors,$(filter trial.%,$(.VARIABLES))))

$(MODELS)/trial-%.safetensors: build | $(CORPUS)
	$(call train,$(left-out.towns) $(left-out.$*),$(trial.$*)) --epochs 1 --steps 300 --points 1024

model-trials: $(TRIALS) ## measure what each ingredient of the bundled model adds
	@$(foreach model,$^,$(call score,$(model),val/*) && $(call score,$(model),train/*delft*) && $(call score,$(model),foreign/*_792*) &&) true

model-fine-tuning: build ## fine-tune onto French tiles, with vegetation as a class of its own
	$(POLDER) train --from bundled --classes 'other=1; ground=2; vegetation=5,3,4; building=6' --overwrite $(TRAIN_FLAGS) \
		--train '$(LIDAR)/foreign/*_770[56]00_*' --train '$(LIDAR)/foreign/*_689*' --val '$(LIDAR)/foreign/*_770550_*' \
		-o $(MODELS)/france.safetensors
