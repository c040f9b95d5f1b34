// Small things that all kernels use. "CTA" is CUDA's thread block, since a block here is a set of points.
#pragma once

#include <cmath>

#include "../backend.h"
#include "ptx.cuh"

#define POLDER_DEVICE __device__ __forceinline__

namespace polder::cuda {

constexpr unsigned kAllLanes = 0xFFFFFFFFu;

POLDER_ANYWHERE constexpr int ceil_div(int64_t a, int b) { return int((a + b - 1) / b); }

POLDER_DEVICE int lane_index() { return threadIdx.x % 32; }
POLDER_DEVICE int warp_index() { return threadIdx.x / 32; }

template <class Shared>
POLDER_DEVICE Shared& shared() {
  return *static_cast<Shared*>(shared_memory());
}

// For __launch_bounds__: registers are rationed for `wanted` CTAs on a multiprocessor, or as many as its
// shared memory has room for.
template <class Shared>
constexpr int residents(int wanted) {
#if __CUDA_ARCH__ == 750
  constexpr int kKiB = 64;
#elif __CUDA_ARCH__ == 860 || __CUDA_ARCH__ == 890
  constexpr int kKiB = 100;
#else
  constexpr int kKiB = 164;
#endif
  return std::min(wanted, kKiB / (ceil_div(sizeof(Shared), 1024) + 1));
}

// Four neighbouring columns, which move as one 16-byte access.
struct Quad {
  float v[4];

  POLDER_DEVICE float& operator[](int i) { return v[i]; }
  POLDER_DEVICE float operator[](int i) const { return v[i]; }
};

POLDER_DEVICE Quad all(float x) { return {{x, x, x, x}}; }

POLDER_DEVICE Quad load(const float* from) {
  const float4 q = *reinterpret_cast<const float4*>(from);
  return {{q.x, q.y, q.z, q.w}};
}

POLDER_DEVICE Quad load_or(const float* optional, int col, float absent) {
  return optional ? load(optional + col) : all(absent);
}

POLDER_DEVICE void store(float* to, Quad q) { *reinterpret_cast<float4*>(to) = make_float4(q[0], q[1], q[2], q[3]); }

POLDER_DEVICE Quad operator+(Quad a, Quad b) { return {{a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]}}; }
POLDER_DEVICE Quad operator*(Quad a, Quad b) { return {{a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]}}; }

POLDER_DEVICE Quad mul_add(Quad a, Quad b, Quad c) {
  return {{fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]), fmaf(a[3], b[3], c[3])}};
}

POLDER_DEVICE Quad leaky(Quad u, float slope) {
#pragma unroll
  for (int i = 0; i < 4; i++) u[i] = fmaxf(u[i], slope * u[i]);
  return u;
}

// The slots that win four neighbouring columns, one to a byte.
struct Winners {
  uint32_t bytes;

  POLDER_DEVICE void set(int i, int slot) { bytes = (bytes & ~(0xFFu << 8 * i)) | uint32_t(slot) << 8 * i; }
  POLDER_DEVICE static Winners load(const uint8_t* from) { return {*reinterpret_cast<const uint32_t*>(from)}; }
  POLDER_DEVICE void store(uint8_t* to) const { *reinterpret_cast<uint32_t*>(to) = bytes; }

  // `values` where `slot` won, and 0 elsewhere.
  POLDER_DEVICE Quad share(int slot, Quad values) const {
#pragma unroll
    for (int i = 0; i < 4; i++) values[i] = (bytes >> 8 * i & 0xFF) == uint32_t(slot) ? values[i] : 0;
    return values;
  }
};

// Raises `best` to y where y is larger, and notes the slot that did so.
template <bool kWinners>
POLDER_DEVICE void keep_largest(Quad& best, Winners& winners, Quad y, int slot) {
#pragma unroll
  for (int i = 0; i < 4; i++) {
    if (kWinners && y[i] > best[i]) winners.set(i, slot);
    best[i] = fmaxf(best[i], y[i]);
  }
}

// Cuts blocks of any sizes into tiles of kRows rows, with no table to upload: block b's tiles are numbered
// from offsets[b] / kRows + b. That leaves at most one empty tile after each block.
template <int kRows>
struct BlockTiles {
  Blocks blocks;

  struct Tile {
    int block, block_row, block_rows;
    int first;  // counted from the block's first row

    POLDER_DEVICE bool empty() const { return first >= block_rows; }
  };

  int count() const { return blocks.host_offsets[blocks.count] / kRows + blocks.count; }
  POLDER_DEVICE int first_of(int block) const { return blocks.offsets[block] / kRows + block; }

  POLDER_DEVICE Tile operator[](int tile) const {
    int low = 0;
    for (int high = blocks.count; high - low > 1;) {
      const int middle = (low + high) / 2;
      if (first_of(middle) <= tile) {
        low = middle;
      } else {
        high = middle;
      }
    }
    const int row = blocks.offsets[low];
    return {low, row, blocks.offsets[low + 1] - row, (tile - first_of(low)) * kRows};
  }
};

}  // namespace polder::cuda
