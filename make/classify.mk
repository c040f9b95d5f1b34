.PHONY: bench-classify

# The largest scenes need 4 GiB of memory to shuffle, and 5 GB of disk.
bench-classify: ## time classify, evaluate, fuse and info from 100 points to 100 million, with their peak memory
	$(GO) test -run '^$$' -bench 'Benchmark(Classify|FuseAndInfo)$$' -benchtime 1x -timeout 2h ./cmd/polder
