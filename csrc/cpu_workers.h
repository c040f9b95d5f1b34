// The threads of one CPU stream.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace polder {

// Kernels cut their work into tasks by shape alone and give each task its own output, so results do not
// depend on the number of workers or on which of them takes which task.
class Workers {
 public:
  using Task = void (*)(void* context, int task, int worker);

  explicit Workers(int count) : count_(count), shares_(count) {}
  ~Workers();

  int count() const { return count_; }
  // The caller is worker 0. No more tasks start once *cancel is set. A task must not throw.
  void run(int tasks, Task, void* context, const int32_t* cancel);

 private:
  // Each worker starts on a run of tasks of its own, and then helps with the others'. It so meets much the same rows
  // in one kernel after another, which matters where cores share no cache.
  struct alignas(64) Share {
    std::atomic<int> next{0};
    int end = 0;
  };

  struct Job {
    Share* shares;
    int share_count;
    Task task;
    void* context;
    const int32_t* cancel;
    std::atomic<int> helpers{0};
    void drain(int worker);
  };

  void serve(int worker);

  const int count_;
  std::vector<Share> shares_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<uint64_t> generation_{0};
  Job* job_ = nullptr;
  bool stopping_ = false;
};

}  // namespace polder
