// A warp's 32 x 64 product of two tiles in shared memory, in each arithmetic. All dense and edge layers use it.
//
// A tile's stride is its width plus 4 floats, which keeps every read here free of bank conflicts. The tensor
// cores' columns are shuffled so that each lane both reads and ends up with whole quads.
#pragma once

#include "queue.cuh"

namespace polder::cuda {

constexpr int kWarpRows = 32, kWarpCols = 64, kTilePad = 4;

POLDER_DEVICE int lane_group() { return lane_index() / 4; }
POLDER_DEVICE int lane_in_group() { return lane_index() % 4; }

// cells[i][n] is the quad at row(i) and col(n).
struct WarpSums {
  Quad cells[4][4] = {};

  POLDER_DEVICE static int row(int i) { return lane_group() + 8 * i; }
  POLDER_DEVICE static int col(int n) { return 16 * n + 4 * lane_in_group(); }
  // Where, among 32 columns, is the quad that this lane feeds to the tensor cores.
  POLDER_DEVICE static int fed_quad() { return 16 * (lane_group() % 2) + 4 * (lane_group() / 2); }
  // The row of cells[i] after multiply_transposed.
  POLDER_DEVICE static int transposed_row(int i) { return fed_quad() + i; }
};

// A tensor-core factor. Split, `high` is its nearest TF32 and `low` the remainder.
template <Arithmetic kArithmetic, int kWords>
struct Fragment {
  uint32_t high[kWords], low[kWords];

  POLDER_DEVICE void set(int word, float x) {
    if constexpr (kArithmetic == Arithmetic::kTf32) {
      // Tensor cores truncate. Adding their mean loss first centres the error, in one instruction where cvt
      // takes three.
      high[word] = __float_as_uint(x * (1 + 0.72f * 0x1p-11f));
    } else {
      high[word] = (__float_as_uint(x) + 0x1000u) & 0xFFFFE000u;
      low[word] = __float_as_uint(x - __uint_as_float(high[word]));
    }
  }
};

template <Arithmetic kArithmetic>
POLDER_DEVICE void add_product(float (&sum)[4], const Fragment<kArithmetic, 4>& a, const Fragment<kArithmetic, 2>& b) {
  if constexpr (kArithmetic == Arithmetic::kTf32) {
    mma_tf32(sum, a.high, b.high);
  } else {
    // Tensor cores round towards zero, which would bias a long sum. So they only ever add up eight terms.
    float part[4] = {};
    mma_tf32(part, a.low, b.high);
    mma_tf32(part, a.high, b.low);
    mma_tf32(part, a.high, b.high);
#pragma unroll
    for (int i = 0; i < 4; i++) sum[i] += part[i];
  }
}

// Two split steps at once would need more registers than there are.
template <Arithmetic kArithmetic>
constexpr int kTensorUnroll = kArithmetic == Arithmetic::kTf32 ? 2 : 1;

// Eight steps of depth. near[i] and far[i] are the left factor's row i at depths t and t + 4.
template <Arithmetic kArithmetic, int kStride>
POLDER_DEVICE void tensor_step(WarpSums& sums, Quad near, Quad far, const float* right) {
  Fragment<kArithmetic, 4> a[2];
#pragma unroll
  for (int i = 0; i < 4; i++) a[i / 2].set(i % 2, near[i]), a[i / 2].set(2 + i % 2, far[i]);
  right += lane_in_group() * kStride + WarpSums::fed_quad();
#pragma unroll
  for (int n = 0; n < 4; n += 2) {
    const Quad b_near = load(right + 16 * n), b_far = load(right + 16 * n + 4 * kStride);
#pragma unroll
    for (int j = 0; j < 4; j++) {
      Fragment<kArithmetic, 2> b;
      b.set(0, b_near[j]), b.set(1, b_far[j]);
#pragma unroll
      for (int m = 0; m < 2; m++) {
        Quad(&upper)[4] = sums.cells[2 * m], (&lower)[4] = sums.cells[2 * m + 1];
        float sum[4] = {upper[n][j], upper[n + 1][j], lower[n][j], lower[n + 1][j]};
        add_product(sum, a[m], b);
        upper[n][j] = sum[0], upper[n + 1][j] = sum[1], lower[n][j] = sum[2], lower[n + 1][j] = sum[3];
      }
    }
  }
}

// One step of depth. left[i] is the left factor's row i.
POLDER_DEVICE void plain_step(WarpSums& sums, Quad left, const float* right) {
#pragma unroll
  for (int n = 0; n < 4; n++) {
    const Quad b = load(right + WarpSums::col(n));
#pragma unroll
    for (int i = 0; i < 4; i++) sums.cells[i][n] = mul_add(all(left[i]), b, sums.cells[i][n]);
  }
}

// sums += left * right, where `left` is 32 x kDepth and `right` is kDepth x 64.
template <Arithmetic kArithmetic, int kDepth, int kLeftStride, int kRightStride>
POLDER_DEVICE void multiply(WarpSums& sums, const float* left, const float* right) {
  if constexpr (kArithmetic == Arithmetic::kPlain) {
#pragma unroll 2
    for (int depth = 0; depth < kDepth; depth += 4) {
      Quad a[4];
#pragma unroll
      for (int i = 0; i < 4; i++) a[i] = load(left + WarpSums::row(i) * kLeftStride + depth);
#pragma unroll
      for (int d = 0; d < 4; d++) {
        plain_step(sums, {{a[0][d], a[1][d], a[2][d], a[3][d]}}, right + (depth + d) * kRightStride);
      }
    }
  } else {
    [[maybe_unused]] constexpr int kUnroll = kTensorUnroll<kArithmetic>;
#pragma unroll kUnroll
    for (int depth = 0; depth < kDepth; depth += 8) {
      Quad near, far;
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const float* a = left + WarpSums::row(i) * kLeftStride + depth + lane_in_group();
        near[i] = a[0], far[i] = a[4];
      }
      tensor_step<kArithmetic, kRightStride>(sums, near, far, right + depth * kRightStride);
    }
  }
}

