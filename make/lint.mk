.PHONY: lint
SOURCES_OF = $(shell git ls-files $(1))

lint: ## run every linter; .ci/run names the versions
	$(GO) mod tidy -diff
	golangci-lint run
	CGO_ENABLED=0 $(GO) build ./las/... ./fusion ./metrics ./audit/...
	@clang-format --dry-run --Werror $(call SOURCES_OF,'*.c' '*.cpp' '*.h' '*.cu' '*.cuh')
	@shellcheck .ci/run $(call SOURCES_OF,'*.sh')
	ruff check
	ruff format --check
	@mypy $(call SOURCES_OF,'*.py')
