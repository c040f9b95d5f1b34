// Operations that gather along a graph's edges and multiply no matrices. A thread owns a few columns of one
// row, and a backward pass gathers along the reverse graph, so nothing is scattered.
#include "rows.cuh"
#include "stream.cuh"

namespace polder::cuda {
namespace {

// Calls visit(slot, row) for each of a row's neighbours, with several loads in flight.
template <class Visit>
POLDER_DEVICE void for_each_neighbour(Graph graph, int row, Visit visit) {
  const int32_t* index = graph.index + int64_t(row) * graph.k;
#pragma unroll 4
  for (int slot = 0; slot < graph.k; slot++) visit(slot, index[slot]);
}

// The largest z = P[j] + Q[i] when kMax, and the winners and moments when kMoments.
template <bool kMax, bool kMoments>
struct ScanEdges {
  Matrix projected;
  Graph graph;
  Matrix out = {};
  uint8_t* winner = nullptr;

  POLDER_DEVICE void operator()(int row, int col, Quad& sum, Quad& squares) const {
    const Quad q = load(projected.row(row) + projected.cols / 2 + col);
    Quad best = all(-INFINITY);
    Winners winners = {};
    for_each_neighbour(graph, row, [&](int slot, int j) {
      const Quad z = load(projected.row(j) + col) + q;
      keep_largest<kMoments>(best, winners, z, slot);
      sum = sum + z;
      squares = mul_add(z, z, squares);
    });
    if (kMax) store(out.row(row) + col, best);
    if (kMax && kMoments) winners.store(winner + int64_t(row) * out.cols + col);
  }

  POLDER_DEVICE void operator()(int row, int col) const {
    Quad unused = all(0);
    (*this)(row, col, unused, unused);
  }
};

struct GatherWins {
  Matrix sums, sparse;
  const uint8_t* winner;
  ReverseGraph reverse;
  int k;

  POLDER_DEVICE void operator()(int row, int col) const {
    const Quad won = sum_incoming<Quad>(reverse, row, [&](int edge) {
      const int i = edge / k;
      const Winners winners = Winners::load(winner + int64_t(i) * sparse.cols + col);
      return winners.share(edge - i * k, load(sparse.row(i) + col));
    });
    store(sums.row(row) + col, won);
    store(sums.row(row) + sparse.cols + col, load(sparse.row(row) + col));
  }
};

struct EdgeNormBackward {
  Matrix sums, projected;
  Graph graph;
  ReverseGraph reverse;
  NormGradient norm;

  POLDER_DEVICE void operator()(int row, int col) const {
    const int width = projected.cols / 2;
    const Quad p = load(projected.row(row) + col), q = load(projected.row(row) + width + col);
    const Quad offset = load(norm.offset + col), tilt = load(norm.tilt + col), scale = load(norm.scale + col);
    const Quad incoming = sum_incoming<Quad>(reverse, row, [&](int edge) {
      return mul_add(tilt, p + load(projected.row(edge / graph.k) + width + col), offset);
    });
    Quad outgoing = all(0);
    for_each_neighbour(
        graph, row, [&](int, int j) { outgoing = outgoing + mul_add(tilt, load(projected.row(j) + col) + q, offset); });
    float* r = sums.row(row) + col;
    store(r, mul_add(scale, load(r), incoming));
    store(r + width, mul_add(scale, load(r + width), outgoing));
  }
};

struct EdgeFeatures {
  Matrix out, in;
  Graph graph;

  POLDER_DEVICE void operator()(int edge, int col) const {
    const float centre = in.row(edge / graph.k)[col];
    out.row(edge)[col] = in.row(graph.index[edge])[col] - centre;
    out.row(edge)[in.cols + col] = centre;
  }
};

struct EdgeFeaturesBackward {
  Matrix in_gradient, out_gradient;
  ReverseGraph reverse;
  int k;

