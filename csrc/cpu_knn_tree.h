// k-NN in up to three dimensions. The rows of a leaf walk the tree together.
#pragma once

#include "cpu_nearest.h"

namespace polder::POLDER_TARGET {

class LeafSearch {
  static constexpr int kDims = KdTree::kDims, kPoints = KdTree::kLeafPoints;

 public:
  LeafSearch(const KdTree& tree, int leaf, int k)
      : tree_(tree), own_(tree.leaves[leaf]), count_(tree.points_in(leaf)) {
    // The leaves around this one give each row a first bound.
    const int window = std::min(sample_count(k) / kPoints, tree.leaf_count);
    int first = 0, end = tree.leaf_count;
    while (end - first > window)
      (leaf < KdTree::middle(first, end) ? end : first) = KdTree::middle(first, end);
    first = std::min(first, tree.leaf_count - window);

    std::fill_n(reach_, kPoints, -1);
    alignas(64) int32_t samples[kMostSamples];
    std::fill_n(samples, kMostSamples, Nearest::kFarthest);
    for (int i = 0; i < count_; ++i) {
      for (int w = 0; w < window; ++w) distances(samples + w * kPoints, i, tree.leaves[first + w]);
      reach_[i] = kth_smallest(samples, sample_count(k), k);
      nearest_[i].start(own_.rows[i], k);
    }
  }

  void run(Neighbours out) {
    visit(0, tree_.leaf_count);
    for (int i = 0; i < count_; ++i) nearest_[i].settle(), nearest_[i].write(out);
  }

 private:
  // Points and boxes round alike, so a box is never farther than a point inside it.
  static POLDER_INLINE Ints length(const Vec (&gap)[kDims]) {
    return Ints(fmadd(gap[2], gap[2], fmadd(gap[1], gap[1], gap[0] * gap[0])));
  }

  POLDER_INLINE void distances(int32_t* out, int i, const KdTree::Leaf& leaf) const {
    POLDER_UNROLL for (int j = 0; j < kPoints; j += kLanes) {
      Vec gap[kDims];
      POLDER_UNROLL for (int d = 0; d < kDims; ++d) gap[d] = load(leaf.at[d] + j) - own_.at[d][i];
      store(out + j, length(gap));
    }
  }

  void visit(int first, int end) {
    const KdTree::Box& box = tree_.boxes[KdTree::node(first, end)];
    alignas(64) int32_t gaps[kPoints];
    uint32_t reaching = 0;
    POLDER_UNROLL for (int i = 0; i < kPoints; i += kLanes) {
      Vec gap[kDims];
      POLDER_UNROLL for (int d = 0; d < kDims; ++d) {
        const Vec at = load(own_.at[d] + i);
        gap[d] = larger(larger(box.low[d] - at, at - box.high[d]), Vec{});
      }
      store(gaps + i, length(gap));
      reaching |= lanes_at_most(load(gaps + i), load(reach_ + i)) << i;
    }
    if (!reaching) return;
    if (end - first > 1) {
      visit(first, KdTree::middle(first, end));
      visit(KdTree::middle(first, end), end);
      return;
    }
    for (; reaching; reaching &= reaching - 1) {
      const int i = __builtin_ctz(reaching);
      if (nearest_[i].admits(gaps[i], tree_.first_rows[first])) scan(i, first);
    }
  }

  POLDER_INLINE void scan(int i, int leaf) {
    alignas(64) int32_t found[kPoints];
    distances(found, i, tree_.leaves[leaf]);
    uint32_t near = 0;
    POLDER_UNROLL for (int j = 0; j < kPoints; j += kLanes) near |=
        lanes_at_most(load(found + j), splat(reach_[i])) << j;
    for (near &= (1u << tree_.points_in(leaf)) - 1; near; near &= near - 1) {
      const int j = __builtin_ctz(near);
      nearest_[i].offer(found[j], tree_.leaves[leaf].rows[j]);
    }
    nearest_[i].make_room();
    reach_[i] = std::min(reach_[i], nearest_[i].reach());
  }

  const KdTree& tree_;
  const KdTree::Leaf& own_;
  const int count_;
  alignas(64) int32_t reach_[kPoints];
  Nearest nearest_[kPoints];
};

inline void search_trees(CpuStream& stream, Neighbours out, Matrix points, Blocks blocks) {
  const int32_t* offsets = blocks.host_offsets;
  std::vector<KdTree> trees;
  for (int b = 0; b < blocks.count; ++b) trees.emplace_back(stream.arena, offsets[b + 1] - offsets[b]);
  stream.each_task(blocks.count, [&](int b, int) {
    trees[b].build(points.slab(offsets[b], trees[b].point_count), offsets[b]);
  });

  const std::vector<RowSpan> spans = cut_blocks(blocks, 8 * KdTree::kLeafPoints);
  stream.each_task(int(spans.size()), [&](int s, int) {
    const RowSpan span = spans[s];
    for (int done = 0; done < span.count; done += KdTree::kLeafPoints) {
      LeafSearch(trees[span.block], (span.first - offsets[span.block] + done) / KdTree::kLeafPoints,
                 out.graph.k)
          .run(out);
    }
  });
}

}  // namespace polder::POLDER_TARGET
