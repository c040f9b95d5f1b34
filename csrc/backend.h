// The table of operations that a back end provides. The network is written once, above it.
//
// Contracts that hold for every operation:
//  - Pointers are in the back end's memory, unless their name starts with `host`.
//  - Column counts and strides are multiples of kColumnStep and rows start on 64-byte boundaries, unless the
//    operation says otherwise. Outputs do not overlap inputs, unless it says otherwise.
//  - Results repeat bit for bit, whatever the thread count. In an operation that does not sum over rows, a row's
//    result depends only on its own block, never on the rest of the batch.
//  - An operation takes its scratch memory from `arena`, gives it back before it returns, and in a dry run
//    (`arena.dry()`) returns right after taking it, touching no pointer but the `host` ones in Blocks.
//  - A failure is an exception: OutOfMemory, Cancelled or std::runtime_error.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "arena.h"

namespace polder {

// Raise this with any change to the types below: a CUDA library of another version is refused.
constexpr int kBackendVersion = 1;
constexpr int kColumnStep = 16;
constexpr int kMaxNeighbours = 64;
constexpr int kMaxEdgeWidth = 256;  // of an EdgeConv's layers, and of the space that k-NN searches

#ifdef __CUDACC__
#define POLDER_ANYWHERE __host__ __device__
#else
#define POLDER_ANYWHERE
#endif

// A row-major view. `stride` is in floats.
struct Matrix {
  float* data = nullptr;
  int rows = 0, cols = 0, stride = 0;

  POLDER_ANYWHERE float* row(int64_t r) const { return data + r * stride; }
  POLDER_ANYWHERE Matrix columns(int first, int count) const { return {data + first, rows, count, stride}; }
  POLDER_ANYWHERE Matrix slab(int first, int count) const { return {row(first), count, cols, stride}; }
};

// Block b owns rows [offsets[b], offsets[b + 1]). No block is empty.
struct Blocks {
  int count = 0;
  const int32_t* host_offsets = nullptr;
  const int32_t* offsets = nullptr;
};

// Row i has an edge to each of index[i * k .. i * k + k), which are rows of the whole batch.
struct Graph {
  int32_t* index = nullptr;
  int rows = 0, k = 0;
};

// The edges that end in row j are edges[starts[j] .. starts[j + 1]), ascending. Edge i * k + s is slot s of row i.
struct ReverseGraph {
  int32_t* starts = nullptr;
  int32_t* edges = nullptr;
};

// Per column: leaky(scale * y + shift), then dropout. leaky(u) is u when u > 0, else slope * u, with slope in [0, 1].
struct Activation {
  const float* scale = nullptr;  // null means 1
  const float* shift = nullptr;  // null means 0
  float slope = 1;
  float dropout = 0;  // kept values are multiplied by 1 / (1 - dropout)
  uint32_t seed = 0;
};

// Whether dropout keeps an element. It is a hash, so that no mask is stored and every back end agrees.
POLDER_ANYWHERE inline bool dropout_keeps(uint32_t seed, uint32_t row, uint32_t col, float dropout) {
  uint32_t h = seed + row * 0x9E3779B1u + col * 0x85EBCA77u;
  h = (h ^ (h >> 16)) * 0x7FEB352Du;
  h = (h ^ (h >> 15)) * 0x846CA68Bu;
  return (h >> 8) >= static_cast<uint32_t>(dropout * 16777216.0f);
}

// Batch norm's backward pass, per column: dy = scale * du + offset + tilt * y.
struct NormGradient {
  const float *scale, *offset, *tilt;
};

// out = leaky(in * weights + bias [+ out]).
struct Dense {
  Matrix out, in;
  Matrix weights;  // in.cols x out.cols, or the reverse when transposed
  bool transposed = false;
  bool accumulate = false;      // adds to what `out` holds
  bool full_precision = false;  // rules out TF32 and the like
  Matrix bias = {};             // optional; row r takes row bias_row[r] of it, or row 0 when that is null
  const int32_t* bias_row = nullptr;
  float slope = 1;
  double* moments = nullptr;  // optional; see Stream
};

// The edge from row i to row j has the value z = P[j] + Q[i], where `projected` is [P | Q].
// With `weights` the edge's output is y = inner(z) * weights; without, it is y = z.
struct Edges {
  Matrix projected;
  Graph graph;
  Blocks blocks;
  Activation inner = {};  // never has dropout
  Matrix weights = {};
};

// The gradient at the outputs y of all edges. Edge (i, s) has, in column c, sparse[i][c] when winner[i][c] == s.
// Edges with weights also pass h * mix + offset straight to their h = inner(z): that is batch norm's dense share.
struct EdgeGradient {
  Matrix sparse;
  const uint8_t* winner;  // sparse.rows x sparse.cols, packed
  Matrix mix = {};
  const float* offset = nullptr;
};

// What edges with weights yield for the gradient of those weights. All are overwritten.
struct EdgeWeightSums {
  Matrix sparse = {};       // the sum over edges of h^T * (the sparse gradient); shaped like the weights
  Matrix gram = {};         // the sum over edges of h^T * h
  double* total = nullptr;  // the sum over edges of h
};

// Softmax cross-entropy, as PyTorch defines it with class weights and label smoothing.
struct Loss {
  const int32_t* labels;       // -1 leaves a row out
  const float* class_weights;  // one per class
  int classes;                 // the columns after these are padding, and get a gradient of 0
  float smoothing;
  float scale;  // multiplies the loss and its gradient
};

enum class Direction { kToDevice, kToHost };

// One caller's queue of work. Operations take effect in order, and may run after the call returns.
// `moments` always means 2 * cols doubles, overwritten: each column's sum, then each column's sum of squares.
class Stream {
 public:
  virtual ~Stream() = default;

