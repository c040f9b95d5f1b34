// Dense layers and the gradient of their weights.
#pragma once

#include "cpu_tile.h"

namespace polder::POLDER_TARGET {

// A task owns a run of rows, and takes them through one panel of weights at a time.
inline void CpuStream::dense(const Dense& layer) {
  constexpr int kRows = 16 * kTileRows;
  const Arena::Scope scope(arena);
  const Matrix out = layer.out, in = layer.in;
  const Panels panels(*this, layer.weights, layer.transposed, in.rows);
  const Matrix partials = scratch(layer.moments ? divide_up(in.rows, kRows) : 0, 2 * out.cols);

  each_run(in.rows, kRows, [&](int first, int end, int task) {
    float* moments = layer.moments ? partials.row(task) : nullptr;
    if (moments) std::fill_n(moments, partials.cols, 0.0f);
    const Vec slope = splat(layer.slope);
    each_panel(0, out.cols, [&](auto width, int column) {
      constexpr int kVectors = decltype(width)::value;
      for (int row = first; row < end; row += kTileRows) {
        const int rows = std::min(kTileRows, end - row);
        // Fetched while the products run, the output's lines do not stall the stores.
        for (int r = 0; r < rows; ++r) {
          for (int c = 0; c < kVectors * kLanes; c += kColumnStep)
            __builtin_prefetch(out.row(row + r) + column + c, 1, 2);
        }
        auto tile = panels.multiply<kVectors>(TileRows<float>(in.data, in.stride, row, end), column);
        float* to = out.row(row) + column;
        if (layer.bias.data) {
          tile.each(
              [&](int r, int c, Vec& y) {
                y += load(layer.bias.row(layer.bias_row ? layer.bias_row[row + r] : 0) + column + c);
              },
              rows);
        }
        if (layer.accumulate) tile.each([&](int r, int c, Vec& y) { y += load(to + r * out.stride + c); }, rows);
        tile.each([&](int r, int c, Vec& y) { store(to + r * out.stride + c, leaky(y, slope)); }, rows);
        for (int c = 0; moments && c < kVectors * kLanes; c += kLanes) {
          Vec sum = {}, squares = {};
          for (int r = 0; r < rows; ++r) {
            const Vec y = load(to + r * out.stride + c);
            sum += y, squares = fmadd(y, y, squares);
          }
          add_moments(moments + column + c, out.cols, sum, squares);
        }
      }
    });
  });
  if (layer.moments) total(layer.moments, partials);
}

// sums[i][column + .] += the sum over d of left[d][i] * right[d][.], for the six i from `first`.
template <int kVectors>
POLDER_INLINE void add_outer_products(Matrix sums, int first, int column, Matrix left, const float* right,
                                      int right_stride) {
  Tile<kVectors> tile(TileColumns{left.data + first, left.stride}, right, right_stride, left.rows);
  tile.each([&](int r, int c, Vec& sum) { add_to(sums.row(first + r) + column + c, sum); });
}

// out = the sum of the equal slabs of `partials`, in order. A slab may have spare rows at its end.
inline void add_slabs(CpuStream& stream, Matrix out, Matrix partials, int slabs) {
  stream.each_run(out.rows, 32, [&](int first, int end, int) {
    for (int r = first; r < end; ++r) {
      copy_columns(out.row(r), partials.row(r), out.cols);
      for (int s = 1; s < slabs; ++s)
        add_scaled(out.row(r), 1, partials.row(s * (partials.rows / slabs) + r), out.cols);
    }
  });
}

// A task owns a slab of rows and a whole partial result. It copies a chunk of rows at a time into cache.
inline void CpuStream::weight_gradient(Matrix out, Matrix in, Matrix gradient, bool) {
  constexpr int kChunk = 128;
  const Arena::Scope scope(arena);
  const int slab_rows = round_up(std::max(divide_up(in.rows, 16), 512), kChunk);
  const int slabs = divide_up(in.rows, slab_rows), tiled_rows = round_up(out.rows, kTileRows);
  const int left_stride = (in.cols + kColumnStep) | kColumnStep;  // odd in lines, with room for the last tile
  const Matrix partials = scratch(slabs * tiled_rows, out.cols);
  const Matrix buffers = worker_scratch(kChunk * (left_stride + kPanelColumns));

  each_task(slabs, [&](int slab, int worker) {
    const Matrix sums = partials.slab(slab * tiled_rows, tiled_rows);
    std::fill_n(sums.data, size_t(tiled_rows) * sums.cols, 0.0f);
    float* right = buffers.row(worker);
    const int end = std::min(in.rows, (slab + 1) * slab_rows);
    for (int first = slab * slab_rows; first < end; first += kChunk) {
      const Matrix left = {right + kChunk * kPanelColumns, std::min(kChunk, end - first), in.cols, left_stride};
      for (int r = 0; r < left.rows; ++r) {
        copy_columns(left.row(r), in.row(first + r), in.cols);
        std::fill_n(left.row(r) + in.cols, kTileRows, 0.0f);
      }
      each_panel(0, out.cols, [&](auto width, int column) {
        constexpr int kVectors = decltype(width)::value;
        for (int r = 0; r < left.rows; ++r) {
          copy_columns(right + r * kPanelColumns, gradient.row(first + r) + column, kVectors * kLanes);
        }
        for (int i = 0; i < tiled_rows; i += kTileRows) {
          add_outer_products<kVectors>(sums, i, column, left, right, kPanelColumns);
        }
      });
    }
  });
  add_slabs(*this, out, partials, slabs);
}

}  // namespace polder::POLDER_TARGET
