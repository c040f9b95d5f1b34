#include "cpu_backend.h"

#define POLDER_TARGET avx512
#define POLDER_VECTOR_BYTES 64

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,bmi,popcnt"))), \
                             apply_to = function)
#else
#pragma GCC target("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,bmi,popcnt")
#endif

#include "cpu_kernels.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
