#include "batch_norm.h"

#include <cmath>

namespace polder {

BatchNorm::BatchNorm(Session& session, const Layer& layer, const float* parameters, float* statistics, float* gradient)
    : session_(session),
      layer_(layer),
      parameters_(parameters),
      statistics_(statistics),
      gradient_(gradient),
      sums_(session.arena().take<double>(4 * width())),
      columns_(session.arena().take<float>(4 * width())),
      mean_(width()),
      inverse_deviation_(width()),
      offset_(width()) {}

std::vector<float> BatchNorm::signs() const {
  std::vector<float> signs(layer_.outputs, 1.0f);
  for (int c = 0; layer_.normed() && c < layer_.outputs; ++c) {
    if (parameters_[layer_.scale_parameters() + c] < 0) signs[c] = -1;
  }
  return signs;
}

double BatchNorm::scale(int c) const {
  return std::fabs(parameters_[layer_.scale_parameters() + c]) * inverse_deviation_[c];
}

void BatchNorm::fit(int64_t count) {
  if (session_.dry()) return;
  count_ = double(count);
  std::vector<double> moments(2 * width());
  session_.download(moments.data(), sums_, moments.size());
  const std::vector<float> sign = signs();
  std::vector<float> columns(2 * width());
  for (int c = 0; c < layer_.outputs; ++c) {
    mean_[c] = moments[c] / count_;
    const double variance = std::max(moments[width() + c] / count_ - mean_[c] * mean_[c], 0.0);
    inverse_deviation_[c] = 1 / std::sqrt(variance + kNormEpsilon);
    columns[c] = float(scale(c));
    columns[width() + c] = float(parameters_[layer_.shift_parameters() + c] - mean_[c] * scale(c));

    const auto follow = [](float& running, double now) { running += float(kNormMomentum * (now - running)); };
    float* running = statistics_ + layer_.statistics + c;
    follow(running[0], sign[c] * mean_[c]);
    follow(running[layer_.outputs], variance * count_ / std::max(count_ - 1, 1.0));
  }
  session_.upload(columns_, columns.data(), columns.size());
}

NormGradient BatchNorm::backward(bool halves) {
  const int w = width();
  const NormGradient result = {columns_, columns_ + 2 * w, columns_ + 3 * w};
  if (session_.dry()) return result;
  std::vector<double> sums((halves ? 4 : 2) * w);
  session_.download(sums.data(), sums_, sums.size());
  const std::vector<float> sign = signs();
  std::vector<float> columns(2 * w);
  for (int c = 0; c < layer_.outputs; ++c) {
    const double total = sums[c], product = halves ? sums[2 * w + c] + sums[3 * w + c] : sums[w + c];
    const double scale_gradient = (product - mean_[c] * total) * inverse_deviation_[c];
    gradient_[layer_.scale_parameters() + c] = float(sign[c] * scale_gradient);
    gradient_[layer_.shift_parameters() + c] = float(total);

    const double tilt = -scale(c) * scale_gradient * inverse_deviation_[c] / count_;
    offset_[c] = -scale(c) * total / count_ - tilt * mean_[c];
    columns[c] = float(offset_[c]);
    columns[w + c] = float(tilt);
  }
  session_.upload(columns_ + 2 * w, columns.data(), columns.size());
  return result;
}

}  // namespace polder
