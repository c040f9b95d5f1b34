// Selection for k-NN. Both searches first bound the k-th distance, so that few rows are ever ranked.
#pragma once

#include "cpu_stream.h"

namespace polder::POLDER_TARGET {

// A search bounds the k-th distance by the k-th smallest of this many values.
constexpr int kMostSamples = 2 * kMaxNeighbours;
constexpr int sample_count(int k) { return k <= kMaxNeighbours / 2 ? kMaxNeighbours : kMostSamples; }

// The k-th smallest of `count` values, found by counting, since a sort's branches cannot be predicted.
inline int32_t kth_smallest(const int32_t* values, int count, int k) {
  constexpr int kVectors = 4;
  Ints found = splat(INT32_MIN);
  for (int first = 0; first < count; first += kVectors * kLanes) {
    Ints mine[kVectors], below[kVectors] = {};
    POLDER_UNROLL for (int v = 0; v < kVectors; ++v) mine[v] = load(values + first + v * kLanes);
    for (int j = 0; j < count; ++j) {
      POLDER_UNROLL for (int v = 0; v < kVectors; ++v) below[v] =
          count_if(mine[v], splat(values[j]), below[v]);
    }
    POLDER_UNROLL for (int v = 0; v < kVectors; ++v) found = below[v] < k ? larger(found, mine[v]) : found;
  }
  int32_t kth = INT32_MIN;
  for (int lane = 0; lane < kLanes; ++lane) kth = std::max(kth, found[lane]);
  return kth;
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
  static constexpr int32_t kFarthest = 0x7F800000;  // infinity; NaN counts as this

  void start(int row, int k) { row_ = row, wanted_ = k - 1, count_ = 0, limit_ = wanted_ ? UINT64_MAX : 0; }

  // Whether a row at this distance could still be among the nearest.
  POLDER_INLINE bool admits(int32_t distance, int32_t row) const { return key(distance, row) < limit_; }
  // No row that is farther than this can be.
  int32_t reach() const { return limit_ == UINT64_MAX ? kFarthest : distance_of(std::max(limit_, kBias)); }

  // Takes at most kBurst rows between calls to make_room.
  static constexpr int kBurst = 16;
  POLDER_INLINE void offer(int32_t distance, int32_t row) {
    const uint64_t offered = key(std::min(distance, kFarthest), row);
    std::memcpy(&keys_[count_], &offered, sizeof offered);
    count_ += (offered < limit_) & (row != row_);
  }
  POLDER_INLINE void make_room() {
    if (count_ >= wanted_ + kSlack) settle();
  }

  // Sorts the rows on offer, and keeps those that are wanted.
  void settle() {
    constexpr int kWide = kLanes / 2, kVectors = 4;
    double sorted[kCapacity];
    std::fill_n(keys_ + count_, kVectors * kWide, 0.0);
    for (int first = 0; first < count_; first += kVectors * kWide) {
      Doubles mine[kVectors];
      Longs ranks[kVectors] = {};
      POLDER_UNROLL for (int v = 0; v < kVectors; ++v) mine[v] = load(keys_ + first + v * kWide);
      for (int j = 0; j < count_; ++j) {
        POLDER_UNROLL for (int v = 0; v < kVectors; ++v) ranks[v] =
            count_if(mine[v], keys_[j] - Doubles{}, ranks[v]);
      }
      int64_t rank[kVectors * kWide];
      std::memcpy(rank, ranks, sizeof rank);
      for (int j = first; j < std::min(count_, first + kVectors * kWide); ++j)
        sorted[rank[j - first]] = keys_[j];
    }
    count_ = std::min(count_, wanted_);
    for (int j = 0; j < count_; j += kWide) std::memcpy(keys_ + j, sorted + j, kWide * sizeof(double));
    if (count_ == wanted_ && wanted_) limit_ = bits(count_ - 1);
  }

  // After `settle`.
  void write(Neighbours out) const {
    const int64_t at = int64_t(row_) * out.graph.k;
    int32_t* index = out.graph.index + at;
    index[0] = row_;
    for (int j = 0; j < count_; ++j) index[j + 1] = int32_t(bits(j));
    for (int j = count_; j < wanted_; ++j) index[j + 1] = row_;
    for (int s = 0; out.distances && s <= wanted_; ++s) {
      const int32_t distance = s == 0 || s > count_ ? 0 : distance_of(bits(s - 1));
      std::memcpy(out.distances + at + s, &distance, sizeof distance);
    }
  }

 private:
  static constexpr int kSlack = 32, kCapacity = kMaxNeighbours + kSlack + kBurst + 2 * kLanes;
  // A key is the distance above the row. Compared as doubles, keys vectorise on every target; the bias keeps
  // them clear of denormals.
  static constexpr uint64_t kBias = uint64_t(1) << 52;

  static POLDER_INLINE uint64_t key(int32_t distance, int32_t row) {
    return (uint64_t(distance) << 32 | uint32_t(row)) + kBias;
  }
  static int32_t distance_of(uint64_t key) { return int32_t((key - kBias) >> 32); }
  uint64_t bits(int j) const {
    uint64_t key;
    std::memcpy(&key, &keys_[j], sizeof key);
    return key;
  }

  double keys_[kCapacity];
  uint64_t limit_;
  int row_, wanted_, count_;
};

}  // namespace polder::POLDER_TARGET
