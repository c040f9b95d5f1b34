// The suite's cases for operations over a graph's edges. The float64 versions spell every edge out.
#include "suite_rig.h"

namespace polder::suite {
namespace {

// A graph with repeated neighbours, rows that no edge ends in, and a hub in each block.
struct TestGraph {
  int rows, targets, k;
  Ints offsets, index, starts, edges;

  // With `extra_targets` the graph is one block, whose edges end in another set of rows.
  TestGraph(Random& random, const Ints& sizes, int k, int extra_targets = 0) : k(k), offsets(offsets_of(sizes)) {
    rows = offsets.back(), targets = rows + extra_targets;
    for (size_t b = 0; b < sizes.size(); b++) {
      const int span = sizes[b] + extra_targets;
      for (int e = 0; e < sizes[b] * k; e++) {
        index.push_back(offsets[b] + (random.below(4) == 0 ? span / 3 : random.below(span - span / 8)));
      }
    }
    std::vector<Ints> ending(targets);
    for (int e = 0; e < count(); e++) ending[index[e]].push_back(e);
    for (const Ints& list : ending) {
      starts.push_back(int(edges.size()));
      edges.insert(edges.end(), list.begin(), list.end());
    }
    starts.push_back(count());
  }

  int count() const { return rows * k; }
  Graph forward(Rig& rig) const { return {rig.ints(index), rows, k}; }
  ReverseGraph reverse(Rig& rig) const { return {rig.ints(starts), rig.ints(edges)}; }

  // z = P[j] + Q[i], one row for each edge.
  Table values(const Table& projected) const {
    Table z(count(), projected.cols / 2);
    for (int e = 0; e < z.rows; e++) {
      for (int c = 0; c < z.cols; c++) z(e, c) = projected(index[e], c) + projected(e / k, z.cols + c);
    }
    return z;
  }

  // [R | S] of a table with one row for each edge.
  Table sums(const Table& per_edge) const {
    Table out(rows, 2 * per_edge.cols);
    for (int e = 0; e < per_edge.rows; e++) {
      for (int c = 0; c < per_edge.cols; c++) {
        out(index[e], c) += per_edge(e, c);
        out(e / k, per_edge.cols + c) += per_edge(e, c);
      }
    }
    return out;
  }
};

struct EdgeShape {
  Ints sizes;
  int k, width, outputs;  // 0 outputs means no weights
  bool folded = false;    // whether the inner activation lacks a scale and a shift, as at inference
};

// An EdgeConv's inputs, in the rig and as tables, and each edge's h = inner(z) and y.
struct TestEdges {
  TestGraph graph;
  Table projected, weights, h, slopes, y;
  Edges edges;

