// polder.h: devices and sessions.
#include <dlfcn.h>

#include "api.h"
#include "cpu_backend.h"
#include "suite.h"

using namespace polder;

namespace {

// The library is never closed: the CUDA runtime does not survive being unloaded.
class CudaLibrary {
 public:
  explicit CudaLibrary(const char* path) : path_(path), handle_(dlopen(path, RTLD_NOW | RTLD_LOCAL)) {
    if (!handle_) throw std::runtime_error(dlerror());
    const int version = find<decltype(polder_backend_version)>("polder_backend_version")();
    if (version != kBackendVersion) {
      throw std::runtime_error(path_ + " has interface version " + std::to_string(version) +
                               " and this program needs " + std::to_string(kBackendVersion) +
                               "; rebuild it from the same source with `make cuda`");
    }
  }

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (!symbol) throw std::runtime_error(path_ + " is not Polder's CUDA library: it lacks " + name);
    return reinterpret_cast<Function*>(symbol);
  }

 private:
  std::string path_;
  void* handle_;
};

}  // namespace

polder_device* polder_open_cpu(polder_status* status, const char* instruction_set) {
  return guarded(status, [&] { return new polder_device{open_cpu(instruction_set)}; });
}

double polder_cpu_peak(polder_status* status, const char* instruction_set) {
  return guarded(status, [&] { return find_cpu_target(instruction_set).peak(); });
}

int32_t polder_count_cuda(polder_status* status, const char* library) {
  return guarded(status,
                 [&] { return CudaLibrary(library).find<decltype(polder_backend_count)>("polder_backend_count")(); });
}

polder_device* polder_open_cuda(polder_status* status, const char* library, int32_t index, int32_t tf32) {
  return guarded(status, [&] {
    const auto open = CudaLibrary(library).find<decltype(polder_backend_open)>("polder_backend_open");
    return new polder_device{std::unique_ptr<Backend>(open(index, tf32))};
  });
}

void polder_describe(polder_status* status, const polder_device* device, polder_device_info* out) {
  guarded(status, [&] {
    const DeviceInfo info = device->backend->info();
    std::snprintf(out->name, sizeof out->name, "%s", info.name);
    std::snprintf(out->uuid, sizeof out->uuid, "%s", info.uuid);
    out->context_bytes = info.context_bytes;
    out->stream_bytes = info.stream_bytes;
    out->tf32 = info.tf32;
  });
}

void polder_memory(polder_status* status, const polder_device* device, int64_t* free_bytes, int64_t* total_bytes) {
  guarded(status, [&] {
    const MemoryInfo memory = device->backend->memory();
    *free_bytes = memory.free_bytes;
    *total_bytes = memory.total_bytes;
  });
}

int32_t polder_run_suite(polder_status* status, polder_device* device, int32_t threads) {
  return guarded(status, [&] {
    const SuiteResult result = run_operator_suite(*device->backend, threads);
    if (!result.failures.empty()) throw std::runtime_error(result.failures);
    return result.cases;
  });
}

void polder_close_device(polder_device* device) { delete device; }

polder_session* polder_new_session(polder_status* status, polder_device* device, int32_t threads) {
  return guarded(status, [&] { return new polder_session(*device->backend, threads); });
}

void polder_reserve(polder_status* status, polder_session* session, int64_t bytes) {
  guarded(status, [&] {
    session->stream().wait();  // a cancelled call may have left work in the queue
    session->memory.resize(bytes);
  });
}

void polder_set_cancelled(polder_session* session, int32_t cancelled) {
  __atomic_store_n(&session->cancelled, cancelled, __ATOMIC_RELAXED);
}

void polder_take_profile(polder_session* session, int32_t enabled, polder_profile* out) {
  *out = session->profile;
  session->profile = {};
  session->profiling = enabled;
}

void polder_close_session(polder_session* session) { delete session; }
