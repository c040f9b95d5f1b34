// Batch norm's affine step, the leaky activation and dropout, forward and backward.
#include "rows.cuh"
#include "stream.cuh"

namespace polder::cuda {
namespace {

POLDER_DEVICE Quad affine(const Activation& activation, Quad y, int col) {
  return mul_add(load_or(activation.scale, col, 1), y, load_or(activation.shift, col, 0));
}

POLDER_DEVICE Quad drop(const Activation& activation, Quad values, int row, int col) {
  if (activation.dropout == 0) return values;
  const float gain = 1 / (1 - activation.dropout);
#pragma unroll
  for (int i = 0; i < 4; i++) {
    values[i] = dropout_keeps(activation.seed, row, col + i, activation.dropout) ? values[i] * gain : 0;
  }
  return values;
}

struct Zero {
  Matrix out;

  POLDER_DEVICE void operator()(int row, int col) const { store(out.row(row) + col, all(0)); }
};

struct Activate {
  Matrix out, in;
  Activation activation;

  POLDER_DEVICE void operator()(int row, int col) const {
    const Quad u = affine(activation, load(in.row(row) + col), col);
    store(out.row(row) + col, drop(activation, leaky(u, activation.slope), row, col));
  }
};

struct ActivateBackward {
  Matrix gradient, outputs;
  Activation activation;

  POLDER_DEVICE void operator()(int row, int col, Quad& sum, Quad& products) const {
    const Quad y = load(outputs.row(row) + col), u = affine(activation, y, col);
    Quad du = drop(activation, load(gradient.row(row) + col), row, col);
#pragma unroll
    for (int i = 0; i < 4; i++) du[i] *= u[i] > 0 ? 1 : activation.slope;
    store(gradient.row(row) + col, du);
    sum = sum + du;
    products = mul_add(du, y, products);
  }
};

struct NormBackward {
  Matrix gradient, y;
  NormGradient norm;

  POLDER_DEVICE void operator()(int row, int col) const {
    const Quad dense = mul_add(load(norm.tilt + col), load(y.row(row) + col), load(norm.offset + col));
    store(gradient.row(row) + col, mul_add(load(norm.scale + col), load(gradient.row(row) + col), dense));
  }
};

}  // namespace

void CudaStream::zero(Matrix out) {
  if (!arena.dry()) for_each_cell(queue_, out.rows, out.cols, Zero{out});
}

void CudaStream::activate(Matrix out, Matrix in, const Activation& activation) {
  if (!arena.dry()) for_each_cell(queue_, out.rows, out.cols, Activate{out, in, activation});
}

void CudaStream::activate_backward(Matrix gradient, double* sums, Matrix y, const Activation& activation) {
  sum_columns(queue_, arena, sums, y.rows, y.cols, ActivateBackward{gradient, y, activation});
}

void CudaStream::norm_backward(Matrix gradient, Matrix y, NormGradient norm) {
  if (!arena.dry()) for_each_cell(queue_, y.rows, y.cols, NormBackward{gradient, y, norm});
}

}  // namespace polder::cuda
