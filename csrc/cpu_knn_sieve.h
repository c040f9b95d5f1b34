// A quicker and coarser way to find the pairs of rows that may be neighbours. It never misses one: clamping only
// brings points closer, rounding is allowed for, and a distance that wraps round an int16 only looks smaller.
#pragma once

#include "cpu_bytes.h"
#include "cpu_knn_scan.h"

namespace polder::POLDER_TARGET {

constexpr int kStripRows = 64;  // so that a row's hits in a strip make one word

#ifdef POLDER_BYTE_PAIRS

class PairSieve {
 public:
  PairSieve(Arena& arena, const CentredRows& block, int sampled)
      : block_(block),
        strips_(divide_up(block.points.rows, kStripRows)),
        scale_(rounding_scale(block.variance) / kRoundedRadius * typical_radius(block.points.cols)),
        raised_(arena.take<int32_t>(size_t(strips_) * kStripRows * block.pairs)),
        columns_(arena, strips_ * kStripRows, block.pairs),
        sampled_(sampled),
        sample_(arena, sampled, block.pairs),
        clamped_(arena.take<bool>(strips_ * kStripRows)),
        half_norms_(arena.take<int16_t>(strips_ * kStripRows)),
        limits_(arena.take<int16_t>(strips_ * kStripRows)),
        errors_(arena.take<float>(strips_ * kStripRows)),
        strip_errors_(arena.take<float>(strips_)) {}

  bool works() const { return scale_ > 0; }

  // A pair scores half its squared distance, counted from INT16_MIN. The last row fills up its strip.
  void round_strip(int strip) const {
    float largest = 0;
    for (int i = strip * kStripRows; i < (strip + 1) * kStripRows; ++i) {
      const ByteVector rounded = set_column(columns_, i, std::min(i, block_.points.rows - 1));
      rounded.store_row(raised_ + int64_t(i) * block_.pairs);
      clamped_[i] = !(rounded.squared_cut < kFineSteps * kFineSteps);
      half_norms_[i] = int16_t(half_norm(rounded)), limits_[i] = INT16_MIN;
      largest = std::max(largest, errors_[i] = rounded.error);
    }
    strip_errors_[strip] = largest;
  }

  void set_sample(int place, int row) const { set_column(sample_, place, row); }

  // Gives each of six rows the lowest score in each of `groups` parts of the sample, as half a squared distance.
  void score_sample(RowScores* out, int groups, int row, int end) const {
    const TileRows<int32_t> rows(raised_, block_.pairs, row, end);
    alignas(64) int16_t lowest[kTileRows][kMaxNeighbours];
    for (auto& parts : lowest) std::fill_n(parts, kMaxNeighbours, INT16_MAX);
    for (int column = 0; column < sampled_; column += kByteColumns) {
      const auto tile = sample_.multiply(rows, column);
      POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
        POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          int16_t* part = lowest[r] + (column & (groups - 1)) + v * kPanelColumns;
          store(part, smaller(load(part),
                              wrapping_sum(Shorts(tile.sums[r][v]), splat(half_norms_[std::min(row + r, end - 1)]))));
        }
      }
    }
    for (int r = 0; r < kTileRows; ++r) {
      for (int g = 0; g < groups; ++g) out[r].samples[g] = lowest[r][g] - INT16_MIN;
    }
  }

  // About the distance at which a row gives that score, or 0 where bytes are too coarse to tell.
  double distance_of_score(int row, int score) const {
    const double squared = 2.0 * score - 2 * errors_[row] * errors_[row];
    return clamped_[row] || squared < kFineSteps * kFineSteps ? 0 : std::sqrt(squared) / scale_;
  }

  float largest_error() const { return *std::max_element(strip_errors_, strip_errors_ + strips_); }

  void set_reach(int row, double reach, float largest_error) const {
    const double steps = reach * scale_ * kDistanceSlack + errors_[row] + largest_error;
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
  static constexpr float kFineSteps = 12;

  static int half_norm(const ByteVector& v) { return divide_up(v.squared_length, 2); }

  ByteVector set_column(const ByteColumns& columns, int column, int row) const {
    const ByteVector rounded(block_.points.row(row), block_.centre, block_.points.cols, scale_);
    columns.set(column, rounded, -1, half_norm(rounded) + INT16_MIN);
    return rounded;
  }

  // Any larger, and many distances would wrap round, or many values be clamped.
  static float typical_radius(int dims) { return std::min(125.0f, kByteLimit / 3 * std::sqrt(float(dims))); }

  const CentredRows& block_;
  int strips_;
  float scale_;
  int32_t* raised_;
  ByteColumns columns_;
  int sampled_;
  ByteColumns sample_;
  bool* clamped_;
  int16_t *half_norms_, *limits_;
  float *errors_, *strip_errors_;
};

#else

struct PairSieve {
  PairSieve(Arena&, const CentredRows&, int) {}
  bool works() const { return false; }
  void round_strip(int) const {}
  void set_sample(int, int) const {}
  void score_sample(RowScores*, int, int, int) const {}
  double distance_of_score(int, int) const { return 0; }
  float largest_error() const { return 0; }
  void set_reach(int, double, float) const {}
  int mark_hits(uint64_t*, int, int) const { return INT32_MAX; }
};

#endif

}  // namespace polder::POLDER_TARGET
