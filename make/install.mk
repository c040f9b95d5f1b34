.PHONY: install dist test-install test-arm64
PREFIX ?= /usr/local
CUDA_LIBRARY := build/cuda/libpolder_cuda.so
ARCHIVE = polder-$(shell git describe --tags --always --dirty)-$(shell $(GO) env GOOS)-$(shell $(GO) env GOARCH)

install: build ## install into PREFIX, with the CUDA library if `make cuda` has built it
	scripts/install.sh $(POLDER) $(DESTDIR)$(PREFIX) $(wildcard $(CUDA_LIBRARY))

dist: build cuda ## pack the program, CUDA library, licence and completions into dist/
	rm -rf build/dist && mkdir -p dist
	scripts/install.sh $(POLDER) build/dist/$(ARCHIVE) $(CUDA_LIBRARY)
	tar -C build/dist --owner=0 --group=0 -czf dist/$(ARCHIVE).tar.gz $(ARCHIVE)

test-install: dist ## install the last commit in each documented way, and classify a tile with each
	scripts/test_install.sh dist/$(ARCHIVE).tar.gz

# Needs Debian's g++-aarch64-linux-gnu and qemu-user.
test-arm64: ## run the operator suite and the oracle on NEON, under qemu
	CGO_ENABLED=1 GOARCH=arm64 CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ QEMU_LD_PREFIX=/usr/aarch64-linux-gnu \
		$(GO) test -exec qemu-aarch64 -run 'InstructionSet|MatchesTheOracle/thesis' ./csrc