  POLDER_DEVICE void operator()(int row, int col) const {
    float sum = sum_incoming<float>(reverse, row, [&](int edge) { return out_gradient.row(edge)[col]; });
#pragma unroll 4
    for (int edge = row * k; edge < (row + 1) * k; edge++) {
      sum += out_gradient.row(edge)[in_gradient.cols + col] - out_gradient.row(edge)[col];
    }
    in_gradient.row(row)[col] = sum;
  }
};

struct Interpolate {
  Matrix out, in;
  Graph graph;
  const float* shares;

  POLDER_DEVICE void operator()(int row, int col) const {
    Quad sum = all(0);
    for_each_neighbour(graph, row, [&](int slot, int j) {
      sum = mul_add(all(shares[int64_t(row) * graph.k + slot]), load(in.row(j) + col), sum);
    });
    store(out.row(row) + col, sum);
  }
};

struct InterpolateBackward {
  Matrix in_gradient, out_gradient;
  ReverseGraph reverse;
  int k;
  const float* shares;

  POLDER_DEVICE void operator()(int row, int col) const {
    store(in_gradient.row(row) + col, sum_incoming<Quad>(reverse, row, [&](int edge) {
            return all(shares[edge]) * load(out_gradient.row(edge / k) + col);
          }));
  }
};

}  // namespace

void CudaStream::edge_moments(double* moments, Matrix projected, Graph graph) {
  sum_columns(queue_, arena, moments, graph.rows, projected.cols / 2, ScanEdges<false, true>{projected, graph});
}

void CudaStream::edge_max(Matrix out, uint8_t* winner, double* moments, const Edges& edges) {
  if (edges.weights.data) return edge_layer(out, winner, moments, edges);
  if (winner) {
    sum_columns(queue_, arena, moments, out.rows, out.cols,
                ScanEdges<true, true>{edges.projected, edges.graph, out, winner});
  } else if (!arena.dry()) {
    for_each_cell(queue_, out.rows, out.cols, ScanEdges<true, false>{edges.projected, edges.graph, out});
  }
}

void CudaStream::edge_max_backward(Matrix sums, EdgeWeightSums weight_sums, const EdgeGradient& gradient,
                                   const Edges& edges, ReverseGraph reverse) {
  if (edges.weights.data) return edge_layer_backward(sums, weight_sums, gradient, edges, reverse);
  if (arena.dry()) return;
  for_each_cell(queue_, sums.rows, sums.cols / 2,
                GatherWins{sums, gradient.sparse, gradient.winner, reverse, edges.graph.k});
}

void CudaStream::edge_norm_backward(Matrix sums, Matrix projected, Graph graph, ReverseGraph reverse,
                                    NormGradient norm) {
  if (arena.dry()) return;
  for_each_cell(queue_, sums.rows, sums.cols / 2, EdgeNormBackward{sums, projected, graph, reverse, norm});
}

void CudaStream::edge_features(Matrix out, Matrix in, Graph graph) {
  if (!arena.dry()) for_each_cell<1>(queue_, out.rows, in.cols, EdgeFeatures{out, in, graph});
}

void CudaStream::edge_features_backward(Matrix in_gradient, Matrix out_gradient, Graph graph, ReverseGraph reverse) {
  if (arena.dry()) return;
  for_each_cell<1>(queue_, in_gradient.rows, in_gradient.cols,
                   EdgeFeaturesBackward{in_gradient, out_gradient, reverse, graph.k});
}

void CudaStream::interpolate(Matrix out, Matrix in, Graph graph, const float* shares) {
  if (!arena.dry()) for_each_cell(queue_, graph.rows, out.cols, Interpolate{out, in, graph, shares});
}

void CudaStream::interpolate_backward(Matrix in_gradient, Matrix out_gradient, Graph graph, ReverseGraph reverse,
                                      const float* shares) {
  if (arena.dry()) return;
  for_each_cell(queue_, in_gradient.rows, in_gradient.cols,
                InterpolateBackward{in_gradient, out_gradient, reverse, graph.k, shares});
}

}  // namespace polder::cuda
