// EdgeConv backward. Edge activations are recomputed a few rows at a time.
#pragma once

#include "cpu_dense.h"
#include "cpu_edge.h"

namespace polder::POLDER_TARGET {

// One task's sums for the gradient of the weights, as slabs of one matrix that is `hidden` columns wide.
struct WeightPartial {
  WeightPartial(Matrix all, int outputs)
      : transposed(all.slab(0, outputs)),
        total(all.row(outputs)),
        gram(all.slab(outputs + 1, round_up(all.cols, kTileRows))) {}
  static int rows(Matrix weights) { return weights.cols + 1 + round_up(weights.rows, kTileRows); }

  Matrix transposed;
  float* total;
  Matrix gram;  // only from each row's diagonal block on, since it is symmetric
};

class WeightedEdgeBackward {
 public:
  static constexpr int kGroupEdges = 20 * kTileRows;
  static int stride(int cols) { return cols + kColumnStep; }  // with room for the last tile of the Gram matrix
  static int buffer_floats(int cols) { return 2 * kGroupEdges * stride(cols); }

  WeightedEdgeBackward(const Edges& edges, const EdgeGradient& gradient, const Panels& mix, Matrix transposed,
                       WeightPartial partial, float* buffer)
      : edges_(edges),
        gradient_(gradient),
        mix_(mix),
        transposed_(transposed),
        partial_(partial),
        cols_(transposed.cols),
        h_{buffer, kGroupEdges, cols_, stride(cols_)},
        dh_(h_.slab(kGroupEdges, kGroupEdges)) {
    std::fill_n(buffer, buffer_floats(cols_), 0.0f);
  }

  // Adds to the rows of `ends` (R) and overwrites those of `starts` (S).
  void run(Matrix ends, Matrix starts, int first, int end) {
    const int k = edges_.graph.k, step = kGroupEdges / k;
    for (int row = first; row < end; row += step) {
      const int rows = std::min(step, end - row);
      gather(row, rows);
      dense_share(rows * k, ends, edges_.graph.index + int64_t(row) * k);
      each_panel(0, cols_, [&](auto width, int column) {
        constexpr int kVectors = decltype(width)::value;
        sparse_share<kVectors>(column, row, rows);
        scatter<kVectors>(column, ends, starts, row, rows);
      });
    }
  }

 private:
  void gather(int first, int rows) {
    const Matrix projected = edges_.projected;
    const Activation inner = edges_.inner;
    const int k = edges_.graph.k;
    for (int r = 0; r < rows; ++r) {
      const int32_t* neighbours = edges_.graph.index + int64_t(first + r) * k;
      for (int s = 0; s < k; ++s) {
        edge_hidden(h_.row(r * k + s), {projected.row(neighbours[s])}, {projected.row(first + r) + cols_}, inner,
                    cols_);
      }
    }
  }

  void dense_share(int count, Matrix ends, const int32_t* neighbours) {
    const int32_t* last = edges_.graph.index + int64_t(edges_.graph.rows) * edges_.graph.k;
    for (int e = 0; e < count; e += kTileRows) {
      // The scatter's rows and the next group's gather arrive while the products run.
      for (int r = e; r < std::min(count, e + kTileRows); ++r) {
        prefetch_columns(ends.row(neighbours[r]), cols_);
        if (count + r < last - neighbours) prefetch_columns(edges_.projected.row(neighbours[count + r]), cols_);
      }
      each_panel(0, cols_, [&](auto width, int column) {
        constexpr int kVectors = decltype(width)::value;
        auto tile = mix_.multiply<kVectors>(TileRows<float>(h_.data, h_.stride, e, count), column);
        tile.each([&](int r, int c, Vec& sum) {
          store(dh_.row(e + r) + column + c, sum + load(gradient_.offset + column + c));
        });
      });
    }
    for (int i = 0; i < cols_; i += kTileRows) {
      each_panel(i / kColumnStep * kColumnStep, cols_, [&](auto width, int column) {
        constexpr int kVectors = decltype(width)::value;
        add_outer_products<kVectors>(partial_.gram, i, column, h_.slab(0, count), h_.data + column, h_.stride);
      });
    }
  }

