// The reverse graph, by a counting sort. Integer atomics put each row's edges in a chance order, and a last
// pass makes them ascend, so the result repeats.
#include "rows.cuh"
#include "stream.cuh"

namespace polder::cuda {
namespace {

constexpr int kScanThreads = 512, kScanRun = 8;

struct CountEdges {
  int32_t *counts, *arrival;
  const int32_t* index;

  POLDER_DEVICE void operator()(int edge, int) const { arrival[edge] = atomicAdd(&counts[index[edge]], 1); }
};

POLDER_DEVICE int inclusive_warp_sum(int value) {
#pragma unroll
  for (int step = 1; step < 32; step *= 2) {
    const int below = __shfl_up_sync(kAllLanes, value, step);
    if (lane_index() >= step) value += below;
  }
  return value;
}

struct WarpTotals {
  int totals[2][kScanThreads / 32];  // two sets, so that a round needs one barrier
};

// One CTA turns counts into their exclusive prefix sums. A thread owns kScanRun of them in each round.
__global__ void __launch_bounds__(kScanThreads) scan_counts(int32_t* counts, int length) {
  int carried = 0;
  for (int round = 0; round < ceil_div(length, kScanThreads * kScanRun); round++) {
    const int first = (round * kScanThreads + threadIdx.x) * kScanRun;
    int run[kScanRun], own = 0;
#pragma unroll
    for (int i = 0; i < kScanRun; i++) own += run[i] = first + i < length ? counts[first + i] : 0;
    const int through = inclusive_warp_sum(own);
    int* totals = shared<WarpTotals>().totals[round % 2];
    if (lane_index() == 31) totals[warp_index()] = through;
    __syncthreads();

    int start = carried + through - own;
#pragma unroll
    for (int warp = 0; warp < kScanThreads / 32; warp++) {
      if (warp < warp_index()) start += totals[warp];
      carried += totals[warp];
    }
#pragma unroll
    for (int i = 0; i < kScanRun; i++) {
      if (first + i < length) counts[first + i] = start;
      start += run[i];
    }
  }
}

struct PlaceEdges {
  int32_t* unsorted;
  const int32_t *starts, *arrival, *index;

  POLDER_DEVICE void operator()(int edge, int) const { unsorted[starts[index[edge]] + arrival[edge]] = edge; }
};

// A thread counts the edges of its list that come before its own. Lanes of a warp mostly read the same list.
struct RankEdges {
  ReverseGraph out;
  const int32_t *unsorted, *index;

  POLDER_DEVICE void operator()(int position, int) const {
    const int edge = unsorted[position], first = out.starts[index[edge]], end = out.starts[index[edge] + 1];
    int rank = 0;
#pragma unroll 8
    for (int at = first; at < end; at++) rank += unsorted[at] < edge;
    out.edges[first + rank] = edge;
  }
};

}  // namespace

void CudaStream::reverse_graph(ReverseGraph out, Graph graph, int targets) {
  const Arena::Scope scope(arena);
  const int edges = graph.rows * graph.k;
  int32_t* unsorted = arena.take<int32_t>(edges);
  if (arena.dry()) return;
  int32_t* arrival = out.edges;  // free until the last pass
  check(cudaMemsetAsync(out.starts, 0, (size_t(targets) + 1) * sizeof(int32_t), queue_.stream()));
  for_each_cell<1>(queue_, edges, 1, CountEdges{out.starts, arrival, graph.index});
  queue_.launch<WarpTotals>(scan_counts, {1}, kScanThreads, out.starts, targets + 1);
  for_each_cell<1>(queue_, edges, 1, PlaceEdges{unsorted, out.starts, arrival, graph.index});
  for_each_cell<1>(queue_, edges, 1, RankEdges{out, unsorted, graph.index});
}

}  // namespace polder::cuda
