// The backward pass of the per-edge layer. Both kernels gather h again, and spell the sparse gradient out as
// a tile dy, which tensor cores multiply faster than scattered adds could apply it.
#include "edge_tile.cuh"
#include "rows.cuh"
#include "stream.cuh"

namespace polder::cuda {
namespace {

// Fills a chunk with dy, and with 0 past the graph or the layer's outputs.
template <int kStride>
POLDER_DEVICE void spread_gradient(float* chunk, const EdgeGradient& gradient, EdgeTile tile, int first_col) {
  const Matrix sparse = gradient.sparse;
  const int col = first_col + filled_col();
#pragma unroll
  for (int half = 0; half < 2; half++) {
    const int point = tile.first_point + filled_row(half);
    const bool real = point < sparse.rows && col < sparse.cols;
    const Quad values = real ? load(sparse.row(point) + col) : all(0);
    const Winners winners = real ? Winners::load(gradient.winner + int64_t(point) * sparse.cols + col) : Winners{};
#pragma unroll
    for (int i = 0; i < kTileSlots; i++) {
      store(chunk + filled_row(2 * i + half) * kStride + filled_col(), winners.share(tile.first_slot + i, values));
    }
  }
}

using BackwardProduct = EdgeProduct<4>;

// One bit for each cell of a chunk that this lane holds in a WarpSums: whether h is positive there.
POLDER_DEVICE uint32_t positive_cells(const float* chunk) {
  uint32_t bits = 0;
#pragma unroll
  for (int quad = 0; quad < 8; quad++) {
    const Quad h = load(chunk + WarpSums::row(quad / 2) * BackwardProduct::kStride + WarpSums::col(quad % 2));
#pragma unroll
    for (int j = 0; j < 4; j++) bits |= uint32_t(h[j] > 0) << (4 * quad + j);
  }
  return bits;
}

// du = ([h | dy] * [mix; weights^T] + offset) * inner'(u) for every edge, and its sum S over each point's
// edges. A CTA owns 64 columns of 32 points, and a warp 8 of the points.
template <Arithmetic kArithmetic>
__global__ void __launch_bounds__(kEdgeThreads, residents<BackwardProduct>(3))
    edge_layer_gradient(Matrix du, Matrix own_sums, Matrix transposed_weights, EdgeGradient gradient, Edges edges) {
  auto& product = shared<BackwardProduct>();
  const int first_col = blockIdx.y * kWarpCols, k = edges.graph.k;
  const int hidden_chunks = ceil_div(du.cols, kChunk);
  const int chunks = hidden_chunks + ceil_div(gradient.sparse.cols, kChunk);
  const auto load_chunk = [&](WeightChunk& to, int c) {
    const bool hidden = c < hidden_chunks;
    load_weights(to, hidden ? gradient.mix : transposed_weights, (hidden ? c : c - hidden_chunks) * kChunk, first_col);
  };
  product.prepare(chunks, load_chunk);

  EdgeTile tile = {int(blockIdx.x * kEdgeWarps + warp_index()) * kTilePoints, 0};
  const int point = tile.first_point + lane_group();
  Quad total[4] = {};
  for (; tile.first_slot < k; tile.first_slot += kTileSlots) {
    const int neighbour = tile.neighbour(edges.graph);
    uint32_t positive[2] = {};
    const WarpSums dh = product.run<kArithmetic>(chunks, load_chunk, [&](float* to, int c) {
      if (c >= hidden_chunks) {
        return spread_gradient<BackwardProduct::kStride>(to, gradient, tile, (c - hidden_chunks) * kChunk);
      }
      gather_hidden<BackwardProduct::kStride>(to, edges, tile.first_point, neighbour, c * kChunk);
      if (c / 2 != int(blockIdx.y)) return;
      __syncwarp();
      positive[1] = positive_cells(to);
      if (c % 2 == 0) positive[0] = positive[1];
    });
#pragma unroll
    for (int n = 0; n < 4; n++) {
      const int col = first_col + WarpSums::col(n);
      if (point >= edges.graph.rows || col >= du.cols) continue;
      const Quad offset = load(gradient.offset + col);
#pragma unroll
      for (int i = 0; i < kTileSlots; i++) {
        if (tile.first_slot + i >= k) continue;
        Quad value = dh.cells[i][n] + offset;
#pragma unroll
        for (int j = 0; j < 4; j++) value[j] *= positive[n / 2] >> (8 * i + n % 2 * 4 + j) & 1 ? 1 : edges.inner.slope;
        store(du.row(int64_t(point) * k + tile.first_slot + i) + col, value);
        total[n] = total[n] + value;
      }
    }
  }
#pragma unroll
  for (int n = 0; n < 4; n++) {
    const int col = first_col + WarpSums::col(n);
    if (point < edges.graph.rows && col < du.cols) store(own_sums.row(point) + col, total[n]);
  }
}

struct GatherEdgeGradients {
  Matrix sums, du;
  ReverseGraph reverse;

