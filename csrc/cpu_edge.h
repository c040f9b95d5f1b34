// EdgeConv forward: the gather, the per-edge layer and the max, with no edge tensor.
#pragma once

#include "cpu_dense_max.h"
#include "cpu_rows.h"

namespace polder::POLDER_TARGET {

constexpr int kEdgeRunRows = 8 * kTileRows;

// h = inner(p + q), with its rows kMaxEdgeWidth apart. The backward pass recomputes it with this same code.
template <int kRows>
POLDER_INLINE void edge_hidden(float* h, const float* const (&p)[kRows], const float* const (&q)[kRows],
                               const Activation& inner, int cols) {
  for (int c = 0; c < cols; c += kLanes) {
    const ColumnActivation activation(inner, c);
    POLDER_UNROLL for (int r = 0; r < kRows; ++r) {
      store(h + r * kMaxEdgeWidth + c, leaky(activation(load(p[r] + c) + load(q[r] + c)), splat(inner.slope)));
    }
  }
}

// Edges without weights, for rows [first, end). Any of the three outputs may be absent.
template <bool kTraining>
void reduce_plain_edges(Matrix out, uint8_t* winner, float* moments, Matrix projected, Graph graph, int first,
                        int end) {
  const int cols = projected.cols / 2;
  each_panel(0, cols, [&](auto width, int column) {
    constexpr int kVectors = decltype(width)::value;
    for (int64_t i = first; i < end; ++i) {
      const float* q = projected.row(i) + cols + column;
      Vec best[kVectors], sum[kVectors] = {}, squares[kVectors] = {};
      Ints slot[kVectors] = {};
      POLDER_UNROLL for (int v = 0; v < kVectors; ++v) best[v] = splat(kLowest);
      for (int s = 0; s < graph.k; ++s) {
        const float* p = projected.row(graph.index[i * graph.k + s]) + column;
        POLDER_UNROLL for (int v = 0; v < kVectors; ++v) {
          const Vec z = load(p + v * kLanes) + load(q + v * kLanes);
          if (kTraining) {
            sum[v] += z, squares[v] = fmadd(z, z, squares[v]);
            slot[v] = z > best[v] ? splat(s) : slot[v];
          }
          best[v] = larger(z, best[v]);
        }
      }
      POLDER_UNROLL for (int v = 0; v < kVectors; ++v) {
        const int c = column + v * kLanes;
        if (out.data) store(out.row(i) + c, best[v]);
        if (kTraining && winner) store_narrowed<Bytes>(winner + i * cols + c, slot[v]);
        if (kTraining) add_moments(moments + c, cols, sum[v], squares[v]);
      }
    }
  });
}

// Edges with weights. A tile is one slot of six rows, so the max runs down the slots whatever k is.
template <bool kTraining>
void reduce_weighted_edges(Matrix out, uint8_t* winner, float* moments, const Edges& edges, const Panels& panels,
                           int first, int end) {
  const Matrix projected = edges.projected;
  const Activation inner = edges.inner;
  const int cols = edges.weights.rows, k = edges.graph.k;
  alignas(64) float hidden[2][kTileRows][kMaxEdgeWidth], best[kTileRows][kMaxEdgeWidth];
  alignas(64) int32_t slot[kTileRows][kMaxEdgeWidth];

  for (int row = first; row < end; row += kTileRows) {
    const int rows = std::min(kTileRows, end - row);
    const TileRows<int32_t> neighbours(edges.graph.index, k, row, end);
    const TileRows<float> centres(projected.data + cols, projected.stride, row, end);
    const auto gather = [&](int s) {
      const float* others[kTileRows];
      POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) others[r] = projected.row(neighbours(r, s));
      edge_hidden(hidden[s & 1][0], others, centres.rows, inner, cols);
      for (int r = 0; r < kTileRows && s + 1 < k; ++r) prefetch_columns(projected.row(neighbours(r, s + 1)), cols);
    };
    for (int r = 0; r < kTileRows; ++r) {
      for (int c = 0; c < out.cols; c += kLanes) store(best[r] + c, splat(kLowest)), store(slot[r] + c, Ints{});
    }
    gather(0);
    for (int s = 0; s < k; ++s) {
      if (s + 1 < k) gather(s + 1);  // a slot ahead, so that the products never wait for these stores
      const TileRows<float> left(hidden[s & 1][0], kMaxEdgeWidth, 0, kTileRows);
      each_panel(0, out.cols, [&](auto width, int column) {
        constexpr int kVectors = decltype(width)::value;
        auto tile = panels.multiply<kVectors>(left, column);
        POLDER_UNROLL for (int v = 0; v < kVectors; ++v) {
          const int c = column + v * kLanes;
          Vec sum = {}, squares = {};
          POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
            const Vec y = tile.sums[r][v];
            if (!kTraining) {
              store(best[r] + c, larger(y, load(best[r] + c)));
            } else if (r < rows) {
              keep_largest(best[r] + c, slot[r] + c, y, splat(s));
              sum += y, squares = fmadd(y, y, squares);
            }
          }
          if (kTraining) add_moments(moments + c, out.cols, sum, squares);
        }
      });
    }
    for (int64_t r = 0; r < rows; ++r) {
      copy_columns(out.row(row + r), best[r], out.cols);
      for (int c = 0; kTraining && c < out.cols; c += kLanes) {
        store_narrowed<Bytes>(winner + (row + r) * out.cols + c, load(slot[r] + c));
      }
    }
  }
}

inline void CpuStream::edge_moments(double* moments, Matrix projected, Graph graph) {
  edge_max({nullptr, graph.rows, projected.cols / 2, 0}, nullptr, moments, {projected, graph, {}});
}

inline void CpuStream::edge_max(Matrix out, uint8_t* winner, double* moments, const Edges& edges) {
  const Arena::Scope scope(arena);
  const Panels panels(*this, edges.weights, false, out.rows * edges.graph.k);
  const Matrix partials = scratch(moments ? divide_up(out.rows, kEdgeRunRows) : 0, 2 * out.cols);
  each_run(out.rows, kEdgeRunRows, [&](int first, int end, int task) {
    float* sums = moments ? partials.row(task) : nullptr;
    if (sums) std::fill_n(sums, partials.cols, 0.0f);
    if (edges.weights.data) {
      (sums ? reduce_weighted_edges<true> : reduce_weighted_edges<false>)(out, winner, sums, edges, panels, first, end);
    } else {
      (sums ? reduce_plain_edges<true> : reduce_plain_edges<false>)(out, winner, sums, edges.projected, edges.graph,
                                                                    first, end);
    }
  });
  if (moments) total(moments, partials);
}

}  // namespace polder::POLDER_TARGET
