# The CUDA back end for real cards, its checks and the GPU kit. docs/gpu.md describes each target.
.PHONY: cuda test-gpu check-cuda check-kernels gpu-kit rehearse-gpu-kit

# An installed nvcc is used, unless CUDA_VERSION asks for a toolkit from conda-forge. That is kept outside build/,
# since the library goes on finding cuBLAS there.
ifndef CUDA_VERSION
NVCC ?= $(shell PATH="$$PATH:/usr/local/cuda/bin" command -v nvcc)
endif
ifeq ($(NVCC),)
CUDA_VERSION ?= 13.0
CUDA_TOOLKIT ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/polder/cuda-$(CUDA_VERSION)
NVCC := $(CUDA_TOOLKIT)/bin/nvcc

$(NVCC):
	@command -v micromamba >/dev/null || { echo "Found no nvcc, and no micromamba to fetch it with: install either." >&2; exit 1; }
	micromamba create -qy -p $(CUDA_TOOLKIT) --override-channels -c conda-forge cuda-version=$(CUDA_VERSION) \
		cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static libcublas-dev cuda-cuobjdump cuda-nvdisasm cmake=4
endif
WITH_TOOLKIT = PATH="$$PATH:$(dir $(NVCC))"

# $(call build_cuda,FOLDER,OPTIONS). CMake cannot change compilers in place, so another nvcc gets a fresh start.
define build_cuda
	@grep -qsx 'CMAKE_CUDA_COMPILER:[A-Z]*=$(NVCC)' $(1)/CMakeCache.txt || rm -rf $(1)
	$(WITH_TOOLKIT) cmake -S . -B $(1) --log-level=WARNING -DCMAKE_CUDA_COMPILER=$(NVCC) -DCMAKE_CUDA_HOST_COMPILER=$(CXX) $(2)
	$(WITH_TOOLKIT) MAKEFLAGS=--no-print-directory cmake --build $(1) -j $(JOBS)
endef

cuda: $(NVCC) ## build the CUDA back end, as build/cuda/libpolder_cuda.so
	$(call build_cuda,build/cuda,$(if $(CUDA_ARCHITECTURES),-DCMAKE_CUDA_ARCHITECTURES='$(CUDA_ARCHITECTURES)',-UCMAKE_CUDA_ARCHITECTURES))

test-gpu: cuda ## run the CUDA tests on a real GPU; fails when there is none
	$(GO) test -count=1 -run '^TestCUDA' ./csrc -args -gpu $(CURDIR)/build/cuda/libpolder_cuda.so

# The strict flags change no code, so `make cuda` and `make dist` go on from this build.
check-kernels: $(NVCC)
	$(call build_cuda,build/cuda,-DPOLDER_STRICT=ON -UCMAKE_CUDA_ARCHITECTURES)
	$(WITH_TOOLKIT) csrc/cuda/check_instructions.sh build/cuda/libpolder_cuda.so

check-cuda: ## check the kernels without a GPU: every architecture, disassembly, sanitizers, barriers
	@$(MAKE) --no-print-directory -j$(JOBS) check-barriers check-kernels check-address

KIT := build/gpu-kit
KIT_GO_FLAGS := -trimpath -ldflags='-s -w'

gpu-kit: ## pack build/gpu-kit, which checks and times Polder on a GPU host that has no Go and no network
	rm -rf $(KIT)
	mkdir -p $(KIT)/bin $(KIT)/peers $(KIT)/csrc
	$(GO) build $(KIT_GO_FLAGS) -o $(KIT)/bin/ ./cmd/polder ./bench/compare
	$(GO) test -c $(KIT_GO_FLAGS) -o $(KIT)/bin/ ./csrc
	tar -C $(KIT) -czf $(KIT)/bin.tar.gz --remove-files bin
	cp gpukit/run.sh gpukit/steps.sh CMakeLists.txt LICENSE $(KIT)
	cp docs/gpu.md $(KIT)/README.md
	cp bench/peers/speed.py bench/peers/dgcnn.py $(KIT)/peers
	cp -r csrc/cuda csrc/arena.h csrc/backend.h csrc/suite*.h csrc/suite*.cpp $(KIT)/csrc
	@size=$$(du -sm --apparent-size $(KIT) | cut -f1); echo "$(KIT): $$size MiB, of at most 40"; test $$size -le 40

rehearse-gpu-kit: gpu-kit simt $(NVCC) ## run the kit's script against the CPU runner
	rm -rf $(KIT)-rehearsal
	cp -r $(KIT) $(KIT)-rehearsal
	$(WITH_TOOLKIT) PYTHON=$(PYTHON) REHEARSE_WITH=build/simt/libpolder_cuda.so $(KIT)-rehearsal/run.sh