  template <int kVectors>
  void sparse_share(int column, int first, int rows) {
    const Matrix sparse = gradient_.sparse.slab(first, rows);
    const uint8_t* winner = gradient_.winner + int64_t(first) * sparse.cols;
    const int k = edges_.graph.k;
    for (int c = 0; c < sparse.cols; ++c) {
      Vec weights[kVectors], sums[kVectors] = {};
      POLDER_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = load(transposed_.row(c) + column + v * kLanes);
      for (int r = 0; r < rows; ++r) {
        const int e = r * k + winner[r * sparse.cols + c];
        const Vec g = splat(sparse.row(r)[c]);
        POLDER_UNROLL for (int v = 0; v < kVectors; ++v) {
          const int at = column + v * kLanes;
          sums[v] = fmadd(g, load(h_.row(e) + at), sums[v]);
          store(dh_.row(e) + at, fmadd(g, weights[v], load(dh_.row(e) + at)));
        }
      }
      POLDER_UNROLL for (int v = 0; v < kVectors; ++v)
          add_to(partial_.transposed.row(c) + column + v * kLanes, sums[v]);
    }
  }

  template <int kVectors>
  void scatter(int column, Matrix ends, Matrix starts, int first, int rows) {
    const int k = edges_.graph.k;
    const Vec slope = splat(edges_.inner.slope);
    Vec total[kVectors] = {};
    for (int r = 0; r < rows; ++r) {
      Vec sums[kVectors] = {};
      for (int e = r * k; e < (r + 1) * k; ++e) {
        float* end = ends.row(edges_.graph.index[int64_t(first) * k + e]);
        POLDER_UNROLL for (int v = 0; v < kVectors; ++v) {
          const int at = column + v * kLanes;
          const Vec h = load(h_.row(e) + at), dh = load(dh_.row(e) + at), du = h > 0 ? dh : dh * slope;
          total[v] += h, sums[v] += du;
          add_to(end + at, du);
        }
      }
      POLDER_UNROLL for (int v = 0; v < kVectors; ++v) store(starts.row(first + r) + column + v * kLanes, sums[v]);
    }
    POLDER_UNROLL for (int v = 0; v < kVectors; ++v) add_to(partial_.total + column + v * kLanes, total[v]);
  }

