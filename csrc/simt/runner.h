// Runs a CUDA kernel on the calling thread, with one fiber for each of a CTA's threads.
//
// The schedule is as unkind as the hardware may be: each lane runs until it must meet its warp, and each warp
// until it must meet its CTA. Shared memory starts poisoned, and asynchronous copies land as late as they may.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

namespace polder::simt {

struct Launch {
  dim3 grid, cta;
  size_t shared_bytes;
  std::function<void()> kernel;
};

// `reversed` runs CTAs, warps and lanes from the last to the first. Returns what went wrong, if anything did.
std::string run(const Launch&, bool reversed);

// The rest is for the kernel that is running.

struct Position {
  dim3 thread, cta;
  void* shared;
};
const Position& position();

// `file` and `line` name the barrier: all threads must be at the same one, and
// POLDER_SIMT_SKIP_BARRIER=FILE:LINE removes it.
void sync_cta(const char* file, int line);
void sync_warp(const char* file, int line);

// What each lane brings to a warp-wide instruction, and takes from it.
struct Operands {
  uint32_t in[10], out[4];
};
// Waits for all 32 lanes, then does `instruction` once for them all. Like the hardware's, it orders no memory.
using Instruction = void (*)(Operands* const lanes[32]);
void meet_warp(Instruction, Operands&);

void start_copy(void* to, const void* from);
void commit_copies();
void await_copies(int pending_groups);

}  // namespace polder::simt
