.PHONY: bench-audit-peers

CITY_MODEL ?= $(POLDER_DATA)/buildings/delft_3dbag_5910_lod22.city.json
SURFACE_MODEL ?= $(POLDER_DATA)/buildings/derived_delft_dsm_cog_deflate_pred3.tif

bench-audit-peers: ## time the audit's parts beside GraKeL, Kymatio, scikit-learn, MKLpy and GDAL
	PYTHON="$(PYTHON)" $(GO) run ./audit/internal/peerbench -model "$(CITY_MODEL)" -raster "$(SURFACE_MODEL)" $(BENCH_FLAGS)
