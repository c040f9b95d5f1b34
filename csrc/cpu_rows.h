// Operations that pass once over their rows: copies, activations, batch norm's sums and the loss.
#pragma once

#include "cpu_tile.h"

namespace polder::POLDER_TARGET {

constexpr int kRunRows = 128;

// An Activation for one vector of columns.
struct ColumnActivation {
  POLDER_INLINE ColumnActivation(const Activation& a, int column)
      : scale(a.scale ? load(a.scale + column) : splat(1.0f)), shift(a.shift ? load(a.shift + column) : Vec{}) {}
  POLDER_INLINE Vec operator()(Vec y) const { return fmadd(y, scale, shift); }
  Vec scale, shift;
};

// What dropout multiplies a vector of columns by.
POLDER_INLINE Vec dropout_factors(const Activation& a, int row, int column) {
  const float kept = 1 / (1 - a.dropout);
  float factors[kLanes];
#pragma GCC unroll 1  // left whole, the loop is vectorised
  for (int c = 0; c < kLanes; ++c) factors[c] = dropout_keeps(a.seed, row, column + c, a.dropout) ? kept : 0;
  return load(factors);
}

// Leaves in `sums` the column sums of a and of a * b, where {a, b} = terms(row, column).
template <class Terms>
void sum_products(CpuStream& stream, double* sums, int rows, int cols, Terms terms) {
  const Arena::Scope scope(stream.arena);
  const Matrix partials = stream.scratch(divide_up(rows, kRunRows), 2 * cols);
  stream.each_run(rows, kRunRows, [&](int first, int end, int task) {
    float* partial = partials.row(task);
    std::fill_n(partial, partials.cols, 0.0f);
    for (int r = first; r < end; ++r) {
      for (int c = 0; c < cols; c += kLanes) {
        Vec a, b;
        terms(r, c, a, b);
        add_moments(partial + c, cols, a, a * b);
      }
    }
  });
  stream.total(sums, partials);
}

inline void CpuStream::copy(Direction, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t bytes,
                            size_t rows) {
  if (arena.dry() || bytes == 0) return;
  for (size_t r = 0; r < rows; ++r) {
    std::memcpy(static_cast<char*>(to) + r * to_pitch, static_cast<const char*>(from) + r * from_pitch, bytes);
  }
}

inline void CpuStream::zero(Matrix out) {
  each_run(out.rows, 16 * kRunRows, [&](int first, int end, int) {
    for (int r = first; r < end; ++r) std::fill_n(out.row(r), out.cols, 0.0f);
  });
}

inline void CpuStream::block_sums(Matrix out, Matrix in, Blocks blocks) {
  const Arena::Scope scope(arena);
  const std::vector<RowSpan> spans = cut_blocks(blocks, kRunRows);
  const Matrix partials = scratch(int(spans.size()), in.cols);
  each_task(partials.rows, [&](int s, int) {
    copy_columns(partials.row(s), in.row(spans[s].first), in.cols);
    for (int r = 1; r < spans[s].count; ++r) add_scaled(partials.row(s), 1, in.row(spans[s].first + r), in.cols);
  });
  zero(out);
  each_task(1, [&](int, int) {
    for (int s = 0; s < partials.rows; ++s) add_scaled(out.row(spans[s].block), 1, partials.row(s), in.cols);
  });
}

inline void CpuStream::column_products(double* sums, Matrix left, Matrix right) {
  sum_products(*this, sums, left.rows, left.cols,
               [=](int r, int c, Vec& a, Vec& b) { a = load(left.row(r) + c), b = load(right.row(r) + c); });
}

inline void CpuStream::activate(Matrix out, Matrix in, const Activation& activation) {
  each_run(in.rows, kRunRows, [=](int first, int end, int) {
    for (int r = first; r < end; ++r) {
      for (int c = 0; c < in.cols; c += kLanes) {
        Vec h = leaky(ColumnActivation(activation, c)(load(in.row(r) + c)), splat(activation.slope));
        if (activation.dropout > 0) h *= dropout_factors(activation, r, c);
        store(out.row(r) + c, h);
      }
    }
  });
}

inline void CpuStream::activate_backward(Matrix gradient, double* sums, Matrix in, const Activation& activation) {
  sum_products(*this, sums, in.rows, in.cols, [=](int r, int c, Vec& du, Vec& y) {
    y = load(in.row(r) + c);
    du = load(gradient.row(r) + c);
    if (activation.dropout > 0) du *= dropout_factors(activation, r, c);
    du = ColumnActivation(activation, c)(y) > 0 ? du : du * activation.slope;
    store(gradient.row(r) + c, du);
  });
}

inline void CpuStream::norm_backward(Matrix gradient, Matrix y, NormGradient norm) {
  each_run(y.rows, kRunRows, [=](int first, int end, int) {
    for (int r = first; r < end; ++r) {
      for (int c = 0; c < y.cols; c += kLanes) {
        const Vec affine = fmadd(load(norm.tilt + c), load(y.row(r) + c), load(norm.offset + c));
        store(gradient.row(r) + c, fmadd(load(norm.scale + c), load(gradient.row(r) + c), affine));
      }
    }
  });
}

// Returns the row's loss, and writes its gradient.
inline double cross_entropy(float* gradient, const float* logits, int label, const Loss& loss) {
  const float top = *std::max_element(logits, logits + loss.classes);
  const auto target = [&](int c) {
    return loss.class_weights[c] * (loss.smoothing / float(loss.classes) + (c == label ? 1 - loss.smoothing : 0));
  };
  float sum = 0, target_sum = 0;
  for (int c = 0; c < loss.classes; ++c) sum += gradient[c] = std::exp(logits[c] - top), target_sum += target(c);
  const float log_sum = std::log(sum);
  double value = 0;
  for (int c = 0; c < loss.classes; ++c) {
    value += target(c) * (log_sum - (logits[c] - top));
    gradient[c] = loss.scale * (target_sum * gradient[c] / sum - target(c));
  }
  return value * loss.scale;
}

inline void CpuStream::loss(double* sum, Matrix gradient, Matrix logits, const Loss& loss) {
  const Arena::Scope scope(arena);
  const Matrix partials = scratch(divide_up(logits.rows, kRunRows), 1);
  each_run(logits.rows, kRunRows, [&](int first, int end, int task) {
    double value = 0;
    for (int r = first; r < end; ++r) {
      std::fill_n(gradient.row(r), gradient.cols, 0.0f);
      if (loss.labels[r] >= 0) value += cross_entropy(gradient.row(r), logits.row(r), loss.labels[r], loss);
    }
    *partials.row(task) = float(value);
  });
  total(sum, partials);
}

}  // namespace polder::POLDER_TARGET
