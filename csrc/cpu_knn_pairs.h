// k-NN in many dimensions with half the work: each pair of a large block is scored once, for both its rows.
//
//  1. Each row guesses its reach, the distance that holds its neighbours, from a sample of the block.
//  2. Each strip of rows meets the half of the block that follows it, round the end, and lists the pairs that
//     may lie within either row's reach.
//  3. Each row ranks its pairs. One that finds too few within its reach guessed short, and is left to a scan.
#pragma once

#include "cpu_knn_scan.h"
#include "cpu_knn_sieve.h"

namespace polder::POLDER_TARGET {

constexpr int kGuessRows = 2 * kScanRows;

class PairSearch {
 public:
  // In a small block, listing pairs costs more than it saves. In a huge one, the sample would be too sparse.
  static bool suits(int rows, int k) { return k > 1 && rows >= std::max(1024, 80 * k) && rows <= 32 * kChunkColumns; }

  PairSearch(Arena& arena, const ScannedBlock& block, int k)
      : block_(block),
        rows_(block.points.rows),
        strips_(divide_up(rows_, kStripRows)),
        sample_(arena, std::min(kChunkColumns, int(8 * std::sqrt(rows_))), block.pairs),
        rank_(guessed_rank((k - 1.0) * sample_.count / rows_)),
        room_(2 * kStripRows * rank_ * divide_up(rows_, sample_.count)),
        sieve_(arena, block, sample_.count),
        reaches_(arena.take<int32_t>(rows_)),
        limits_(arena.take<int32_t>(block.columns.count)),
        starts_(arena.take<int32_t>(size_t(strips_) * (strips_ + 1))),
        pairs_(arena.take<Pair>(size_t(strips_) * room_)) {}

  // Both come before the guesses.
  void round_strip(int strip) const { sieve_.round_strip(strip); }
  void draw_sample() const {
    for (int s = 0; s < sample_.count; ++s)
      sample_.set(s, block_, sampled_row(s)), sieve_.set_sample(s, sampled_row(s));
    std::fill(limits_ + rows_, limits_ + block_.columns.count, 0);
  }

  // Guesses for up to kGuessRows: in bytes, and in int16 where those cannot tell.
  void guess_reaches(int first, int end, RowScores* scores) const {
    const float sieve_error = sieve_.largest_error();
    const int samples = rank_ < 8 ? 32 : kMaxNeighbours;
    const auto kth_score = [&](int i, const RowScores& row) {
      const bool sampled = sampled_row(divide_up(int64_t(i) * sample_.count, rows_)) == i;
      return row.kth_sample(rank_ + sampled, samples);
    };
    int32_t left[kGuessRows];
    int count = 0;
    for (int row = first; row < end; row += kTileRows) {
      // Once most rows of a run are left, the rest will be too.
      const bool sieved = sieve_.works() && 2 * count <= row - first + kTileRows;
      if (sieved) sieve_.score_sample(scores, samples, row, end);
      for (int i = row; i < std::min(end, row + kTileRows); ++i) {
        const double reach = sieved ? sieve_.distance_of_score(i, kth_score(i, scores[i - row])) : 0;
        if (reach > 0) set_reach(i, reach, sieve_error);
        left[count] = i, count += !(reach > 0);
      }
    }
    for (int n = 0; n < count; n += kTileRows) {
      score_rows(scores, samples, {block_.negated, block_.pairs, left, n, count}, sample_, 0, sample_.count);
      for (int m = n; m < std::min(count, n + kTileRows); ++m) {
        const double radius = block_.radius_of_score(left[m], kth_score(left[m], scores[m - n]));
        set_reach(left[m], block_.scale > 0 ? radius / block_.scale : 0, sieve_error);
      }
    }
  }

