#include "cpu_workers.h"

#include <algorithm>
#include <chrono>

namespace polder {
namespace {

// Kernels follow each other within microseconds, and waking a sleeping thread takes longer than that.
constexpr std::chrono::microseconds kSpin(200);

}  // namespace

Workers::~Workers() {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    stopping_ = true;
    ++generation_;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::Job::drain(int worker) {
  for (int turn = 0; turn < share_count; ++turn) {
    Share& share = shares[(worker + turn) % share_count];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const int index = share.next.fetch_add(1, std::memory_order_relaxed);
      if (cancel && __atomic_load_n(cancel, __ATOMIC_RELAXED)) return;
      if (index < share.end) task(context, index, worker);
    }
  }
}

void Workers::run(int tasks, Task task, void* context, const int32_t* cancel) {
  const int share_count = std::min(count_, tasks);
  for (int s = 0; s < share_count; ++s) {
    shares_[s].next.store(int(int64_t(tasks) * s / share_count), std::memory_order_relaxed);
    shares_[s].end = int(int64_t(tasks) * (s + 1) / share_count);
  }
  Job job{shares_.data(), share_count, task, context, cancel};
  if (share_count <= 1) return job.drain(0);
  while (int(threads_.size()) + 1 < share_count) {
    threads_.emplace_back(&Workers::serve, this, int(threads_.size()) + 1);
  }
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    job_ = &job;
    ++generation_;
  }
  wake_.notify_all();
  job.drain(0);
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    job_ = nullptr;
  }
  while (job.helpers.load(std::memory_order_acquire)) std::this_thread::yield();
}

void Workers::serve(int worker) {
  for (uint64_t seen = 0;;) {
    const auto deadline = std::chrono::steady_clock::now() + kSpin;
    while (generation_ == seen && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();

    std::unique_lock<std::mutex> lock(mutex_);
    wake_.wait(lock, [&] { return generation_ != seen; });
    if (stopping_) return;
    seen = generation_;
    Job* job = job_;
    if (!job) continue;
    ++job->helpers;
    lock.unlock();
    job->drain(worker);
    job->helpers.fetch_sub(1, std::memory_order_release);
  }
}

}  // namespace polder
