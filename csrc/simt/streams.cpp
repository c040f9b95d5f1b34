// The stand-in runtime's streams, events and launches.

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "cuda_runtime.h"

struct CUstream_st {
  std::mutex lock;
  std::deque<std::function<void()>> pending;
  uint64_t done = 0;
  std::string failure;  // it stays, as on a card
  bool reversed = false;

  // Runs the work up to the `count`-th piece ever queued.
  cudaError_t run(uint64_t count = UINT64_MAX);
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
  uint64_t count = 0;
};

namespace {

std::mutex registry_lock;
std::map<cudaStream_t, std::shared_ptr<CUstream_st>> streams;
std::map<const void*, int> allowed_shared_bytes;
thread_local std::string last_failure;

}  // namespace

cudaError_t CUstream_st::run(uint64_t count) {
  const std::lock_guard guard(lock);
  for (; done < count && !pending.empty(); done++, pending.pop_front()) {
    if (failure.empty()) pending.front()();
  }
  last_failure = failure;
  return failure.empty() ? cudaSuccess : cudaErrorLaunchFailure;
}

namespace polder::simt {

void copy_16_bytes(void* to, const void* from) { *static_cast<uint4*>(to) = *static_cast<const uint4*>(from); }

void finish_all_streams() {
  std::unique_lock guard(registry_lock);
  const auto all = streams;
  guard.unlock();
  for (const auto& entry : all) entry.second->run();
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  const std::lock_guard guard(stream->lock);
  stream->pending.push_back(std::move(work));
}

cudaError_t allow_shared_bytes(const void* kernel, int bytes) {
  const std::lock_guard guard(registry_lock);
  allowed_shared_bytes[kernel] = bytes;
  return cudaSuccess;
}

cudaError_t enqueue_kernel(const cudaLaunchConfig_t& config, const void* kernel, std::function<void()> call) {
  std::unique_lock guard(registry_lock);
  const size_t shared_limit = max(48 << 10, allowed_shared_bytes[kernel]);
  guard.unlock();
  const dim3 grid = config.gridDim, cta = config.blockDim;
  if (grid.x - 1 >= INT32_MAX || grid.y - 1 >= 65535 || cta.x - 1 >= 1024 || cta.x % 32 ||
      config.dynamicSmemBytes > shared_limit) {
    return cudaErrorInvalidValue;
  }
  enqueue(config.stream,
          [stream = config.stream, launch = Launch{grid, cta, config.dynamicSmemBytes, std::move(call)}] {
            stream->failure = run(launch, stream->reversed);
          });
  return cudaSuccess;
}

}  // namespace polder::simt

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorLaunchFailure ? last_failure.c_str() : "invalid argument";
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

// Every other stream runs its threads in reverse. The suite compares two streams bit for bit, so a result
// that depends on the order of lanes, warps or CTAs fails it.
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  static std::atomic<unsigned> made;
  const auto owned = std::make_shared<CUstream_st>();
  owned->reversed = made++ % 2;
  const std::lock_guard guard(registry_lock);
  streams[*stream = owned.get()] = owned;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  stream->run();
  const std::lock_guard guard(registry_lock);
  streams.erase(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return stream->run(); }

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  polder::simt::enqueue(stream, [=] { std::memset(memory, value, bytes); });
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const std::lock_guard guard(stream->lock);
  *event = {stream, stream->done + stream->pending.size()};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return event->stream ? event->stream->run(event->count) : cudaSuccess;
}
