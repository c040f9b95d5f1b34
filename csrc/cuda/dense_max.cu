// The embedding: a dense layer pooled over each block, whose product never reaches memory.
#include "dense_tile.cuh"
#include "rows.cuh"
#include "stream.cuh"

namespace polder::cuda {
namespace {

// One row for each tile. `rows` and `moments` are for training only.
struct TileMaxima {
  Matrix values;
  int32_t* rows;
  Matrix moments;
};

// A CTA owns 128 columns of a tile of rows from one block.
template <Arithmetic kArithmetic, bool kTraining>
__global__ void __launch_bounds__(kDenseThreads, residents<DenseShared<kArithmetic>>(2))
    pooled_dense(TileMaxima maxima, Matrix in, Matrix weights, BlockTiles<kDenseTile> tiles) {
  const int cols = weights.cols, across = ceil_div(cols, kDenseTile);
  const int index = blockIdx.x / across, first_col = blockIdx.x % across * kDenseTile;
  const auto tile = tiles[index];
  if (tile.empty()) {
    const int col = first_col + threadIdx.x % kDenseTile;
    if (kTraining && col < cols) maxima.moments.row(index)[threadIdx.x / kDenseTile * cols + col] = 0;
    return;
  }
  const int first_row = tile.block_row + tile.first, rows = tile.block_rows - tile.first;
  const WarpSums sums = dense_tile<kArithmetic>(in.slab(first_row, rows), weights.columns(first_col, cols - first_col));

  auto& table = shared<DenseShared<kArithmetic>>().table;
  const int warp_first = dense_warp_row() * kWarpRows;
  if (kTraining) {
    Moments moments;
#pragma unroll
    for (int cell = 0; cell < 16; cell++) {
      if (warp_first + WarpSums::row(cell / 4) < rows) moments.add(cell % 4, sums.cells[cell / 4][cell % 4]);
    }
    moments.write(table, dense_warp_row(), dense_warp_col(), maxima.moments.row(index), first_col, cols);
  }

  Quad best[4], best_row[4];  // rows within the tile, which floats hold exactly
#pragma unroll
  for (int n = 0; n < 4; n++) {
    best[n] = all(-INFINITY), best_row[n] = all(0);
#pragma unroll
    for (int cell = 0; cell < 16; cell++) {
      const int i = cell / 4, j = cell % 4, row = warp_first + WarpSums::row(i);
      const float y = sums.cells[i][n][j];
      if (row >= rows || !(y > best[n][j])) continue;
      best[n][j] = y;
      if (kTraining) best_row[n][j] = float(row);
    }
  }
  __syncthreads();
  table.put(dense_warp_row(), dense_warp_col(), best, best_row);
  __syncthreads();

  const int col = first_col + threadIdx.x;
  if (threadIdx.x >= kDenseTile || col >= cols) return;
  float value = -INFINITY, row = 0;
#pragma unroll
  for (int group = 0; group < ColumnTable<kDenseTile>::kRows; group++) {
    const float v = table.cells[0][group][threadIdx.x], r = kTraining ? table.cells[1][group][threadIdx.x] : 0;
    if (v > value || (v == value && r < row)) value = v, row = r;
  }
  maxima.values.row(index)[col] = value;
  if (kTraining) maxima.rows[int64_t(index) * cols + col] = first_row + int(row);
}

struct PoolTiles {
  Matrix out;
  int32_t* winner;
  TileMaxima maxima;
  BlockTiles<kDenseTile> tiles;

  POLDER_DEVICE void operator()(int block, int col) const {
    const int32_t* offsets = tiles.blocks.offsets;
    const int first = tiles.first_of(block), count = ceil_div(offsets[block + 1] - offsets[block], kDenseTile);
    float best = -INFINITY;
    int best_tile = first;
#pragma unroll 8
    for (int tile = first; tile < first + count; tile++) {
      const float value = maxima.values.row(tile)[col];
      if (value > best) best = value, best_tile = tile;
    }
    out.row(block)[col] = best;
    if (winner) winner[int64_t(block) * out.cols + col] = maxima.rows[int64_t(best_tile) * out.cols + col];
  }
};

// A warp owns one column of one block, and a lane one input. A row may win many columns: the warp of the
// first of them adds up all their shares, and the others leave.
__global__ void __launch_bounds__(kRowThreads)
    pass_to_winners(Matrix in_gradient, Matrix gradient, const int32_t* winner, Matrix weights) {
  const int64_t pair = int64_t(blockIdx.x) * (kRowThreads / 32) + warp_index();
  const int block = int(pair / gradient.cols), own = int(pair % gradient.cols);
  const int input = blockIdx.y * 32 + lane_index(), row = winner[pair];
  const float* weight = weights.row(min(input, weights.rows - 1));
  float sum = 0;
  for (int first = 0; first < gradient.cols; first += 32) {
    const int col = first + lane_index();
    unsigned won = __ballot_sync(kAllLanes, col < gradient.cols && winner[pair - own + col] == row);
    for (; won; won &= won - 1) {
      const int c = first + __ffs(won) - 1;
      if (c < own) return;
      sum = fmaf(gradient.row(block)[c], weight[c], sum);
    }
  }
  if (input < weights.rows) in_gradient.row(row)[input] += sum;
}

struct WeightsFromWinners {
  Matrix weight_gradient, gradient, in;
  const int32_t* winner;

  POLDER_DEVICE void operator()(int input, int col) const {
    float sum = 0;
#pragma unroll 8
    for (int block = 0; block < gradient.rows; block++) {
      sum = fmaf(gradient.row(block)[col], in.row(winner[int64_t(block) * gradient.cols + col])[input], sum);
    }
    weight_gradient.row(input)[col] += sum;
  }
};

}  // namespace

void CudaStream::dense_max(Matrix out, int32_t* winner, double* moments, Matrix in, Matrix weights, Blocks blocks) {
  const Arena::Scope scope(arena);
  const BlockTiles<kDenseTile> tiles = {blocks};
  const int count = tiles.count(), training_count = winner ? count : 0;
  const TileMaxima maxima = {take_matrix(arena, count, out.cols),
                             arena.take<int32_t>(size_t(training_count) * out.cols),
                             take_matrix(arena, training_count, 2 * out.cols)};
  if (arena.dry()) return;
  with_arithmetic(queue_.card.arithmetic(), [&](auto arithmetic) {
    constexpr Arithmetic kArithmetic = decltype(arithmetic)::value;
    queue_.launch<DenseShared<kArithmetic>>(winner ? pooled_dense<kArithmetic, true> : pooled_dense<kArithmetic, false>,
                                            {count * ceil_div(out.cols, kDenseTile)}, kDenseThreads, maxima, in,
                                            weights, tiles);
  });
  for_each_cell<1>(queue_, out.rows, out.cols, PoolTiles{out, winner, maxima, tiles});
  if (winner) add_parts(queue_, moments, maxima.moments);
}

void CudaStream::dense_max_backward(Matrix in_gradient, Matrix weight_gradient, Matrix gradient, const int32_t* winner,
                                    Matrix in, Matrix weights) {
  if (arena.dry()) return;
  queue_.launch(pass_to_winners, {gradient.rows * (gradient.cols / (kRowThreads / 32)), ceil_div(weights.rows, 32)},
                kRowThreads, in_gradient, gradient, winner, weights);
  for_each_cell<1>(queue_, weights.rows, weights.cols, WeightsFromWinners{weight_gradient, gradient, in, winner});
}

}  // namespace polder::cuda
