# The CUDA back end, built by the host's C++ compiler for the runner in csrc/simt: plain, and under each sanitizer.
.PHONY: simt check-address check-thread check-barriers

JOBS ?= $(shell nproc)
SIMT_SOURCES := $(wildcard csrc/cuda/*.cu csrc/simt/*.cpp)
SUITE_SOURCES := csrc/cuda/suite_main.cpp $(wildcard csrc/suite*.cpp)
# Fibers jump between stacks, which fortified longjmp and shadow stacks both forbid.
SIMT_FLAGS = -std=c++17 -O2 -march=native -fPIC -fvisibility=hidden -fno-strict-aliasing -U_FORTIFY_SOURCE \
	-fcf-protection=none -Wall -Wextra -Wno-unknown-pragmas -Icsrc/simt -MMD -MP $(CXXFLAGS)
SANITIZE_simt-address := -g1 -fsanitize=address,undefined -fno-sanitize=null,pointer-overflow -fno-sanitize-recover=all
SANITIZE_simt-thread := -g1 -fsanitize=thread
SIMT_UNSANITIZED := csrc/simt/runner.cpp csrc/simt/instructions.cpp

define simt_rules
build/$(1)/%.o: %
	@mkdir -p $$(@D)
	@echo "$$(CXX) $$@"
	@$$(CXX) $$(SIMT_FLAGS) $$(if $$(filter $$<,$$(SIMT_UNSANITIZED)),-O3,$$(SANITIZE_$(1))) -c -x c++ $$< -o $$@

build/$(1)/libpolder_cuda.so: $(SIMT_SOURCES:%=build/$(1)/%.o)
	@$$(CXX) -shared -pthread $$(SANITIZE_$(1)) $$^ -o $$@

build/$(1)/polder_suite: $(SIMT_SOURCES:%=build/$(1)/%.o) $(SUITE_SOURCES:%=build/simt/%.o)
	@$$(CXX) -pthread $$(SANITIZE_$(1)) $$^ -o $$@
endef
$(foreach variant,simt simt-address simt-thread,$(eval $(call simt_rules,$(variant))))
-include $(wildcard build/simt*/csrc/*.d build/simt*/csrc/*/*.d)

simt: ## build the CUDA back end for the CPU runner, as build/simt/libpolder_cuda.so
	@$(MAKE) --no-print-directory -s -j$(JOBS) build/simt/libpolder_cuda.so

# The second run is on a large card with tensor cores, for the operations where that makes a difference.
check-address: build/simt-address/polder_suite
	POLDER_SIMT_CAPABILITY=86 $<
	POLDER_SIMT_CAPABILITY=90 POLDER_SIMT_MULTIPROCESSORS=132 $< dense edge_max weight_gradient

check-thread: build/simt-thread/polder_suite
	TSAN_OPTIONS=halt_on_error=1 POLDER_SIMT_CAPABILITY=86 $<

# Wrong results show most missing barriers. The rest take ThreadSanitizer.
check-barriers: check-thread
	TSAN_OPTIONS=halt_on_error=1:symbolize=0 csrc/simt/check_barriers.sh build/simt-thread/polder_suite
