// Tiles of edges for the per-edge layer. A tile's 32 rows are 8 points by 4 slots: row 8 * i + g is slot i of
// point g. A lane's four rows of a WarpSums then belong to one point, and the max over slots needs no
// shuffle, whatever k is.
#pragma once

#include "product.cuh"

namespace polder::cuda {

constexpr int kTilePoints = 8, kTileSlots = 4, kEdgeWarps = 4, kEdgeThreads = 32 * kEdgeWarps;
constexpr int kChunk = 32;  // columns that a warp gathers at once: a 128-byte line of each row

struct EdgeTile {
  int first_point, first_slot;

  // The row that this lane's edge ends in, or -1 where the tile runs past the graph.
  POLDER_DEVICE int neighbour(Graph graph) const {
    const int point = first_point + lane_index() % kTilePoints, slot = first_slot + lane_index() / kTilePoints;
    return point < graph.rows && slot < graph.k ? graph.index[int64_t(point) * graph.k + slot] : -1;
  }
};

// When a warp fills a chunk, a lane writes one quad in each of the rows filled_row(0 .. 8). Those of even n
// belong to one point, those of odd n to another, and the slot is n / 2.
POLDER_DEVICE int filled_row(int n) { return 4 * n + lane_index() / 8; }
POLDER_DEVICE int filled_col() { return 4 * (lane_index() % 8); }

// Fills a chunk with h = inner(P[j] + Q[i]), and with 0 past the graph or the layer's width.
template <int kStride>
POLDER_DEVICE void gather_hidden(float* chunk, const Edges& edges, int first_point, int neighbour, int first_col) {
  const Matrix projected = edges.projected;
  const int width = projected.cols / 2, col = min(first_col + filled_col(), width - 4);
  const bool inside = first_col + filled_col() < width;
  // Every load is made, from a clamped address, so that all are in flight together.
  Quad p[8], q[2];
  bool real[8];
#pragma unroll
  for (int n = 0; n < 8; n++) {
    const int j = __shfl_sync(kAllLanes, neighbour, filled_row(n));
    real[n] = inside && j >= 0;
    p[n] = load(projected.row(max(j, 0)) + col);
  }
  const Quad scale = load_or(edges.inner.scale, col, 1), shift = load_or(edges.inner.shift, col, 0);
#pragma unroll
  for (int n = 0; n < 2; n++) {
    const int point = min(first_point + filled_row(n), edges.graph.rows - 1);
    q[n] = mul_add(scale, load(projected.row(point) + width + col), shift);
  }
#pragma unroll
  for (int n = 0; n < 8; n++) {
    const Quad h = leaky(mul_add(scale, p[n], q[n % 2]), edges.inner.slope);
    store(chunk + filled_row(n) * kStride + filled_col(), real[n] ? h : all(0));
  }
}

using WeightChunk = float[kChunk][kWarpCols + kTilePad];

// The CTA copies 32 rows by 64 columns of `weights`, with 0 past their ends.
POLDER_DEVICE void load_weights(WeightChunk& chunk, Matrix weights, int first_row, int first_col) {
#pragma unroll
  for (int step = 0; step < kChunk; step += kEdgeThreads / 16) {
    const int row = step + threadIdx.x / 16, col = 4 * (threadIdx.x % 16);
    const bool inside = first_row + row < weights.rows && first_col + col < weights.cols;
    store(&chunk[row][col], inside ? load(weights.row(first_row + row) + first_col + col) : all(0));
  }
}

// Each warp multiplies its own tiles of edges, chunk by chunk, by weights that the CTA shares. Up to
// kResident chunks of weights stay in shared memory throughout; a deeper product reloads each one for each
// tile. load_chunk(to, c) copies the weights of chunk c.
template <int kResident>
struct EdgeProduct {
  static constexpr int kStride = kChunk + kTilePad;
  WeightChunk weights[kResident];
  float edges[kEdgeWarps][kWarpRows][kStride];

  template <class LoadChunk>
  POLDER_DEVICE void prepare(int chunks, LoadChunk load_chunk) {
    if (chunks > kResident) return;
    for (int c = 0; c < chunks; c++) load_chunk(weights[c], c);
    __syncthreads();
  }

  // fill(to, c) writes chunk c of this warp's tile.
  template <Arithmetic kArithmetic, class LoadChunk, class Fill>
  POLDER_DEVICE WarpSums run(int chunks, LoadChunk load_chunk, Fill fill) {
    WarpSums sums;
    float* own = edges[warp_index()][0];
    const bool resident = chunks <= kResident;
#pragma unroll 1
    for (int c = 0; c < chunks; c++) {
      if (!resident) {
        __syncthreads();
        load_chunk(weights[0], c);
        __syncthreads();
      }
      fill(own, c);
      __syncwarp();
      multiply<kArithmetic, kChunk, kStride, kWarpCols + kTilePad>(sums, own, weights[resident ? c : 0][0]);
      __syncwarp();
    }
    return sums;
  }
};

}  // namespace polder::cuda
