// k-NN in many dimensions, by scoring a row against every column of its block. Row i scores column j as
// |j|^2 / 2 - i . j on rounded points, which sorts as distance.
#pragma once

#include "cpu_nearest.h"
#include "cpu_rounded.h"

namespace polder::POLDER_TARGET {

// Rounded points in panels. The columns past the last point score higher than any threshold.
struct RoundedColumns {
  RoundedColumns(Arena& arena, int points, int pairs)
      : count(round_up(points, kMostSamples)),
        pairs(pairs),
        panels(arena.take<int32_t>(size_t(count) * pairs)),
        half_norms(arena.take<int32_t>(count)) {}

  const int32_t* panel(int column) const { return panels + int64_t(column) * pairs; }

  void set(int column, const RoundedRows& rows, int row) const {
    const bool real = row < rows.points.rows;
    int16_t values[kMaxEdgeWidth];
    std::memcpy(values, rows.negated + int64_t(real ? row : 0) * pairs, pairs * sizeof(int32_t));
    for (int d = 0; d < 2 * pairs; ++d) values[d] = int16_t(real ? -values[d] : 0);
    int32_t* to = panels + int64_t(column - column % kPanelColumns) * pairs + column % kPanelColumns;
    for (int p = 0; p < pairs; ++p) std::memcpy(to + p * kPanelColumns, values + 2 * p, sizeof(int32_t));
    half_norms[column] = real ? rows.half_norms[row] : INT32_MAX;
  }

  int count, pairs;
  int32_t *panels, *half_norms;
};

constexpr double kDistanceSlack = 1.0001;  // for float32's own rounding

struct ScannedBlock : RoundedRows {
  RoundedColumns columns;
  int offset;  // of its first row in the batch

  // The rounded distance at which row i gives this score.
  double radius_of_score(int i, int32_t score) const {
    return std::sqrt(std::max(0.0, 2.0 * half_norms[i] + 2.0 * score + 2));
  }

  // The highest score from row i of a point that truly lies within this many steps of it.
  int32_t threshold(int i, double radius) const {
    radius = radius * kDistanceSlack + rounding_error(points.cols);
    return int32_t(std::min<double>(radius * radius / 2 - half_norms[i] + 1, INT32_MAX - 1));
  }

  // The highest score that a neighbour of row i can have, when k rows score at most `score` and none is
  // farther than the squared distance `reach`.
  int32_t threshold(int i, int32_t score, int32_t reach) const {
    float squared;
    std::memcpy(&squared, &reach, sizeof squared);
    const double by_reach = scale > 0 ? std::sqrt(double(squared)) * scale : 0;
    return threshold(i, std::min(radius_of_score(i, score) + rounding_error(points.cols), by_reach));
  }

  POLDER_INLINE int32_t distance(int i, int j) const {
    return sortable(squared_distance(points.row(i), points.row(j), points.cols));
  }
};

// Columns are scored a chunk at a time, which stays in cache while a task's rows pass over it.
constexpr int kChunkColumns = 4096, kScanRows = 8 * kTileRows;

// One row's scores in a chunk, and two summaries of them that spare most of a second pass.
struct alignas(64) RowScores {
  int32_t all[kChunkColumns];
  // The lowest in each lane of each panel.
  int32_t lanes[kChunkColumns / kPanelVectors];
  // The lowest of every so many of those. The k-th smallest sample is hardly above the k-th smallest score.
  int32_t samples[kMostSamples + kColumnStep];

  int32_t kth_sample(int k, int count) const {
    alignas(64) int32_t ranks[kMostSamples];
    rank(ranks, samples, count);
    Ints most = splat(INT32_MIN);
    for (int s = 0; s < count; s += kLanes) most = load(ranks + s) < k ? larger(most, load(samples + s)) : most;
    int32_t kth = INT32_MIN;
    for (int lane = 0; lane < kLanes; ++lane) kth = std::max(kth, most[lane]);
    return kth;
  }

