// A CUDA stream on one card: kernel launches, and CUDA's errors as exceptions.
#pragma once

#include <memory>
#include <type_traits>

#include "lanes.cuh"

namespace polder::cuda {

// Throws OutOfMemory or std::runtime_error, worded for users.
void check(cudaError_t);

enum class Arithmetic {
  kPlain,      // float32 multiply-adds
  kSplitTf32,  // three tensor-core products, as accurate as float32
  kTf32,       // one tensor-core product
};

struct Card {
  int index, multiprocessors;
  Arithmetic float32;  // the faster of the two that are accurate
  bool tf32;

  Arithmetic arithmetic(bool full_precision = false) const {
    return tf32 && !full_precision ? Arithmetic::kTf32 : float32;
  }
  // Goroutines change threads, so nothing may rely on the thread's current device.
  void select() const { check(cudaSetDevice(index)); }
};

// Calls `body` with the arithmetic as a compile-time constant.
template <class Body>
void with_arithmetic(Arithmetic arithmetic, Body body) {
  if (arithmetic == Arithmetic::kPlain) body(std::integral_constant<Arithmetic, Arithmetic::kPlain>());
  if (arithmetic == Arithmetic::kSplitTf32) body(std::integral_constant<Arithmetic, Arithmetic::kSplitTf32>());
  if (arithmetic == Arithmetic::kTf32) body(std::integral_constant<Arithmetic, Arithmetic::kTf32>());
}

template <class Handle, auto kDestroy>
struct Destroyer {
  void operator()(Handle handle) const { kDestroy(handle); }
};
template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Handle, kDestroy>>;

struct Grid {
  int x, y = 1;
};

class Queue {
 public:
  explicit Queue(const Card& card) : card(card) {
    card.select();
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
  }

  const Card card;

  cudaStream_t stream() const {
    card.select();
    return stream_.get();
  }

  // The kernel finds its Shared through shared<Shared>().
  template <class Shared = void, class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), Grid grid, int threads, const Arguments&... arguments) const {
    if (grid.x == 0 || grid.y == 0) return;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(grid.x, grid.y);
    config.blockDim = dim3(threads);
    config.stream = stream();
    if constexpr (!std::is_void_v<Shared>) {
      static_assert(sizeof(Shared) <= 64 << 10, "sm_75 has no more shared memory than this");
      config.dynamicSmemBytes = sizeof(Shared);
      if (sizeof(Shared) > 48 << 10) {
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(sizeof(Shared))));
      }
    }
    check(cudaLaunchKernelEx(&config, kernel, arguments...));
  }

 private:
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
};

inline Matrix take_matrix(Arena& arena, int rows, int cols) {
  return {arena.take<float>(size_t(rows) * cols), rows, cols, cols};
}

}  // namespace polder::cuda