  const Edges edges_;
  const EdgeGradient gradient_;
  const Panels& mix_;
  const Matrix transposed_;
  const WeightPartial partial_;
  const int cols_;
  const Matrix h_, dh_;
};

inline void plain_edge_backward(Matrix ends, Matrix starts, const EdgeGradient& gradient, Graph graph, int first,
                                int end) {
  for (int64_t i = first; i < end; ++i) {
    const float* g = gradient.sparse.row(i);
    copy_columns(starts.row(i), g, starts.cols);
    for (int c = 0; c < starts.cols; ++c) {
      ends.row(graph.index[i * graph.k + gradient.winner[i * starts.cols + c]])[c] += g[c];
    }
  }
}

// A task owns one part of a block and scatters into that part's own copy of R, which is cheaper here than a
// second visit to each edge through the reverse graph. The copies are then added in order.
inline void CpuStream::edge_max_backward(Matrix sums, EdgeWeightSums weight_sums, const EdgeGradient& gradient,
                                         const Edges& edges, ReverseGraph) {
  const Arena::Scope scope(arena);
  const Blocks blocks = edges.blocks;
  const Matrix weights = edges.weights;
  const int cols = sums.cols / 2, parts = std::clamp(std::min(16 / blocks.count, sums.rows / 256), 1, 8);
  const int tasks = blocks.count * parts, partial_rows = weights.data ? WeightPartial::rows(weights) : 0;
  const Matrix copies = scratch(parts * sums.rows, cols), partials = scratch(tasks * partial_rows, cols);
  const Matrix transposed = scratch(weights.cols, cols);
  const Matrix buffers = worker_scratch(weights.data ? WeightedEdgeBackward::buffer_floats(cols) : 0);
  const Panels mix(*this, gradient.mix, false, sums.rows);
  each_task(1, [&](int, int) {
    for (int i = 0; i < weights.rows; ++i) {
      for (int c = 0; c < weights.cols; ++c) transposed.row(c)[i] = weights.row(i)[c];
    }
  });

  each_task(tasks, [&](int task, int worker) {
    const int part = task % parts, start = blocks.host_offsets[task / parts];
    const int64_t size = blocks.host_offsets[task / parts + 1] - start;
    const int first = start + int(size * part / parts), end = start + int(size * (part + 1) / parts);
    const Matrix ends = copies.slab(part * sums.rows, sums.rows), starts = sums.columns(cols, cols);
    std::fill_n(ends.row(start), size * cols, 0.0f);
    if (!weights.data) return plain_edge_backward(ends, starts, gradient, edges.graph, first, end);
    const Matrix partial = partials.slab(task * partial_rows, partial_rows);
    std::fill_n(partial.data, partial_rows * cols, 0.0f);
    WeightedEdgeBackward(edges, gradient, mix, transposed, {partial, weights.cols}, buffers.row(worker))
        .run(ends, starts, first, end);
  });
  add_slabs(*this, sums.columns(0, cols), copies, parts);
  if (!weights.data) return;

  const Matrix whole = scratch(partial_rows, cols);
  add_slabs(*this, whole, partials, tasks);
  each_task(1, [&](int, int) {
    const WeightPartial sum(whole, weights.cols);
    for (int i = 0; i < cols; ++i) {
      weight_sums.total[i] = sum.total[i];
      for (int c = 0; c < weights.cols; ++c) weight_sums.sparse.row(i)[c] = sum.transposed.row(c)[i];
      for (int j = 0; j < cols; ++j) weight_sums.gram.row(i)[j] = sum.gram.row(std::min(i, j))[std::max(i, j)];
    }
  });
}

inline void CpuStream::edge_norm_backward(Matrix sums, Matrix projected, Graph graph, ReverseGraph reverse,
                                          NormGradient norm) {
  const int cols = sums.cols / 2;
  // Divides an edge's number by k, exactly for any int32, without a division for each edge.
  const int shift = 31 + (graph.k > 1 ? 32 - __builtin_clz(graph.k - 1) : 0);
  const uint64_t reciprocal = ((uint64_t(1) << shift) + graph.k - 1) / graph.k;
  each_run(sums.rows, kRunRows, [=](int first, int end, int) {
    each_panel(0, cols, [&](auto width, int column) {
      constexpr int kVectors = decltype(width)::value;
      // Finishes one half of row i, whose edges join it to the other half of rows other(0 .. count).
      const auto finish = [&](int i, int half, int count, auto other) {
        Vec others[kVectors] = {};
        for (int n = 0; n < count; ++n) {
          const float* row = projected.row(other(n)) + cols - half + column;
          POLDER_UNROLL for (int v = 0; v < kVectors; ++v) others[v] += load(row + v * kLanes);
        }
        POLDER_UNROLL for (int v = 0; v < kVectors; ++v) {
          const int c = column + v * kLanes;
          const Vec edges = splat(float(count)), z = fmadd(edges, load(projected.row(i) + half + c), others[v]);
          const Vec affine = fmadd(load(norm.tilt + c), z, edges * load(norm.offset + c));
          store(sums.row(i) + half + c, fmadd(load(norm.scale + c), load(sums.row(i) + half + c), affine));
        }
      };
      for (int i = first; i < end; ++i) {
        const int32_t* arriving = reverse.edges + reverse.starts[i];
        finish(i, 0, reverse.starts[i + 1] - reverse.starts[i],
               [&](int n) { return arriving[n] * reciprocal >> shift; });
        finish(i, cols, graph.k, [&](int n) { return graph.index[int64_t(i) * graph.k + n]; });
      }
    });
  });
}

}  // namespace polder::POLDER_TARGET
