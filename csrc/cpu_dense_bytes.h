// A quicker shortlist than cpu_dense_shortlist.h makes, with the same result. Bytes give each row a ceiling in each
// column. The rows with the highest ceilings are multiplied in float32, and then all whose ceiling reaches that result.
#pragma once

#include "cpu_bytes.h"
#include "cpu_dense_shortlist.h"

namespace polder::POLDER_TARGET {

#ifdef POLDER_BYTE_PAIRS

// The longest vector before rounding. Rounding adds at most 8, and the product of two still fits an int16.
constexpr float kByteRadius = 172, kLongestBytes = 180;

// The scale at which no value needs clamping, or 0 where squares overflow or lose bits.
inline float byte_scale(const float* point, const float* centre, int dims) {
  Vec most = {};
  for (int d = 0; d < dims; d += kLanes) {
    const Vec gap = load(point + d) - load(centre + d);
    most = larger(most, gap * gap);
  }
  float square = 0;
  for (int lane = 0; lane < kLanes; ++lane) square = std::max(square, most[lane]);
  const float by_length = kByteRadius * rounding_scale(squared_distance(point, centre, dims));
  return std::min(by_length, kByteLimit * rounding_scale(square)) / kRoundedRadius;
}

// Each row has a scale of its own, so that a far one does not coarsen the rest.
struct ByteRows : CentredRows {
  ByteRows(Arena& arena, Matrix block)
      : CentredRows(arena, block),
        raised(arena.take<int32_t>(size_t(block.rows) * pairs)),
        shares(arena.take<int16_t>(block.rows)),
        errors(arena.take<float>(block.rows)) {}

  // The scale that all ceilings are brought to: under half that of any row.
  float unit() const { return scale * (0.49f * kByteLimit / kRoundedRadius); }

  void round(int first, int end) const {
    for (int i = first; i < end; ++i) {
      // A row that has no scale of its own is too near the centre for one.
      const float own = std::max(byte_scale(points.row(i), centre, points.cols), scale * (kByteLimit / kRoundedRadius));
      const ByteVector rounded(points.row(i), centre, points.cols, own);
      rounded.store_row(raised + int64_t(i) * pairs);
      shares[i] = int16_t(scale > 0 ? 65536 * (unit() / own) + 0.5f : 0), errors[i] = rounded.error;
    }
  }

  int32_t* raised;
  int16_t* shares;  // the unit over the row's scale, in 65536ths
  float* errors;
};

struct ByteWeights {
  ByteWeights(CpuStream& stream, Matrix weights)
      : source(weights),
        bytes(stream.arena, round_up(weights.cols, kByteColumns), weights.rows / 2),
        scales(stream.arena.take<float>(round_up(weights.cols, kByteColumns))),
        errors(stream.arena.take<float>(divide_up(weights.cols, kByteColumns))) {
    stream.each_run(weights.cols, kByteColumns, [&](int first, int end, int panel) {
      alignas(64) float columns[kByteColumns][kMaxEdgeWidth] = {}, origin[kMaxEdgeWidth] = {};
      for (int d = 0; d < weights.rows; ++d) {
        for (int c = first; c < end; ++c) columns[c - first][d] = weights.row(d)[c];
      }
      errors[panel] = 0;
      for (int c = 0; c < kByteColumns; ++c) {
        scales[first + c] = byte_scale(columns[c], origin, weights.rows);
        const ByteVector rounded(columns[c], origin, weights.rows, scales[first + c]);
        bytes.set(first + c, rounded, 1, 0);
        errors[panel] = std::max(errors[panel], rounded.error);
      }
    });
  }

  Matrix source;
  ByteColumns bytes;
  float *scales, *errors;  // of each column; the largest in each panel
};

// One panel of columns over one span of rows.
struct alignas(64) Ceilings {
  int16_t values[kPanelVectors][kShortlistTiles * kTileRows][kPanelColumns];
  float weights[kMaxEdgeWidth][kPanelColumns];
  int32_t picks[kShortlistTiles * kTileRows];

