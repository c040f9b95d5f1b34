// Sanitizers must not instrument this file: its own state passes between fibers with no barrier.
#include "runner.h"

#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "fiber.h"

namespace polder::simt {

// In streams.cpp, where sanitizers see it.
void copy_16_bytes(void* to, const void* from);

namespace {

constexpr int kMostThreads = 1024, kMostCopies = 64;

enum class Waiting { kEnd, kCta, kWarp, kInstruction };

struct Stop {
  Waiting on = Waiting::kEnd;
  int line = 0;
  Instruction instruction = nullptr;

  bool operator!=(const Stop& other) const {
    return on != other.on || line != other.line || instruction != other.instruction;
  }
};

void thread_main();

struct Thread {
  Fiber fiber{thread_main};
  Position position;
  Stop stop;
  Operands* operands = nullptr;
  // Barriers alternate between two addresses, or a late thread would acquire what an early one did after the barrier.
  unsigned cta_phase = 0, warp_phase = 0;
  struct Copy {
    void* to;
    const void* from;
    int group;
  } copies[kMostCopies];
  int copy_count = 0, open_group = 0;
};

// One for each host thread that runs kernels.
struct Runner {
  Fiber host;
  std::unique_ptr<Thread> threads[kMostThreads];
  Thread* current = nullptr;
  const Launch* launch = nullptr;
  const char* failure = nullptr;
  int64_t start, end, cta_barrier[2], warp_barrier[kMostThreads / 32][2];  // only their addresses matter
};

thread_local Runner* runner = nullptr;

void stop(Stop at) {
  Runner& r = *runner;
  r.current->stop = at;
  r.current->fiber.switch_to(r.host);
}

void thread_main() {
  for (Runner& r = *runner;;) {
    acquire(&r.start);
    r.launch->kernel();
    if (r.current->copy_count) r.failure = "a thread ended with a copy in flight";
    release(&r.end);
    stop({});
  }
}

bool skipped(const char* file, int line) {
  static const char* const site = std::getenv("POLDER_SIMT_SKIP_BARRIER");
  if (!site) return false;
  const char *colon = std::strchr(site, ':'), *slash = std::strrchr(file, '/'), *name = slash ? slash + 1 : file;
  return colon && std::atoi(colon + 1) == line && std::strncmp(site, name, colon - site) == 0;
}

// Runs a warp until it waits for its CTA or ends.
const char* run_warp(Runner& r, std::unique_ptr<Thread>* lanes, bool reversed) {
  for (;;) {
    Operands* operands[32];
    for (int i = 0; i < 32; i++) {
      r.current = lanes[reversed ? 31 - i : i].get();
      r.host.switch_to(r.current->fiber);
    }
    const Stop at = lanes[0]->stop;
    for (int lane = 0; lane < 32; lane++) {
      if (lanes[lane]->stop != at) return "the lanes of a warp wait at different places";
      operands[lane] = lanes[lane]->operands;
    }
    if (at.on == Waiting::kInstruction) at.instruction(operands);
    if (at.on == Waiting::kCta || at.on == Waiting::kEnd) return r.failure;
  }
}

const char* run_cta(Runner& r, int warps, bool reversed) {
  for (;;) {
    for (int i = 0; i < warps; i++) {
      if (const char* failure = run_warp(r, &r.threads[32 * (reversed ? warps - 1 - i : i)], reversed)) return failure;
    }
    for (int warp = 1; warp < warps; warp++) {
      if (r.threads[32 * warp]->stop != r.threads[0]->stop) return "the warps of a CTA wait at different places";
    }
    if (r.threads[0]->stop.on == Waiting::kEnd) return nullptr;
  }
}

}  // namespace

std::string run(const Launch& launch, bool reversed) {
  thread_local std::unique_ptr<Runner> owned;
  if (!owned) owned = std::make_unique<Runner>();
  Runner& r = *(runner = owned.get());
  r.launch = &launch;
  // Of just this size, so that AddressSanitizer sees an overrun.
  const std::unique_ptr<char[]> shared(new char[launch.shared_bytes]);
  const unsigned ctas = launch.grid.x * launch.grid.y;
  for (unsigned i = 0; i < ctas; i++) {
    const unsigned cta = reversed ? ctas - 1 - i : i;
    std::memset(shared.get(), reversed ? 0x7F : 0xFF, launch.shared_bytes);
    for (unsigned t = 0; t < launch.cta.x; t++) {
      if (!r.threads[t]) r.threads[t] = std::make_unique<Thread>();
      Thread& thread = *r.threads[t];
      thread.position = {{t, 0, 0}, {cta % launch.grid.x, cta / launch.grid.x, 0}, shared.get()};
      thread.cta_phase = thread.warp_phase = 0;
    }
    release(&r.start);
    const char* failure = run_cta(r, int(launch.cta.x / 32), reversed);
    acquire(&r.end);
    if (failure) {
      owned.reset();  // its fibers are stuck inside the kernel
      return failure;
    }
  }
  return "";
}

const Position& position() { return runner->current->position; }

void sync_cta(const char* file, int line) {
  if (skipped(file, line)) return;
  void* barrier = &runner->cta_barrier[runner->current->cta_phase++ % 2];
  release(barrier);
  stop({Waiting::kCta, line});
  acquire(barrier);
}

void sync_warp(const char* file, int line) {
  if (skipped(file, line)) return;
  void* barrier = &runner->warp_barrier[position().thread.x / 32][runner->current->warp_phase++ % 2];
  release(barrier);
  stop({Waiting::kWarp, line});
  acquire(barrier);
}

void meet_warp(Instruction instruction, Operands& operands) {
  runner->current->operands = &operands;
  stop({Waiting::kInstruction, 0, instruction});
}

// The target is poisoned at once, since the hardware may write it at any time from now on.
void start_copy(void* to, const void* from) {
  alignas(16) static const uint64_t kPoison[2] = {~uint64_t(0), ~uint64_t(0)};
  Thread& thread = *runner->current;
  if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % 16 || thread.copy_count == kMostCopies) {
    runner->failure = "an asynchronous copy is misaligned, or too many are in flight";
    return;
  }
  copy_16_bytes(to, kPoison);
  thread.copies[thread.copy_count++] = {to, from, thread.open_group};
}

void commit_copies() { runner->current->open_group++; }

void await_copies(int pending_groups) {
  Thread& thread = *runner->current;
  int left = 0;
  for (int i = 0; i < thread.copy_count; i++) {
    const Thread::Copy copy = thread.copies[i];
    if (copy.group < thread.open_group - pending_groups) {
      copy_16_bytes(copy.to, copy.from);
    } else {
      thread.copies[left++] = copy;
    }
  }
  thread.copy_count = left;
}

}  // namespace polder::simt
