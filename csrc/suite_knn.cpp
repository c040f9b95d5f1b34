// The suite's k-NN cases. Neighbours are judged by their distances, since rounding may swap near ties.
#include <cfloat>

#include "suite_rig.h"

namespace polder::suite {
namespace {

enum class Cloud { kUniform, kLattice, kDuplicates, kIdentical, kFar, kClusters, kLine, kTiny, kOverflowing };

Table make_points(Cloud cloud, int rows, int dims, Random& random) {
  Table points = cloud == Cloud::kLattice ? random.grid(rows, dims, 2) : random.table(rows, dims);
  const Table centres = random.table(5, dims);
  for (int r = 0; r < rows; r++) {
    const int earlier = random.below(r + 1), cluster = random.below(centres.rows);
    for (int c = 0; c < dims; c++) {
      double x = points(r, c).value;
      if (cloud == Cloud::kDuplicates && r % 3 != 0) x = points(earlier, c).value;
      if (cloud == Cloud::kIdentical) x = centres(0, c).value;
      if (cloud == Cloud::kFar) x += 3e4;
      if (cloud == Cloud::kClusters) x = 100 * centres(cluster, c).value + x / 100;
      if (cloud == Cloud::kLine) x = c == dims - 1 ? r + x / 4 : 7;
      if (cloud == Cloud::kTiny) x *= 1e-12;
      if (cloud == Cloud::kOverflowing && r % 2 == 0) x *= 3e38;
      points(r, c) = float(x);
    }
  }
  return points;
}

struct Neighbours {
  Ints index;
  Table distances;
};

Neighbours search(Device& device, const Table& points, const Ints& offsets, int k, bool aligned, bool with_distances) {
  Rig rig(device);
  const Matrix in = aligned ? rig.matrix(points) : rig.matrix(points, Use::kIn, 3, 1);
  const Graph graph{rig.output<int32_t>(size_t(points.rows) * k), points.rows, k};
  const Matrix distances = with_distances ? rig.output(points.rows, k, 0) : Matrix{};
  const Blocks blocks = rig.blocks(offsets);
  rig.run([&](Stream& stream) { stream.knn(graph, distances.data, in, blocks); });
  return {rig.read(graph.index, size_t(points.rows) * k), with_distances ? rig.read(distances) : Table()};
}

double squared_distance(const Table& points, int i, int j) {
  double sum = 0;
  for (int c = 0; c < points.cols; c++) {
    const double difference = points(i, c).value - points(j, c).value;
    sum += difference * difference;
  }
  return sum > FLT_MAX ? INFINITY : sum;
}

// Row i is in the block [first, end). Distances that are equal in float64 come from equal points, exact sums
// or overflow, so they are equal in float32 too, and the lower row must win.
void check_row(const Table& points, const Neighbours& found, int i, int first, int end) {
  const int k = found.distances.cols, real = std::min(k, end - first);
  const int32_t* index = &found.index[size_t(i) * k];
  const double rounding = (points.cols + 4) * FLT_EPSILON / 2;
  std::vector<bool> chosen(end - first);
  double farthest = 0;
  int last = i;
  for (int s = 0; s < k; s++) {
    const int j = index[s];
    const double got = found.distances(i, s).value;
    if (s == 0 || s >= real) {
      if (j != i || got != 0) fail("slot %d of row %d is not the row itself", s, i);
      continue;
    }
    if (j < first || j >= end) fail("row %d has neighbour %d, outside its block", i, j);
    if (j == i || chosen[j - first]) fail("row %d has neighbour %d twice", i, j);
    chosen[j - first] = true;
    const double want = squared_distance(points, i, j), before = found.distances(i, s - 1).value;
    if (!(got >= want * (1 - rounding) && got <= want * (1 + rounding))) {
      fail("the distance from row %d to %d is %.9g, not %.9g", i, j, got, want);
    }
    if (s > 1 && (got < before || (got == before && j < last))) fail("row %d is out of order at slot %d", i, s);
    farthest = want, last = j;
  }
  for (int j = first; j < end && real > 1; j++) {
    if (j == i || chosen[j - first]) continue;
    const double distance = squared_distance(points, i, j);
    if (distance < farthest * (1 - 2 * rounding) || (distance == farthest && j < last)) {
      fail("row %d has %d at %.9g but misses %d at %.9g", i, last, farthest, j, distance);
    }
  }
}

void check_knn(Device& device, Random& random, Cloud cloud, int dims, int k, const Ints& sizes) {
  const Ints offsets = offsets_of(sizes);
  const Table points = make_points(cloud, offsets.back(), dims, random);
  const bool aligned = dims % kColumnStep == 0;
  const Neighbours found = search(device, points, offsets, k, aligned, true);
  for (size_t b = 0; b < sizes.size(); b++) {
    for (int i = offsets[b]; i < offsets[b + 1]; i++) check_row(points, found, i, offsets[b], offsets[b + 1]);
  }

  const int first = offsets[sizes.size() - 1], rows = sizes.back();
  const Ints alone = search(device, points.slab(first, rows), {0, rows}, k, !aligned && dims > 3, false).index;
  for (size_t e = 0; e < alone.size(); e++) {
    if (alone[e] + first != found.index[size_t(first) * k + e]) fail("a block's neighbours depend on its batch");
  }
}

// Diverged weights can put anything into a search. Its neighbours then mean nothing, but they are still followed.
void check_not_finite(Device& device, Random& random, int dims) {
  const int rows = 150, k = 9;
  Table points = random.table(2 * rows, dims);
  for (int r = 0; r < 2 * rows; r += 7) points(r, r % dims) = r < rows ? NAN : r % 2 ? INFINITY : -INFINITY;
  const Ints index = search(device, points, {0, rows, 2 * rows}, k, false, false).index;
  for (size_t e = 0; e < index.size(); e++) {
    if (index[e] < 0 || index[e] / rows != int(e) / k / rows) fail("row %d leaves its block", int(e) / k);
  }
}

}  // namespace

void add_knn_cases(Cases& cases) {
  const auto add = [&](const std::string& name, Cloud cloud, int dims, int k, const Ints& sizes) {
    cases.add("knn " + name, {dims, k},
              [=](Device& device, Random& random) { check_knn(device, random, cloud, dims, k, sizes); });
  };
  for (int dims : {3, 64}) {
    for (int k : {1, 2, 32, 33, 64}) add("ragged", Cloud::kUniform, dims, k, {1, k + 1, 2, 131, k, 19});
    add("large", Cloud::kUniform, dims, 13, {dims == 3 ? 2100 : 1090, 35});
    add("large k", Cloud::kUniform, dims, 51, {420, 66});
    add("ties", Cloud::kLattice, dims, 25, {290, 41});
    add("duplicates", Cloud::kDuplicates, dims, 15, {270, 23});
    add("identical", Cloud::kIdentical, dims, 20, {300, 21});
    add("far from the origin", Cloud::kFar, dims, 20, {190, 30});
    add("clustered", Cloud::kClusters, dims, 20, {dims == 3 ? 600 : 400, 30});
    add("on a line", Cloud::kLine, dims, 7, {333, 9});
    add("tiny", Cloud::kTiny, dims, 5, {140, 9});
    add("overflowing", Cloud::kOverflowing, dims, 9, {150, 12});
    cases.add("knn not finite", {dims}, [=](Device& d, Random& r) { check_not_finite(d, r, dims); });
  }
  for (int dims : {1, 2, 4, 9, 16, 37, 128, 255}) add("width", Cloud::kUniform, dims, 11, {141, 37});
  add("many blocks", Cloud::kUniform, 3, 4, Ints(70, 6));
}

}  // namespace polder::suite
