// k-NN in up to three dimensions. The rows of a leaf walk the tree together.
#pragma once

#include "cpu_nearest.h"

namespace polder::POLDER_TARGET {

// Sorts each lane down the vectors, with a bitonic network. `count` is a power of two, 8 or more.
inline void sort_lanes(Ints* values, int count) {
  const auto order = [](Ints& low, Ints& high) {
    const Ints least = smaller(low, high);
    high = larger(low, high), low = least;
  };
  for (int size = 2; size <= count; size *= 2) {
    for (int first = 0; first < count; first += size) {
      for (int i = 0; i < size / 2; ++i) order(values[first + i], values[first + size - 1 - i]);
    }
    for (int gap = size / 4; gap > 0; gap /= 2) {
      for (int i = 0; i < count; i = (i + gap + 1) & ~gap) order(values[i], values[i + gap]);
    }
  }
}

class LeafSearch {
  static constexpr int kDims = KdTree::kDims, kPoints = KdTree::kLeafPoints;

 public:
  LeafSearch(const KdTree& tree, int leaf, int k) : tree_(tree), own_(tree.leaves[leaf]), leaf_(leaf), k_(k) {}

  void run(Neighbours out) {
    bound();
    visit(0, tree_.leaf_count);
    for (int i = 0; i < tree_.points_in(leaf_); ++i) flush(i), nearest_[i].settle(), nearest_[i].write(out);
  }

 private:
  // Points and boxes round alike, so a box is never farther than a point inside it.
  static POLDER_INLINE Ints length(const Vec (&gap)[kDims]) {
    return Ints(fmadd(gap[2], gap[2], fmadd(gap[1], gap[1], gap[0] * gap[0])));
  }

  // From a vector of points of one leaf to one point of another.
  static POLDER_INLINE Ints distances(const KdTree::Leaf& many, int first, const KdTree::Leaf& one, int i) {
    Vec gap[kDims];
    POLDER_UNROLL for (int d = 0; d < kDims; ++d) gap[d] = load(many.at[d] + first) - one.at[d][i];
    return length(gap);
  }

  // The leaves around this one give each row a first reach. A sample is the nearest of every so many of their points.
  void bound() {
    const int samples = sample_count(k_), window = std::min(kWindow * samples / kPoints, tree_.leaf_count);
    int first = 0, end = tree_.leaf_count;
    while (end - first > window) (leaf_ < KdTree::middle(first, end) ? end : first) = KdTree::middle(first, end);
    first = std::min(first, tree_.leaf_count - window);

    for (int i = 0; i < kPoints; i += kLanes) {
      Ints lowest[kMostSamples];
      for (int s = 0; s < samples; ++s) lowest[s] = splat(Nearest::kFarthest);
      for (int w = 0; w < window; ++w) {
        Ints* sample = lowest + (w * kPoints & (samples - 1));
        for (int j = 0; j < kPoints; ++j)
          sample[j] = smaller(sample[j], distances(own_, i, tree_.leaves[first + w], j));
      }
      sort_lanes(lowest, samples);
      store(reach_ + i, lane_numbers() + i < tree_.points_in(leaf_) ? lowest[k_ - 1] : splat(INT32_MIN));
    }
    for (int i = 0; i < kPoints; ++i) nearest_[i].start(own_.rows[i], k_);
  }

  // Lists the leaves within any row's reach. Rows scan their lists apart, in long runs that predict well.
  void visit(int first, int end) {
    const KdTree::Box& box = tree_.boxes[KdTree::node(first, end)];
    uint32_t reaching = 0;
    POLDER_UNROLL for (int i = 0; i < kPoints; i += kLanes) {
      Vec gap[kDims];
      POLDER_UNROLL for (int d = 0; d < kDims; ++d) {
        const Vec at = load(own_.at[d] + i);
        gap[d] = larger(larger(box.low[d] - at, at - box.high[d]), Vec{});
      }
      store(gaps_[listed_] + i, length(gap));
      reaching |= lanes_at_most(length(gap), load(reach_ + i)) << i;
    }
    if (end - first > 1) {
      if (!reaching) return;
      visit(first, KdTree::middle(first, end));
      visit(KdTree::middle(first, end), end);
      return;
    }
    leaves_[listed_] = first, reaching_[listed_] = int32_t(reaching);
    if ((listed_ += reaching != 0) < kListed) return;
    for (int i = 0; i < tree_.points_in(leaf_); ++i) flush(i);
    listed_ = 0;
  }

  void flush(int i) {
    alignas(64) int32_t mine[kListed + kLanes];
    int count = 0;
    for (int first = 0; first < listed_; first += kLanes) {
      const Ints entries = lane_numbers() + first;
      const Ints reached = (load(reaching_ + first) >> i & 1) & (entries < listed_);
      count += store_picked(mine + count, entries, lanes_at_most(splat(1), reached));
    }
    Nearest& nearest = nearest_[i];
    for (int n = 0; n < count; ++n) {
      const int leaf = leaves_[mine[n]];
      if (!nearest.admits(gaps_[mine[n]][i], tree_.first_rows[leaf])) continue;
      const uint32_t others = ((1u << tree_.points_in(leaf)) - 1) & ~(uint32_t(leaf == leaf_) << i);
      POLDER_UNROLL for (int j = 0; j < kPoints; j += kLanes) {
        const Ints found = distances(tree_.leaves[leaf], j, own_, i);
        nearest.offer(found, load(tree_.leaves[leaf].rows + j), lanes_at_most(found, splat(reach_[i])) & others >> j);
      }
      nearest.make_room();
      reach_[i] = std::min(reach_[i], nearest.reach());
    }
  }

  static constexpr int kWindow = 4, kListed = 64;

  const KdTree& tree_;
  const KdTree::Leaf& own_;
  const int leaf_, k_;
  int listed_ = 0;
  alignas(64) int32_t reach_[kPoints], leaves_[kListed], reaching_[kListed] = {}, gaps_[kListed][kPoints];
  Nearest nearest_[kPoints];
};

inline void search_trees(CpuStream& stream, Neighbours out, Matrix points, Blocks blocks) {
  const int32_t* offsets = blocks.host_offsets;
  std::vector<KdTree> trees;
  for (int b = 0; b < blocks.count; ++b) trees.emplace_back(stream.arena, offsets[b + 1] - offsets[b]);
  // The top levels are built one at a time, until there are enough subtrees to share out.
  for (int depth = 0, done = false; !done; ++depth) {
    done = blocks.count << depth >= 16;
    stream.each_task(blocks.count << depth, [&](int task, int) {
      KdTree& tree = trees[task >> depth];
      if (depth == 0) tree.load(points.slab(offsets[task], tree.point_count), offsets[task]);
      tree.build(depth, task & ((1 << depth) - 1), done);
    });
  }

  const std::vector<RowSpan> spans = cut_blocks(blocks, 8 * KdTree::kLeafPoints);
  stream.each_task(int(spans.size()), [&](int s, int) {
    const RowSpan span = spans[s];
    for (int done = 0; done < span.count; done += KdTree::kLeafPoints) {
      LeafSearch(trees[span.block], (span.first - offsets[span.block] + done) / KdTree::kLeafPoints, out.graph.k)
          .run(out);
    }
  });
}

}  // namespace polder::POLDER_TARGET
