.PHONY: bench
BENCH_DEVICE ?= cpu
BENCH_CLOUD ?= $(if $(POLDER_DATA),$(POLDER_DATA)/lidar/train/ahn3_delft_centre_west.laz)

bench: build ## time Polder beside its peers, and rewrite the table in docs/performance.md
	$(GO) run ./bench/compare -polder $(POLDER) -python $(PYTHON) -device $(BENCH_DEVICE) -cloud '$(BENCH_CLOUD)' \
		-rounds 3 -page docs/performance.md -plot docs/performance-$(BENCH_DEVICE).png $(BENCH_FLAGS)
