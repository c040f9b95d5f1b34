// Exact k-NN with no N x N matrix and no heap. A warp holds its queries in registers and sweeps their block
// twice on tensor cores, scoring each rounded candidate c as q.c - |c|^2 / 2, which is larger for nearer points.
//
//  1. The first sweep keeps the best score in each of 64 groups of candidates: one instruction for each pair.
//     The k-th best of those bounds the distance of the k-th neighbour.
//  2. The second lists the candidates within that bound, widened by all that rounding can have done.
//  3. Float32 distances settle the list, which on most data is a little longer than k.
#include "knn_panels.cuh"
#include "knn_settle.cuh"
#include "stream.cuh"

namespace polder::cuda {
namespace {

constexpr int kWarps = 4, kThreads = 32 * kWarps;
// The bound loosens as k nears the 64 groups. Past this, even and odd panels each supply half of the k.
constexpr int kMostInOnePart = 32;
static_assert(kMaxNeighbours <= 2 * kMostInOnePart);

template <int kDims>
struct Search {
  static constexpr int kTiles = kDims <= 64 ? 2 : 1;  // of 16 queries, for each warp; registers limit it
  static constexpr int kQueries = 16 * kTiles, kCtaQueries = kWarps * kQueries;
  static constexpr int kBuffers = kDims <= 128 ? 2 : 1;

  Panel<kDims> panels[kBuffers];
  struct Lists {
    uint64_t keys[kShortlist + kMaxNeighbours];
    int candidates[kQueries][kShortlist];
    int counts[kQueries];
  } lists[kWarps];
};

// Brings a block's panels through shared memory, twice over. The next one loads while this one is in use. The
// first sweep's first `lead` steps take every `parts`-th panel, and its other steps those between.
template <int kDims>
struct PanelStream {
  static constexpr int kBuffers = Search<kDims>::kBuffers;
  const Panel<kDims>* panels;
  int count, parts, lead;

  POLDER_DEVICE Panel<kDims>& buffer(int step) const {
    return shared<Search<kDims>>().panels[unsigned(step) % kBuffers];
  }

  POLDER_DEVICE void fetch(int step) const {
    constexpr int kBytes = sizeof(Panel<kDims>);
    const int panel = step >= count ? step - count : step < lead ? step * parts : 2 * (step - lead) + 1;
    const char* from = reinterpret_cast<const char*>(panels + panel);
#pragma unroll
    for (int first = 0; first < kBytes; first += 16 * kThreads) {
      const int at = first + 16 * threadIdx.x;
      if (first + 16 * kThreads > kBytes && at >= kBytes) continue;
      copy_async(reinterpret_cast<char*>(&buffer(step)) + at, from + at);
    }
    commit_copies();
  }

  POLDER_DEVICE void start() const {
    if (kBuffers == 2) fetch(0);
  }

  POLDER_DEVICE const Panel<kDims>& next(int step) const {
    if (kBuffers == 1) {
      __syncthreads();
      fetch(step);
    }
    await_copies<0>();
    __syncthreads();
    if (kBuffers == 2 && step + 1 < 2 * count) fetch(step + 1);
    return buffer(step);
  }
};

// A warp's queries. Lane 4 * g + t sees, for queries g + 8 * r, the candidates 8 * n + 2 * t + e of each panel.
template <int kDims>
struct Queries {
  static constexpr int kTiles = Search<kDims>::kTiles, kRows = 2 * kTiles;
  static constexpr int kRuns = Panel<kDims>::kRuns, kRunWords = Panel<kDims>::kRunWords;
  using Run = typename Panel<kDims>::Run;
  uint32_t words[kTiles][kDims / 16][4];

  POLDER_DEVICE Queries(const Panel<kDims>& panel, int first) {
#pragma unroll
    for (int r = 0; r < kRows; r++) {
#pragma unroll
      for (int u = 0; u < kRuns; u++) {
        const Run run = panel.runs[first / 8 + r][u][lane_index()];
#pragma unroll
        for (int w = 0; w < kRunWords; w++) words[r / 2][(u * kRunWords + w) / 2][w % 2 * 2 + r % 2] = run.words[w];
      }
    }
  }

