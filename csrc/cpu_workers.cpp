#include "cpu_workers.h"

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
  for (int index; (index = next.fetch_add(1, std::memory_order_relaxed)) < tasks;) {
    if (cancel && __atomic_load_n(cancel, __ATOMIC_RELAXED)) return;
    task(context, index, worker);
  }
}

void Workers::run(int tasks, Task task, void* context, const int32_t* cancel) {
  Job job{tasks, task, context, cancel};
  if (count_ == 1 || tasks <= 1) return job.drain(0);
  while (int(threads_.size()) + 1 < std::min(count_, tasks)) {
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
