// cuBLAS, in terms of row-major matrices.
#pragma once

#include <cublas_v2.h>

#include "queue.cuh"

namespace polder::cuda {

class Blas {
 public:
  explicit Blas(const Queue& queue) : queue_(queue) {}

  // out (+)= in * weights, with the options of `dense` that cuBLAS has.
  void multiply(Matrix out, Matrix in, const Dense& dense);
  // Row p of `parts` = in^T * gradient, packed, over the p-th of parts.rows equal runs of rows.
  void multiply_runs(Matrix parts, Matrix in, Matrix gradient, bool full_precision);

 private:
  // Made on first use: it is slow to make, and inference seldom needs it.
  cublasHandle_t handle(bool full_precision);

  const Queue& queue_;
  Owned<cublasHandle_t, cublasDestroy> handle_;
};

}  // namespace polder::cuda
