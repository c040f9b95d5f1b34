// Rows rounded to int16, which multiply twice as fast as floats and do not cancel. Rounding moves a product
// by a known amount at most, so these only ever shortlist, and float32 decides.
#pragma once

#include "cpu_tile.h"

namespace polder::POLDER_TARGET {

// The length of the longest rounded vector, such that every score fits an int32.
constexpr float kRoundedRadius = 30000;

// A scale of 0, where squares overflow or lose bits, puts everything on the shortlist.
inline float rounding_scale(float squared_length) {
  return squared_length > 1e-24f && squared_length < 1e37f ? kRoundedRadius / std::sqrt(squared_length) : 0;
}

// How far two rounded vectors can move together: each by half a step along every axis.
inline double rounding_error(int dims) { return 1.02 * std::sqrt(float(dims)); }

// One distance is a long chain of additions, so several at once take hardly longer.
template <int kCount>
POLDER_INLINE void squared_distances(float* out, const float* const* a, const float* const* b, int dims) {
  Vec sums[kCount] = {};
  int whole = 0;
  const auto step = [&] {
    POLDER_UNROLL for (int n = 0; n < kCount; ++n) {
      const Vec gap = load(a[n] + whole) - load(b[n] + whole);
      sums[n] = fmadd(gap, gap, sums[n]);
    }
    whole += kLanes;
  };
  while (whole + 4 * kLanes <= dims) step(), step(), step(), step();
  while (whole + kLanes <= dims) step();
  POLDER_UNROLL for (int n = 0; n < kCount; ++n) out[n] = sum_lanes(sums[n]);
  for (int d = whole; d < dims; ++d) {
    POLDER_UNROLL for (int n = 0; n < kCount; ++n) {
      const Vec gap = splat(a[n][d] - b[n][d]);
      out[n] = fmadd(gap, gap, splat(out[n]))[0];
    }
  }
}

POLDER_INLINE float squared_distance(const float* a, const float* b, int dims) {
  float sum;
  squared_distances<1>(&sum, &a, &b, dims);
  return sum;
}

// A block's rows, and the centre and scale that bring them within kRoundedRadius.
struct CentredRows {
  CentredRows(Arena& arena, Matrix block)
      : points(block), pairs(divide_up(block.cols, 2)), centre(arena.take<float>(block.cols)) {}

  // Any centre is right; one amid the points makes the rounding finer.
  void choose_centre() {
    const int samples = std::min(points.rows, 64);
    std::fill_n(centre, points.cols, 0.0f);
    for (int64_t s = 0; s < samples; ++s) {
      const float* point = points.row(s * points.rows / samples);
      for (int d = 0; d < points.cols; ++d) centre[d] += point[d] / float(samples);
    }
    for (int64_t s = 0; s < samples; ++s) {
      variance += squared_distance(points.row(s * points.rows / samples), centre, points.cols) / float(samples);
    }
  }

  double centre_length() const {
    double squared = 0;
    for (int d = 0; d < points.cols; ++d) squared += double(centre[d]) * centre[d];
    return std::sqrt(squared);
  }

  float squared_radius(int first, int end) const {
    float most = 0;
    for (int i = first; i < end; ++i) most = std::max(most, squared_distance(points.row(i), centre, points.cols));
    return most;
  }

  Matrix points;
  int pairs;
  float scale = 0;
  float variance = 0;  // the mean squared distance from the centre, roughly
  float* centre;
};

// Those rows, rounded. An int32 holds a pair of neighbouring dimensions.
struct RoundedRows : CentredRows {
  RoundedRows(Arena& arena, Matrix block)
      : CentredRows(arena, block),
        negated(arena.take<int32_t>(size_t(block.rows) * pairs)),
        half_norms(arena.take<int32_t>(block.rows)) {}

  void round(int first, int end) const {
    const int dims = points.cols;
    for (int i = first; i < end; ++i) {
      int16_t rounded[kMaxEdgeWidth];
      rounded[2 * pairs - 1] = 0;
      const float* point = points.row(i);
      for (int d = 0; d < dims; ++d) {
        // Adding 1.5 * 2^23 leaves the nearest integer in the low bits, and the loop without a branch.
        const float x = (centre[d] - point[d]) * scale + 0x1.8p23f;
        int32_t bits;
        std::memcpy(&bits, &x, sizeof bits);
        rounded[d] = int16_t(std::abs((bits & INT32_MAX) - 0x4B400000) < 32000 ? bits : 0);
      }
      uint32_t norm = 0;
      for (int d = 0; d < 2 * pairs; ++d) norm += rounded[d] * rounded[d];
      half_norms[i] = int32_t(norm / 2);
      std::memcpy(negated + int64_t(i) * pairs, rounded, pairs * sizeof(int32_t));
    }
  }

  int32_t *negated, *half_norms;
};

template <class Rows>
std::vector<Rows> round_blocks(CpuStream& stream, Matrix points, Blocks blocks) {
  const int32_t* offsets = blocks.host_offsets;
  std::vector<Rows> rounded;
  for (int b = 0; b < blocks.count; ++b) {
    rounded.emplace_back(stream.arena, points.slab(offsets[b], offsets[b + 1] - offsets[b]));
  }
  const std::vector<RowSpan> spans = cut_blocks(blocks, 256);
  std::vector<float> radii(spans.size()), widest(blocks.count);
  stream.each_task(blocks.count, [&](int b, int) { rounded[b].choose_centre(); });
  stream.each_span(blocks, spans,
                   [&](int b, int first, int end, int s, int) { radii[s] = rounded[b].squared_radius(first, end); });
  for (size_t s = 0; s < spans.size(); ++s) widest[spans[s].block] = std::max(widest[spans[s].block], radii[s]);
  for (int b = 0; b < blocks.count; ++b) rounded[b].scale = rounding_scale(widest[b]);
  stream.each_span(blocks, spans, [&](int b, int first, int end, int, int) { rounded[b].round(first, end); });
  return rounded;
}

// The integer twin of Tile. A panel holds, for each pair of dimensions, that pair of each of its columns.
template <Pairs kPairs>
struct RoundedTile {
  // Each column's sums begin at its `start`.
  POLDER_INLINE RoundedTile(const TileRows<int32_t>& rows, const int32_t* panel, int pairs, const int32_t* start) {
    POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
      POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) sums[r][v] = load(start + v * kLanes);
    }
    int p = 0;
    do {
      Ints right[kPanelVectors];
      POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) right[v] = load(panel + v * kLanes);
      POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
        const Ints left = splat(rows(r, p));
        POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          sums[r][v] = add_pairs<kPairs>(left, right[v], sums[r][v]);
        }
      }
      panel += kPanelColumns;
    } while (++p < pairs);
  }

  Ints sums[kTileRows][kPanelVectors];
};

}  // namespace polder::POLDER_TARGET
