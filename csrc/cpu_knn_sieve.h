// A quicker and coarser way to find the pairs of rows that may be neighbours. It never misses one: clamping only
// brings points closer, rounding is allowed for, and a distance that wraps round an int16 only looks smaller.
#pragma once

#include "cpu_bytes.h"

namespace polder::POLDER_TARGET {

constexpr int kStripRows = 64;  // so that a row's hits in a strip make one word

#ifdef POLDER_BYTE_PAIRS

class PairSieve {
 public:
  PairSieve(Arena& arena, const CentredRows& block)
      : block_(block),
        strips_(divide_up(block.points.rows, kStripRows)),
        scale_(rounding_scale(block.variance) / kRoundedRadius * typical_radius(block.points.cols)),
        raised_(arena.take<int32_t>(size_t(strips_) * kStripRows * block.pairs)),
        columns_(arena, strips_ * kStripRows, block.pairs),
        half_norms_(arena.take<int16_t>(strips_ * kStripRows)),
        limits_(arena.take<int16_t>(strips_ * kStripRows)),
        errors_(arena.take<float>(strips_ * kStripRows)),
        strip_errors_(arena.take<float>(strips_)) {}

  bool works() const { return scale_ > 0; }

  // A pair scores half its squared distance, counted from INT16_MIN. The last row fills up its strip.
  void round_strip(int strip) const {
    float largest = 0;
    for (int i = strip * kStripRows; i < (strip + 1) * kStripRows; ++i) {
      const Matrix points = block_.points;
      const ByteVector rounded(points.row(std::min(i, points.rows - 1)), block_.centre, points.cols, scale_);
      const int half_norm = divide_up(rounded.squared_length, 2);
      rounded.store_row(raised_ + int64_t(i) * block_.pairs);
      columns_.set(i, rounded, -1, half_norm + INT16_MIN);
      half_norms_[i] = int16_t(half_norm), limits_[i] = INT16_MIN;
      largest = std::max(largest, errors_[i] = rounded.error);
    }
    strip_errors_[strip] = largest;
  }

  float largest_error() const { return *std::max_element(strip_errors_, strip_errors_ + strips_); }

  void set_reach(int row, double reach, float largest_error) const {
    const double steps = reach * scale_ * 1.0001 + errors_[row] + largest_error;
    limits_[row] = int16_t(int(std::min<double>(UINT16_MAX, steps * steps / 2 + 1)) + INT16_MIN);
  }

  // Sets bit c of hits[r] where row r of one strip and row c of the other may be within either's reach, and
  // counts those bits.
  int mark_hits(uint64_t* hits, int strip, int other) const {
    const int first = strip * kStripRows, end = std::min(block_.points.rows, first + kStripRows);
    for (int row = first; row < end; row += kTileRows) {
      const TileRows<int32_t> rows(raised_, block_.pairs, row, end);
      for (int bit = 0; bit < kStripRows; bit += kByteColumns) {
        const int column = other * kStripRows + bit;
        const auto tile = columns_.multiply(rows, column);
        POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
          const int i = std::min(row + r, end - 1);
          const auto beyond = [&](int v) {
            const Shorts limit = larger(splat(limits_[i]), load(limits_ + column + v * kPanelColumns));
            return wrapping_sum(Shorts(tile.sums[r][v]), splat(half_norms_[i])) > limit;
          };
          const uint32_t misses = true_lanes(beyond(0), beyond(1));
          std::memcpy(reinterpret_cast<char*>(hits + (row - first + r)) + bit / 8, &misses, sizeof misses);
        }
      }
    }
    const uint64_t real = ~uint64_t(0) >> std::max(0, (other + 1) * kStripRows - block_.points.rows);
    int count = 0;
    for (int r = 0; r < end - first; ++r) count += __builtin_popcountll(hits[r] = ~hits[r] & real);
    return count;
  }

 private:
  // Any larger, and many distances would wrap round, or many values be clamped.
  static float typical_radius(int dims) { return std::min(140.0f, kByteLimit / 3 * std::sqrt(float(dims))); }

  const CentredRows& block_;
  int strips_;
  float scale_;
  int32_t* raised_;
  ByteColumns columns_;
  int16_t *half_norms_, *limits_;
  float *errors_, *strip_errors_;
};

#else

struct PairSieve {
  PairSieve(Arena&, const CentredRows&) {}
  bool works() const { return false; }
  void round_strip(int) const {}
  float largest_error() const { return 0; }
  void set_reach(int, double, float) const {}
  int mark_hits(uint64_t*, int, int) const { return INT32_MAX; }
};

#endif

}  // namespace polder::POLDER_TARGET
