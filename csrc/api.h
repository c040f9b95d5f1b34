// The handles behind polder.h, and the guard that keeps exceptions from crossing it.
#pragma once

#include <cstdio>
#include <new>

#include "layout.h"
#include "polder.h"

struct polder_device {
  std::unique_ptr<polder::Backend> backend;
};

struct polder_session : polder::Session {
  using Session::Session;
  std::vector<float> staging;
};

namespace polder {

// Returns work's result, or a zero of its type after filling in the status.
template <class Work>
auto guarded(polder_status* status, Work work) -> decltype(work()) {
  const auto fail = [&](int code, const char* message) {
    status->code = code;
    std::snprintf(status->message, sizeof status->message, "%s", message);
  };
  try {
    return work();
  } catch (const OutOfMemory& error) {
    fail(POLDER_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    fail(POLDER_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const Cancelled& error) {
    fail(POLDER_CANCELLED, error.what());
  } catch (const std::exception& error) {
    fail(POLDER_FAILED, error.what());
  } catch (...) {
    fail(POLDER_FAILED, "the native core failed");
  }
  return decltype(work())();
}

template <class Work>
int64_t perform(polder_status* status, polder_session* session, bool dry, Work work) {
  return guarded(status, [&] { return int64_t(session->perform(dry, work)); });
}

}  // namespace polder
