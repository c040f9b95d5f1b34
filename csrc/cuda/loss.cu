// Softmax cross-entropy and its gradient.
#include "rows.cuh"
#include "stream.cuh"

namespace polder::cuda {
namespace {

// Writes the row's gradient and returns its loss.
POLDER_DEVICE float row_loss(float* gradient, int cols, const float* logits, int label, const Loss& loss) {
  for (int col = 0; col < cols; col += 4) store(gradient + col, all(0));
  if (label < 0) return 0;
  const auto target = [&](int c) {
    const float share = loss.smoothing / float(loss.classes) + (c == label ? 1 - loss.smoothing : 0);
    return loss.scale * loss.class_weights[c] * share;
  };
  float largest = -INFINITY, partition = 0, targets = 0, total = 0;
  for (int c = 0; c < loss.classes; c++) largest = fmaxf(largest, logits[c]);
  for (int c = 0; c < loss.classes; c++) partition += expf(logits[c] - largest), targets += target(c);
  for (int c = 0; c < loss.classes; c++) {
    total += target(c) * (logf(partition) + (largest - logits[c]));
    gradient[c] = targets * expf(logits[c] - largest) / partition - target(c);
  }
  return total;
}

// A thread owns a row, since classes are few. A warp writes the loss of its rows to one row of `parts`.
__global__ void __launch_bounds__(kRowThreads) cross_entropy(Matrix parts, Matrix gradient, Matrix logits, Loss loss) {
  const int row = blockIdx.x * kRowThreads + threadIdx.x;
  float total = 0;
  if (row < logits.rows) total = row_loss(gradient.row(row), gradient.cols, logits.row(row), loss.labels[row], loss);
#pragma unroll
  for (int step = 1; step < 32; step *= 2) total += __shfl_xor_sync(kAllLanes, total, step);
  if (lane_index() == 0 && row < logits.rows) store(parts.row(row / 32), all(total));
}

}  // namespace

void CudaStream::loss(double* total, Matrix gradient, Matrix logits, const Loss& loss) {
  const Arena::Scope scope(arena);
  const Matrix parts = take_matrix(arena, ceil_div(logits.rows, 32), 4);
  if (arena.dry()) return;
  queue_.launch(cross_entropy, {ceil_div(logits.rows, kRowThreads)}, kRowThreads, parts, gradient, logits, loss);
  add_parts(queue_, total, parts.columns(0, 1));
}

}  // namespace polder::cuda
