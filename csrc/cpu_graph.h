// Plain gathers over a graph and over its reverse.
#pragma once

#include "cpu_rows.h"

namespace polder::POLDER_TARGET {

// A counting sort, which keeps each row's edges ascending.
inline void CpuStream::reverse_graph(ReverseGraph out, Graph graph, int targets) {
  each_task(1, [=](int, int) {
    const int edges = graph.rows * graph.k;
    std::fill_n(out.starts, targets + 1, 0);
    for (int e = 0; e < edges; ++e) ++out.starts[graph.index[e]];
    for (int j = 0; j < targets; ++j) out.starts[j + 1] += out.starts[j];
    for (int e = edges - 1; e >= 0; --e) out.edges[--out.starts[graph.index[e]]] = e;
  });
}

inline void CpuStream::edge_features(Matrix out, Matrix in, Graph graph) {
  each_run(graph.rows, kRunRows, [=](int first, int end, int) {
    for (int e = first * graph.k; e < end * graph.k; ++e) {
      const float *centre = in.row(e / graph.k), *other = in.row(graph.index[e]);
      float* to = out.row(e);
      for (int c = 0; c < in.cols; ++c) to[c] = other[c] - centre[c];
      std::copy_n(centre, in.cols, to + in.cols);
    }
  });
}

inline void CpuStream::edge_features_backward(Matrix in_gradient, Matrix gradient, Graph graph, ReverseGraph reverse) {
  each_run(graph.rows, kRunRows, [=](int first, int end, int) {
    const int cols = in_gradient.cols;
    for (int i = first; i < end; ++i) {
      float* to = in_gradient.row(i);
      std::fill_n(to, cols, 0.0f);
      for (int e = i * graph.k; e < (i + 1) * graph.k; ++e) {
        for (int c = 0; c < cols; ++c) to[c] += gradient.row(e)[cols + c] - gradient.row(e)[c];
      }
      for (int at = reverse.starts[i]; at < reverse.starts[i + 1]; ++at) {
        for (int c = 0; c < cols; ++c) to[c] += gradient.row(reverse.edges[at])[c];
      }
    }
  });
}

inline void CpuStream::interpolate(Matrix out, Matrix in, Graph graph, const float* shares) {
  each_run(graph.rows, 4 * kRunRows, [=](int first, int end, int) {
    for (int i = first; i < end; ++i) {
      for (int c = 0; c < out.cols; c += kLanes) {
        Vec sum = {};
        for (int e = i * graph.k; e < (i + 1) * graph.k; ++e) {
          sum = fmadd(splat(shares[e]), load(in.row(graph.index[e]) + c), sum);
        }
        store(out.row(i) + c, sum);
      }
    }
  });
}

inline void CpuStream::interpolate_backward(Matrix in_gradient, Matrix gradient, Graph graph, ReverseGraph reverse,
                                            const float* shares) {
  each_run(in_gradient.rows, kRunRows, [=](int first, int end, int) {
    for (int j = first; j < end; ++j) {
      std::fill_n(in_gradient.row(j), in_gradient.cols, 0.0f);
      for (int at = reverse.starts[j]; at < reverse.starts[j + 1]; ++at) {
        const int e = reverse.edges[at];
        add_scaled(in_gradient.row(j), shares[e], gradient.row(e / graph.k), in_gradient.cols);
      }
    }
  });
}

}  // namespace polder::POLDER_TARGET