  Arena arena;
  const int32_t* cancel = nullptr;  // set from another thread; long operations poll it through `cancelled`

  bool cancelled() const { return cancel && __atomic_load_n(cancel, __ATOMIC_RELAXED); }

  // Copies `rows` runs of `bytes`, with any alignment. The host's side is free for reuse, or filled, on return.
  virtual void copy(Direction, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t bytes,
                    size_t rows) = 0;
  virtual void zero(Matrix) = 0;
  virtual void wait() = 0;

  // Exact neighbours within each block, by float32 sums of squared differences. `points` is finite, and may have any
  // column count, stride and alignment. Slot 0 is the row itself; the others ascend by distance, then by row. A block
  // of fewer than k rows fills the spare slots with the row itself. `distances` is optional: squared, like `index`.
  virtual void knn(Graph out, float* distances, Matrix points, Blocks) = 0;
  // The graph's edges end in rows [0, targets). Any number of edges may end in one row.
  virtual void reverse_graph(ReverseGraph out, Graph, int targets) = 0;

  virtual void dense(const Dense&) = 0;
  // out = in^T * gradient, summed over rows.
  virtual void weight_gradient(Matrix out, Matrix in, Matrix gradient, bool full_precision) = 0;
  // out[b] = the sum of block b's rows.
  virtual void block_sums(Matrix out, Matrix in, Blocks) = 0;
  // sums[c] = the sum over rows of a[r][c]; sums[cols + c] = that of a[r][c] * b[r][c].
  virtual void column_products(double* sums, Matrix a, Matrix b) = 0;

  // out = activation(in); they may be the same matrix.
  virtual void activate(Matrix out, Matrix in, const Activation&) = 0;
  // Turns the gradient at activation(y) into that at u = scale * y + shift, in place. `sums` is then as
  // column_products(gradient, y) would leave it.
  virtual void activate_backward(Matrix gradient, double* sums, Matrix y, const Activation&) = 0;
  // Turns du into dy, in place.
  virtual void norm_backward(Matrix gradient, Matrix y, NormGradient) = 0;

