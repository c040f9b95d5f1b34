#include "layout.h"

#include <cmath>

namespace polder {

void Layer::pack(float* packed, const float* source, const float* factors) const {
  const Matrix to = weights(packed);
  const size_t count = input_rows.size();
  for (size_t i = 0; i < count; ++i) {
    float* row = to.row(input_rows[i]);
    const float* a = source + i * outputs;
    for (int c = 0; c < outputs; ++c) row[c] = a[c] * factors[c];
    if (!projects) continue;
    const float* b = a + count * outputs;
    for (int c = 0; c < outputs; ++c) row[width + c] = (b[c] - a[c]) * factors[c];
  }
}

void Layer::unpack_gradient(float* gradient, float* packed_gradient, const float* factors) const {
  const Matrix from = weights(packed_gradient);
  const size_t count = input_rows.size();
  for (size_t i = 0; i < count; ++i) {
    const float* row = from.row(input_rows[i]);
    float* a = gradient + i * outputs;
    for (int c = 0; c < outputs; ++c) a[c] = row[c] * factors[c];
    if (!projects) continue;
    float* b = a + count * outputs;
    for (int c = 0; c < outputs; ++c) b[c] = row[width + c] * factors[c], a[c] -= b[c];
  }
}

size_t append_layer(std::vector<Layer>& layers, polder_layer shape, const std::vector<int>& input_parts,
                    bool projects) {
  const auto end_of = [](const Layer& layer) { return layer.offset + size_t(layer.rows + 1) * layer.cols(); };
  Layer layer;
  static_cast<polder_layer&>(layer) = shape;
  layer.projects = projects;
  layer.width = padded(shape.outputs);
  layer.offset = layers.empty() ? 0 : end_of(layers.back());
  for (const int part : input_parts) {
    for (int i = 0; i < part; ++i) layer.input_rows.push_back(layer.rows + i);
    layer.rows += padded(part);
  }
  layers.push_back(std::move(layer));
  return end_of(layers.back());
}

Layout::Layout(const polder_architecture& architecture) : shape(architecture) {
  const auto append = [&](const std::vector<int>& input_parts, bool projects = false) {
    floats = append_layer(layers, shape.layers[layers.size()], input_parts, projects);
    return std::vector<int>{layers.back().outputs};
  };
  std::vector<int> input = {shape.features}, local;
  for (int e = 0; e < shape.edge_convs; ++e) {
    for (int d = 0; d < shape.edge_depths[e]; ++d) input = append(input, d == 0);
    local.push_back(input[0]);
    local_width += padded(input[0]);
  }
  embedding = int(layers.size());
  input = shape.embedding_layers ? append(local) : std::vector<int>();
  input.insert(input.end(), local.begin(), local.end());
  head = int(layers.size());
  for (int i = 0; i < shape.head_layers; ++i) input = append(input);
  tail = int(layers.size());
  if (shape.point_layers) input.push_back(shape.query_features);
  for (int i = 0; i <= shape.point_layers; ++i) input = append(input);
}

std::vector<float> Layout::fold(const float* parameters, const float* statistics) const {
  std::vector<float> packed(floats);
  for (const Layer& layer : layers) {
    std::vector<float> factors(layer.outputs, 1.0f);
    for (int c = 0; layer.normed() && c < layer.outputs; ++c) {
      const float* running = statistics + layer.statistics + c;
      const double factor = parameters[layer.scale_parameters() + c] / std::sqrt(running[layer.outputs] + kNormEpsilon);
      factors[c] = float(factor);
      layer.bias(packed.data()).data[c] = float(parameters[layer.shift_parameters() + c] - running[0] * factor);
    }
    layer.pack(packed.data(), parameters + layer.parameters, factors.data());
  }
  return packed;
}

}  // namespace polder