  // Calls see(r, n, e, score) for all of this lane's pairs, in the order of n, r and e.
  template <class See>
  POLDER_DEVICE void score(const Panel<kDims>& panel, See see) const {
#pragma unroll
    for (int n = 0; n < kPanelRows / 8; n++) {
      const float2 bias = *reinterpret_cast<const float2*>(&panel.bias[8 * n + 2 * (lane_index() % 4)]);
      float scores[kTiles][4];
#pragma unroll
      for (int cell = 0; cell < 4 * kTiles; cell++) scores[cell / 4][cell % 4] = cell % 2 ? bias.y : bias.x;
#pragma unroll
      for (int u = 0; u < kRuns; u++) {
        const Run run = panel.runs[n][u][lane_index()];
#pragma unroll
        for (int w = 0; w < kRunWords; w += 2) {
          const uint32_t candidate[2] = {run.words[w], run.words[w + 1]};
#pragma unroll
          for (int m = 0; m < kTiles; m++) mma_half(scores[m], words[m][(u * kRunWords + w) / 2], candidate);
        }
      }
#pragma unroll
      for (int cell = 0; cell < 4 * kTiles; cell++) see(cell / 2, n, cell % 2, scores[cell / 4][cell % 4]);
    }
  }
};

// Raises each row's bound to just above the k-th smallest of the 64 values that its four lanes hold, which it
// finds by bisecting the top bits.
template <int kRows>
POLDER_DEVICE void raise_to_kth(float (&bounds)[kRows], const float (&values)[kRows][16], int k) {
  constexpr uint32_t kLastBit = 1u << 17;
  uint32_t below[kRows] = {};
#pragma unroll 1
  for (uint32_t bit = 1u << 30; bit >= kLastBit; bit /= 2) {
    uint32_t counts = 0;  // a byte for each row
#pragma unroll
    for (int cell = 0; cell < 16 * kRows; cell++) {
      if (values[cell / 16][cell % 16] < __uint_as_float(below[cell / 16] | bit)) counts += 1u << cell / 16 * 8;
    }
    counts += __shfl_xor_sync(kAllLanes, counts, 1);
    counts += __shfl_xor_sync(kAllLanes, counts, 2);
#pragma unroll
    for (int r = 0; r < kRows; r++) below[r] |= int(counts >> 8 * r & 0xFF) < k ? bit : 0;
  }
#pragma unroll
  for (int r = 0; r < kRows; r++) bounds[r] = fmaxf(bounds[r], __uint_as_float(below[r] + kLastBit));
}

// The lowest score that a true neighbour can have, when k candidates scored a squared distance under `bound`.
// Lengths are in the block's scaled units. Each error grows with the query's distance from the block's centre.
template <int kDims>
POLDER_DEVICE float lowest_score(float bound, float bias, float scale) {
  // Of a squared distance, relative to the larger squared norm. It allows tensor cores to truncate every term.
  constexpr float kSumError = (1.125f * kDims + 8) * 0x1p-22f * 1.03f;
  constexpr float kHalfError = 0x1p-11f * 1.01f;  // of a point's position, relative to its norm
  const float norm = sqrtf(-2 * bias), reach = norm + sqrtf(bound);
  const float rounded = sqrtf(bound + kSumError * reach * reach);
  // Both ends of a distance move when rounded: once from those k to true lengths, and once back for the
  // neighbour. The last terms cover subnormal halves, and float32 distances that underflow into ties.
  const float radius = rounded * (1 + 3 * kHalfError) + 4 * kHalfError * norm + 0x1p-8f + 0x1p-70f * scale;
  if (radius >= 1.8e19f * scale) return -INFINITY;  // float32 distances overflow into ties
  return -(radius * radius + kSumError * (norm + radius) * (norm + radius)) / 2 - bias;
}

// A CTA owns a tile of queries from one block. At the other widths, a third CTA's share of registers makes them spill.
template <int kDims>
__global__ void __launch_bounds__(kThreads, residents<Search<kDims>>(kDims == 16 || kDims == 64 ? 3 : 2))
    knn_search(Neighbours out, Prepared<kDims> prepared, BlockTiles<Search<kDims>::kCtaQueries> tiles) {
  constexpr int kQueries = Search<kDims>::kQueries, kRows = Queries<kDims>::kRows;
  const auto tile = tiles[blockIdx.x];
  if (tile.empty()) return;
  const int panels = ceil_div(tile.block_rows, kPanelRows), k = out.graph.k, parts = k > kMostInOnePart ? 2 : 1;
  const PanelStream<kDims> stream = {prepared.panels + prepared.tiles.first_of(tile.block), panels, parts,
                                     (panels + parts - 1) >> (parts - 1)};
  stream.start();
  const int first = tile.first + warp_index() * kQueries, g = lane_index() / 4;
  const bool idle = first >= tile.block_rows;  // such a warp only helps to load
  const Panel<kDims>& home = stream.panels[idle ? 0 : first / kPanelRows];
  const Queries<kDims> queries(home, first % kPanelRows);

  float bias[kRows], bounds[kRows] = {};
#pragma unroll
  for (int r = 0; r < kRows; r++) bias[r] = home.bias[first % kPanelRows + g + 8 * r];
#pragma unroll 1
  for (int part = 0, step = 0; part < parts; part++) {
    float best[kRows][16];
#pragma unroll
    for (int cell = 0; cell < 16 * kRows; cell++) best[cell / 16][cell % 16] = Panel<kDims>::kAbsent;
#pragma unroll 1
    for (; step < (part ? panels : stream.lead); step++) {
      const Panel<kDims>& panel = stream.next(step);
      if (idle) continue;
      queries.score(panel,
                    [&](int r, int n, int e, float score) { best[r][2 * n + e] = fmaxf(best[r][2 * n + e], score); });
    }
#pragma unroll
    for (int cell = 0; cell < 16 * kRows; cell++) {
      float& value = best[cell / 16][cell % 16];
      value = -2 * (value + bias[cell / 16]);  // now a squared distance
    }
    raise_to_kth(bounds, best, (k + part) >> (parts - 1));
  }
  float lowest[kRows];
#pragma unroll
  for (int r = 0; r < kRows; r++) {
    const bool real = first + g + 8 * r < tile.block_rows;
    lowest[r] = real ? lowest_score<kDims>(bounds[r], bias[r], prepared.scales[tile.block]) : INFINITY;
  }

  auto& lists = shared<Search<kDims>>().lists[warp_index()];
  const bool has_query = lane_index() < kQueries && first + lane_index() < tile.block_rows;
  int held = 0;  // the neighbours that query `lane` has so far
  if (has_query) lists.counts[lane_index()] = 0;
#pragma unroll 1
  for (int p = 0; p < stream.count; p++) {
    const Panel<kDims>& panel = stream.next(stream.count + p);
    if (idle) continue;
    // The sign of score - lowest is shifted in, which takes two instructions for each pair and no branch.
    uint32_t misses[2] = {~0u, ~0u};
    queries.score(panel, [&](int r, int, int, float score) {
      misses[r / 2] = __funnelshift_l(__float_as_uint(score - lowest[r]), misses[r / 2], 1);
    });
    uint64_t hits = ~(uint64_t(misses[0]) << 32 | misses[1]);

    for (bool blocked = true; blocked;) {
      while (hits) {
        const int bit = __clzll(hits), query = bit / 32 * 16 + bit / 2 % 2 * 8 + g;
        const int candidate = p * kPanelRows + bit % 32 / 4 * 8 + 2 * (lane_index() % 4) + bit % 2;
        if (max(candidate, first + query) < tile.block_rows && candidate != first + query) {
          const int at = atomicAdd(&lists.counts[query], 1);
          if (at >= kShortlist) break;
          lists.candidates[query][at] = tile.block_row + candidate;
        }
        hits ^= uint64_t(1) << (63 - bit);
      }
      blocked = __any_sync(kAllLanes, hits != 0);
      if (!blocked && p + 1 < stream.count) break;

      __syncwarp();
      const int count = has_query ? min(lists.counts[lane_index()], kShortlist) : 0;
      const bool due = has_query && (!blocked || count == kShortlist);
      if (due) lists.counts[lane_index()] = 0;
      for (unsigned todo = __ballot_sync(kAllLanes, due); todo; todo &= todo - 1) {
        const int query = __ffs(todo) - 1;
        const int now =
            settle<kDims>(out, lists.keys, prepared.exact.data, tile.block_row + first + query, lists.candidates[query],
                          __shfl_sync(kAllLanes, count, query), __shfl_sync(kAllLanes, held, query));
        if (lane_index() == query) held = now;
      }
    }
  }
}

template <int kDims>
void search(const Queue& queue, Arena& arena, Neighbours out, Matrix points, Blocks blocks) {
  const Prepared<kDims> prepared = prepare_points<kDims>(queue, arena, points, blocks);
  if (arena.dry()) return;
  const BlockTiles<Search<kDims>::kCtaQueries> tiles = {blocks};
  queue.launch<Search<kDims>>(knn_search<kDims>, {tiles.count()}, kThreads, out, prepared, tiles);
}

}  // namespace

void CudaStream::knn(Graph graph, float* distances, Matrix points, Blocks blocks) {
  const Arena::Scope scope(arena);
  const Neighbours out = {graph, distances ? distances : arena.take<float>(size_t(graph.rows) * graph.k)};
  if (points.cols <= 16) return search<16>(queue_, arena, out, points, blocks);
  if (points.cols <= 32) return search<32>(queue_, arena, out, points, blocks);
  if (points.cols <= 64) return search<64>(queue_, arena, out, points, blocks);
  if (points.cols <= 128) return search<128>(queue_, arena, out, points, blocks);
  search<kMaxEdgeWidth>(queue_, arena, out, points, blocks);
}

}  // namespace polder::cuda
