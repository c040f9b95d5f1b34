// Batch norm in training. The kernels supply sums over rows or edges; the per-column arithmetic is here, in float64.
#pragma once

#include <vector>

#include "layout.h"

namespace polder {

// A negative scale would turn the max after it into a min. Its sign therefore goes into the layer's weights,
// and everything on the device sees only the scale's magnitude.
class BatchNorm {
 public:
  BatchNorm(Session&, const Layer&, const float* parameters, float* statistics, float* gradient);

  // What the layer's weights are multiplied by.
  std::vector<float> signs() const;
  // Room on the device for a kernel's sums: 4 * width doubles.
  double* sums() const { return sums_; }

  // Reads the moments of `count` values in sums(), and updates the running statistics.
  void fit(int64_t count);
  Activation activation() const { return {columns_, columns_ + width(), kLeakySlope}; }

  // Reads the sums of du and du * y in sums(), and writes the gradient of the scale and shift. With `halves`,
  // they are the column products of [R | S] and [P | Q].
  NormGradient backward(bool halves = false);
  const std::vector<double>& offset() const { return offset_; }

 private:
  int width() const { return layer_.width; }
  double scale(int c) const;

  Session& session_;
  const Layer& layer_;
  const float* parameters_;
  float *statistics_, *gradient_;
  double* sums_;
  float* columns_;  // on the device: scale, shift, offset, tilt
  double count_ = 0;
  std::vector<double> mean_, inverse_deviation_, offset_;
};

}  // namespace polder
