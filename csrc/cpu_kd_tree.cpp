#include "cpu_kd_tree.h"

#include <cmath>
#include <cstring>
#include <limits>

namespace polder {
namespace {

using Point = KdTree::Point;
typedef float Quad __attribute__((vector_size(16)));

// Leaves in [first, nth) points that are no greater along `axis` than those in [nth, end).
void split(Point* first, Point* nth, Point* end, int axis) {
  for (int round = 0; round < 40; ++round) {
    const float a = first->at[axis], b = nth->at[axis], c = end[-1].at[axis];
    const float pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
    // Without branches: they would be mispredicted half of the time.
    Point* cut = first;
    for (Point* p = first; p < end; ++p) {
      const bool below = p->at[axis] < pivot;
      const Point moved = *p;
      *p = *cut;
      *cut = moved;
      cut += below;
    }
    if (cut == nth) return;
    if (cut == first) break;
    (cut < nth ? first : end) = cut;
  }
  // Many equal values. Ordering them by row lets a search stop early among duplicates.
  std::nth_element(first, nth, end, [axis](const Point& a, const Point& b) {
    return a.at[axis] < b.at[axis] || (a.at[axis] == b.at[axis] && a.row < b.row);
  });
}

KdTree::Box bound(const Point* first, const Point* end) {
  Quad low = {first->at[0], first->at[1], first->at[2]}, high = low;
  for (const Point* p = first; p < end; ++p) {
    const Quad at = {p->at[0], p->at[1], p->at[2]};
    low = at < low ? at : low;
    high = at > high ? at : high;
  }
  return {{low[0], low[1], low[2]}, {high[0], high[1], high[2]}};
}

void build_node(KdTree& tree, int first, int end, bool descend) {
  Point* points = tree.points + first * KdTree::kLeafPoints;
  Point* points_end = tree.points + std::min(tree.point_count, end * KdTree::kLeafPoints);
  const KdTree::Box box = tree.boxes[KdTree::node(first, end)] = bound(points, points_end);
  if (end - first == 1) {
    KdTree::Leaf& leaf = tree.leaves[first];
    constexpr float kAway = std::numeric_limits<float>::infinity();
    for (int i = 0; i < KdTree::kLeafPoints; ++i) {
      const Point point = i < points_end - points ? points[i] : Point{{kAway, kAway, kAway}, INT32_MAX};
      for (int d = 0; d < KdTree::kDims; ++d) leaf.at[d][i] = point.at[d];
      leaf.rows[i] = point.row;
    }
    tree.first_rows[first] = *std::min_element(leaf.rows, leaf.rows + KdTree::kLeafPoints);
    return;
  }
  int axis = 0;
  for (int d = 1; d < KdTree::kDims; ++d) {
    if (box.high[d] - box.low[d] > box.high[axis] - box.low[axis]) axis = d;
  }
  const int middle = KdTree::middle(first, end);
  split(points, tree.points + middle * KdTree::kLeafPoints, points_end, axis);
  if (!descend) return;
  build_node(tree, first, middle, true);
  build_node(tree, middle, end, true);
}

}  // namespace

KdTree::KdTree(Arena& arena, int count)
    : point_count(count),
      leaf_count((count + kLeafPoints - 1) / kLeafPoints),
      points(arena.take<Point>(count)),
      leaves(arena.take<Leaf>(leaf_count)),
      boxes(arena.take<Box>(2 * leaf_count)),
      first_rows(arena.take<int32_t>(leaf_count)) {}

void KdTree::load(Matrix block, int first_row) {
  for (int i = 0; i < point_count; ++i) {
    points[i] = {{}, first_row + i};
    // A NaN would break the ordering that nth_element relies on to stay in range.
    for (int d = 0; d < block.cols; ++d) points[i].at[d] = std::isfinite(block.row(i)[d]) ? block.row(i)[d] : 0;
  }
}

void KdTree::build(int depth, int index, bool descend) {
  int first = 0, end = leaf_count;
  for (int bit = depth - 1; bit >= 0; --bit) {
    if (end - first == 1) return;
    (index >> bit & 1 ? first : end) = middle(first, end);
  }
  build_node(*this, first, end, descend);
}

}  // namespace polder
