// What CUDA C++ gives a kernel, as far as Polder's kernels use it. Warp-wide calls must name all lanes.
#pragma once

#include <math.h>

#include <cstring>

#include "runner.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)

#define threadIdx (::polder::simt::position().thread)
#define blockIdx (::polder::simt::position().cta)
#define __syncthreads() ::polder::simt::sync_cta(__FILE__, __LINE__)
#define __syncwarp() ::polder::simt::sync_warp(__FILE__, __LINE__)

struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

namespace polder::simt {

uint32_t shuffle(uint32_t value, int source_lane);
uint32_t ballot(bool vote);

inline int lane() { return int(position().thread.x % 32); }

}  // namespace polder::simt

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return unsigned((uint64_t(high) << 32 | low) << shift % 32 >> 32);
}
inline int atomicAdd(int* address, int value) { return __atomic_fetch_add(address, value, __ATOMIC_RELAXED); }

template <class T>
T __shfl_sync(unsigned, T value, int source_lane) {
  return __builtin_bit_cast(T, polder::simt::shuffle(__builtin_bit_cast(uint32_t, value), source_lane));
}
template <class T>
T __shfl_xor_sync(unsigned lanes, T value, int flip) {
  return __shfl_sync(lanes, value, polder::simt::lane() ^ flip);
}
template <class T>
T __shfl_up_sync(unsigned lanes, T value, int step) {
  const int lane = polder::simt::lane();
  return __shfl_sync(lanes, value, lane >= step ? lane - step : lane);
}
inline unsigned __ballot_sync(unsigned, bool vote) { return polder::simt::ballot(vote); }
inline bool __any_sync(unsigned, bool vote) { return polder::simt::ballot(vote) != 0; }
