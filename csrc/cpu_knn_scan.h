// k-NN in many dimensions. Every pair is scored on points rounded to int16, which multiply twice as fast as
// floats and do not cancel. Rounding moves a distance by a known amount at most, so the scores only
// shortlist, and float32 decides.
#pragma once

#include "cpu_nearest.h"

namespace polder::POLDER_TARGET {

POLDER_INLINE float squared_distance(const float* a, const float* b, int dims) {
  Vec sums = {};
  int d = 0;
  const auto step = [&] {
    const Vec gap = load(a + d) - load(b + d);
    sums = fmadd(gap, gap, sums), d += kLanes;
  };
  while (d + 4 * kLanes <= dims) step(), step(), step(), step();
  while (d + kLanes <= dims) step();
  float sum = sum_lanes(sums);
  for (; d < dims; ++d) sum += (a[d] - b[d]) * (a[d] - b[d]);
  return sum;
}

// A block's points, centred, scaled and rounded. Row i scores row j as |j|^2 / 2 - i . j, which sorts as
// distance.
struct RoundedBlock {
  static constexpr float kRadius = 30000;  // the longest point, such that every score fits an int32

  RoundedBlock(Arena& arena, Matrix block)
      : points(block),
        pairs(divide_up(block.cols, 2)),
        columns(round_up(block.rows, kMostSamples)),
        centre(arena.take<float>(block.cols)),
        negated(arena.take<int32_t>(size_t(block.rows) * pairs)),
        panels(arena.take<int32_t>(size_t(columns) * pairs)),
        half_norms(arena.take<int32_t>(columns)) {}

  // Any centre is right; one amid the points makes the rounding finer.
  void choose_centre() {
    const int samples = std::min(points.rows, 64);
    std::fill_n(centre, points.cols, 0.0f);
    for (int64_t s = 0; s < samples; ++s) {
      for (int d = 0; d < points.cols; ++d)
        centre[d] += points.row(s * points.rows / samples)[d] / float(samples);
    }
  }

  float squared_radius(int first, int end) const {
    float most = 0;
    for (int i = first; i < end; ++i)
      most = std::max(most, squared_distance(points.row(i), centre, points.cols));
    return most;
  }

  // Where squares overflow or lose bits, a scale of 0 puts every row on the shortlist.
  void choose_scale(float squared) {
    scale = squared > 1e-24f && squared < 1e37f ? kRadius / std::sqrt(squared) : 0;
  }

  void round(int first, int end) {
    const int dims = points.cols;
    for (int i = first; i < (end == points.rows ? columns : end); ++i) {
      int16_t rounded[kMaxEdgeWidth], opposite[kMaxEdgeWidth];
      rounded[2 * pairs - 1] = 0;
      const float* point = i < points.rows ? points.row(i) : centre;
      for (int d = 0; d < dims; ++d) {
        const float x = (point[d] - centre[d]) * scale;
        rounded[d] = int16_t(int32_t(std::fabs(x) < 32000 ? x + std::copysign(0.5f, x) : 0));
      }
      uint32_t norm = 0;
      for (int d = 0; d < 2 * pairs; ++d) norm += rounded[d] * rounded[d], opposite[d] = int16_t(-rounded[d]);
      int32_t* panel = panels + int64_t(i - i % kPanelColumns) * pairs + i % kPanelColumns;
      for (int p = 0; p < pairs; ++p)
        std::memcpy(panel + p * kPanelColumns, rounded + 2 * p, sizeof(int32_t));
      half_norms[i] = i < points.rows ? int32_t(norm / 2) : INT32_MAX;
      if (i < points.rows) std::memcpy(negated + int64_t(i) * pairs, opposite, pairs * sizeof(int32_t));
    }
  }

  // The highest score that a neighbour of row i can have, when k rows score at most `score` and none is
  // farther than the squared distance `reach`.
  int32_t threshold(int i, int32_t score, int32_t reach) const {
    float squared;
    std::memcpy(&squared, &reach, sizeof squared);
    // Two points each move by half a step along every axis. The slack covers float32's own rounding.
    const double error = 1.02 * std::sqrt(float(points.cols)), slack = 1.0001;
    const double by_score = std::sqrt(std::max(0.0, 2.0 * half_norms[i] + 2.0 * score + 2)) + error;
    const double by_reach = scale > 0 ? std::sqrt(double(squared)) * scale : 0;
    const double radius = std::min(by_score, by_reach) * slack + error;
    return int32_t(std::min<double>(radius * radius / 2 - half_norms[i] + 1, INT32_MAX - 1));
  }

  Matrix points;
  int pairs, columns;
  float scale = 0;
  float* centre;
  int32_t *negated, *panels, *half_norms;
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

  int32_t kth_sample(int k) const {
    alignas(64) int32_t ranks[kMostSamples];
    rank(ranks, samples, sample_count(k));
    Ints most = splat(INT32_MIN);
    for (int s = 0; s < sample_count(k); s += kLanes)
      most = load(ranks + s) < k ? larger(most, load(samples + s)) : most;
    int32_t kth = INT32_MIN;
    for (int lane = 0; lane < kLanes; ++lane) kth = std::max(kth, most[lane]);
    return kth;
  }

