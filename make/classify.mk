.PHONY: bench-classify

bench-classify: ## time classify from 100 points to 100 million, with its peak memory
	$(GO) test -run '^$$' -bench 'BenchmarkClassify$$' -benchtime 1x -timeout 2h ./cmd/polder
