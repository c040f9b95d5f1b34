// The kernel shapes that memory-bound operations share: visit every cell, or visit and sum by column.
// Sums go through per-CTA partial sums in a fixed order, since float atomics would break repeatability.
#pragma once

#include "queue.cuh"

namespace polder::cuda {

constexpr int kRowThreads = 256;

// A thread owns kStep neighbouring columns of one row.
template <int kStep, class Visit>
__global__ void __launch_bounds__(kRowThreads) visit_cells(Visit visit, int first_row, int rows, unsigned steps) {
  const unsigned cell = blockIdx.x * kRowThreads + threadIdx.x, row = cell / steps;
  if (row < unsigned(rows)) visit(first_row + int(row), int(cell - row * steps) * kStep);
}

// Calls visit(row, col) for every kStep-th column. Each launch is short enough for 32-bit division.
template <int kStep = 4, class Visit>
void for_each_cell(const Queue& queue, int rows, int cols, Visit visit) {
  const int steps = cols / kStep, most = INT32_MAX / std::max(steps, 1);
  for (int first = 0, count = 0; first < rows; first += count) {
    count = std::min(most, rows - first);
    queue.launch(visit_cells<kStep, Visit>, {ceil_div(int64_t(count) * steps, kRowThreads)}, kRowThreads, visit, first,
                 count, unsigned(steps));
  }
}

// Adds up the rows of `parts` in float64. The second form lays the sums out as a matrix.
void add_parts(const Queue&, double* sums, Matrix parts);
void add_parts(const Queue&, Matrix sums, Matrix parts);

// Adds `mine` over the CTA's threads that have the same threadIdx.x % kQuads. The first kQuads get the results.
template <int kQuads>
POLDER_DEVICE Quad add_across_rows(float* table, Quad mine) {
  store(table + 4 * threadIdx.x, mine);
  __syncthreads();
  Quad sum = all(0);
  if (threadIdx.x >= kQuads) return sum;
#pragma unroll 8
  for (int thread = threadIdx.x; thread < kRowThreads; thread += kQuads) sum = sum + load(table + 4 * thread);
  return sum;
}

struct SumTables {
  float cells[2][4 * kRowThreads];
};

constexpr int kSumRows = 64, kSumQuads = 16;

// A CTA owns kSumRows rows of 64 columns, and writes its share of both sums to one row of `parts`.
template <class Add>
__global__ void __launch_bounds__(kRowThreads) sum_cells(Add add, Matrix parts, int rows) {
  const int cols = parts.cols / 2, col = 4 * (blockIdx.y * kSumQuads + threadIdx.x % kSumQuads);
  Quad sums[2] = {all(0), all(0)};
#pragma unroll
  for (int step = 0; step < kSumRows; step += kRowThreads / kSumQuads) {
    const int row = blockIdx.x * kSumRows + step + threadIdx.x / kSumQuads;
    if (row < rows && col < cols) add(row, col, sums[0], sums[1]);
  }
#pragma unroll
  for (int s = 0; s < 2; s++) {
    const Quad sum = add_across_rows<kSumQuads>(shared<SumTables>().cells[s], sums[s]);
    if (threadIdx.x < kSumQuads && col < cols) store(parts.row(blockIdx.x) + s * cols + col, sum);
  }
}

// Calls add(row, col, first, second) for every fourth column, and leaves the 2 * cols totals in `sums`.
template <class Add>
void sum_columns(const Queue& queue, Arena& arena, double* sums, int rows, int cols, Add add) {
  const Arena::Scope scope(arena);
  const Matrix parts = take_matrix(arena, ceil_div(rows, kSumRows), 2 * cols);
  if (arena.dry()) return;
  queue.launch<SumTables>(sum_cells<Add>, {parts.rows, ceil_div(cols, 4 * kSumQuads)}, kRowThreads, add, parts, rows);
  add_parts(queue, sums, parts);
}

// The sum of term(edge) over the edges that end in `row`, in their order. Hubs make this loop long, so it
// keeps several loads in flight.
template <class Value, class Term>
POLDER_DEVICE Value sum_incoming(ReverseGraph reverse, int row, Term term) {
  Value sum = {};
  const int end = reverse.starts[row + 1];
#pragma unroll 4
  for (int at = reverse.starts[row]; at < end; at++) sum = sum + term(reverse.edges[at]);
  return sum;
}

}  // namespace polder::cuda
