// Dense layers with their bias, activation and moments fused in. A row's result never depends on its place in a tile.
#include "dense_tile.cuh"
#include "rows.cuh"
#include "stream.cuh"

namespace polder::cuda {
namespace {

// Neighbouring CTAs share their rows, which then come from device memory once.
template <Arithmetic kArithmetic>
__global__ void __launch_bounds__(kDenseThreads, residents<DenseShared<kArithmetic>>(2))
    fused_dense(Dense dense, Matrix parts) {
  const Matrix out = dense.out;
  const int across = ceil_div(out.cols, kDenseTile), tile = blockIdx.x / across;
  const int first_row = tile * kDenseTile, first_col = blockIdx.x % across * kDenseTile;
  const WarpSums sums = dense_tile<kArithmetic>(dense.in.slab(first_row, out.rows - first_row),
                                                dense.weights.columns(first_col, out.cols - first_col));
  Moments moments;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int row = first_row + dense_warp_row() * kWarpRows + WarpSums::row(i);
    if (row >= out.rows) continue;
    const float* bias = dense.bias_row ? dense.bias.row(dense.bias_row[row]) : dense.bias.data;
#pragma unroll
    for (int n = 0; n < 4; n++) {
      const int col = first_col + dense_warp_col() + WarpSums::col(n);
      if (col >= out.cols) continue;
      Quad y = sums.cells[i][n] + load_or(bias, col, 0);
      if (dense.accumulate) y = y + load(out.row(row) + col);
      y = leaky(y, dense.slope);
      store(out.row(row) + col, y);
      moments.add(n, y);
    }
  }
  if (!dense.moments) return;
  moments.write(shared<DenseShared<kArithmetic>>().table, dense_warp_row(), dense_warp_col(), parts.row(tile),
                first_col, out.cols);
}

struct Transpose {
  Matrix out, in;

  POLDER_DEVICE void operator()(int row, int col) const { out.row(row)[col] = in.row(col)[row]; }
};

// The widest layers and the full-precision ones mostly have few rows, and a whole cuBLAS tile would dwarf
// them. The narrowest is the classifier, which has too little work in a tile to pay for a launch.
bool suits_cublas(const Dense& dense) {
  const bool plain = !dense.bias.data && dense.slope == 1 && !dense.moments && !dense.full_precision;
  return plain && dense.out.cols > kColumnStep && std::max(dense.in.cols, dense.out.cols) <= 512;
}

}  // namespace

Matrix CudaStream::transposed(Matrix in) {
  const Matrix out = take_matrix(arena, in.cols, in.rows);
  if (!arena.dry()) for_each_cell<1>(queue_, out.rows, out.cols, Transpose{out, in});
  return out;
}

void CudaStream::dense(const Dense& asked) {
  if (suits_cublas(asked)) return plain_dense(asked);
  const Arena::Scope scope(arena);
  Dense dense = asked;
  if (dense.transposed) dense.weights = transposed(dense.weights);
  const int tiles = ceil_div(dense.out.rows, kDenseTile);
  const Matrix parts = take_matrix(arena, dense.moments ? tiles : 0, 2 * dense.out.cols);
  if (arena.dry()) return;
  with_arithmetic(queue_.card.arithmetic(dense.full_precision), [&](auto arithmetic) {
    constexpr Arithmetic kArithmetic = decltype(arithmetic)::value;
    queue_.launch<DenseShared<kArithmetic>>(fused_dense<kArithmetic>, {tiles * ceil_div(dense.out.cols, kDenseTile)},
                                            kDenseThreads, dense, parts);
  });
  if (dense.moments) add_parts(queue_, dense.moments, parts);
}

}  // namespace polder::cuda
