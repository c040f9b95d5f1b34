// The suite's cases for operations that go through a matrix row by row.
#include "suite_rig.h"

namespace polder::suite {
namespace {

void check_copy(Device& device, Random& random, int rows, int cols) {
  const Table want = random.table(rows, cols);
  const int pitch = cols + 2;
  std::vector<float> sent(size_t(rows) * pitch), received(sent.size());
  for (int i = 0; i < rows * cols; i++) sent[i / cols * pitch + i % cols] = float(want.cells[i].value);
  Rig rig(device);
  const Matrix out = rig.output(rows, cols, 5, 1);
  rig.run([&](Stream& stream) {
    std::vector<float> reused = sent;
    const size_t f = sizeof(float);
    stream.copy(Direction::kToDevice, out.data, out.stride * f, reused.data(), pitch * f, cols * f, rows);
    std::fill(reused.begin(), reused.end(), NAN);
    stream.copy(Direction::kToHost, received.data(), pitch * f, out.data, out.stride * f, cols * f, rows);
  });
  expect_same("the copy", rig.read(out), want);
  if (received != sent) fail("the copy came back changed");
}

// Many large uploads from one buffer with no wait between them, which a back end that stages them must keep apart.
void check_queued_copies(Device& device, Random&, int rows, int cols) {
  Rig rig(device);
  int32_t* out = rig.output<int32_t>(size_t(rows) * cols);
  rig.run([&](Stream& stream) {
    const size_t bytes = cols * sizeof(int32_t);
    Ints row;
    for (int r = 0; r < rows; r++) {
      row.assign(cols, r);
      stream.copy(Direction::kToDevice, out + size_t(r) * cols, bytes, row.data(), bytes, bytes, 1);
    }
  });
  const Ints got = rig.read(out, size_t(rows) * cols);
  for (size_t i = 0; i < got.size(); i++) {
    if (got[i] != int(i / cols)) fail("upload %d holds another's values", int(i / cols));
  }
}

void check_zero(Device& device, Random&, int rows, int cols) {
  Rig rig(device);
  const Matrix out = rig.output(rows, cols);
  rig.run([&](Stream& stream) { stream.zero(out); });
  expect_same("out", rig.read(out), Table(rows, cols));
}

void check_block_sums(Device& device, Random& random, int rows, int cols) {
  const Ints offsets = offsets_of({3, rows, 1, rows / 2 + 1});
  const Table in = random.table(offsets.back(), cols);
  Table want(4, cols);
  for (int b = 0; b < want.rows; b++) {
    for (int r = offsets[b]; r < offsets[b + 1]; r++) {
      for (int c = 0; c < cols; c++) want(b, c) += in(r, c);
    }
  }
  Rig rig(device);
  const Matrix out = rig.output(want.rows, cols), x = rig.matrix(in);
  const Blocks blocks = rig.blocks(offsets);
  rig.run([&](Stream& stream) { stream.block_sums(out, x, blocks); });
  expect_close("out", rig.read(out), want);
}

void check_column_products(Device& device, Random& random, int rows, int cols) {
  const Table a = random.table(rows, cols), b = random.table(rows, cols);
  Rig rig(device);
  const Matrix x = rig.matrix(a), y = rig.matrix(b, Use::kIn, 0);
  double* sums = rig.output<double>(2 * cols);
  rig.run([&](Stream& stream) { stream.column_products(sums, x, y); });
  expect_close("sums", rig.read(sums, 2 * cols), column_products(a, b));
}

// Forward and backward. A plain activation has no scale, shift or dropout, and runs in place.
void check_activation(Device& device, Random& random, int rows, int cols, bool plain) {
  const Table y = random.grid(rows, cols, 64), gradient = random.table(rows, cols);
  const Table scale = random.grid(1, cols, 8), shift = random.grid(1, cols, 8);
  Rig rig(device);
  Activation activation;
  if (!plain) activation = {rig.floats(scale), rig.floats(shift), 0.2f, 0.3f, 77};
  if (plain) activation.slope = 0;

  Table want(rows, cols), want_gradient(rows, cols);
  for (int r = 0; r < rows; r++) {
    for (int c = 0; c < cols; c++) {
      const Exact u = plain ? y(r, c) : scale(0, c) * y(r, c) + shift(0, c);
      const bool kept = dropout_keeps(activation.seed, r, c, activation.dropout);
      const double factor = kept ? (u.value > 0 ? 1.0 : activation.slope) / (1.0 - activation.dropout) : 0;
      want(r, c) = u * factor;
      want_gradient(r, c) = gradient(r, c) * factor;
    }
  }
  const Matrix in = rig.matrix(y), out = plain ? rig.matrix(y, Use::kInOut) : rig.output(rows, cols);
  const Matrix du = rig.matrix(gradient, Use::kInOut, 0);
  double* sums = rig.output<double>(2 * cols);
  rig.run([&](Stream& stream) {
    stream.activate(out, plain ? out : in, activation);
    stream.activate_backward(du, sums, in, activation);
  });
  expect_close("out", rig.read(out), want);
  expect_close("gradient", rig.read(du), want_gradient);
  expect_close("sums", rig.read(sums, 2 * cols), column_products(want_gradient, y));
}

void check_norm_backward(Device& device, Random& random, int rows, int cols) {
  const Table y = random.table(rows, cols), du = random.table(rows, cols), norm = random.table(3, cols);
  Table want(rows, cols);
  for (int r = 0; r < rows; r++) {
    for (int c = 0; c < cols; c++) want(r, c) = norm(0, c) * du(r, c) + norm(1, c) + norm(2, c) * y(r, c);
  }
  Rig rig(device);
  const Matrix gradient = rig.matrix(du, Use::kInOut), in = rig.matrix(y, Use::kIn, 0), n = rig.matrix(norm);
  rig.run([&](Stream& stream) { stream.norm_backward(gradient, in, {n.row(0), n.row(1), n.row(2)}); });
  expect_close("gradient", rig.read(gradient), want);
}

// `spread` scales the logits: a wide one overflows a softmax that does not subtract the largest.
void check_loss(Device& device, Random& random, int rows, int classes, int spread, float smoothing) {
  const int cols = (classes + kColumnStep - 1) / kColumnStep * kColumnStep;
  const float scale = 0.37f;
  Table logits = random.grid(rows, cols, 1024), weights = random.grid(1, classes, 8);
  for (Exact& logit : logits.cells) logit = logit.value * spread;
  for (Exact& weight : weights.cells) weight = weight.value + 1;
  Ints labels(rows);
  Table want(rows, cols), want_total(1, 1);
  for (int r = 0; r < rows; r++) {
    labels[r] = r % 5 == 3 ? -1 : random.below(classes);
    if (labels[r] < 0) continue;
    const auto target = [&](int c) {
      return scale * weights(0, c).value * ((c == labels[r]) * (1.0 - smoothing) + double(smoothing) / classes);
    };
    double partition = 0, targets = 0;
    for (int c = 0; c < classes; c++) partition += std::exp(logits(r, c).value), targets += target(c);
    for (int c = 0; c < classes; c++) {
      const double surprise = std::log(partition) - logits(r, c).value;
      want_total(0, 0) += Exact(target(c) * surprise, target(c) * (1 + surprise));
      want(r, c) = {targets * std::exp(-surprise) - target(c), targets};
    }
  }
  Rig rig(device);
  const Matrix gradient = rig.output(rows, cols), in = rig.matrix(logits);
  const Loss loss{rig.ints(labels), rig.floats(weights), classes, smoothing, scale};
  double* total = rig.output<double>(1);
  rig.run([&](Stream& stream) { stream.loss(total, gradient, in, loss); });
  expect_close("total", rig.read(total, 1), want_total);
  expect_close("gradient", rig.read(gradient), want);
}

}  // namespace

void add_row_cases(Cases& cases) {
  const auto add = [&](const char* name, void (*check)(Device&, Random&, int, int), int rows, int cols) {
    cases.add(name, {rows, cols}, [=](Device& device, Random& random) { check(device, random, rows, cols); });
  };
  add("copy", check_copy, 1, 1);
  add("copy", check_copy, 37, 9);
  add("copy", check_copy, 151, 1001);
  add("copy queued", check_queued_copies, 19, 66000);
  const int shapes[][2] = {{1, 16}, {77, 80}, {1031, 48}, {19, 1040}};
  for (const auto& [rows, cols] : shapes) {
    add("zero", check_zero, rows, cols);
    add("block_sums", check_block_sums, rows, cols);
    add("column_products", check_column_products, rows, cols);
    add("norm_backward", check_norm_backward, rows, cols);
    add("activate", [](Device& d, Random& r, int n, int c) { check_activation(d, r, n, c, false); }, rows, cols);
  }
  add("activate plain", [](Device& d, Random& r, int n, int c) { check_activation(d, r, n, c, true); }, 45, 32);
  cases.add("loss", {1, 2}, [](Device& d, Random& r) { check_loss(d, r, 1, 2, 1, 0); });
  cases.add("loss smoothed", {1301, 4}, [](Device& d, Random& r) { check_loss(d, r, 1301, 4, 4, 0.2f); });
  cases.add("loss wide", {70, 37}, [](Device& d, Random& r) { check_loss(d, r, 70, 37, 128, 0.1f); });
}

}  // namespace polder::suite
