// k-NN in many dimensions: by pairs in the blocks that suit them, and by a scan for every row that is left.
#pragma once

#include "cpu_knn_pairs.h"

namespace polder::POLDER_TARGET {

inline void search_many_dimensions(CpuStream& stream, Neighbours out, Matrix points, Blocks blocks) {
  std::vector<ScannedBlock> scanned;
  for (const RoundedRows& rows : round_blocks<RoundedRows>(stream, points, blocks)) {
    scanned.push_back({rows, {stream.arena, rows.points.rows, rows.pairs}, blocks.host_offsets[scanned.size()]});
  }
  std::vector<std::optional<PairSearch>> paired(blocks.count);
  for (int b = 0; b < blocks.count; ++b) {
    if (PairSearch::suits(scanned[b].points.rows, out.graph.k))
      paired[b].emplace(stream.arena, scanned[b], out.graph.k);
  }
  uint8_t* unsolved = stream.arena.take<uint8_t>(points.rows);
  int32_t* leftovers = stream.arena.take<int32_t>(points.rows);
  const Matrix scratch = stream.worker_scratch(kTileRows * sizeof(RowScores) / sizeof(float));
  if (stream.arena.dry()) return;
  const auto scores = [&](int worker) { return reinterpret_cast<RowScores*>(scratch.row(worker)); };

  const std::vector<RowSpan> strips = cut_blocks(blocks, kStripRows);
  stream.each_span(blocks, strips, [&](int b, int first, int end, int, int) {
    const ScannedBlock& block = scanned[b];
    std::fill(unsolved + block.offset + first, unsolved + block.offset + end, 1);
    for (int i = first; i < (end == block.points.rows ? block.columns.count : end); ++i) block.columns.set(i, block, i);
    if (paired[b]) paired[b]->round_strip(first / kStripRows);
    if (first == 0 && paired[b]) paired[b]->draw_sample();
  });
  stream.each_span(blocks, cut_blocks(blocks, kGuessRows), [&](int b, int first, int end, int, int worker) {
    if (paired[b]) paired[b]->guess_reaches(first, end, scores(worker));
  });
  stream.each_span(blocks, strips, [&](int b, int first, int, int, int) {
    if (paired[b]) paired[b]->list_pairs(first / kStripRows);
  });
  stream.each_span(blocks, strips, [&](int b, int first, int, int, int) {
    if (paired[b]) paired[b]->rank_pairs(out, first / kStripRows, unsolved + scanned[b].offset);
  });

  std::vector<RowSpan> scans;
  for (int b = 0, count = 0; b < blocks.count; ++b) {
    const int first = count;
    for (int i = 0; i < scanned[b].points.rows; ++i) leftovers[count] = i, count += unsolved[scanned[b].offset + i];
    // A few rows are shared out finely, so that every thread has some.
    const int step = count - first > 16 * kScanRows ? kScanRows : 2 * kTileRows;
    for (int at = first; at < count; at += step) scans.push_back({b, at, std::min(step, count - at)});
  }
  stream.each_task(int(scans.size()), [&](int s, int worker) {
    scan_rows(out, scanned[scans[s].block], leftovers + scans[s].first, scans[s].count, scores(worker));
  });
}

}  // namespace polder::POLDER_TARGET
