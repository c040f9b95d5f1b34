// The suite's cases for matrix products.
#include "suite_rig.h"

namespace polder::suite {
namespace {

enum DenseOption { kTransposed = 1, kAccumulate = 2, kFull = 4, kBias = 8, kBiasRows = 16, kLeaky = 32, kMoments = 64 };

void check_dense(Device& device, Random& random, int rows, int inputs, int cols, int options) {
  const Table in = random.table(rows, inputs), weights = random.table(inputs, cols);
  const Table held = random.table(rows, cols), bias = random.table(3, cols);
  const float slope = options & kLeaky ? 0.2f : 1;
  Ints bias_row(rows);
  Table want = product(in, weights);
  for (int r = 0; r < rows; r++) {
    if (options & kBiasRows) bias_row[r] = random.below(bias.rows);
    for (int c = 0; c < cols; c++) {
      if (options & kBias) want(r, c) += bias(bias_row[r], c);
      if (options & kAccumulate) want(r, c) += held(r, c);
      if (want(r, c).value < 0) want(r, c).value *= slope;
    }
  }
  const double bound = options & kFull ? kFloatBound : device.product_bound;

  const auto run_from = [&](int first) {
    const int count = rows - first;
    Rig rig(device);
    Dense dense;
    dense.transposed = options & kTransposed;
    dense.accumulate = options & kAccumulate;
    dense.full_precision = options & kFull;
    dense.out = rig.matrix(held.slab(first, count), dense.accumulate ? Use::kInOut : Use::kOut, 2 * kColumnStep);
    dense.in = rig.matrix(in.slab(first, count));
    dense.weights = rig.matrix(dense.transposed ? transposed(weights) : weights);
    dense.slope = slope;
    if (options & kBias) dense.bias = rig.matrix(bias);
    if (options & kBiasRows) dense.bias_row = rig.ints(bias_row) + first;
    if (options & kMoments) dense.moments = rig.output<double>(2 * cols);
    rig.run([&](Stream& stream) { stream.dense(dense); });
    if (dense.moments && first == 0) {
      expect_close("moments", rig.read(dense.moments, 2 * cols), column_products(want, want), bound);
    }
    return rig.read(dense.out);
  };
  const Table got = run_from(0);
  expect_close("out", got, want, bound);
  const int tail = std::min(rows, 5);
  expect_same("out, without the rows before it,", run_from(rows - tail), got.slab(rows - tail, tail));
}

void check_weight_gradient(Device& device, Random& random, int rows, int inputs, int cols, bool full) {
  const Table in = random.table(rows, inputs), gradient = random.table(rows, cols);
  Rig rig(device);
  const Matrix out = rig.output(inputs, cols), x = rig.matrix(in), g = rig.matrix(gradient, Use::kIn, 0);
  rig.run([&](Stream& stream) { stream.weight_gradient(out, x, g, full); });
  expect_close("out", rig.read(out), product(transposed(in), gradient), full ? kFloatBound : device.product_bound);
}

enum class Spread { kUniform, kOneDirection, kFar, kHeavyTails, kTiny };

Table spread_rows(Spread spread, int rows, int cols, Random& random) {
  Table table = random.table(rows, cols);
  for (int r = 0; r < rows; r++) {
    const double place = random.real();
    for (int c = 0; c < cols; c++) {
      double x = table(r, c).value;
      if (spread == Spread::kOneDirection) x = place * (c % 5) + x / 50;
      if (spread == Spread::kFar) x = 100 + x / 1000;
      if (spread == Spread::kHeavyTails) x = std::pow(x, 9) / (std::fabs(place) + 0.02);
      if (spread == Spread::kTiny) x *= r % 2 ? 1e-12 : 1e-15;
      table(r, c) = float(x);
    }
  }
  return table;
}

void check_dense_max(Device& device, Random& random, Spread spread, const Ints& sizes, int inputs, int cols) {
  const Ints offsets = offsets_of(sizes);
  const int rows = offsets.back(), count = int(sizes.size());
  Table in = spread_rows(spread, rows, inputs, random), weights = random.table(inputs, cols);
  for (int i = 0; i < inputs && spread == Spread::kHeavyTails; i++) weights(i, 1) = 0, weights(i, 17) = i == 5;
  for (int r = 3; r < rows; r += 3) {  // repeated rows tie
    const int earlier = random.below(r);
    for (int c = 0; c < inputs; c++) in(r, c) = in(earlier, c);
  }
  const Table y = product(in, weights);

  Rig rig(device);
  const Matrix x = rig.matrix(in), w = rig.matrix(weights);
  const Matrix trained = rig.output(count, cols), inferred = rig.output(count, cols), alone = rig.output(1, cols);
  int32_t* winner = rig.output<int32_t>(size_t(count) * cols);
  double* moments = rig.output<double>(2 * cols);
  const Ints last_offsets = {0, sizes.back()};
  const Blocks blocks = rig.blocks(offsets), last = rig.blocks(last_offsets);
  rig.run([&](Stream& stream) {
    stream.dense_max(trained, winner, moments, x, w, blocks);
    stream.dense_max(inferred, nullptr, nullptr, x, w, blocks);
    stream.dense_max(alone, nullptr, nullptr, x.slab(offsets[count - 1], sizes.back()), w, last);
  });
  Ints winners = rig.read(winner, size_t(count) * cols);
  for (int b = 0; b < count; b++) {
    for (int c = 0; c < cols; c++) winners[b * cols + c] -= offsets[b];
    const Table candidates = y.slab(offsets[b], sizes[b]);
    expect_maxima(rig.read(trained).slab(b, 1), &winners[b * cols], candidates, device.product_bound);
    expect_maxima(rig.read(inferred).slab(b, 1), nullptr, candidates, device.product_bound);
  }
  expect_close("moments", rig.read(moments, 2 * cols), column_products(y, y), device.product_bound);
  expect_same("a block alone", rig.read(alone), rig.read(inferred).slab(count - 1, 1));
}

void check_dense_max_backward(Device& device, Random& random, const Ints& sizes, int inputs, int cols) {
  const Ints offsets = offsets_of(sizes);
  const int rows = offsets.back(), count = int(sizes.size());
  const Table in = random.table(rows, inputs), weights = random.table(inputs, cols);
  const Table gradient = random.table(count, cols);
  Table want_in = random.table(rows, inputs), want_weights = random.table(inputs, cols);
  Rig rig(device);
  const Matrix in_gradient = rig.matrix(want_in, Use::kInOut), weight_gradient = rig.matrix(want_weights, Use::kInOut);
  Ints winners;
  for (int b = 0; b < count; b++) {
    for (int c = 0; c < cols; c++) {
      const int r = offsets[b] + (c % 3 == 0 ? sizes[b] / 2 : random.below(sizes[b]));  // one row wins often
      winners.push_back(r);
      for (int i = 0; i < inputs; i++) {
        want_in(r, i) += gradient(b, c) * weights(i, c);
        want_weights(i, c) += gradient(b, c) * in(r, i);
      }
    }
  }
  const Matrix g = rig.matrix(gradient), x = rig.matrix(in, Use::kIn, 0), w = rig.matrix(weights, Use::kIn, 0);
  const int32_t* winner = rig.ints(winners);
  rig.run([&](Stream& stream) { stream.dense_max_backward(in_gradient, weight_gradient, g, winner, x, w); });
  expect_close("in_gradient", rig.read(in_gradient), want_in);
  expect_close("weight_gradient", rig.read(weight_gradient), want_weights);
}

}  // namespace

void add_dense_cases(Cases& cases) {
  const int products[][4] = {
      {1, 16, 16, 0},
      {33, 48, 32, 0},
      {3, 1040, 48, kBias},
      {131, 16, 128, kMoments},
      {77, 192, 144, kBias | kBiasRows | kLeaky},
      {259, 48, 80, kBias | kBiasRows | kMoments},
      {130, 256, 16, kBias | kFull},
      {67, 80, 48, kTransposed},
      {67, 32, 272, kTransposed | kAccumulate | kFull},
      {45, 64, 64, kAccumulate | kBias | kLeaky},
      {45, 64, 32, kLeaky},
      {9001, 16, 16, kAccumulate | kMoments},
      {8201, 16, 32, kAccumulate},
  };
  for (const auto& p : products) {
    cases.add("dense", {p[0], p[1], p[2], p[3]},
              [=](Device& d, Random& r) { check_dense(d, r, p[0], p[1], p[2], p[3]); });
  }
  const int gradients[][4] = {{1, 16, 16, 0}, {5, 272, 48, 1}, {333, 48, 144, 0}, {333, 64, 64, 1}, {4999, 16, 32, 0}};
  for (const auto& p : gradients) {
    cases.add("weight_gradient", {p[0], p[1], p[2], p[3]},
              [=](Device& d, Random& r) { check_weight_gradient(d, r, p[0], p[1], p[2], p[3]); });
  }
  const auto add_pooling = [&](const Ints& sizes, int inputs, int cols) {
    cases.add("dense_max", {inputs, cols},
              [=](Device& d, Random& r) { check_dense_max(d, r, Spread::kUniform, sizes, inputs, cols); });
    cases.add("dense_max_backward", {inputs, cols},
              [=](Device& d, Random& r) { check_dense_max_backward(d, r, sizes, inputs, cols); });
  };
  add_pooling({1}, 16, 16);
  add_pooling({129, 1, 2, 37}, 192, 144);
  add_pooling({5, 1100, 128, 70}, 48, 32);
  // Alone, the last block is large enough for the CPU's shortlists. In its batch it is not.
  for (Spread spread : {Spread::kUniform, Spread::kOneDirection, Spread::kFar, Spread::kHeavyTails, Spread::kTiny}) {
    const int cols = spread == Spread::kHeavyTails ? 112 : 128;
    cases.add("dense_max large", {int(spread), cols},
              [=](Device& d, Random& r) { check_dense_max(d, r, spread, {1, 803}, 64, cols); });
  }
  add_pooling({1500, 90}, 64, 64);
  add_pooling({9, 20}, 16, 1040);
}

}  // namespace polder::suite
