// A k-d tree over one block, for k-NN in up to three dimensions. It lives in memory that the caller gives.
#pragma once

#include "backend.h"

namespace polder {

struct KdTree {
  static constexpr int kDims = 3, kLeafPoints = 16;

  struct Point {
    float at[kDims];
    int32_t row;
  };

  struct Box {
    float low[kDims], high[kDims];
  };

  // Only the last leaf can be short. Its spare slots lie at infinity.
  struct alignas(64) Leaf {
    float at[kDims][kLeafPoints];
    int32_t rows[kLeafPoints];
  };

  // The node over leaves [first, end) has children over [first, middle) and [middle, end).
  static int middle(int first, int end) { return (first + end) / 2; }
  // In order, leaves and inner nodes alternate.
  static int node(int first, int end) { return end - first == 1 ? 2 * first : 2 * middle(first, end) - 1; }

  KdTree(Arena&, int points);
  void load(Matrix block, int first_row);
  // Builds node `index` of those at `depth`, once its parent is built, and with `descend` all below it.
  void build(int depth, int index, bool descend);
  int points_in(int leaf) const { return std::min(kLeafPoints, point_count - leaf * kLeafPoints); }

  int point_count, leaf_count;
  Point* points;
  Leaf* leaves;
  Box* boxes;           // by node
  int32_t* first_rows;  // each leaf's lowest row
};

}  // namespace polder
