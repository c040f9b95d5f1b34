// The register tile under every matrix product: six rows by one panel of columns.
#pragma once

#include "cpu_stream.h"

namespace polder::POLDER_TARGET {

constexpr float kLowest = -std::numeric_limits<float>::infinity();
constexpr int kTileRows = 6;
constexpr int kPanelColumns = kPanelVectors * kLanes;

template <int kVectors>
using Width = std::integral_constant<int, kVectors>;

// Calls body(Width<vectors>, column) for each panel of columns [first, end), which are multiples of kColumnStep.
template <class Body>
POLDER_INLINE void each_panel(int first, int end, Body body) {
  for (; first + kPanelColumns <= end; first += kPanelColumns) body(Width<kPanelVectors>(), first);
  if constexpr (kPanelColumns > kColumnStep) {
    if (end - first == 3 * kLanes) body(Width<3>(), first);
    if (end - first == 2 * kLanes) body(Width<2>(), first);
    if (end - first == kLanes) body(Width<1>(), first);
  }
}

// Six rows of a matrix. Past `end` the last row repeats, so that a short tile runs the same code as a full one.
template <class T>
struct TileRows {
  POLDER_INLINE TileRows(const T* data, int64_t stride, int first, int end) {
    POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) rows[r] = data + std::min(first + r, end - 1) * stride;
  }
  // The rows that picks[first .. end) name.
  POLDER_INLINE TileRows(const T* data, int64_t stride, const int32_t* picks, int first, int end) {
    POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) { rows[r] = data + picks[std::min(first + r, end - 1)] * stride; }
  }
  POLDER_INLINE T operator()(int r, int depth) const { return rows[r][depth]; }
  const T* rows[kTileRows];
};

// Six columns of a matrix, as the rows of its transpose.
struct TileColumns {
  POLDER_INLINE float operator()(int r, int depth) const { return data[depth * stride + r]; }
  const float* data;
  int64_t stride;
};

template <int kVectors>
struct Tile {
  // Sums a(r, d) * b[d][.] over d in [0, depth), in that order.
  template <class Left>
  POLDER_INLINE Tile(const Left& a, const float* b, int64_t b_stride, int depth) {
    each([&](int, int, Vec& sum) { sum = Vec{}; });
    int d = 0;
    do {
      Vec right[kVectors];
      POLDER_UNROLL for (int v = 0; v < kVectors; ++v) right[v] = load(b + v * kLanes);
      POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
        const Vec left = splat(a(r, d));
        POLDER_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = fmadd(left, right[v], sums[r][v]);
      }
      b += b_stride;
    } while (++d < depth);
  }

  // Calls body(row, column, sum) for each vector of the first `rows` rows, a column at a time.
  template <class Body>
  POLDER_INLINE void each(Body body, int rows = kTileRows) {
    POLDER_UNROLL for (int v = 0; v < kVectors; ++v) {
      POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
        if (r < rows) body(r, v * kLanes, sums[r][v]);
      }
    }
  }

  Vec sums[kTileRows][kVectors];
};

// A column's sum and sum of squares, `cols` apart.
POLDER_INLINE void add_moments(float* moments, int cols, Vec sum, Vec squares) {
  add_to(moments, sum);
  add_to(moments + cols, squares);
}

POLDER_INLINE void copy_columns(float* to, const float* from, int cols) {
  for (int c = 0; c < cols; c += kLanes) store(to + c, load(from + c));
}

POLDER_INLINE void prefetch_columns(const float* row, int cols) {
  for (int c = 0; c < cols; c += kColumnStep) __builtin_prefetch(row + c);
}

// to += factor * from
POLDER_INLINE void add_scaled(float* to, float factor, const float* from, int cols) {
  for (int c = 0; c < cols; c += kLanes) store(to + c, fmadd(splat(factor), load(from + c), load(to + c)));
}

// A right-hand matrix with each panel contiguous: rows a power of two apart would share a few cache sets.
class Panels {
 public:
  Panels(CpuStream& stream, Matrix weights, bool transposed, int left_rows)
      : source_(weights), depth_(transposed ? weights.cols : weights.rows) {
    if (!transposed && (left_rows <= 2 * kTileRows || weights.stride <= kPanelColumns)) return;
    const int cols = transposed ? weights.rows : weights.cols;
    packed_ = stream.arena.take<float>(size_t(depth_) * round_up(cols, kPanelColumns));
    stream.each_run(cols, kPanelColumns, [&](int first, int end, int) {
      float* to = packed_ + int64_t(first) * depth_;
      if (!transposed) {
        for (int d = 0; d < depth_; ++d) copy_columns(to + d * kPanelColumns, weights.row(d) + first, end - first);
        return;
      }
      for (int d = 0; d < depth_; d += kColumnStep) {
        for (int c = first; c < end; ++c) {
          for (int i = d; i < d + kColumnStep; ++i) to[i * kPanelColumns + c - first] = weights.row(c)[i];
        }
      }
    });
  }

  template <int kVectors, class Left>
  POLDER_INLINE Tile<kVectors> multiply(const Left& left, int column) const {
    return {left, packed_ ? packed_ + int64_t(column) * depth_ : source_.data + column,
            packed_ ? kPanelColumns : source_.stride, depth_};
  }

 private:
  Matrix source_;
  int depth_;
  float* packed_ = nullptr;
};

}  // namespace polder::POLDER_TARGET
