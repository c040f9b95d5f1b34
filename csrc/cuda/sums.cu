// Sums over rows.
#include "rows.cuh"
#include "stream.cuh"

namespace polder::cuda {
namespace {

constexpr int kPartQuads = 4, kPartLanes = kRowThreads / kPartQuads, kPartCols = 4 * kPartQuads;

struct PartTable {
  double sums[kPartLanes][kPartCols];
};

// A CTA owns 16 columns of `parts`, and a thread every 64th row of four of them.
__global__ void __launch_bounds__(kRowThreads) add_many_parts(double* doubles, Matrix floats, Matrix parts) {
  auto& table = shared<PartTable>().sums;
  const int quad = 4 * (threadIdx.x % kPartQuads), first = blockIdx.x * kPartCols, lane = threadIdx.x / kPartQuads;
  double sums[4] = {};
#pragma unroll 8
  for (int part = first + quad < parts.cols ? lane : parts.rows; part < parts.rows; part += kPartLanes) {
    const Quad q = load(parts.row(part) + first + quad);
#pragma unroll
    for (int i = 0; i < 4; i++) sums[i] += q[i];
  }
#pragma unroll
  for (int i = 0; i < 4; i++) table[lane][quad + i] = sums[i];
  __syncthreads();

  const int col = first + threadIdx.x;
  if (threadIdx.x >= kPartCols || col >= parts.cols) return;
  double sum = 0;
#pragma unroll 8
  for (int row = 0; row < kPartLanes; row++) sum += table[row][threadIdx.x];
  if (doubles) {
    doubles[col] = sum;
  } else {
    floats.row(col / floats.cols)[col % floats.cols] = float(sum);
  }
}

// Where parts are few, a thread adds up a whole column by itself.
struct AddFewParts {
  Matrix sums, parts;

  POLDER_DEVICE void operator()(int row, int col) const {
    double sum = 0;
#pragma unroll 8
    for (int part = 0; part < parts.rows; part++) sum += parts.row(part)[row * sums.cols + col];
    sums.row(row)[col] = float(sum);
  }
};

// A CTA owns 16 columns of one block.
__global__ void __launch_bounds__(kRowThreads) sum_blocks(Matrix out, Matrix in, Blocks blocks) {
  const int col = blockIdx.y * kPartCols + 4 * (threadIdx.x % kPartQuads), end = blocks.offsets[blockIdx.x + 1];
  Quad sum = all(0);
#pragma unroll 8
  for (int row = blocks.offsets[blockIdx.x] + threadIdx.x / kPartQuads; row < end; row += kPartLanes) {
    sum = sum + load(in.row(row) + col);
  }
  sum = add_across_rows<kPartQuads>(shared<SumTables>().cells[0], sum);
  if (threadIdx.x < kPartQuads) store(out.row(blockIdx.x) + col, sum);
}

struct ColumnProducts {
  Matrix a, b;

  POLDER_DEVICE void operator()(int row, int col, Quad& sum, Quad& products) const {
    const Quad x = load(a.row(row) + col);
    sum = sum + x;
    products = mul_add(x, load(b.row(row) + col), products);
  }
};

}  // namespace

void add_parts(const Queue& queue, double* sums, Matrix parts) {
  queue.launch<PartTable>(add_many_parts, {ceil_div(parts.cols, kPartCols)}, kRowThreads, sums, Matrix(), parts);
}

void add_parts(const Queue& queue, Matrix sums, Matrix parts) {
  if (parts.rows <= kPartLanes) return for_each_cell<1>(queue, sums.rows, sums.cols, AddFewParts{sums, parts});
  queue.launch<PartTable>(add_many_parts, {ceil_div(parts.cols, kPartCols)}, kRowThreads, static_cast<double*>(nullptr),
                          sums, parts);
}

void CudaStream::block_sums(Matrix out, Matrix in, Blocks blocks) {
  if (arena.dry()) return;
  queue_.launch<SumTables>(sum_blocks, {blocks.count, in.cols / kPartCols}, kRowThreads, out, in, blocks);
}

void CudaStream::column_products(double* sums, Matrix a, Matrix b) {
  sum_columns(queue_, arena, sums, a.rows, a.cols, ColumnProducts{a, b});
}

}  // namespace polder::cuda
