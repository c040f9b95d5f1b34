// Prepares points for the k-NN search: each block is centred, scaled by a power of two and rounded to halves.
#pragma once

#include "queue.cuh"

namespace polder::cuda {

constexpr int kPanelRows = 64, kPackThreads = 4 * kPanelRows, kSurveyParts = 16;

// 64 rounded points, in the order in which tensor cores read them, so that copying a panel is a linear copy.
template <int kDims>
struct alignas(16) Panel {
  static constexpr int kRunWords = kDims == 16 ? 2 : 4, kRuns = kDims / (8 * kRunWords);
  static constexpr float kAbsent = -1e30f;  // the bias of the rows past a block's end

  // Neighbouring dimensions of one point. Two words make a lane's share of one product.
  struct alignas(4 * kRunWords) Run {
    uint32_t words[kRunWords];
  };

  Run runs[kPanelRows / 8][kRuns][32];  // lane 4 * g + t has runs of point g of each eight
  float bias[kPanelRows];               // minus half the squared norm
};

template <int kDims>
struct Prepared {
  BlockTiles<kPanelRows> tiles;
  Matrix exact;    // the points as they came, aligned and padded with 0 to kDims columns
  Matrix surveys;  // kSurveyParts rows a block: each column's share of the mean, then its largest magnitude
  Panel<kDims>* panels;
  float* scales;  // of each block
};

struct SurveyTable {
  float cells[2][kPackThreads];
};

// A CTA copies and surveys a sixteenth of a block. A thread owns one column of some of its rows.
template <int kDims>
__global__ void __launch_bounds__(kPackThreads) knn_survey(Prepared<kDims> prepared, Matrix points) {
  const int32_t* offsets = prepared.tiles.blocks.offsets + blockIdx.x / kSurveyParts;
  const int rows = offsets[1] - offsets[0], share = ceil_div(rows, kSurveyParts), col = threadIdx.x % kDims;
  const int first = offsets[0] + blockIdx.x % kSurveyParts * share, end = min(first + share, offsets[1]);
  const float weight = 1 / float(rows);
  float mean = 0, largest = 0;
  constexpr int kStep = kPackThreads / kDims, kBatch = 8;
  for (int row = first + threadIdx.x / kDims; row < end; row += kBatch * kStep) {
    float x[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; i++) {
      x[i] = row + i * kStep < end && col < points.cols ? points.row(row + i * kStep)[col] : 0;
    }
#pragma unroll
    for (int i = 0; i < kBatch; i++) {
      if (row + i * kStep < end) prepared.exact.row(row + i * kStep)[col] = x[i];
      mean = fmaf(x[i], weight, mean), largest = fmaxf(largest, fabsf(x[i]));
    }
  }
  auto& table = shared<SurveyTable>().cells;
  table[0][threadIdx.x] = mean, table[1][threadIdx.x] = largest;
  __syncthreads();
  if (threadIdx.x >= kDims) return;
  for (int other = col + kDims; other < kPackThreads; other += kDims) {
    mean += table[0][other], largest = fmaxf(largest, table[1][other]);
  }
  float* survey = prepared.surveys.row(blockIdx.x);
  survey[col] = mean, survey[kDims + col] = largest;
}

// A CTA owns a panel, and four threads share a point.
template <int kDims>
__global__ void __launch_bounds__(kPackThreads) knn_pack(Prepared<kDims> prepared) {
  using Packed = Panel<kDims>;
  const auto tile = prepared.tiles[blockIdx.x];
  if (tile.empty()) return;
  auto& table = shared<SurveyTable>().cells;
  if (threadIdx.x < kDims) {
    float mean = 0, largest = 0;
#pragma unroll
    for (int part = 0; part < kSurveyParts; part++) {
      const float* survey = prepared.surveys.row(tile.block * kSurveyParts + part) + threadIdx.x;
      mean += survey[0], largest = fmaxf(largest, survey[kDims]);
    }
    table[0][threadIdx.x] = fminf(fmaxf(mean, -largest), largest), table[1][threadIdx.x] = largest;
  }
  __syncthreads();
  float largest = 0x1p-100f;
#pragma unroll 16
  for (int col = 0; col < kDims; col++) largest = fmaxf(largest, table[1][col]);
  // Brings the largest magnitude under 2^14, so that no centred value overflows a half.
  const float scale = __uint_as_float((2 * 127 + 13 - (__float_as_uint(largest) >> 23)) << 23);
  if (tile.first == 0 && threadIdx.x == 0) prepared.scales[tile.block] = scale;

  const int row = threadIdx.x / 4, t = threadIdx.x % 4;
  const bool real = tile.first + row < tile.block_rows;
  Packed& panel = prepared.panels[blockIdx.x];
  float norm = 0;
#pragma unroll
  for (int r = 0; r < Packed::kRuns; r++) {
    typename Packed::Run run = {};
#pragma unroll
    for (int word = 0; word < Packed::kRunWords; word += 2) {
      if (!real) continue;
      const int col = 2 * ((4 * r + t) * Packed::kRunWords + word);
      const Quad point = load(prepared.exact.row(tile.block_row + tile.first + row) + col);
      Quad x = mul_add(point, all(scale), load(&table[0][col]) * all(-scale));
      run.words[word] = round_to_halves(x[0], x[1]);
      run.words[word + 1] = round_to_halves(x[2], x[3]);
#pragma unroll
      for (int i = 0; i < 4; i++) norm = fmaf(x[i], x[i], norm);
    }
    panel.runs[row / 8][r][lane_index()] = run;
  }
  norm += __shfl_xor_sync(kAllLanes, norm, 1);
  norm += __shfl_xor_sync(kAllLanes, norm, 2);
  if (t == 0) panel.bias[row] = real ? -norm / 2 : Packed::kAbsent;
}

// Takes the memory from `arena`, for the caller's scope.
template <int kDims>
Prepared<kDims> prepare_points(const Queue& queue, Arena& arena, Matrix points, Blocks blocks) {
  const BlockTiles<kPanelRows> tiles = {blocks};
  const Prepared<kDims> prepared = {tiles, take_matrix(arena, points.rows, kDims),
                                    take_matrix(arena, blocks.count * kSurveyParts, 2 * kDims),
                                    arena.take<Panel<kDims>>(tiles.count()), arena.take<float>(blocks.count)};
  if (arena.dry()) return prepared;
  queue.launch<SurveyTable>(knn_survey<kDims>, {prepared.surveys.rows}, kPackThreads, prepared, points);
  queue.launch<SurveyTable>(knn_pack<kDims>, {tiles.count()}, kPackThreads, prepared);
  return prepared;
}

}  // namespace polder::cuda
