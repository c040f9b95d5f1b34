// The CPU's instruction sets. Each cpu_target_*.cpp compiles the same kernels for one of them.
//
// The kernels' library headers are all included here, before any target is switched on: an inline function
// that is compiled for AVX-512 in one file could otherwise be the copy that the linker keeps for all of them.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "backend.h"
#include "cpu_kd_tree.h"
#include "cpu_workers.h"

namespace polder {

// For each mask of eight lanes, the numbers of the lanes that it picks, a byte each.
inline constexpr std::array<uint64_t, 256> kPickedLanes = [] {
  std::array<uint64_t, 256> table = {};
  for (int mask = 0; mask < 256; ++mask) {
    for (int lane = 7; lane >= 0; --lane) table[mask] = mask >> lane & 1 ? table[mask] << 8 | lane : table[mask];
  }
  return table;
}();

struct CpuTarget {
  const char* name;
  std::unique_ptr<Stream> (*open_stream)(int threads);
  double (*peak)();  // multiply-adds a second on one core
};

namespace avx512 {
extern const CpuTarget kTarget;
}
namespace avx2 {
extern const CpuTarget kTarget;
}
namespace baseline {
extern const CpuTarget kTarget;
}

// An empty name gives the best that this processor has.
const CpuTarget& find_cpu_target(const std::string& instruction_set);

}  // namespace polder
