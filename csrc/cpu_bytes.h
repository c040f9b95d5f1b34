// Vectors rounded to bytes, which multiply twice as fast again as int16. That rounding is coarse, so each vector
// says how far it moved.
#pragma once

#include "cpu_rounded.h"

#ifdef POLDER_BYTE_PAIRS

namespace polder::POLDER_TARGET {

// One factor can have no sign, so it is raised by this much. Two products of such bytes still fit an int16.
constexpr int kByteLimit = 90;
constexpr int kByteColumns = 2 * kPanelColumns;

// (point - centre) * scale, clamped to kByteLimit and rounded.
struct ByteVector {
  ByteVector(const float* point, const float* centre, int dims, float scale) : pairs(divide_up(dims, 2)) {
    alignas(64) float scaled[kMaxEdgeWidth + kLanes];
    for (int d = 0; d < dims; ++d) scaled[d] = (point[d] - centre[d]) * scale;
    store(scaled + dims, Vec{});
    Vec cut = {}, moved = {}, squares = {}, total = {};
    for (int d = 0; d < dims; d += kLanes) {
      const Vec free = load(scaled + d);
      const Vec x = smaller(larger(free, splat(-float(kByteLimit))), splat(float(kByteLimit)));
      const Ints whole = __builtin_convertvector(x + (kByteLimit + 0.5f), Ints) - kByteLimit;
      const Vec y = __builtin_convertvector(whole, Vec);
      cut = fmadd(free - x, free - x, cut);
      moved = fmadd(x - y, x - y, moved), squares = fmadd(y, y, squares), total += y;
      store(values + d, whole);
    }
    error = std::sqrt(sum_lanes(moved)) + 0.01f;  // with float32's own rounding
    squared_cut = sum_lanes(cut);
    squared_length = int(sum_lanes(squares)), sum = int(sum_lanes(total));
  }

  // A tile's row has each raised pair twice in an int32, once for each of two columns.
  void store_row(int32_t* row) const {
    for (int p = 0; p < pairs; ++p) {
      const uint32_t pair = (values[2 * p] + kByteLimit) | (values[2 * p + 1] + kByteLimit) << 8;
      row[p] = int32_t(pair | pair << 16);
    }
  }

  alignas(64) int32_t values[kMaxEdgeWidth];
  int pairs, squared_length, sum;
  float squared_cut, error;  // how far clamping moved it, and rounding after that
};

// The right-hand side of a product of bytes, in panels of kByteColumns.
class ByteColumns {
 public:
  ByteColumns(Arena& arena, int count, int pairs)
      : pairs_(pairs),
        panels_(arena.take<int32_t>(size_t(count) * pairs / 2)),
        starts_(arena.take<int32_t>(count / 2)) {}

  // The column will give start + sign * the dot product, modulo 65536.
  void set(int column, const ByteVector& v, int sign, int start) const {
    const int place = column % kByteColumns;
    int8_t* to = reinterpret_cast<int8_t*>(panel(column - place)) + 2 * place;
    for (int p = 0; p < pairs_; ++p, to += 2 * kByteColumns) {
      to[0] = int8_t(sign * v.values[2 * p]), to[1] = int8_t(sign * v.values[2 * p + 1]);
    }
    const uint16_t lowered = uint16_t(start - sign * kByteLimit * v.sum);
    std::memcpy(reinterpret_cast<char*>(starts_) + 2 * column, &lowered, sizeof lowered);
  }

  // Each of the tile's vectors is Shorts.
  POLDER_INLINE RoundedTile<Pairs::kBytes> multiply(const TileRows<int32_t>& rows, int column) const {
    return {rows, panel(column), pairs_, starts_ + column / 2};
  }

 private:
  int32_t* panel(int column) const { return panels_ + int64_t(column / 2) * pairs_; }

  int pairs_;
  int32_t *panels_, *starts_;
};

}  // namespace polder::POLDER_TARGET

#endif