  // Writes the columns that score at most `threshold`, in the order of their panels, and counts them.
  int shortlist(int32_t* out, int columns, int32_t threshold) const {
    alignas(64) int32_t hits[kChunkColumns / kPanelVectors + kLanes];
    int hit_count = 0, count = 0;
    for (int panel = 0; panel < columns / kPanelColumns; ++panel) {
      hit_count += store_picked(hits + hit_count, lane_numbers() + panel * kPanelColumns,
                                lanes_at_most(load(lanes + panel * kLanes), splat(threshold)));
    }
    for (int h = 0; h < hit_count; ++h) {
      POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        const int column = hits[h] + v * kLanes;
        out[count] = column, count += all[column] <= threshold;
      }
    }
    return count;
  }
};

template <Pairs kPairs>
void score_tile(RowScores* out, int samples, const TileRows<int32_t> rows, const RoundedColumns columns, int first,
                int end) {
  for (int r = 0; r < kTileRows; ++r) std::fill_n(out[r].samples, samples, INT32_MAX);
  for (int column = 0; column < end - first; column += kPanelColumns) {
    const RoundedTile<kPairs> tile(rows, columns.panel(first + column), columns.pairs,
                                   columns.half_norms + first + column);
    const int lane = column / kPanelVectors;
    POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
      Ints lowest = tile.sums[r][0];
      POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        store(out[r].all + column + v * kLanes, tile.sums[r][v]);
        lowest = smaller(lowest, tile.sums[r][v]);
      }
      int32_t* sample = out[r].samples + (lane & (samples - 1));
      store(out[r].lanes + lane, lowest);
      store(sample, smaller(load(sample), lowest));
    }
  }
}

// Scores columns [first, end) for six rows. `samples` is a power of two.
inline void score_rows(RowScores* out, int samples, const TileRows<int32_t>& rows, const RoundedColumns& columns,
                       int first, int end) {
  (has_fused_pairs() ? score_tile<Pairs::kFusedShorts> : score_tile<Pairs::kShorts>)(out, samples, rows, columns, first,
                                                                                     end);
}

// Searches for up to kScanRows of a block's rows.
inline void scan_rows(Neighbours out, const ScannedBlock& block, const int32_t* rows, int count, RowScores* scores) {
  const int k = out.graph.k, offset = block.offset;
  int32_t listed[kChunkColumns + 1];
  Nearest all[kScanRows];
  for (int r = 0; r < count; ++r) all[r].start(offset + rows[r], k);

  for (int chunk = 0; chunk < block.columns.count; chunk += kChunkColumns) {
    const int columns = std::min(kChunkColumns, block.columns.count - chunk);
    for (int first = 0; first < count; first += kTileRows) {
      score_rows(scores, sample_count(k), {block.negated, block.pairs, rows, first, count}, block.columns, chunk,
                 chunk + columns);
      for (int r = first; r < std::min(count, first + kTileRows); ++r) {
        Nearest& nearest = all[r];
        // Once k duplicates are known, no later panel can win.
        const auto open = [&](int column) { return nearest.admits(0, offset + chunk + (column & -kPanelColumns)); };
        if (!open(0)) continue;
        const RowScores& mine = scores[r - first];
        const int32_t kth = mine.kth_sample(k, sample_count(k));
        const int found = mine.shortlist(listed, columns, block.threshold(rows[r], kth, nearest.reach()));
        for (int n = 0; n < found && open(listed[n]); n += Nearest::kBurst) {
          for (int m = n; m < std::min(found, n + Nearest::kBurst); ++m)
            nearest.offer(block.distance(rows[r], chunk + listed[m]), offset + chunk + listed[m]);
          nearest.make_room();
        }
        nearest.settle();
      }
    }
  }
  for (int r = 0; r < count; ++r) all[r].write(out);
}

}  // namespace polder::POLDER_TARGET