  void list_pairs(int strip) const {
    // The sieve is used for as long as its false hits cost less than it saves. All three count pairs.
    constexpr int kSaved = 200, kCrowd = 800, kPatience = 1600;
    int count = 0, credit = sieve_.works() ? kPatience : 0;
    for (int other = 0; other < strips_; ++other) {
      start(strip, other) = count;
      if (!meets(strip, other)) continue;
      uint64_t hits[kStripRows + kTileRows];
      bool sieved = false;
      if (credit > 0) {
        sieved = sieve_.mark_hits(hits, strip, other) <= kCrowd;
        credit += sieved ? kSaved : -kSaved;
      }
      if (!sieved) {
        const auto mark = has_fused_pairs() ? mark_hits<Pairs::kFusedShorts> : mark_hits<Pairs::kShorts>;
        mark(hits, block_, limits_, strip, other);
      }
      const int rows = std::min(kStripRows, rows_ - strip * kStripRows);
      for (int r = 0; other == strip && r < rows; ++r) hits[r] &= ~uint64_t(1) << r;
      int32_t places[kStripRows * kStripRows + kMeasured];
      const int found = list_bits(places, hits, rows);
      if (count + found > room_) {
        count += found;
        break;
      }
      const int kept = keep_within_reach(at(strip, other), places, found, strip, other);
      count += kept;
      if (sieved) credit -= found - kept;
    }
    start(strip, strips_) = count;
  }

  // Writes the neighbours of a strip's rows, and marks those that are left to a scan.
  void rank_pairs(Neighbours out, int strip, uint8_t* unsolved) const {
    // Crowded points fill the lists. A scan needs none.
    for (int other = 0; other < strips_; ++other) {
      if (start(other, strips_) > room_) return;
    }
    const int first = strip * kStripRows, rows = std::min(kStripRows, rows_ - first), offset = block_.offset;
    Nearest all[kStripRows];
    for (int r = 0; r < rows; ++r) all[r].start(offset + first + r, out.graph.k, reaches_[first + r]);
    const auto offer = [&](int r, Pair pair, int other) {
      all[r].offer(pair.distance, offset + other);
      all[r].make_room();
    };
    for (const Pair *pair = at(strip, 0), *end = at(strip, strips_); pair < end; ++pair)
      offer(pair->row(), *pair, pair->column());
    for (int other = 0; other < strips_; ++other) {
      if (!meets(other, strip)) continue;
      for (const Pair *pair = at(other, strip), *end = at(other, strip + 1); pair < end; ++pair)
        offer(pair->column() - first, *pair, other * kStripRows + pair->row());
    }
    for (int r = 0; r < rows; ++r) {
      all[r].settle();
      if (all[r].complete()) all[r].write(out), unsolved[first + r] = 0;
    }
  }

 private:
  static constexpr int kMeasured = 4;  // pairs at a time

  struct Pair {
    int32_t distance, place;

    int row() const { return unsigned(place) % kStripRows; }  // within the strip that listed it
    int column() const { return unsigned(place) / kStripRows; }
  };

  // The sample is expected to hold this many of a row's neighbours. About one row in 50 has the returned number.
  static int guessed_rank(double expected) { return int(expected + 2.2 * std::sqrt(expected) + 1); }

  void set_reach(int i, double reach, float sieve_error) const {
    // Near either end of float32's range, its rounding is no longer a small share of a distance.
    const bool usable = block_.scale > 0 && reach > 1e-15 && reach < 1e18;
    reaches_[i] = usable ? sortable(float(reach * reach)) : -1;
    const int64_t limit = int64_t(block_.threshold(i, reach * block_.scale)) + block_.half_norms[i];
    limits_[i] = int32_t(std::min<int64_t>(limit, INT32_MAX - 1));
    sieve_.set_reach(i, usable ? reach : 0, sieve_error);
  }

  int sampled_row(int s) const { return int(int64_t(s) * rows_ / sample_.count); }
  // Where, in a strip's list, its pairs with the other strip begin.
  int32_t& start(int strip, int other) const { return starts_[other * strips_ + strip]; }
  Pair* at(int strip, int other) const { return pairs_ + int64_t(strip) * room_ + start(strip, other); }

  // Of two different strips, exactly one meets the other.
  bool meets(int strip, int other) const {
    const int ahead = other >= strip ? other - strip : other + strips_ - strip;
    return 2 * ahead < strips_ || (2 * ahead == strips_ && strip < other);
  }

