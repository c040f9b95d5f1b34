// The largest product in each column of a dense layer, in about half the time. Int16 products find the few
// tiles that can hold it, and only those are multiplied in float32. The result is that of multiplying all.
#pragma once

#include "cpu_rounded.h"

namespace polder::POLDER_TARGET {

// Each span of rows multiplies its own winners again, so long ones waste least.
constexpr int kShortlistTiles = 700;

// One panel of weights, in floats and rounded, and the best score of each column in each tile of rows.
struct alignas(64) ShortlistPanel {
  float weights[kMaxEdgeWidth][kPanelColumns];
  int32_t negated[kMaxEdgeWidth / 2][kPanelColumns];
  int32_t scores[kShortlistTiles][kPanelColumns];

  void fill(Matrix source) {
    for (int d = 0; d < source.rows; ++d) copy_columns(weights[d], source.row(d), kPanelColumns);
    for (int c = 0; c < kPanelColumns; c += kLanes) {
      Vec scale = {};
      for (int d = 0; d < source.rows; ++d) scale = fmadd(load(weights[d] + c), load(weights[d] + c), scale);
      for (int lane = 0; lane < kLanes; ++lane) scale[lane] = -rounding_scale(scale[lane]);
      const auto rounded = [&](int d) {
        const Vec x = scale != 0 ? load(weights[d] + c) * scale : Vec{};
        return __builtin_convertvector(x + (x < 0 ? splat(-0.5f) : splat(0.5f)), Ints) & 0xFFFF;
      };
      for (int d = 0; d < source.rows; d += 2) store(negated[d / 2] + c, rounded(d) | rounded(d + 1) << 16);
    }
  }

  template <Pairs kPairs>
  void score(const RoundedRows& block, int first, int end) {
    alignas(64) static constexpr int32_t kZeros[kPanelColumns] = {};
    for (int row = first, t = 0; row < end; row += kTileRows, ++t) {
      const RoundedTile<kPairs> tile({block.negated, block.pairs, row, end}, negated[0], block.pairs, kZeros);
      POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        Ints top = tile.sums[0][v];
        POLDER_UNROLL for (int r = 1; r < kTileRows; ++r) top = larger(top, tile.sums[r][v]);
        store(scores[t] + v * kLanes, top);
      }
    }
  }

  // Writes each column's largest product with rows [first, end) of the block.
  void find_largest(float* out, const RoundedRows& block, int first, int end) {
    has_fused_pairs() ? score<Pairs::kFusedShorts>(block, first, end) : score<Pairs::kShorts>(block, first, end);
    const Matrix in = block.points;
    const int tiles = divide_up(end - first, kTileRows);
    const int32_t margin = doubt(block);
    for (int c = 0; c < kPanelColumns; c += kLanes) {
      Ints top = load(scores[0] + c);
      for (int t = 1; t < tiles; ++t) top = larger(top, load(scores[t] + c));
      Vec best = splat(kLowest);
      for (int t = 0; t < tiles; ++t) {
        if (!lanes_at_most(top - load(scores[t] + c), splat(margin))) continue;
        Tile<1> tile(TileRows<float>(in.data, in.stride, first + t * kTileRows, end), weights[0] + c, kPanelColumns,
                     in.cols);
        tile.each([&](int, int, Vec& y) { best = larger(y, best); });
      }
      store(out + c, best);
    }
  }

  // How far below the best score the winner's can be: both may be off by rounding to int16, and by the
  // rounding of float32's own sum, whose terms are not centred.
  static int32_t doubt(const RoundedRows& block) {
    const int dims = block.points.cols;
    const double longest = block.centre_length() * block.scale + kRoundedRadius;
    const double doubt = 2 * kRoundedRadius * (rounding_error(dims) + (dims + 2) * 0x1p-24 * longest);
    return doubt < INT32_MAX ? int32_t(doubt) : INT32_MAX;
  }
};

// Fills a row of `largest` for each span.
inline void pool_by_shortlist(CpuStream& stream, Matrix largest, Matrix in, Matrix weights, Blocks blocks,
                              const std::vector<RowSpan>& spans) {
  const std::vector<RoundedRows> rounded = round_blocks<RoundedRows>(stream, in, blocks);
  const Matrix scratch = stream.worker_scratch(sizeof(ShortlistPanel) / sizeof(float));
  const int panels = largest.cols / kPanelColumns;
  stream.each_task(largest.rows * panels, [&](int task, int worker) {
    const RowSpan span = spans[task / panels];
    const int column = task % panels * kPanelColumns, first = span.first - blocks.host_offsets[span.block];
    ShortlistPanel& panel = *reinterpret_cast<ShortlistPanel*>(scratch.row(worker));
    panel.fill(weights.columns(column, kPanelColumns));
    panel.find_largest(largest.row(task / panels) + column, rounded[span.block], first, first + span.count);
  });
}

}  // namespace polder::POLDER_TARGET