// sums += left^T * right, where `left` is kDepth x 32 and `right` is kDepth x 64.
template <Arithmetic kArithmetic, int kDepth, int kStride>
POLDER_DEVICE void multiply_transposed(WarpSums& sums, const float* left, const float* right) {
  left += WarpSums::fed_quad();
  if constexpr (kArithmetic == Arithmetic::kPlain) {
#pragma unroll 8
    for (int depth = 0; depth < kDepth; depth++) {
      plain_step(sums, load(left + depth * kStride), right + depth * kStride);
    }
  } else {
    [[maybe_unused]] constexpr int kUnroll = kTensorUnroll<kArithmetic>;
#pragma unroll kUnroll
    for (int depth = 0; depth < kDepth; depth += 8) {
      const float* a = left + (depth + lane_in_group()) * kStride;
      tensor_step<kArithmetic, kStride>(sums, load(a), load(a + 4 * kStride), right + depth * kStride);
    }
  }
}

// Two values for each column of a CTA's tile from each of the 32 lane groups that share that column.
template <int kCols>
struct ColumnTable {
  static constexpr int kRows = 32;
  float cells[2][kRows][kCols + 16];

  // `warp_row` is which of the four warps over these columns this is. Barriers around it are the caller's.
  POLDER_DEVICE void put(int warp_row, int first_col, const Quad (&first)[4], const Quad (&second)[4]) {
#pragma unroll
    for (int n = 0; n < 4; n++) {
      store(&cells[0][8 * warp_row + lane_group()][first_col + WarpSums::col(n)], first[n]);
      store(&cells[1][8 * warp_row + lane_group()][first_col + WarpSums::col(n)], second[n]);
    }
  }
};

// A lane's share of each column's sum and sum of squares.
struct Moments {
  Quad sums[4] = {}, squares[4] = {};

  POLDER_DEVICE void add(int n, Quad y) { sums[n] = sums[n] + y, squares[n] = mul_add(y, y, squares[n]); }

  // Adds them up over the CTA's 2 * kCols threads, into a row of partial moments that is 2 * cols wide.
  // The table may lie over memory that other warps are still reading.
  template <int kCols>
  POLDER_DEVICE void write(ColumnTable<kCols>& table, int warp_row, int warp_col, float* part, int first_col,
                           int cols) const {
    __syncthreads();
    table.put(warp_row, warp_col, sums, squares);
    __syncthreads();
    const int which = threadIdx.x / kCols, col = threadIdx.x % kCols;
    float sum = 0;
#pragma unroll
    for (int row = 0; row < ColumnTable<kCols>::kRows; row++) sum += table.cells[which][row][col];
    if (first_col + col < cols) part[which * cols + first_col + col] = sum;
  }
};

}  // namespace polder::cuda
