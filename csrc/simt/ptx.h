// The runner's version of cuda/ptx.cuh, where each function is described.
#pragma once

#include "cuda_runtime.h"

namespace polder::cuda {

inline void* shared_memory() { return simt::position().shared; }

void mma_tf32(float (&sum)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]);
void mma_half(float (&sum)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]);
uint32_t round_to_halves(float& low, float& high);

inline void copy_async(void* to, const void* from) { simt::start_copy(to, from); }
inline void commit_copies() { simt::commit_copies(); }
template <int kPending>
void await_copies() {
  simt::await_copies(kPending);
}

}  // namespace polder::cuda
