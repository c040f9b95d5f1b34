// What the operator suite's cases are made of: float64 tables, and a rig that runs one operation under guard.
#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "backend.h"

namespace polder::suite {

// A float64 result, with the summed sizes of the terms that made it. Rounding errors are proportional to that
// size, so the bound stays tight where terms are small and fair where they cancel.
struct Exact {
  double value = 0, size = 0;

  Exact(double v = 0) : value(v), size(std::fabs(v)) {}
  Exact(double v, double s) : value(v), size(s) {}
  void operator+=(Exact b) { value += b.value, size += b.size; }
};
inline Exact operator+(Exact a, Exact b) { return {a.value + b.value, a.size + b.size}; }
inline Exact operator*(Exact a, Exact b) { return {a.value * b.value, a.size * b.size}; }

constexpr double kFloatBound = 1e-5;      // of Exact::size; a TF32 product in place of a float32 one exceeds it
constexpr double kTf32Bound = 1.0 / 512;  // two factors, each cut to 10 bits

struct Table {
  int rows = 0, cols = 0;
  std::vector<Exact> cells;

  Table(int rows = 0, int cols = 0);
  Exact& operator()(int r, int c) { return cells[size_t(r) * cols + c]; }
  Exact operator()(int r, int c) const { return cells[size_t(r) * cols + c]; }
  Table slab(int first, int count) const;
};

using Ints = std::vector<int32_t>;

Table product(const Table& a, const Table& b);
Table transposed(const Table&);
Table column_products(const Table& a, const Table& b);  // one row: the sums of a, then those of a * b
Ints offsets_of(const Ints& block_sizes);

// Seeded, and the same with every standard library.
class Random {
 public:
  int below(int bound);
  float real();  // in [-1, 1)
  Table table(int rows, int cols);
  // Multiples of 1 / steps, on which short sums and products are exact: no rounding can cross a kink or break a tie.
  Table grid(int rows, int cols, int steps);

 private:
  uint64_t state_ = 1;
};

[[noreturn]] __attribute__((format(printf, 1, 2))) void fail(const char* format, ...);
void expect_close(const char* what, const Table& got, const Table& want, double bound = kFloatBound);
void expect_same(const char* what, const Table& got, const Table& want);
// `got` holds each column's largest value among the candidates and `winner`, if given, the first one that has it.
void expect_maxima(const Table& got, const int32_t* winner, const Table& candidates, double bound);

// Two streams that differ in their thread count.
struct Device {
  Backend& backend;
  std::unique_ptr<Stream> streams[2];
  double product_bound;
};

enum class Use { kIn, kOut, kInOut };

// Owns the buffers of one call. Each has guard bytes before it, after it and between its rows.
class Rig {
 public:
  explicit Rig(Device& device) : device_(device) {}
  ~Rig();
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;

  // A matrix is a view: `gap` floats follow each row, and `skew` floats put it off its alignment.
  Matrix matrix(const Table&, Use = Use::kIn, int gap = kColumnStep, int skew = 0);
  Matrix output(int rows, int cols, int gap = 2 * kColumnStep, int skew = 0);
  const float* floats(const Table&);
  int32_t* ints(const Ints&);
  const uint8_t* bytes(const Ints&);
  Blocks blocks(const Ints& offsets);
  template <class T>
  T* output(size_t count) {
    return static_cast<T*>(add(nullptr, Use::kOut, 1, count * sizeof(T), 0, 0));
  }

  // Runs the operation on each stream, in just the scratch that its dry run took, with another poison in
  // scratch and outputs each time. Fails if the two results differ by a bit, or if an input or a guard changed.
  void run(const std::function<void(Stream&)>& operation);

  Table read(Matrix) const;
  Table read(const double*, int count) const;
  Ints read(const int32_t*, size_t count) const;
  Ints read(const uint8_t*, size_t count) const;

 private:
  struct Buffer {
    char* memory;
    Use use;
    size_t start, rows, row_bytes, pitch;
    std::string initial, result;
  };

  void* add(const void* rows_data, Use, size_t rows, size_t row_bytes, size_t gap_bytes, size_t skew_bytes);
  void load(Stream&, Buffer&, char poison);
  std::string unload(Stream&, const Buffer&);
  const void* result_at(const void* address) const;

  Device& device_;
  std::vector<Buffer> buffers_;
};

class Cases {
 public:
  using Body = std::function<void(Device&, Random&)>;
  struct Case {
    std::string name;
    Body body;
  };

  // The case is named by its operation and the numbers that set it apart.
  void add(const std::string& name, const Ints& shape, Body);
  std::vector<Case> list;
};

void add_knn_cases(Cases&);
void add_row_cases(Cases&);
void add_dense_cases(Cases&);
void add_edge_cases(Cases&);

}  // namespace polder::suite
