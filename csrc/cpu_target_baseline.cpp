// What every processor of the architecture has: SSE2 on x86-64, NEON on arm64.
#include "cpu_backend.h"

#define POLDER_TARGET baseline
#define POLDER_VECTOR_BYTES 16

#include "cpu_kernels.h"
