// Selection for k-NN. Both searches first bound the k-th distance, so that few rows are ever ranked.
#pragma once

#include "cpu_tile.h"

namespace polder::POLDER_TARGET {

// A search bounds the k-th distance by the k-th smallest of this many values.
constexpr int kMostSamples = 2 * kMaxNeighbours;
constexpr int sample_count(int k) { return k <= kMaxNeighbours / 2 ? kMaxNeighbours : kMostSamples; }

// Writes, for each of `count` values, how many are below it. A sort's branches could not be predicted. Both
// arrays need room up to a whole vector.
inline void rank(int32_t* ranks, const int32_t* values, int count) {
  each_panel(0, round_up(count, kColumnStep), [&](auto width, int first) {
    constexpr int kVectors = decltype(width)::value;
    Ints mine[kVectors], below[kVectors] = {};
    POLDER_UNROLL for (int v = 0; v < kVectors; ++v) mine[v] = load(values + first + v * kLanes);
    for (int j = 0; j < count; ++j) {
      POLDER_UNROLL for (int v = 0; v < kVectors; ++v) below[v] = count_if(mine[v], splat(values[j]), below[v]);
    }
    POLDER_UNROLL for (int v = 0; v < kVectors; ++v) store(ranks + first + v * kLanes, below[v]);
  });
}

// The bits of a float that is not negative sort as it does.
POLDER_INLINE int32_t sortable(float distance) {
  int32_t bits;
  std::memcpy(&bits, &distance, sizeof bits);
  return bits & INT32_MAX;
}

struct Neighbours {
  Graph graph;
  float* distances;
};

// The rows nearest to one row, itself apart.
class Nearest {
 public:
  static constexpr int32_t kFarthest = 0x7F800000;  // infinity
  static constexpr int kBurst = 16;                 // the most rows on offer between calls to make_room

  // Rows beyond `reach` will be turned away.
  void start(int row, int k, int32_t reach = kFarthest) {
    row_ = row, wanted_ = k - 1, count_ = 0;
    reach_ = wanted_ ? reach : 0, last_row_ = wanted_ ? INT32_MAX : 0;
  }

  // No row that is farther than this can be among the nearest.
  int32_t reach() const { return reach_; }
  POLDER_INLINE bool admits(int32_t distance, int32_t row) const {
    return (distance < reach_) | ((distance == reach_) & (row < last_row_));
  }

  // Offers the lanes that `mask` picks. None of them is the row itself.
  POLDER_INLINE void offer(Ints distances, Ints rows, uint32_t mask) {
    const int count = count_;
    store_picked(distances_ + count, distances, mask);
    count_ = count + store_picked(rows_ + count, rows, mask);
  }
  POLDER_INLINE void offer(int32_t distance, int32_t row) {
    const int count = count_;
    distances_[count] = distance, rows_[count] = row;
    count_ = count + ((distance <= reach_) & (row != row_));
  }
  POLDER_INLINE void make_room() {
    if (count_ >= wanted_ + kSlack) settle();
  }

  // Sorts the rows on offer by distance, then by row, and keeps those that are wanted.
  void settle() {
    alignas(64) int32_t ranks[kCapacity], distances[kCapacity], rows[kCapacity];
    const int count = count_, kept = std::min(count, wanted_);
    rank(ranks, distances_, count);
    int sum = 0;
    for (int j = 0; j < count; ++j) sum += ranks[j];
    if (sum != count * (count - 1) / 2) break_ties(ranks);
    for (int j = 0; j < count; ++j) distances[ranks[j]] = distances_[j], rows[ranks[j]] = rows_[j];
    for (int j = 0; j < kept; j += kLanes) store(distances_ + j, load(distances + j)), store(rows_ + j, load(rows + j));
    count_ = kept;
    if (kept == wanted_ && kept) reach_ = distances[kept - 1], last_row_ = rows[kept - 1];
  }

  // These two are for after `settle`.
  bool complete() const { return count_ == wanted_; }
  void write(Neighbours out) const {
    const int64_t at = int64_t(row_) * out.graph.k;
    int32_t* index = out.graph.index + at;
    index[0] = row_;
    std::fill(std::copy_n(rows_, count_, index + 1), index + out.graph.k, row_);
    if (!out.distances) return;
    std::fill_n(out.distances + at, out.graph.k, 0.0f);
    std::memcpy(out.distances + at + 1, distances_, count_ * sizeof(float));
  }

 private:
  static constexpr int kSlack = 32, kCapacity = kMaxNeighbours + kSlack + kBurst + kColumnStep;

  void break_ties(int32_t* ranks) const {
    for (int first = 0; first < count_; first += kLanes) {
      const Ints distances = load(distances_ + first), rows = load(rows_ + first);
      Ints place = load(ranks + first);
      for (int j = 0; j < count_; ++j) place -= (distances == distances_[j]) & (rows > rows_[j]);
      store(ranks + first, place);
    }
  }

  alignas(64) int32_t distances_[kCapacity], rows_[kCapacity];
  int row_, wanted_, count_;
  int32_t reach_, last_row_;  // of the last row that is kept, once there are enough
};

}  // namespace polder::POLDER_TARGET