  // Writes the columns that score at most `threshold`, in the order of their panels, and returns their
  // number.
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

// Scores columns [first, end) for six rows.
template <bool kFused>
void score_tile(RowScores* out, int samples, const RoundedBlock& block, const TileRows<int32_t> rows,
                int first, int end) {
  const int pairs = block.pairs;
  const int32_t *right = block.panels + int64_t(first) * pairs, *half_norms = block.half_norms + first;
  for (int r = 0; r < kTileRows; ++r) std::fill_n(out[r].samples, samples, INT32_MAX);
  for (int column = 0; column < end - first; column += kPanelColumns) {
    Ints sums[kTileRows][kPanelVectors];
    POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
      POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) sums[r][v] =
          load(half_norms + column + v * kLanes);
    }
    int p = 0;
    do {
      Ints others[kPanelVectors];
      POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) others[v] = load(right + v * kLanes);
      POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
        const Ints mine = splat(rows(r, p));
        POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) sums[r][v] =
            add_pairs<kFused>(mine, others[v], sums[r][v]);
      }
      right += kPanelColumns;
    } while (++p < pairs);
    const int lane = column / kPanelVectors;
    POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
      Ints lowest = sums[r][0];
      POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        store(out[r].all + column + v * kLanes, sums[r][v]);
        lowest = smaller(lowest, sums[r][v]);
      }
      int32_t* sample = out[r].samples + (lane & (samples - 1));
      store(out[r].lanes + lane, lowest);
      store(sample, smaller(load(sample), lowest));
    }
  }
}

inline void scan_rows(Neighbours out, const RoundedBlock& block, int offset, int first, int end,
                      RowScores* scores) {
  const Matrix points = block.points;
  const int k = out.graph.k;
  const auto score = has_fused_pairs() ? score_tile<true> : score_tile<false>;
  int32_t listed[kChunkColumns + 1];
  Nearest all[kScanRows];
  for (int i = first; i < end; ++i) all[i - first].start(offset + i, k);

  for (int chunk = 0; chunk < block.columns; chunk += kChunkColumns) {
    const int columns = std::min(kChunkColumns, block.columns - chunk);
    for (int row = first; row < end; row += kTileRows) {
      score(scores, sample_count(k), block, {block.negated, block.pairs, row, end}, chunk, chunk + columns);
      for (int i = row; i < std::min(end, row + kTileRows); ++i) {
        Nearest& nearest = all[i - first];
        // Once k duplicates are known, no later panel can win.
        const auto open = [&](int column) {
          return nearest.admits(0, offset + chunk + (column & -kPanelColumns));
        };
        if (!open(0)) continue;
        const RowScores& mine = scores[i - row];
        const int found =
            mine.shortlist(listed, columns, block.threshold(i, mine.kth_sample(k), nearest.reach()));
        for (int n = 0; n < found && open(listed[n]); n += Nearest::kBurst) {
          for (int m = n; m < std::min(found, n + Nearest::kBurst); ++m) {
            const int j = chunk + listed[m];
            nearest.offer(sortable(squared_distance(points.row(i), points.row(j), points.cols)), offset + j);
          }
          nearest.make_room();
        }
        nearest.settle();
      }
    }
  }
  for (int i = first; i < end; ++i) all[i - first].write(out);
}

inline void search_scans(CpuStream& stream, Neighbours out, Matrix points, Blocks blocks) {
  const int32_t* offsets = blocks.host_offsets;
  std::vector<RoundedBlock> rounded;
  for (int b = 0; b < blocks.count; ++b) {
    rounded.emplace_back(stream.arena, points.slab(offsets[b], offsets[b + 1] - offsets[b]));
  }
  const Matrix scores = stream.worker_scratch(kTileRows * sizeof(RowScores) / sizeof(float));
  if (stream.arena.dry()) return;
  // Calls body(block, first, end, task, worker) on spans of rows, which count from their block's start.
  const auto each_span = [&](const std::vector<RowSpan>& spans, auto body) {
    stream.each_task(int(spans.size()), [&](int s, int worker) {
      const int first = spans[s].first - offsets[spans[s].block];
      body(spans[s].block, first, first + spans[s].count, s, worker);
    });
  };

  const std::vector<RowSpan> spans = cut_blocks(blocks, 256);
  std::vector<float> radii(spans.size()), widest(blocks.count);
  stream.each_task(blocks.count, [&](int b, int) { rounded[b].choose_centre(); });
  each_span(spans,
            [&](int b, int first, int end, int s, int) { radii[s] = rounded[b].squared_radius(first, end); });
  for (size_t s = 0; s < spans.size(); ++s)
    widest[spans[s].block] = std::max(widest[spans[s].block], radii[s]);
  for (int b = 0; b < blocks.count; ++b) rounded[b].choose_scale(widest[b]);
  each_span(spans, [&](int b, int first, int end, int, int) { rounded[b].round(first, end); });
  each_span(cut_blocks(blocks, kScanRows), [&](int b, int first, int end, int, int worker) {
    scan_rows(out, rounded[b], offsets[b], first, end, reinterpret_cast<RowScores*>(scores.row(worker)));
  });
}

}  // namespace polder::POLDER_TARGET
