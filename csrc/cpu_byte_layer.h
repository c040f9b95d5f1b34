// A dense layer's rows and weights in bytes, each scaled so that nothing is clamped and no sum wraps round.
#pragma once

#include "cpu_bytes.h"

#ifdef POLDER_BYTE_PAIRS

namespace polder::POLDER_TARGET {

// The longest vector before rounding. Rounding adds at most 8, and the product of two still fits an int16.
constexpr float kByteRadius = 172, kLongestBytes = 180;

// The scale at which no value needs clamping, or 0 where squares overflow or lose bits.
inline float byte_scale(const float* point, const float* centre, int dims) {
  Vec most = {};
  for (int d = 0; d < dims; d += kLanes) {
    const Vec gap = load(point + d) - load(centre + d);
    most = larger(most, gap * gap);
  }
  float square = 0;
  for (int lane = 0; lane < kLanes; ++lane) square = std::max(square, most[lane]);
  const float by_length = kByteRadius * rounding_scale(squared_distance(point, centre, dims));
  return std::min(by_length, kByteLimit * rounding_scale(square)) / kRoundedRadius;
}

// Each row has a scale of its own, so that a far one does not coarsen the rest.
struct ByteRows : CentredRows {
  ByteRows(Arena& arena, Matrix block)
      : CentredRows(arena, block),
        raised(arena.take<int32_t>(size_t(block.rows) * pairs)),
        shares(arena.take<int16_t>(block.rows)),
        errors(arena.take<float>(block.rows)) {}

  // The scale that all ceilings are brought to: under half that of any row.
  float unit() const { return scale * (0.49f * kByteLimit / kRoundedRadius); }

  void round(int first, int end) const {
    for (int i = first; i < end; ++i) {
      // A row that has no scale of its own is too near the centre for one.
      const float own = std::max(byte_scale(points.row(i), centre, points.cols), scale * (kByteLimit / kRoundedRadius));
      const ByteVector rounded(points.row(i), centre, points.cols, own);
      rounded.store_row(raised + int64_t(i) * pairs);
      shares[i] = int16_t(scale > 0 ? 65536 * (unit() / own) + 0.5f : 0), errors[i] = rounded.error;
    }
  }

  int32_t* raised;
  int16_t* shares;  // the unit over the row's scale, in 65536ths
  float* errors;
};

struct ByteWeights {
  ByteWeights(CpuStream& stream, Matrix weights)
      : source(weights),
        transposed(stream.scratch(round_up(weights.cols, kByteColumns), weights.rows)),
        bytes(stream.arena, round_up(weights.cols, kByteColumns), weights.rows / 2),
        scales(stream.arena.take<float>(round_up(weights.cols, kByteColumns))),
        errors(stream.arena.take<float>(divide_up(weights.cols, kByteColumns))) {
    stream.each_run(weights.cols, kByteColumns, [&](int first, int end, int panel) {
      alignas(64) float copy[kMaxEdgeWidth][kByteColumns] = {}, origin[kMaxEdgeWidth] = {};
      for (int d = 0; d < weights.rows; ++d) copy_columns(copy[d], weights.row(d) + first, end - first);
      errors[panel] = 0;
      for (int c = 0; c < kByteColumns; ++c) {
        float* column = transposed.row(first + c);
        for (int d = 0; d < weights.rows; ++d) column[d] = copy[d][c];
        scales[first + c] = byte_scale(column, origin, weights.rows);
        const ByteVector rounded(column, origin, weights.rows, scales[first + c]);
        bytes.set(first + c, rounded, 1, 0);
        errors[panel] = std::max(errors[panel], rounded.error);
      }
    });
  }

  Matrix source, transposed;
  ByteColumns bytes;
  float *scales, *errors;  // of each column; the largest in each panel
};

}  // namespace polder::POLDER_TARGET

#endif
