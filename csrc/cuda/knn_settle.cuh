// The exact half of the k-NN search: float32 distances decide among the candidates on a query's shortlist.
#pragma once

#include "lanes.cuh"

namespace polder::cuda {

// A full list is settled and emptied, so its length costs time but never a neighbour.
constexpr int kShortlist = 56;

struct Neighbours {
  Graph graph;
  float* distances;
};

// Keys order as neighbours do: by distance, then by row.
POLDER_DEVICE uint64_t neighbour_key(float distance, int row) {
  return uint64_t(__float_as_uint(distance)) << 32 | uint32_t(row);
}

// Writes the key of each candidate. A few lanes share one, so that each reads whole cache lines, and the
// loads of many are in flight together.
template <int kDims>
POLDER_DEVICE void measure(uint64_t* keys, const float* points, int query, const int* candidates, int count) {
  constexpr int kLanes = kDims == 16 ? 4 : 8, kQuads = kDims / (4 * kLanes), kAtOnce = 32 / kLanes;
  constexpr int kRounds = kQuads <= 2 ? ceil_div(kShortlist / 2, kAtOnce) : 16 / kQuads;  // as registers allow
  points += 4 * (lane_index() % kLanes);
  Quad negated[kQuads];
#pragma unroll
  for (int q = 0; q < kQuads; q++) negated[q] = load(points + int64_t(query) * kDims + 4 * kLanes * q) * all(-1);

#pragma unroll 1
  for (int first = 0; first < count; first += kRounds * kAtOnce) {
    int rows[kRounds];
    Quad x[kRounds][kQuads];
#pragma unroll
    for (int r = 0; r < kRounds; r++) {
      const int at = first + r * kAtOnce + lane_index() / kLanes;
      rows[r] = at < count ? candidates[at] : query;
#pragma unroll
      for (int q = 0; q < kQuads; q++) x[r][q] = load(points + int64_t(rows[r]) * kDims + 4 * kLanes * q);
    }
#pragma unroll
    for (int r = 0; r < kRounds; r++) {
      float sum = 0;
#pragma unroll
      for (int cell = 0; cell < 4 * kQuads; cell++) {
        const float difference = x[r][cell / 4][cell % 4] + negated[cell / 4][cell % 4];
        sum = fmaf(difference, difference, sum);
      }
#pragma unroll
      for (int step = 1; step < kLanes; step *= 2) sum += __shfl_xor_sync(kAllLanes, sum, step);
      const int at = first + r * kAtOnce + lane_index() / kLanes;
      if (at < count && lane_index() % kLanes == 0) keys[at] = neighbour_key(sum, rows[r]);
    }
  }
}

// The warp merges `count` candidates with the `held` neighbours that the query already has in `out`, and
// returns how many it has then. Every slot is valid afterwards, whatever the points hold.
template <int kDims>
POLDER_DEVICE int settle(Neighbours out, uint64_t* keys, const float* points, int query, const int* candidates,
                         int count, int held) {
  const int k = out.graph.k, total = count + held;
  int32_t* index = out.graph.index + int64_t(query) * k;
  float* distances = out.distances + int64_t(query) * k;
#pragma unroll 1
  for (int s = lane_index(); s < held; s += 32) keys[count + s] = neighbour_key(distances[1 + s], index[1 + s]);
  measure<kDims>(keys, points, query, candidates, count);
  __syncwarp();
#pragma unroll 1
  for (int s = lane_index(); s < total; s += 32) {
    const uint64_t key = keys[s];
    int slot = 1;
#pragma unroll 4
    for (int other = 0; other < total; other++) slot += keys[other] < key;
    if (slot < k) index[slot] = int32_t(key), distances[slot] = __uint_as_float(uint32_t(key >> 32));
  }
#pragma unroll 1
  for (int s = lane_index(); s < k; s += 32) {
    if (s == 0 || s > total) index[s] = query, distances[s] = 0;
  }
  __syncwarp();
  return min(total, k - 1);
}

}  // namespace polder::cuda