  // Lists those of the `found` places whose exact distance is within either row's reach, and counts them.
  int keep_within_reach(Pair* list, int32_t* places, int found, int strip, int other) const {
    const Matrix mine = block_.points.slab(strip * kStripRows, 0), theirs = block_.points.slab(other * kStripRows, 0);
    float distances[kStripRows * kStripRows + kMeasured];
    std::fill_n(places + found, kMeasured, 0);
    for (int n = 0; n < found; n += kMeasured) {
      const float *a[kMeasured], *b[kMeasured];
      POLDER_UNROLL for (int m = 0; m < kMeasured; ++m) {
        const Pair pair = {0, places[n + m]};
        a[m] = mine.row(pair.row()), b[m] = theirs.row(pair.column());
      }
      squared_distances<kMeasured>(distances + n, a, b, mine.cols);
    }
    const int32_t *const reaches = reaches_, *const my_reaches = reaches + strip * kStripRows;
    int kept = 0;
    for (int n = 0; n < found; ++n) {
      const Pair pair = list[kept] = {sortable(distances[n]), other * kStripRows * kStripRows + places[n]};
      kept += pair.distance <= std::max(my_reaches[pair.row()], reaches[pair.column()]);
    }
    return kept;
  }

  // Sets bit c of hits[r] where row r of one strip and row c of the other may be within either's reach.
  template <Pairs kPairs>
  static void mark_hits(uint64_t* hits, const ScannedBlock& block, const int32_t* limits, int strip, int other) {
    const int first = strip * kStripRows, end = std::min(block.points.rows, first + kStripRows);
    const RoundedColumns columns = block.columns;
    for (int row = first; row < end; row += kTileRows) {
      const TileRows<int32_t> rows(block.negated, block.pairs, row, end);
      uint64_t* words = hits + (row - first);
      for (int bit = 0; bit < kStripRows; bit += kPanelColumns) {
        const int column = other * kStripRows + bit;
        const RoundedTile<kPairs> tile(rows, columns.panel(column), columns.pairs, columns.half_norms + column);
        POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
          const int i = std::min(row + r, end - 1);
          const Ints mine = splat(limits[i]), half_norm = splat(block.half_norms[i]);
          POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
            const Ints limit = larger(mine, load(limits + column + v * kLanes)) - half_norm;
            set_bits(words + r, bit + v * kLanes, lanes_at_most(tile.sums[r][v], limit));
          }
        }
      }
    }
  }

  // Stores a vector's mask straight into its place, which takes no shift where it fills whole bytes.
  static POLDER_INLINE void set_bits(uint64_t* word, int bit, uint32_t mask) {
    if constexpr (kLanes % 8 == 0) {
      std::memcpy(reinterpret_cast<char*>(word) + bit / 8, &mask, kLanes / 8);
    } else {
      *word = (bit ? *word : 0) | uint64_t(mask) << bit;
    }
  }

  // Writes bit * kStripRows + row for each set bit. Each pass takes one from every word that has any left,
  // since a loop over one word's few bits would end unpredictably.
  static int list_bits(int32_t* places, uint64_t* words, int rows) {
    int32_t owners[kStripRows];
    int count = 0, left = 0;
    for (int r = 0; r < rows; ++r) {
      const uint64_t word = words[r];
      words[left] = word, owners[left] = r, left += word != 0;
    }
    while (left) {
      int kept = 0;
      for (int n = 0; n < left; ++n) {
        const uint64_t word = words[n], rest = word & (word - 1);
        const int owner = owners[n];
        places[count++] = __builtin_ctzll(word) * kStripRows + owner;
        words[kept] = rest, owners[kept] = owner, kept += rest != 0;
      }
      left = kept;
    }
    return count;
  }

  const ScannedBlock& block_;
  int rows_, strips_;
  RoundedColumns sample_;
  int rank_;  // a row's reach is the distance to the sampled point of this rank
  int room_;  // for pairs, in each strip's list
  PairSieve sieve_;
  int32_t* reaches_;
  int32_t* limits_;  // for each row, half the largest squared rounded distance that may be within its reach
  int32_t* starts_;
  Pair* pairs_;
};

}  // namespace polder::POLDER_TARGET
