// The library's exports: finding and opening cards, their memory, and CUDA's errors in users' words.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "stream.cuh"

namespace polder::cuda {
namespace {

constexpr int64_t kMiB = 1 << 20;

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

std::string explain(cudaError_t error) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  const std::string versions = "the NVIDIA driver supports CUDA " + version_text(driver) +
                               " and the library was built with CUDA " + version_text(CUDART_VERSION);
  switch (error) {
    case cudaErrorInsufficientDriver:  // CUDA gives this for a missing driver too
    case cudaErrorStubLibrary:
      if (driver == 0) return "no NVIDIA driver is installed, so no GPU can be used";
      return versions + "; update the driver, or rebuild with `make cuda CUDA_VERSION=12.9`";
    case cudaErrorUnsupportedPtxVersion:
      return versions + ", which it cannot compile for this GPU; update the driver";
    case cudaErrorSystemDriverMismatch:
      return "the NVIDIA driver's kernel module and libraries differ in version; restart after a driver "
             "update";
    case cudaErrorNoDevice:
      return "the NVIDIA driver shows no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case cudaErrorNoKernelImageForDevice:
      return "the CUDA library has no code for this GPU; rebuild it with `make cuda`";
    default:
      return std::string("CUDA failed: ") + cudaGetErrorString(error);
  }
}

// TF32 runs at 7 to 8 times the float32 rate on the data-centre chips, so three products of it still win
// there. On the others it runs at once or twice that rate, and they lose. The variable lets a benchmark try both.
Arithmetic float32_arithmetic(const cudaDeviceProp& card) {
  const char* chosen = std::getenv("POLDER_CUDA_FLOAT32");
  bool split = (card.major == 8 && card.minor == 0) || card.major == 9 || card.major == 10;
  if (chosen && *chosen) {
    split = std::strcmp(chosen, "split") == 0;
    if (!split && std::strcmp(chosen, "plain") != 0) {
      throw std::runtime_error(std::string("POLDER_CUDA_FLOAT32 is \"") + chosen + "\"; use plain or split");
    }
  }
  return split && card.major >= 8 ? Arithmetic::kSplitTf32 : Arithmetic::kPlain;
}

DeviceInfo describe(const cudaDeviceProp& card, bool tf32) {
  DeviceInfo info = {};
  std::snprintf(info.name, sizeof info.name, "%.127s", card.name);
  char* at = info.uuid + std::sprintf(info.uuid, "GPU");
  for (int i = 0; i < 16; i++) {
    const bool dash = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
    at += std::sprintf(at, dash ? "-%02x" : "%02x", unsigned(uint8_t(card.uuid.bytes[i])));
  }
  info.slab_rows = 32768;  // several waves of CTAs on the largest cards
  // CUDA reports neither size, so these are estimates, which the GPU kit checks against NVML. A context is
  // mostly stack for every thread that the card can hold, and the rest is code. A stream's share is cuBLAS's workspace.
  info.context_bytes = int64_t(card.multiProcessorCount) * card.maxThreadsPerMultiProcessor * 1900 + 96 * kMiB;
  info.stream_bytes = (card.major >= 9 ? 68 : 12) * kMiB;
  info.tf32 = tf32;
  return info;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Card& card, const DeviceInfo& info) : card_(card), info_(info) {}

  DeviceInfo info() const override { return info_; }

  MemoryInfo memory() const override {
    size_t free = 0, total = 0;
    card_.select();
    check(cudaMemGetInfo(&free, &total));
    return {int64_t(free), int64_t(total)};
  }

  void* allocate(size_t bytes) override {
    void* memory = nullptr;
    card_.select();
    check(cudaMalloc(&memory, bytes));
    return memory;
  }

  void release(void* memory) noexcept override {
    if (cudaSetDevice(card_.index) == cudaSuccess) cudaFree(memory);
  }

  std::unique_ptr<Stream> open_stream(int) override { return std::make_unique<CudaStream>(card_); }

 private:
  Card card_;
  DeviceInfo info_;
};

}  // namespace

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // clears it, so that a caller can go on after running out of memory
  if (error == cudaErrorMemoryAllocation) throw OutOfMemory("the GPU is out of memory");
  throw std::runtime_error(explain(error));
}

// Queued kernels may still use the staging memory.
CudaStream::~CudaStream() {
  try {
    wait();
  } catch (const std::exception&) {  // the call that met the failure has reported it
  }
}

void CudaStream::wait() { check(cudaStreamSynchronize(queue_.stream())); }

}  // namespace polder::cuda

#define POLDER_EXPORT __attribute__((visibility("default")))

POLDER_EXPORT int polder_backend_version() { return polder::kBackendVersion; }

POLDER_EXPORT int polder_backend_count() {
  int count = 0;
  polder::cuda::check(cudaGetDeviceCount(&count));
  return count;
}

POLDER_EXPORT polder::Backend* polder_backend_open(int index, bool tf32) {
  using namespace polder::cuda;
  const int count = polder_backend_count();
  if (index < 0 || index >= count) {
    throw std::runtime_error("there is no GPU " + std::to_string(index) + ": the driver shows " +
                             std::to_string(count) + ", counted from 0");
  }
  cudaDeviceProp properties;
  check(cudaGetDeviceProperties(&properties, index));
  if (properties.major * 10 + properties.minor < 75) {
    throw std::runtime_error(std::string(properties.name) +
                             " is too old: Polder needs compute capability 7.5 (Turing) or later");
  }
  const Card card = {index, properties.multiProcessorCount, float32_arithmetic(properties),
                     tf32 && properties.major >= 8};
  // Makes the context now, so that a card that is busy or full fails here and not in the middle of a job.
  card.select();
  check(cudaFree(nullptr));
  return new CudaBackend(card, describe(properties, card.tf32));
}
