// Copies between host and card, through a ring of pinned memory that kernels read and write directly.
//
// A kernel handles narrow pitched rows at full speed, where the copy engines do not, and a small copy costs
// one launch. A copy to the card returns without waiting for the queue.
#pragma once

#include "queue.cuh"

namespace polder::cuda {

// `count` runs of `bytes`, each `pitch` after the last. Their bytes are numbered as if they were packed.
struct Runs {
  char* data;
  size_t pitch, bytes, count;
};

class Staging {
 public:
  explicit Staging(const Queue&);
  void to_device(Runs to, Runs from);
  void to_host(Runs to, Runs from);

 private:
  static constexpr int kSlots = 16;
  static constexpr size_t kSlotBytes = 512 << 10;

  // Returns room in the current slot, after moving on to the next one if this is full.
  char* reserve(size_t bytes);
  void mark_slot();

  const Queue& queue_;
  Owned<void*, cudaFreeHost> ring_;
  Owned<cudaEvent_t, cudaEventDestroy> slot_done_[kSlots];
  int slot_ = 0;
  size_t used_ = 0;
};

}  // namespace polder::cuda
