// A dense layer pooled over each block. Its full output is never stored.
#pragma once

#include "cpu_dense_bytes.h"

namespace polder::POLDER_TARGET {

// Keeps the first of equals.
POLDER_INLINE void keep_largest(float* best, int32_t* winner, Vec value, Ints place) {
  const Vec before = load(best);
  store(winner, value > before ? place : load(winner));
  store(best, larger(value, before));
}

constexpr int kGroupColumns = 256;

// Fills a row of `largest` for each span, and of `winners` and `partials` if that has rows. A task owns a span
// and a group of columns.
inline void pool_all(CpuStream& stream, Matrix largest, int32_t* winners, Matrix partials, Matrix in, Matrix weights,
                     const std::vector<RowSpan>& spans) {
  const int cols = largest.cols, groups = divide_up(cols, kGroupColumns);
  const bool moments = partials.rows > 0;
  const Panels panels(stream, weights, false, in.rows);
  stream.each_task(largest.rows * groups, [&](int task, int) {
    const int s = task / groups, first_column = task % groups * kGroupColumns;
    const int end = spans[s].first + spans[s].count;
    each_panel(first_column, std::min(cols, first_column + kGroupColumns), [&](auto width, int column) {
      constexpr int kVectors = decltype(width)::value;
      float *best = largest.row(s) + column, *sums = partials.row(s) + column;
      int32_t* best_row = winners + int64_t(s) * cols + column;
      for (int c = 0; c < kVectors * kLanes; ++c) {
        best[c] = kLowest;
        if (moments) best_row[c] = spans[s].first, sums[c] = sums[cols + c] = 0;
      }
      for (int row = spans[s].first; row < end; row += kTileRows) {
        auto tile = panels.multiply<kVectors>(TileRows<float>(in.data, in.stride, row, end), column);
        if (!moments) {
          tile.each([&](int, int c, Vec& y) { store(best + c, larger(y, load(best + c))); });
          continue;
        }
        POLDER_UNROLL for (int v = 0; v < kVectors; ++v) {
          Vec sum = {}, squares = {}, top = splat(kLowest);
          Ints place = {};
          POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
            if (r >= end - row) continue;
            const Vec y = tile.sums[r][v];
            sum += y, squares = fmadd(y, y, squares);
            place = y > top ? splat(r) : place, top = larger(y, top);
          }
          keep_largest(best + v * kLanes, best_row + v * kLanes, top, place + row);
          add_moments(sums + v * kLanes, cols, sum, squares);
        }
      }
    });
  });
}

inline bool suits_shortlist(Matrix in, Blocks blocks, int cols) {
  return in.rows >= 768 * int64_t(blocks.count) && in.cols >= 64 && in.cols <= kMaxEdgeWidth &&
         cols % kPanelColumns == 0;
}

inline void CpuStream::dense_max(Matrix out, int32_t* winner, double* moments, Matrix in, Matrix weights,
                                 Blocks blocks) {
  const Arena::Scope scope(arena);
  const bool shortlist = !moments && suits_shortlist(in, blocks, out.cols);
  const std::vector<RowSpan> spans = cut_blocks(blocks, (shortlist ? kShortlistTiles : 48) * kTileRows);
  const int count = int(spans.size());
  const Matrix largest = scratch(count, out.cols), partials = scratch(moments ? count : 0, 2 * out.cols);
  int32_t* winners = arena.take<int32_t>(moments ? size_t(count) * out.cols : 0);
  if (!shortlist) {
    pool_all(*this, largest, winners, partials, in, weights, spans);
  } else if (const int done = pool_by_bytes(*this, largest, in, weights, blocks, spans); done < out.cols) {
    const int rest = out.cols - done;
    pool_by_shortlist(*this, largest.columns(done, rest), in, weights.columns(done, rest), blocks, spans);
  }

  each_run(out.cols, kGroupColumns, [&](int first, int end, int) {
    for (int s = 0; s < count; ++s) {
      const int64_t b = spans[s].block;
      const bool opens = s == 0 || spans[s - 1].block != b;
      for (int c = first; c < end; c += kLanes) {
        float* best = out.row(b) + c;
        const Vec value = load(largest.row(s) + c);
        if (winner) {
          const Ints place = load(winners + int64_t(s) * out.cols + c);
          int32_t* best_row = winner + b * out.cols + c;
          store(best_row, opens ? place : value > load(best) ? place : load(best_row));
        }
        store(best, opens ? value : larger(value, load(best)));
      }
    }
  });
  if (moments) total(moments, partials);
}

// Several columns may pick one row, so a task owns a few of the layer's inputs and visits every winner.
inline void CpuStream::dense_max_backward(Matrix in_gradient, Matrix weight_gradient, Matrix gradient,
                                          const int32_t* winner, Matrix in, Matrix weights) {
  each_run(in.cols, kColumnStep, [&](int first, int, int) {
    for (int c = 0; c < gradient.cols; ++c) {
      float column[kColumnStep], sums[kColumnStep] = {};
      for (int i = 0; i < kColumnStep; ++i) column[i] = weights.row(first + i)[c];
      for (int64_t b = 0; b < gradient.rows; ++b) {
        const int row = winner[b * gradient.cols + c];
        add_scaled(in_gradient.row(row) + first, gradient.row(b)[c], column, kColumnStep);
        add_scaled(sums, gradient.row(b)[c], in.row(row) + first, kColumnStep);
      }
      for (int i = 0; i < kColumnStep; ++i) weight_gradient.row(first + i)[c] += sums[i];
    }
  });
}

}  // namespace polder::POLDER_TARGET
