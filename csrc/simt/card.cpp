// The stand-in runtime's card and its memory. Settings are read at each call, so that a test can change them mid-run.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "cuda_runtime.h"

namespace {

std::mutex memory_lock;
std::map<void*, size_t> allocations;
size_t used_bytes = 0;

long long setting(const char* name, long long absent) {
  const char* text = std::getenv(name);
  return text && *text ? std::atoll(text) : absent;
}

size_t total_bytes() { return setting("POLDER_SIMT_MEMORY_MIB", 16384) << 20; }

size_t free_bytes() {
  const size_t taken = used_bytes + (setting("POLDER_SIMT_TAKEN_MIB", 0) << 20);
  return taken < total_bytes() ? total_bytes() - taken : 0;
}

}  // namespace

cudaError_t cudaDriverGetVersion(int* version) {
  *version = int(setting("POLDER_SIMT_DRIVER", CUDART_VERSION));
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  int driver;
  cudaDriverGetVersion(&driver);
  if (driver < CUDART_VERSION) return cudaErrorInsufficientDriver;
  *count = int(setting("POLDER_SIMT_CARDS", 1));
  return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* card, int device) {
  const int capability = int(setting("POLDER_SIMT_CAPABILITY", 86));
  *card = {"SIMT runner", {}, capability / 10, capability % 10, int(setting("POLDER_SIMT_MULTIPROCESSORS", 4)), 1024};
  const char* uuid = std::getenv("POLDER_SIMT_UUID");
  const char* at = uuid && *uuid ? uuid + std::strcspn(uuid, "-") : "";
  for (char& byte : card->uuid.bytes) {
    unsigned value = 0;
    int length = 0;
    at += *at == '-';
    std::sscanf(at, "%2x%n", &value, &length);
    byte = char(value), at += length;
  }
  card->uuid.bytes[15] += char(device);
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int) { return cudaSuccess; }

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const std::lock_guard guard(memory_lock);
  *free = free_bytes(), *total = total_bytes();
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  const std::lock_guard guard(memory_lock);
  if (bytes > free_bytes() || posix_memalign(memory, 256, bytes)) return cudaErrorMemoryAllocation;
  used_bytes += allocations[*memory] = bytes;
  return cudaSuccess;
}

// As on a card, it first waits for every stream.
cudaError_t cudaFree(void* memory) {
  polder::simt::finish_all_streams();
  const std::lock_guard guard(memory_lock);
  used_bytes -= allocations[memory];
  allocations.erase(memory);
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned) {
  return posix_memalign(memory, 4096, bytes) ? cudaErrorMemoryAllocation : cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  std::free(memory);
  return cudaSuccess;
}