  void score(const ByteRows& block, const ByteWeights& columns, int column, int first, int end) {
    const float weight_error = columns.errors[column / kByteColumns];
    for (int row = first; row < end; row += kTileRows) {
      const auto tile = columns.bytes.multiply({block.raised, block.pairs, row, end}, column);
      POLDER_UNROLL for (int r = 0; r < kTileRows; ++r) {
        const int i = std::min(row + r, end - 1);
        const int16_t share = block.shares[i];
        const int16_t doubt = int16_t((block.errors[i] + weight_error) * (kLongestBytes / 65536) * share + 3);
        POLDER_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
          store(values[v][row - first + r], high_product(Shorts(tile.sums[r][v]), splat(share)) + doubt);
        }
      }
    }
  }

  // Writes the largest products of half a panel, from `column` on. Returns how many rows that took.
  int find_largest(float* out, const ByteRows& block, const ByteWeights& columns, int column, Matrix in) {
    const auto ceilings = values[column / kPanelColumns % kPanelVectors];
    for (int d = 0; d < in.cols; ++d) copy_columns(weights[d], columns.source.row(d) + column, kPanelColumns);
    std::fill_n(out, kPanelColumns, kLowest);
    const auto multiply_from = [&](Shorts least) {
      int count = 0;
      for (int i = 0; i < in.rows; ++i) picks[count] = i, count += any_lane(load(ceilings[i]) >= least);
      for (int n = 0; n < count; n += kTileRows) {
        Tile<kPanelVectors> tile(TileRows<float>(in.data, in.stride, picks, n, count), weights[0], kPanelColumns,
                                 in.cols);
        tile.each([&](int, int c, Vec& y) { store(out + c, larger(y, load(out + c))); });
      }
      return count;
    };
    Shorts top = load(ceilings[0]);
    for (int i = 1; i < in.rows; ++i) top = larger(top, load(ceilings[i]));
    multiply_from(top);
    return multiply_from(floors(out, block, columns.scales + column));
  }

  // The least ceiling of a row that beats `best`. Float32's sums, whose terms are not centred, may each be off too.
  Shorts floors(const float* best, const ByteRows& block, const float* scales) const {
    const int dims = block.points.cols;
    double offsets[kPanelColumns] = {}, centre = 0;
    for (int d = 0; d < dims; ++d) {
      centre += double(block.centre[d]) * block.centre[d];
      for (int c = 0; c < kPanelColumns; ++c) offsets[c] += double(block.centre[d]) * weights[d][c];
    }
    const double doubt = (dims + 2) * 0x1p-24 * kLongestBytes * (std::sqrt(centre) * block.unit() + kByteLimit) + 1;
    Shorts least;
    for (int c = 0; c < kPanelColumns; ++c) {
      const double floor = (best[c] - offsets[c]) * scales[c] * block.unit() - doubt;
      least[c] = scales[c] > 0 && std::fabs(floor) < INT16_MAX ? int16_t(floor) : INT16_MIN;
    }
    return least;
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
  std::atomic<int64_t> multiplied = 0;
  const auto pool = [&](int first_panel, int panels) {
    stream.each_task(largest.rows * panels, [&](int task, int worker) {
      const RowSpan span = spans[task / panels];
      const ByteRows& block = rounded[span.block];
      const int column = (first_panel + task % panels) * kByteColumns;
      const int first = span.first - blocks.host_offsets[span.block];
      Ceilings& ceilings = *reinterpret_cast<Ceilings*>(scratch.row(worker));
      ceilings.score(block, columns, column, first, first + span.count);
      for (int c = column; c < std::min(largest.cols, column + kByteColumns); c += kPanelColumns) {
        multiplied +=
            ceilings.find_largest(largest.row(task / panels) + c, block, columns, c, in.slab(span.first, span.count));
      }
    });
  };
  const int panels = divide_up(largest.cols, kByteColumns), trials = std::min(panels, 2);
  pool(0, trials);
  // A dry run goes on to the other way too, so that it counts the memory of both.
  if (stream.arena.dry()) return 0;
  const bool crowded = multiplied > int64_t(in.rows) * trials * kPanelVectors / 4;
  if (!crowded) pool(trials, panels - trials);
  return std::min(largest.cols, (crowded ? trials : panels) * kByteColumns);
}

#else

inline int pool_by_bytes(CpuStream&, Matrix, Matrix, Matrix, Blocks, const std::vector<RowSpan>&) { return 0; }

#endif

}  // namespace polder::POLDER_TARGET
