// How a model's weights lie on a device. Every width is padded with zeros to kColumnStep, so that any
// architecture runs on kernels that know only whole vectors.
#pragma once

#include <vector>

#include "session.h"

namespace polder {

constexpr float kLeakySlope = 0.2f;
constexpr double kNormEpsilon = 1e-5, kNormMomentum = 0.1;

struct Layer : polder_layer {
  // An EdgeConv's first layer, [A; B] over (neighbour - centre, centre), is held as [A | B - A]: two products
  // per point in place of one per edge.
  bool projects = false;
  std::vector<int> input_rows;  // where each input, or pair of them when it projects, lies among the padded rows
  int rows = 0, width = 0;      // padded inputs and outputs
  size_t offset = 0;            // of the weights among the packed floats; a row for the bias follows them

  bool normed() const { return statistics >= 0; }
  int cols() const { return projects ? 2 * width : width; }
  Matrix weights(float* packed) const { return {packed + offset, rows, cols(), cols()}; }
  Matrix bias(float* packed) const { return {weights(packed).row(rows), 1, width, width}; }
  int scale_parameters() const { return parameters + inputs * outputs; }
  int shift_parameters() const { return scale_parameters() + outputs; }

  // Writes the weights, with output c multiplied by factors[c], into zeroed packed floats.
  void pack(float* packed, const float* weights, const float* factors) const;
  // The gradient of `pack`.
  void unpack_gradient(float* gradient, float* packed_gradient, const float* factors) const;
};

// Appends a layer whose input is these parts side by side, each padded on its own. Returns the floats so far.
size_t append_layer(std::vector<Layer>&, polder_layer, const std::vector<int>& input_parts, bool projects);

struct Layout {
  explicit Layout(const polder_architecture&);

  polder_architecture shape;
  std::vector<Layer> layers;
  size_t floats = 0;
  int local_width = 0;                    // the EdgeConvs' outputs, side by side
  int embedding = 0, head = 0, tail = 0;  // first layers; the tail is the point head and the classifier

  int classes() const { return layers.back().outputs; }
  // The packed floats for inference, with batch norm folded into weights and biases.
  std::vector<float> fold(const float* parameters, const float* statistics) const;
};

}  // namespace polder
