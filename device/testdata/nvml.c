/* A stand-in for libnvidia-ml.so.1. Like the real one, it knows cards by UUID and ignores CUDA_VISIBLE_DEVICES.
   NVML_CARDS lists "UUID=free MiB" and is read at each call; "none" is a machine with no driver. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, NOT_FOUND = 6, DRIVER_NOT_LOADED = 9 };

static int started;

static const char* cards(void) {
  const char* list = getenv("NVML_CARDS");
  return list ? list : "";
}

int nvmlInit_v2(void) {
  started = strcmp(cards(), "none") != 0;
  return started ? SUCCESS : DRIVER_NOT_LOADED;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, intptr_t* handle) {
  if (!started) abort();
  const char* entry = strstr(cards(), uuid);
  if (!entry) return NOT_FOUND;
  *handle = (entry - cards() + (intptr_t)strlen(uuid) + 1) << 16; /* large enough to pass for a pointer in Go */
  return SUCCESS;
}

int nvmlDeviceGetMemoryInfo(intptr_t handle, unsigned long long memory[3]) {
  if (!started) abort();
  memory[0] = 11ull << 30;
  memory[1] = strtoull(cards() + (handle >> 16), NULL, 10) << 20;
  memory[2] = memory[0] - memory[1];
  return SUCCESS;
}
