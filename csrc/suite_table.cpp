// The suite's float64 arithmetic, its random inputs and its comparisons. No comparison lets NaN pass.
#include <cstdarg>
#include <cstdio>

#include "suite_rig.h"

namespace polder::suite {

Table::Table(int rows, int cols) : rows(rows), cols(cols), cells(size_t(rows) * cols) {}

Table Table::slab(int first, int count) const {
  Table out(count, cols);
  std::copy_n(cells.begin() + size_t(first) * cols, out.cells.size(), out.cells.begin());
  return out;
}

Table product(const Table& a, const Table& b) {
  Table out(a.rows, b.cols);
  for (int r = 0; r < a.rows; r++) {
    for (int i = 0; i < a.cols; i++) {
      const Exact factor = a(r, i);
      for (int c = 0; c < b.cols; c++) out(r, c) += factor * b(i, c);
    }
  }
  return out;
}

Table transposed(const Table& table) {
  Table out(table.cols, table.rows);
  for (int r = 0; r < table.rows; r++) {
    for (int c = 0; c < table.cols; c++) out(c, r) = table(r, c);
  }
  return out;
}

Table column_products(const Table& a, const Table& b) {
  Table sums(1, 2 * a.cols);
  for (int r = 0; r < a.rows; r++) {
    for (int c = 0; c < a.cols; c++) {
      sums(0, c) += a(r, c);
      sums(0, a.cols + c) += a(r, c) * b(r, c);
    }
  }
  return sums;
}

Ints offsets_of(const Ints& block_sizes) {
  Ints offsets = {0};
  for (int size : block_sizes) offsets.push_back(offsets.back() + size);
  return offsets;
}

int Random::below(int bound) {
  state_ = state_ * 6364136223846793005u + 1442695040888963407u;
  return int((state_ >> 32) * uint64_t(bound) >> 32);
}

float Random::real() { return float(below(1 << 24)) / float(1 << 23) - 1; }

Table Random::table(int rows, int cols) { return grid(rows, cols, 1 << 23); }

Table Random::grid(int rows, int cols, int steps) {
  Table out(rows, cols);
  for (Exact& cell : out.cells) cell = double(below(2 * steps) - steps) / steps;
  return out;
}

void fail(const char* format, ...) {
  char message[256];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  throw std::runtime_error(message);
}

void expect_close(const char* what, const Table& got, const Table& want, double bound) {
  if (got.rows != want.rows || got.cols != want.cols) fail("%s has the wrong shape", what);
  for (int r = 0; r < want.rows; r++) {
    for (int c = 0; c < want.cols; c++) {
      const double allowed = bound * want(r, c).size;
      if (std::fabs(got(r, c).value - want(r, c).value) <= allowed) continue;
      fail("%s[%d][%d] is %.9g, not %.9g within %.2g", what, r, c, got(r, c).value, want(r, c).value, allowed);
    }
  }
}

void expect_same(const char* what, const Table& got, const Table& want) { expect_close(what, got, want, 0); }

void expect_maxima(const Table& got, const int32_t* winner, const Table& candidates, double bound) {
  for (int c = 0; c < candidates.cols; c++) {
    double largest = -INFINITY, allowed = 0;
    for (int r = 0; r < candidates.rows; r++) {
      largest = std::max(largest, candidates(r, c).value);
      allowed = std::max(allowed, bound * candidates(r, c).size);
    }
    if (!(std::fabs(got(0, c).value - largest) <= allowed)) {
      fail("a maximum of column %d is %.9g, not %.9g", c, got(0, c).value, largest);
    }
    if (!winner) continue;
    if (winner[c] < 0 || winner[c] >= candidates.rows) fail("a winner of column %d is out of range", c);
    const double won = candidates(winner[c], c).value;
    if (won < largest - 2 * allowed) fail("a winner of column %d has %.9g, not %.9g", c, won, largest);
    for (int r = 0; r < winner[c]; r++) {
      if (candidates(r, c).value == won) fail("a tie in column %d went to %d, not %d", c, winner[c], r);
    }
  }
}

}  // namespace polder::suite
