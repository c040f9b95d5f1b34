#include <vector>

#include "cublas_v2.h"

struct cublasContext {
  cudaStream_t stream = nullptr;
  bool tf32 = false;
};

const char* cublasGetStatusString(cublasStatus_t) { return "an invalid value"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n,
                           int k, const float* alpha, const float* a, int lda, const float* b, int ldb,
                           const float* beta, float* c, int ldc) {
  if (m < 0 || n < 0 || k < 0 || lda < (transa ? k : m) || ldb < (transb ? n : k) || ldc < m) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  polder::simt::enqueue(handle->stream, [=, tf32 = handle->tf32, alpha = *alpha, beta = *beta] {
    const auto factor = [&](const float* matrix, size_t ld, bool transposed, int row, int col) {
      const float x = transposed ? matrix[col + row * ld] : matrix[row + col * ld];
      return tf32 ? __uint_as_float((__float_as_uint(x) + 0x1000) & 0xFFFFE000) : x;
    };
    std::vector<float> left(size_t(m) * k), sums(m);
    for (size_t i = 0; i < left.size(); i++) left[i] = factor(a, lda, transa, int(i % m), int(i / m));
    for (int col = 0; col < n; col++) {
      sums.assign(m, 0);
      for (int step = 0; step < k; step++) {
        // cuBLAS picks its order of summation by the shape. So does this, so that relying on one order shows.
        const int depth = n % 2 ? k - 1 - step : step;
        const float right = factor(b, ldb, transb, depth, col), *column = &left[size_t(depth) * m];
        for (int row = 0; row < m; row++) sums[row] += column[row] * right;
      }
      float* out = c + size_t(col) * ldc;
      for (int row = 0; row < m; row++) out[row] = alpha * sums[row] + (beta == 0 ? 0 : beta * out[row]);
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,
                                         int m, int n, int k, const float* alpha, const float* a, int lda,
                                         long long stride_a, const float* b, int ldb, long long stride_b,
                                         const float* beta, float* c, int ldc, long long stride_c, int batch) {
  for (int i = 0; i < batch; i++) {
    const cublasStatus_t status = cublasSgemm(handle, transa, transb, m, n, k, alpha, a + i * stride_a, lda,
                                              b + i * stride_b, ldb, beta, c + i * stride_c, ldc);
    if (status != CUBLAS_STATUS_SUCCESS) return status;
  }
  return CUBLAS_STATUS_SUCCESS;
}
