// The CPU's table of operations, and how its kernels share out work. The cpu_*.h files beside it hold the bodies.
#pragma once

#include "cpu_simd.h"

namespace polder::POLDER_TARGET {

constexpr int divide_up(int64_t a, int b) { return int((a + b - 1) / b); }
constexpr int round_up(int a, int b) { return divide_up(a, b) * b; }

// Rows [first, first + count), all in one block.
struct RowSpan {
  int block, first, count;
};

inline std::vector<RowSpan> cut_blocks(Blocks blocks, int most_rows) {
  std::vector<RowSpan> spans;
  for (int b = 0; b < blocks.count; ++b) {
    const int end = blocks.host_offsets[b + 1];
    for (int first = blocks.host_offsets[b]; first < end; first += most_rows) {
      spans.push_back({b, first, std::min(most_rows, end - first)});
    }
  }
  return spans;
}

class CpuStream final : public Stream {
 public:
  explicit CpuStream(int threads) : workers_(std::max(threads, 1)) {}

  void copy(Direction, void*, size_t, const void*, size_t, size_t, size_t) override;
  void zero(Matrix) override;
  void wait() override {}
  void knn(Graph, float*, Matrix, Blocks) override;
  void reverse_graph(ReverseGraph, Graph, int) override;
  void dense(const Dense&) override;
  void weight_gradient(Matrix, Matrix, Matrix, bool) override;
  void block_sums(Matrix, Matrix, Blocks) override;
  void column_products(double*, Matrix, Matrix) override;
  void activate(Matrix, Matrix, const Activation&) override;
  void activate_backward(Matrix, double*, Matrix, const Activation&) override;
  void norm_backward(Matrix, Matrix, NormGradient) override;
  void dense_max(Matrix, int32_t*, double*, Matrix, Matrix, Blocks) override;
  void dense_max_backward(Matrix, Matrix, Matrix, const int32_t*, Matrix, Matrix) override;
  void edge_moments(double*, Matrix, Graph) override;
  void edge_max(Matrix, uint8_t*, double*, const Edges&) override;
  void edge_max_backward(Matrix, EdgeWeightSums, const EdgeGradient&, const Edges&, ReverseGraph) override;
  void edge_norm_backward(Matrix, Matrix, Graph, ReverseGraph, NormGradient) override;
  void edge_features(Matrix, Matrix, Graph) override;
  void edge_features_backward(Matrix, Matrix, Graph, ReverseGraph) override;
  void interpolate(Matrix, Matrix, Graph, const float*) override;
  void interpolate_backward(Matrix, Matrix, Graph, ReverseGraph, const float*) override;
  void loss(double*, Matrix, Matrix, const Loss&) override;

  // Calls body(task, worker) for each task. A dry run calls nothing, so a kernel that touches memory only in
  // its tasks needs no check of its own.
  template <class Body>
  void each_task(int tasks, Body body) {
    if (arena.dry()) return;
    workers_.run(tasks, call<Body>, &body, cancel);
    if (cancelled()) throw Cancelled();
  }

  // Calls body(first, end, task) for each run of `step` rows.
  template <class Body>
  void each_run(int rows, int step, Body body) {
    each_task(divide_up(rows, step),
              [&](int task, int) { body(task * step, int(std::min<int64_t>(rows, int64_t(task + 1) * step)), task); });
  }

  // Calls body(block, first, end, task, worker) for each span, with rows counted from their block's start.
  template <class Body>
  void each_span(Blocks blocks, const std::vector<RowSpan>& spans, Body body) {
    each_task(int(spans.size()), [&](int s, int worker) {
      const int first = spans[s].first - blocks.host_offsets[spans[s].block];
      body(spans[s].block, first, first + spans[s].count, s, worker);
    });
  }

  Matrix scratch(int rows, int cols) { return {arena.take<float>(size_t(rows) * cols), rows, cols, cols}; }
  // Row w is worker w's.
  Matrix worker_scratch(int floats) { return scratch(workers_.count(), round_up(floats, kColumnStep)); }

  // Adds up the tasks' partial sums, a row each, in float64 and in order.
  void total(double* sums, Matrix partials) {
    each_run(partials.cols, 256, [&](int first, int end, int) {
      std::fill(sums + first, sums + end, 0.0);
      for (int r = 0; r < partials.rows; ++r) {
        for (int c = first; c < end; ++c) sums[c] += partials.row(r)[c];
      }
    });
  }

 private:
  template <class Body>
  static void call(void* body, int task, int worker) {
    (*static_cast<Body*>(body))(task, worker);
  }

  Workers workers_;
};

}  // namespace polder::POLDER_TARGET
