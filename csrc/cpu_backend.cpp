#include "cpu_backend.h"

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>

namespace polder {
namespace {

constexpr size_t kHugePage = 2 << 20;

class CpuBackend : public Backend {
 public:
  explicit CpuBackend(const CpuTarget& target) : target_(target) {}

  DeviceInfo info() const override {
    DeviceInfo info = {};
    std::snprintf(info.name, sizeof info.name, "%s", target_.name);
    info.slab_rows = 6144;
    return info;
  }

  MemoryInfo memory() const override { return {0, 0}; }

  void* allocate(size_t bytes) override {
    void* memory = nullptr;
    if (posix_memalign(&memory, bytes < kHugePage ? Arena::kAlignment : kHugePage, bytes) != 0) {
      throw OutOfMemory("the host has no " + std::to_string(bytes >> 20) + " MiB to spare");
    }
#ifdef MADV_HUGEPAGE
    // Gathers over the neighbour graph would otherwise miss the TLB on most rows.
    if (bytes >= kHugePage) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
    return memory;
  }

  void release(void* memory) noexcept override { std::free(memory); }
  std::unique_ptr<Stream> open_stream(int threads) override { return target_.open_stream(threads); }

 private:
  const CpuTarget& target_;
};

std::vector<const CpuTarget*> supported_targets() {
  std::vector<const CpuTarget*> targets;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi")) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl")) {
      targets.push_back(&avx512::kTarget);
    }
    targets.push_back(&avx2::kTarget);
  }
#endif
  targets.push_back(&baseline::kTarget);
  return targets;
}

}  // namespace

const CpuTarget& find_cpu_target(const std::string& instruction_set) {
  std::string names;
  for (const CpuTarget* target : supported_targets()) {
    if (instruction_set.empty() || instruction_set == target->name) return *target;
    names += (names.empty() ? "" : ", ") + std::string(target->name);
  }
  throw std::runtime_error("this processor cannot run \"" + instruction_set + "\" code; it has " + names);
}

std::unique_ptr<Backend> open_cpu(const std::string& instruction_set) {
  return std::make_unique<CpuBackend>(find_cpu_target(instruction_set));
}

}  // namespace polder
