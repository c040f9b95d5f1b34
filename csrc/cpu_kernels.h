// All CPU kernels, for the instruction set that the including file chose.
#pragma once

#include "cpu_dense.h"
#include "cpu_dense_max.h"
#include "cpu_edge.h"
#include "cpu_edge_backward.h"
#include "cpu_graph.h"
#include "cpu_knn_many.h"
#include "cpu_knn_tree.h"
#include "cpu_rows.h"

namespace polder::POLDER_TARGET {

inline void CpuStream::knn(Graph out, float* distances, Matrix points, Blocks blocks) {
  const Arena::Scope scope(arena);
  if (points.cols <= KdTree::kDims) {
    search_trees(*this, {out, distances}, points, blocks);
  } else {
    search_many_dimensions(*this, {out, distances}, points, blocks);
  }
}

inline std::unique_ptr<Stream> open_stream(int threads) { return std::make_unique<CpuStream>(threads); }

inline double measure_peak() {
  constexpr int kChains = 12, kRounds = 1 << 20;
  double best = 0;
  for (int attempt = 0; attempt < 8; ++attempt) {
    volatile float unknown = 0.5f;
    const Vec factor = splat(unknown);
    Vec chains[kChains];
    for (int c = 0; c < kChains; ++c) chains[c] = splat(float(c));
    const auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < kRounds; ++round) {
      POLDER_UNROLL for (Vec& chain : chains) chain = fmadd(chain, factor, factor);
    }
    for (const Vec& chain : chains) unknown = sum_lanes(chain);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, double(kRounds) * kChains * kLanes / time.count());
  }
  return best;
}

const CpuTarget kTarget = {kName, open_stream, measure_peak};

}  // namespace polder::POLDER_TARGET
