// A quicker shortlist than cpu_dense_shortlist.h makes, with the same result. Bytes give each row a ceiling in each
// column. The rows with the highest ceilings are multiplied in float32, and then all whose ceiling reaches that result.
#pragma once

#include "cpu_byte_layer.h"
#include "cpu_dense_shortlist.h"

namespace polder::POLDER_TARGET {

#ifdef POLDER_BYTE_PAIRS

// One panel of columns over one span of rows.
struct alignas(64) Ceilings {
  int16_t values[kPanelVectors][kShortlistTiles * kTileRows][kPanelColumns];
  int16_t tops[kPanelVectors][kPanelColumns];
  float weights[kMaxEdgeWidth][kPanelColumns];
  int32_t picks[kShortlistTiles * kTileRows];

  void score(const ByteRows& block, const ByteWeights& columns, int column, int first, int end) {
    for (auto& top : tops) std::fill_n(top, kPanelColumns, INT16_MIN);
    const float weight_error = columns.errors[column / kByteColumns];
    for (int row = first; row < end; row += kTileRows) {
      const auto tile = columns.bytes.multiply({block.raised, block.pairs, row, end}, column);
      POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
        const int i = std::min(row + r, end - 1);
        const int16_t share = block.shares[i];
        const int16_t doubt = int16_t((block.errors[i] + weight_error) * (kLongestBytes / 65536) * share + 3);
        POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          const Shorts ceiling = high_product(Shorts(tile.sums[r][v]), splat(share)) + doubt;
          store(values[v][row - first + r], ceiling);
          store(tops[v], larger(ceiling, load(tops[v])));
        }
      }
    }
  }

  // Writes the largest products of half a panel, from `column` on. Returns how many rows came near.
  int find_largest(float* out, const ByteRows& block, const ByteWeights& columns, int column, Matrix in) {
    const int half = column / kPanelColumns % kPanelVectors;
    const auto ceilings = values[half];
    for (int d = 0; d < in.cols; ++d) copy_columns(weights[d], columns.source.row(d) + column, kPanelColumns);
    std::fill_n(out, kPanelColumns, kLowest);
    const auto pick_from = [&](Shorts least) {
      int count = 0;
      for (int i = 0; i < in.rows; ++i) picks[count] = i, count += any_lane(load(ceilings[i]) >= least);
      return count;
    };
    const auto multiply = [&](int count) {
      for (int n = 0; n < count; n += kTileRows) {
        Tile<kPanelVectors> tile(TileRows<float>(in.data, in.stride, picks, n, count), weights[0], kPanelColumns,
                                 in.cols);
        tile.each([&](int, int c, Vec& y) { store(out + c, larger(y, load(out + c))); });
      }
    };
    multiply(pick_from(load(tops[half])));
    const Floors floors = floors_of(out, block, columns.scales + column);
    const int count = pick_from(floors.ceilings);
    const Matrix transposed = columns.transposed.slab(column, kPanelColumns);
    multiply(count > in.rows / 4 ? count : keep_contenders(count, ceilings, floors, transposed, in));
    return count;
  }

  // What a row that beats the best so far must reach, with its ceiling and with a sum in any order.
  struct Floors {
    Shorts ceilings;
    float products[kPanelColumns];
  };

  Floors floors_of(const float* best, const ByteRows& block, const float* scales) const {
    const int dims = block.points.cols;
    double offsets[kPanelColumns] = {};
    for (int d = 0; d < dims; ++d) {
      for (int c = 0; c < kPanelColumns; ++c) offsets[c] += double(block.centre[d]) * weights[d][c];
    }
    // Float32's sums, whose terms are not centred, may be off by this much.
    const double doubt = (dims + 2) * 0x1p-24 * kLongestBytes * (block.centre_length() * block.unit() + kByteLimit) + 1;
    Floors floors;
    for (int c = 0; c < kPanelColumns; ++c) {
      const double scale = double(scales[c]) * block.unit(), floor = (best[c] - offsets[c]) * scale - doubt;
      const bool known = scale > 0 && std::fabs(floor) < INT16_MAX;
      floors.ceilings[c] = known ? int16_t(floor) : INT16_MIN;
      floors.products[c] = known ? float(best[c] - 3 * doubt / scale) : kLowest;
    }
    return floors;
  }

  // Most picks are for one column, and one dot product rules them out sooner than a tile's sixteen.
  int keep_contenders(int count, const int16_t (*ceilings)[kPanelColumns], const Floors& floors, Matrix columns,
                      Matrix in) {
    int kept = 0;
    for (int n = 0; n < count; ++n) {
      const int i = picks[n];
      prefetch_columns(in.row(picks[std::min(n + 2, count - 1)]), in.cols);
      bool contends = false;
      for (uint32_t left = true_lanes(load(ceilings[i]) >= floors.ceilings, Shorts{}); left; left &= left - 1) {
        const int c = __builtin_ctz(left);
        Vec sums[kPanelVectors] = {};
        for (int d = 0; d < in.cols; d += kPanelColumns) {
          POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
            sums[v] = fmadd(load(in.row(i) + d + v * kLanes), load(columns.row(c) + d + v * kLanes), sums[v]);
          }
        }
        contends |= !(sum_lanes(sums[0] + sums[1]) < floors.products[c]);
      }
      picks[kept] = i, kept += contends;
    }
    return kept;
  }
};

// Fills a row of `largest` for each span, and returns the number of columns done. It stops early if the first have
// many rows near their largest, as happens when rows vary in only a few directions.
inline int pool_by_bytes(CpuStream& stream, Matrix largest, Matrix in, Matrix weights, Blocks blocks,
                         const std::vector<RowSpan>& spans) {
  const Arena::Scope scope(stream.arena);
  const std::vector<ByteRows> rounded = round_blocks<ByteRows>(stream, in, blocks);
  const ByteWeights columns(stream, weights);
  const Matrix scratch = stream.worker_scratch(sizeof(Ceilings) / sizeof(float));
  std::atomic<int64_t> near = 0;
  const auto pool = [&](int first_panel, int panels) {
    stream.each_task(largest.rows * panels, [&](int task, int worker) {
      const RowSpan span = spans[task / panels];
      const ByteRows& block = rounded[span.block];
      const int column = (first_panel + task % panels) * kByteColumns;
      const int first = span.first - blocks.host_offsets[span.block];
      Ceilings& ceilings = *reinterpret_cast<Ceilings*>(scratch.row(worker));
      ceilings.score(block, columns, column, first, first + span.count);
      for (int c = column; c < std::min(largest.cols, column + kByteColumns); c += kPanelColumns) {
        near +=
            ceilings.find_largest(largest.row(task / panels) + c, block, columns, c, in.slab(span.first, span.count));
      }
    });
  };
  const int panels = divide_up(largest.cols, kByteColumns), trials = std::min(panels, 2);
  pool(0, trials);
  // A dry run goes on to the other way too, so that it counts the memory of both.
  if (stream.arena.dry()) return 0;
  const bool crowded = near > int64_t(in.rows) * trials * kPanelVectors / 4;
  if (!crowded) pool(trials, panels - trials);
  return std::min(largest.cols, (crowded ? trials : panels) * kByteColumns);
}

#else

inline int pool_by_bytes(CpuStream&, Matrix, Matrix, Matrix, Blocks, const std::vector<RowSpan>&) { return 0; }

#endif

}  // namespace polder::POLDER_TARGET