  POLDER_DEVICE void operator()(int row, int col) const {
    store(sums.row(row) + col, sum_incoming<Quad>(reverse, row, [&](int edge) { return load(du.row(edge) + col); }));
  }
};

constexpr int kSumStride = kWarpCols + kTilePad, kSumResidents = 3;

struct WeightSumTiles {
  float left[kWarpRows][kSumStride], hidden[kWarpRows][kSumStride], dy[kWarpRows][kSumStride];
};

// One row for each CTA, holding its share of each of EdgeWeightSums, packed.
struct WeightSumParts {
  Matrix gram, sparse, total;
};

// A CTA takes groups of 8 points in turn with the others, and owns a 64 x 64 patch of both h^T * h and h^T *
// dy. Warps 0 and 1 gather h and each sum half of the first; warps 2 and 3 spell out dy and sum the second.
template <Arithmetic kArithmetic>
__global__ void __launch_bounds__(kEdgeThreads, residents<WeightSumTiles>(kSumResidents))
    edge_layer_weight_sums(WeightSumParts parts, EdgeGradient gradient, Edges edges) {
  auto& tiles = shared<WeightSumTiles>();
  const int width = edges.weights.rows, down = ceil_div(width, kWarpCols), half = warp_index() % 2 * kChunk;
  const int first_row = blockIdx.y % down * kWarpCols, first_col = blockIdx.y / down * kWarpCols;
  const bool sums_gram = warp_index() < 2, diagonal = first_row == first_col;
  const float* right = !sums_gram ? tiles.dy[0] : diagonal ? tiles.left[0] : tiles.hidden[0];

  WarpSums sums;
  float total = 0;
  for (int point = blockIdx.x * kTilePoints; point < edges.graph.rows; point += parts.total.rows * kTilePoints) {
    for (EdgeTile tile = {point, 0}; tile.first_slot < edges.graph.k; tile.first_slot += kTileSlots) {
      if (sums_gram) {
        const int neighbour = tile.neighbour(edges.graph);
#pragma unroll 1
        for (int side = 0; side < (diagonal ? 1 : 2); side++) {
          gather_hidden<kSumStride>((side ? tiles.hidden[0] : tiles.left[0]) + half, edges, point, neighbour,
                                    (side ? first_col : first_row) + half);
        }
      } else {
        spread_gradient<kSumStride>(tiles.dy[0] + half, gradient, tile, first_col + half);
      }
      __syncthreads();
      if (first_row + half < width) {
        multiply_transposed<kArithmetic, kWarpRows, kSumStride>(sums, tiles.left[0] + half, right);
      }
      if (!sums_gram && diagonal) {
        float sum = 0;
#pragma unroll 8
        for (int edge = 0; edge < kWarpRows; edge++) sum += tiles.left[edge][half + lane_index()];
        total += sum;
      }
      __syncthreads();
    }
  }

  const int cols = sums_gram ? width : edges.weights.cols;
  float* part = (sums_gram ? parts.gram : parts.sparse).row(blockIdx.x);
#pragma unroll
  for (int cell = 0; cell < 16; cell++) {
    const int row = first_row + half + WarpSums::transposed_row(cell / 4), col = first_col + WarpSums::col(cell % 4);
    if (row < width && col < cols) store(part + row * cols + col, sums.cells[cell / 4][cell % 4]);
  }
  const int col = first_row + half + lane_index();
  if (!sums_gram && diagonal && col < width) parts.total.row(blockIdx.x)[col] = total;
}

}  // namespace

void CudaStream::edge_layer_backward(Matrix sums, EdgeWeightSums weight_sums, const EdgeGradient& gradient,
                                     const Edges& edges, ReverseGraph reverse) {
  const Arena::Scope scope(arena);
  const int rows = edges.graph.rows, width = edges.weights.rows, outputs = edges.weights.cols;
  const int down = ceil_div(width, kWarpCols), patches = down * ceil_div(std::max(width, outputs), kWarpCols);
  const int count =
      std::min(ceil_div(rows, kTilePoints), ceil_div(kSumResidents * queue_.card.multiprocessors, patches));
  const WeightSumParts parts = {take_matrix(arena, count, width * width), take_matrix(arena, count, width * outputs),
                                take_matrix(arena, count, width)};
  const Matrix du = take_matrix(arena, rows * edges.graph.k, width), weights = transposed(edges.weights);
  if (arena.dry()) return;
  with_arithmetic(queue_.card.arithmetic(), [&](auto arithmetic) {
    constexpr Arithmetic kArithmetic = decltype(arithmetic)::value;
    queue_.launch<WeightSumTiles>(edge_layer_weight_sums<kArithmetic>, {count, patches}, kEdgeThreads, parts, gradient,
                                  edges);
    queue_.launch<BackwardProduct>(edge_layer_gradient<kArithmetic>, {ceil_div(rows, kEdgeWarps * kTilePoints), down},
                                   kEdgeThreads, du, sums.columns(width, width), weights, gradient, edges);
  });
  for_each_cell(queue_, rows, width, GatherEdgeGradients{sums, du, reverse});
  add_parts(queue_, weight_sums.gram, parts.gram);
  add_parts(queue_, weight_sums.sparse, parts.sparse);
  add_parts(queue_, weight_sums.total, parts.total);
}

}  // namespace polder::cuda
