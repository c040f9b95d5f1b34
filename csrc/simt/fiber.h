// A stack and a place to go on from. Switching makes no system call, which swapcontext would.
#pragma once

#include <sys/mman.h>
#include <ucontext.h>

#include <cstddef>
#include <new>

// Present only under ThreadSanitizer, which then treats each fiber as a thread.
extern "C" {
__attribute__((weak)) void* __tsan_get_current_fiber();
__attribute__((weak)) void* __tsan_create_fiber(unsigned flags);
__attribute__((weak)) void __tsan_destroy_fiber(void* fiber);
__attribute__((weak)) void __tsan_switch_to_fiber(void* fiber, unsigned flags);
__attribute__((weak)) void __tsan_acquire(void* address);
__attribute__((weak)) void __tsan_release(void* address);
}

namespace polder::simt {

// What a fiber did before it releases an address is ordered before what another does after it acquires it.
inline void release(void* address) {
  if (__tsan_release) __tsan_release(address);
}
inline void acquire(void* address) {
  if (__tsan_acquire) __tsan_acquire(address);
}

class Fiber {
 public:
  // Stands for the calling thread.
  Fiber() = default;

  // `entry` runs at the first switch to this fiber, and never returns.
  explicit Fiber(void (*entry)()) : entry_(entry) {
    stack_ = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack_ == MAP_FAILED) throw std::bad_alloc();
    if (__tsan_create_fiber) sanitizer_ = __tsan_create_fiber(0);
  }

  ~Fiber() {
    if (!stack_) return;
    munmap(stack_, kStackBytes);
    if (__tsan_destroy_fiber) __tsan_destroy_fiber(sanitizer_);
  }

  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // This must be the fiber that is running. The switch itself orders nothing in ThreadSanitizer's eyes.
  __attribute__((noinline)) void switch_to(Fiber& next) {
    if (__builtin_setjmp(resume_)) return;
    if (__tsan_switch_to_fiber) {
      if (!stack_) sanitizer_ = __tsan_get_current_fiber();
      __tsan_switch_to_fiber(next.sanitizer_, kNoSync);
    }
    next.enter();
  }

 private:
  static constexpr size_t kStackBytes = 129 << 12;  // an odd number of pages, to spread the stacks over the cache
  static constexpr unsigned kNoSync = 1;

  __attribute__((noinline)) void enter() {
    if (!entry_) __builtin_longjmp(resume_, 1);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {};
    context.uc_stack.ss_sp = stack_;
    context.uc_stack.ss_size = kStackBytes - reinterpret_cast<size_t>(stack_) / 64 % 4096;
    context.uc_link = nullptr;
    makecontext(&context, entry_, 0);
    entry_ = nullptr;
    setcontext(&context);
  }

  void* resume_[5] = {};
  void (*entry_)() = nullptr;
  void* stack_ = nullptr;
  void* sanitizer_ = nullptr;
};

}  // namespace polder::simt
