// EdgeConv's gather, per-edge layer and max in one kernel. No edge's value reaches device memory.
#include "edge_tile.cuh"
#include "rows.cuh"
#include "stream.cuh"

namespace polder::cuda {
namespace {

union ForwardShared {
  EdgeProduct<2> product;
  ColumnTable<kWarpCols> table;
};

// A CTA owns 64 output columns of 32 points. A warp owns 8 of the points and goes through their slots four at a time.
template <Arithmetic kArithmetic, bool kTraining>
__global__ void __launch_bounds__(kEdgeThreads, residents<ForwardShared>(kTraining ? 2 : 3))
    edge_layer_max(Matrix out, uint8_t* winner, Matrix parts, Edges edges) {
  auto& product = shared<ForwardShared>().product;
  const int first_col = blockIdx.y * kWarpCols, chunks = ceil_div(edges.weights.rows, kChunk), k = edges.graph.k;
  const auto load_chunk = [&](WeightChunk& to, int c) { load_weights(to, edges.weights, c * kChunk, first_col); };
  EdgeTile tile = {int(blockIdx.x * kEdgeWarps + warp_index()) * kTilePoints, 0};
  int next = tile.neighbour(edges.graph);
  product.prepare(chunks, load_chunk);

  Quad best[4] = {all(-INFINITY), all(-INFINITY), all(-INFINITY), all(-INFINITY)};
  Winners winners[4] = {};
  Moments moments;
  for (int slot = 0; slot < k; slot += kTileSlots) {
    const int neighbour = next;
    tile.first_slot = slot + kTileSlots;
    next = tile.neighbour(edges.graph);
    const WarpSums y = product.run<kArithmetic>(chunks, load_chunk, [&](float* to, int c) {
      gather_hidden<EdgeProduct<2>::kStride>(to, edges, tile.first_point, neighbour, c * kChunk);
    });
#pragma unroll
    for (int i = 0; i < kTileSlots; i++) {
      if (slot + i >= k) continue;
#pragma unroll
      for (int n = 0; n < 4; n++) {
        keep_largest<kTraining>(best[n], winners[n], y.cells[i][n], slot + i);
        if (kTraining) moments.add(n, y.cells[i][n]);  // points past the graph have y = 0
      }
    }
  }

  const int point = tile.first_point + lane_group();
#pragma unroll
  for (int n = 0; n < 4; n++) {
    const int col = first_col + WarpSums::col(n);
    if (point >= out.rows || col >= out.cols) continue;
    store(out.row(point) + col, best[n]);
    if (kTraining) winners[n].store(winner + int64_t(point) * out.cols + col);
  }
  if (kTraining) {
    moments.write(shared<ForwardShared>().table, warp_index(), 0, parts.row(blockIdx.x), first_col, out.cols);
  }
}

}  // namespace

void CudaStream::edge_layer(Matrix out, uint8_t* winner, double* moments, const Edges& edges) {
  const Arena::Scope scope(arena);
  const Grid grid = {ceil_div(out.rows, kEdgeWarps * kTilePoints), ceil_div(out.cols, kWarpCols)};
  const Matrix parts = take_matrix(arena, winner ? grid.x : 0, 2 * out.cols);
  if (arena.dry()) return;
  with_arithmetic(queue_.card.arithmetic(), [&](auto arithmetic) {
    constexpr Arithmetic kArithmetic = decltype(arithmetic)::value;
    queue_.launch<ForwardShared>(winner ? edge_layer_max<kArithmetic, true> : edge_layer_max<kArithmetic, false>, grid,
                                 kEdgeThreads, out, winner, parts, edges);
  });
  if (winner) add_parts(queue_, moments, parts);
}

}  // namespace polder::cuda
