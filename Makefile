# `make help` lists the targets. Each part's own targets are in make/.
GO ?= go
PYTHON ?= python3
POLDER := build/polder

.DEFAULT_GOAL := build
.PHONY: build demo test test-peers help clean

include $(sort $(wildcard make/*.mk))

build: ## build build/polder
	$(GO) build -o $(POLDER) ./cmd/polder

demo: build ## classify a synthetic town and draw it
	$(POLDER) demo

test: simt ## run all tests that need no GPU and no Python
	$(GO) test ./...

test-peers: ## check against PyTorch, laspy and the other peers
	PYTHON=$$(realpath -s "$$(command -v $(PYTHON))") $(GO) test -tags peers -run Peer ./...

clean: ## remove what was built
	rm -rf build dist

help:
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | expand -t 18