  // out[b][c] = the largest (in * weights)[r][c] in block b. Optional: `winner` (out.rows x out.cols, packed), the
  // first row r of the batch that has it, and the moments of in * weights. They are given together or not at all.
  virtual void dense_max(Matrix out, int32_t* winner, double* moments, Matrix in, Matrix weights, Blocks) = 0;
  // For each b and c, with r = winner[b][c] and g = gradient[b][c]: adds g * weights[.][c] to in_gradient[r], and
  // g * in[r] to weight_gradient[.][c].
  virtual void dense_max_backward(Matrix in_gradient, Matrix weight_gradient, Matrix gradient, const int32_t* winner,
                                  Matrix in, Matrix weights) = 0;

  // The moments of z over all edges.
  virtual void edge_moments(double* moments, Matrix projected, Graph) = 0;
  // out[i][c] = the largest y[c] among row i's edges. Optional, together: `winner` (out.rows x out.cols, packed), the
  // first slot that has it, and the moments of y over all edges.
  virtual void edge_max(Matrix out, uint8_t* winner, double* moments, const Edges&) = 0;
  // Let du be an edge's gradient at scale * z + shift (with weights) or at z (without). Overwrites `sums`, which is
  // shaped like `projected`, with [R | S]: R[j] sums du over the edges that end in j, S[i] over row i's edges.
  virtual void edge_max_backward(Matrix sums, EdgeWeightSums, const EdgeGradient&, const Edges&, ReverseGraph) = 0;
  // Turns [R | S] into the gradient at [P | Q], in place: the same sums of dz = scale * du + offset + tilt * z.
  virtual void edge_norm_backward(Matrix sums, Matrix projected, Graph, ReverseGraph, NormGradient) = 0;

  // Row i * k + s of `out` is [in[j] - in[i], in[i]]. Both take any column count, stride and alignment.
  virtual void edge_features(Matrix out, Matrix in, Graph) = 0;
  virtual void edge_features_backward(Matrix in_gradient, Matrix out_gradient, Graph, ReverseGraph) = 0;

  // out[i] = the sum over slots s of shares[i * k + s] * in[index[i * k + s]]. `out` has graph.rows rows.
  virtual void interpolate(Matrix out, Matrix in, Graph, const float* shares) = 0;
  virtual void interpolate_backward(Matrix in_gradient, Matrix out_gradient, Graph, ReverseGraph,
                                    const float* shares) = 0;

  // Overwrites `total` with the loss, and `gradient` with its gradient at the logits.
  virtual void loss(double* total, Matrix gradient, Matrix logits, const Loss&) = 0;
};

struct DeviceInfo {
  char name[128];  // "NVIDIA H100 PCIe", or the CPU's instruction set
  char uuid[48];   // "GPU-..." as NVML spells it; empty for a CPU
  // Inference runs the layers after the pooling this many rows at a time.
  int32_t slab_rows;
  // What the back end holds on the device besides `allocate`d memory: once, and for each stream.
  int64_t context_bytes, stream_bytes;
  bool tf32;  // whether products may round their factors to TF32, where `full_precision` does not forbid it
};

struct MemoryInfo {
  int64_t free_bytes, total_bytes;  // both 0 when the back end does not know
};

// One device. Safe for concurrent use, from any thread.
class Backend {
 public:
  virtual ~Backend() = default;
  virtual DeviceInfo info() const = 0;
  virtual MemoryInfo memory() const = 0;
  virtual void* allocate(size_t bytes) = 0;  // aligned to Arena::kAlignment; throws OutOfMemory
  virtual void release(void*) noexcept = 0;
  virtual std::unique_ptr<Stream> open_stream(int threads) = 0;
};

// `instruction_set` is "avx512", "avx2", "neon" or "baseline"; empty picks the best that this processor has.
std::unique_ptr<Backend> open_cpu(const std::string& instruction_set);

}  // namespace polder

// What a back end in a shared library exports. The last two throw, with a message fit for users.
extern "C" {
int polder_backend_version();
int polder_backend_count();
// With `tf32` false, all arithmetic that reaches a result is float32.
polder::Backend* polder_backend_open(int index, bool tf32);
}