  TestEdges(Rig& rig, Random& random, const EdgeShape& shape) : graph(random, shape.sizes, shape.k) {
    projected = random.grid(graph.rows, 2 * shape.width, 512);
    edges = {rig.matrix(projected), graph.forward(rig), rig.blocks(graph.offsets)};
    y = h = slopes = graph.values(projected);
    if (shape.outputs == 0) return;

    const Table scale = random.grid(1, shape.width, 16), shift = random.grid(1, shape.width, 16);
    weights = random.table(shape.width, shape.outputs);
    edges.weights = rig.matrix(weights);
    if (!shape.folded) edges.inner = {rig.floats(scale), rig.floats(shift)};
    edges.inner.slope = 0.2f;
    for (int e = 0; e < h.rows; e++) {
      for (int c = 0; c < h.cols; c++) {
        const Exact u = shape.folded ? h(e, c) : scale(0, c) * h(e, c) + shift(0, c);
        slopes(e, c) = u.value > 0 ? 1.0 : edges.inner.slope;
        h(e, c) = u * slopes(e, c);
      }
    }
    y = product(h, weights);
  }
};

void check_edge_max(Device& device, Random& random, const EdgeShape& shape) {
  Rig rig(device);
  const TestEdges in(rig, random, shape);
  const int rows = in.graph.rows, cols = in.y.cols, k = shape.k;
  const Matrix trained = rig.output(rows, cols), inferred = rig.output(rows, cols);
  uint8_t* winner = rig.output<uint8_t>(size_t(rows) * cols);
  double* moments = rig.output<double>(2 * cols);

  const int first = rows - shape.sizes.back(), last_rows = shape.sizes.back();
  const Ints last_offsets = {0, last_rows};
  Ints last_index(in.graph.index.begin() + first * k, in.graph.index.end());
  for (int32_t& j : last_index) j -= first;
  const Edges last{in.edges.projected.slab(first, last_rows),
                   {rig.ints(last_index), last_rows, k},
                   rig.blocks(last_offsets),
                   in.edges.inner,
                   in.edges.weights};
  const Matrix alone = rig.output(last_rows, cols);

  rig.run([&](Stream& stream) {
    stream.edge_max(trained, winner, moments, in.edges);
    stream.edge_max(inferred, nullptr, nullptr, in.edges);
    stream.edge_max(alone, nullptr, nullptr, last);
  });
  const double bound = shape.outputs ? device.product_bound : kFloatBound;
  const Table got_trained = rig.read(trained), got_inferred = rig.read(inferred);
  const Ints winners = rig.read(winner, size_t(rows) * cols);
  for (int i = 0; i < rows; i++) {
    const Table candidates = in.y.slab(i * k, k);
    expect_maxima(got_trained.slab(i, 1), &winners[i * cols], candidates, bound);
    expect_maxima(got_inferred.slab(i, 1), nullptr, candidates, bound);
  }
  expect_close("moments", rig.read(moments, 2 * cols), column_products(in.y, in.y), bound);
  expect_same("a block alone", rig.read(alone), got_inferred.slab(first, last_rows));
}

void check_edge_max_backward(Device& device, Random& random, const EdgeShape& shape) {
  Rig rig(device);
  const TestEdges in(rig, random, shape);
  const int rows = in.graph.rows, cols = in.y.cols, width = shape.width;
  const Table sparse = random.table(rows, cols);
  Ints winners(size_t(rows) * cols);
  Table dy(in.y.rows, cols);
  for (int i = 0; i < rows; i++) {
    for (int c = 0; c < cols; c++) {
      const int slot = winners[i * cols + c] = random.below(shape.k);
      dy(i * shape.k + slot, c) = sparse(i, c);
    }
  }
  EdgeGradient gradient{rig.matrix(sparse), rig.bytes(winners)};
  EdgeWeightSums weight_sums;
  Table du = dy;
  if (shape.outputs) {
    const Table mix = random.table(width, width), offset = random.table(1, width), mixed = product(in.h, mix);
    gradient.mix = rig.matrix(mix), gradient.offset = rig.floats(offset);
    weight_sums = {rig.output(width, cols), rig.output(width, width), rig.output<double>(width)};
    du = product(dy, transposed(in.weights));
    for (int e = 0; e < du.rows; e++) {
      for (int c = 0; c < width; c++) du(e, c) = (du(e, c) + mixed(e, c) + offset(0, c)) * in.slopes(e, c);
    }
  }
  const Matrix sums = rig.output(rows, 2 * width);
  const ReverseGraph reverse = in.graph.reverse(rig);
  rig.run([&](Stream& stream) { stream.edge_max_backward(sums, weight_sums, gradient, in.edges, reverse); });

  const double bound = shape.outputs ? device.product_bound : kFloatBound;
  expect_close("sums", rig.read(sums), in.graph.sums(du), bound);
  if (!shape.outputs) return;
  Table total = column_products(in.h, in.h);
  total.cols = width;
  expect_close("the sparse sum", rig.read(weight_sums.sparse), product(transposed(in.h), dy), bound);
  expect_close("gram", rig.read(weight_sums.gram), product(transposed(in.h), in.h), bound);
  expect_close("total", rig.read(weight_sums.total, width), total, bound);
}

void check_edge_moments(Device& device, Random& random, const EdgeShape& shape) {
  Rig rig(device);
  const TestEdges in(rig, random, shape);
  double* moments = rig.output<double>(2 * shape.width);
  rig.run([&](Stream& stream) { stream.edge_moments(moments, in.edges.projected, in.edges.graph); });
  expect_close("moments", rig.read(moments, 2 * shape.width), column_products(in.y, in.y));
}

void check_edge_norm_backward(Device& device, Random& random, const EdgeShape& shape) {
  Rig rig(device);
  const TestEdges in(rig, random, shape);
  const Table norm = random.table(3, shape.width), held = random.table(in.graph.rows, 2 * shape.width);
  Table dz = in.y;
  for (int e = 0; e < dz.rows; e++) {
    for (int c = 0; c < dz.cols; c++) dz(e, c) = norm(1, c) + norm(2, c) * dz(e, c);
  }
  Table want = in.graph.sums(dz);
  for (int r = 0; r < want.rows; r++) {
    for (int c = 0; c < want.cols; c++) want(r, c) += norm(0, c % shape.width) * held(r, c);
  }
  const Matrix sums = rig.matrix(held, Use::kInOut, 0), n = rig.matrix(norm);
  const ReverseGraph reverse = in.graph.reverse(rig);
  rig.run([&](Stream& stream) {
    stream.edge_norm_backward(sums, in.edges.projected, in.edges.graph, reverse, {n.row(0), n.row(1), n.row(2)});
  });
  expect_close("sums", rig.read(sums), want);
}

void check_reverse_graph(Device& device, Random& random, int rows, int k, int extra_targets) {
  const TestGraph graph(random, {rows}, k, extra_targets);
  Rig rig(device);
  const Graph forward = graph.forward(rig);
  const ReverseGraph out{rig.output<int32_t>(graph.starts.size()), rig.output<int32_t>(graph.count())};
  rig.run([&](Stream& stream) { stream.reverse_graph(out, forward, graph.targets); });
  if (rig.read(out.starts, graph.starts.size()) != graph.starts) fail("starts are wrong");
  if (rig.read(out.edges, graph.count()) != graph.edges) fail("edges are wrong");
}

void check_edge_features(Device& device, Random& random, int rows, int k, int cols) {
  const TestGraph graph(random, {rows}, k);
  const Table in = random.table(rows, cols), gradient = random.table(graph.count(), 2 * cols);
  Table want(graph.count(), 2 * cols), want_gradient(rows, cols);
  for (int e = 0; e < graph.count(); e++) {
    const int i = e / k, j = graph.index[e];
    for (int c = 0; c < cols; c++) {
      want(e, c) = in(j, c) + in(i, c) * -1.0;
      want(e, cols + c) = in(i, c);
      want_gradient(j, c) += gradient(e, c);
      want_gradient(i, c) += gradient(e, cols + c) + gradient(e, c) * -1.0;
    }
  }
  Rig rig(device);
  const Matrix x = rig.matrix(in, Use::kIn, 1, 3), out = rig.output(want.rows, want.cols, 3, 1);
  const Matrix g = rig.matrix(gradient, Use::kIn, 0, 1), in_gradient = rig.output(rows, cols, 2, 1);
  const Graph forward = graph.forward(rig);
  const ReverseGraph reverse = graph.reverse(rig);
  rig.run([&](Stream& stream) {
    stream.edge_features(out, x, forward);
    stream.edge_features_backward(in_gradient, g, forward, reverse);
  });
  expect_close("out", rig.read(out), want);
  expect_close("in_gradient", rig.read(in_gradient), want_gradient);
}

void check_interpolate(Device& device, Random& random, int rows, int k, int extra_targets) {
  const TestGraph graph(random, {rows}, k, extra_targets);
  const int cols = 16 * k;
  const Table in = random.table(graph.targets, cols), gradient = random.table(rows, cols);
  const Table shares = random.table(graph.count(), 1);
  Table want(rows, cols), want_gradient(graph.targets, cols);
  for (int e = 0; e < graph.count(); e++) {
    for (int c = 0; c < cols; c++) {
      want(e / k, c) += shares(e, 0) * in(graph.index[e], c);
      want_gradient(graph.index[e], c) += shares(e, 0) * gradient(e / k, c);
    }
  }
  Rig rig(device);
  const Matrix x = rig.matrix(in), out = rig.output(rows, cols);
  const Matrix g = rig.matrix(gradient), in_gradient = rig.output(graph.targets, cols);
  const Graph forward = graph.forward(rig);
  const ReverseGraph reverse = graph.reverse(rig);
  const float* s = rig.floats(shares);
  rig.run([&](Stream& stream) {
    stream.interpolate(out, x, forward, s);
    stream.interpolate_backward(in_gradient, g, forward, reverse, s);
  });
  expect_close("out", rig.read(out), want);
  expect_close("in_gradient", rig.read(in_gradient), want_gradient);
}

}  // namespace

void add_edge_cases(Cases& cases) {
  const auto add_graph = [&](const char* name, void (*check)(Device&, Random&, int, int, int), int a, int b, int c) {
    cases.add(name, {a, b, c}, [=](Device& device, Random& random) { check(device, random, a, b, c); });
  };
  add_graph("reverse_graph", check_reverse_graph, 1, 1, 0);
  add_graph("reverse_graph", check_reverse_graph, 131, 64, 0);
  add_graph("reverse_graph", check_reverse_graph, 1301, 20, 0);
  add_graph("reverse_graph", check_reverse_graph, 700, 3, -695);
  add_graph("reverse_graph", check_reverse_graph, 90, 4, 70000);
  add_graph("edge_features", check_edge_features, 1, 1, 1);
  add_graph("edge_features", check_edge_features, 53, 20, 9);
  add_graph("edge_features", check_edge_features, 11, 64, 67);
  add_graph("interpolate", check_interpolate, 1, 1, 0);
  add_graph("interpolate", check_interpolate, 301, 3, -260);
  add_graph("interpolate", check_interpolate, 21, 17, 50);

  const EdgeShape shapes[] = {
      {{1}, 1, 16, 0},        {{70, 1, 33}, 20, 64, 0},  {{9, 14}, 64, 256, 0},        {{1031, 7}, 3, 48, 0},
      {{1}, 1, 16, 16},       {{70, 1, 33}, 20, 64, 64}, {{37, 18}, 15, 64, 64, true}, {{5, 12}, 64, 32, 48},
      {{21, 14}, 25, 80, 32}, {{7, 3}, 7, 256, 144},     {{6, 13}, 5, 128, 256, true}, {{1031, 7}, 2, 16, 32},
  };
  for (const EdgeShape& shape : shapes) {
    const auto add = [&](const char* name, void (*check)(Device&, Random&, const EdgeShape&)) {
      cases.add(name, {shape.k, shape.width, shape.outputs},
                [=](Device& device, Random& random) { check(device, random, shape); });
    };
    add("edge_max", check_edge_max);
    add("edge_max_backward", check_edge_max_backward);
    if (shape.outputs) continue;
    add("edge_moments", check_edge_moments);
    add("edge_norm_backward", check_edge_norm_backward);
  }
}

}  // namespace polder::suite
