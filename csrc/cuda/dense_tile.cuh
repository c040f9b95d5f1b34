// A CTA's 128 x 128 tile of a dense product: eight warps, four down and two across, fed by a ring of stages.
#pragma once

#include "product.cuh"

namespace polder::cuda {

constexpr int kDenseTile = 128, kDenseThreads = 256, kDenseDepth = kColumnStep;

POLDER_DEVICE int dense_warp_row() { return warp_index() % 4; }
POLDER_DEVICE int dense_warp_col() { return warp_index() / 4 * kWarpCols; }

template <Arithmetic kArithmetic>
union DenseShared {
  // Tensor cores finish a stage in less than the latency of memory, so they have one more in flight.
  static constexpr int kStages = kArithmetic == Arithmetic::kPlain ? 2 : 3;

  struct Stage {
    float in[kDenseTile][kDenseDepth + kTilePad];
    float weights[kDenseDepth][kDenseTile + kTilePad];
  } stages[kStages];
  ColumnTable<kDenseTile> table;
};

// This warp's share of in * weights, for the first 128 rows of `in` and the first 128 columns of `weights`.
// Rows and columns past their ends repeat the last ones, and the caller ignores them.
template <Arithmetic kArithmetic>
POLDER_DEVICE WarpSums dense_tile(Matrix in, Matrix weights) {
  constexpr int kStages = DenseShared<kArithmetic>::kStages;
  auto& stages = shared<DenseShared<kArithmetic>>().stages;
  const int in_row = threadIdx.x / 4, in_col = threadIdx.x % 4 * 4, weight_col = 4 * lane_index();
  const float* upper = in.row(min(in_row, in.rows - 1)) + in_col;
  const float* lower = in.row(min(in_row + 64, in.rows - 1)) + in_col;
  const float* weight = weights.row(warp_index()) + min(weight_col, weights.cols - 4);
  const int steps = in.cols / kDenseDepth;

  const auto fetch = [&](int step) {
    if (step < steps) {
      auto& stage = stages[unsigned(step) % kStages];
      const int depth = step * kDenseDepth;
      copy_async(&stage.in[in_row][in_col], upper + depth);
      copy_async(&stage.in[in_row + 64][in_col], lower + depth);
      copy_async(&stage.weights[warp_index()][weight_col], weight + depth * weights.stride);
      copy_async(&stage.weights[warp_index() + 8][weight_col], weight + (depth + 8) * weights.stride);
    }
    commit_copies();
  };
#pragma unroll
  for (int step = 0; step < kStages - 1; step++) fetch(step);

  WarpSums sums;
  const bool needed = dense_warp_row() * kWarpRows < in.rows && dense_warp_col() < weights.cols;
#pragma unroll 1
  for (int step = 0; step < steps; step++) {
    await_copies<kStages - 2>();
    __syncthreads();
    fetch(step + kStages - 1);
    if (!needed) continue;
    const auto& stage = stages[unsigned(step) % kStages];
    multiply<kArithmetic, kDenseDepth, kDenseDepth + kTilePad, kDenseTile + kTilePad>(
        sums, stage.in[dense_warp_row() * kWarpRows], &stage.weights[0][dense_warp_col()]);
  }
  return sums;
}

}  // namespace polder::cuda
