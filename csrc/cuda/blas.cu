// The products that cuBLAS does: dense layers with nothing to fuse, and the gradients of weights.
// cuBLAS is column-major, so it sees each matrix transposed, and the factors swap places.
#include "rows.cuh"
#include "stream.cuh"

namespace polder::cuda {
namespace {

// cuBLAS picks its kernel by shape, and a row's result must not depend on the batch. So it always gets this many.
constexpr int kTileRows = 8192;

void check_blas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  cudaGetLastError();
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory("the GPU has no memory left for cuBLAS");
  throw std::runtime_error(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
}

// Rows that `from` lacks become 0.
struct CopyRows {
  Matrix to, from;

  POLDER_DEVICE void operator()(int row, int col) const {
    store(to.row(row) + col, row < from.rows ? load(from.row(row) + col) : all(0));
  }
};

// A whole tile with the stride and alignment of `model`, so that cuBLAS sees no difference between the two.
Matrix take_tile_like(Arena& arena, Matrix model) {
  const size_t skew = reinterpret_cast<uintptr_t>(model.data) % Arena::kAlignment / sizeof(float);
  float* data = arena.take<float>(size_t(kTileRows) * model.stride + Arena::kAlignment / sizeof(float));
  return {data + skew, kTileRows, model.cols, model.stride};
}

}  // namespace

cublasHandle_t Blas::handle(bool full_precision) {
  const cudaStream_t stream = queue_.stream();
  if (!handle_) {
    cublasHandle_t handle;
    check_blas(cublasCreate(&handle));
    handle_.reset(handle);
    check_blas(cublasSetStream(handle, stream));
  }
  const bool tf32 = queue_.card.arithmetic(full_precision) == Arithmetic::kTf32;
  check_blas(cublasSetMathMode(handle_.get(), tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH));
  return handle_.get();
}

void Blas::multiply(Matrix out, Matrix in, const Dense& dense) {
  const float one = 1, held = dense.accumulate ? 1 : 0;
  check_blas(cublasSgemm(handle(dense.full_precision), dense.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N,
                         out.cols, out.rows, in.cols, &one, dense.weights.data, dense.weights.stride, in.data,
                         in.stride, &held, out.data, out.stride));
}

void Blas::multiply_runs(Matrix parts, Matrix in, Matrix gradient, bool full_precision) {
  const float one = 1, zero = 0;
  const long long run = in.rows / parts.rows;
  check_blas(cublasSgemmStridedBatched(handle(full_precision), CUBLAS_OP_N, CUBLAS_OP_T, gradient.cols, in.cols,
                                       int(run), &one, gradient.data, gradient.stride, run * gradient.stride, in.data,
                                       in.stride, run * in.stride, &zero, parts.data, gradient.cols, parts.stride,
                                       parts.rows));
}

void CudaStream::plain_dense(const Dense& dense) {
  const Arena::Scope scope(arena);
  const int left = dense.out.rows % kTileRows, whole = dense.out.rows - left;
  // Taken even when no rows are left, so that a smaller batch never needs more memory than a larger one.
  const Matrix in = take_tile_like(arena, dense.in), out = take_tile_like(arena, dense.out);
  if (arena.dry()) return;
  for (int row = 0; row < whole; row += kTileRows) {
    blas_.multiply(dense.out.slab(row, kTileRows), dense.in.slab(row, kTileRows), dense);
  }
  if (left == 0) return;
  const Matrix last = dense.out.slab(whole, left);
  for_each_cell(queue_, kTileRows, in.cols, CopyRows{in, dense.in.slab(whole, left)});
  if (dense.accumulate) for_each_cell(queue_, kTileRows, out.cols, CopyRows{out, last});
  blas_.multiply(out, in, dense);
  for_each_cell(queue_, left, out.cols, CopyRows{last, out});
}

// The result is small and the sum is long, so the rows are cut into enough runs to fill the card.
void CudaStream::weight_gradient(Matrix out, Matrix in, Matrix gradient, bool full_precision) {
  const Arena::Scope scope(arena);
  const int tiles = ceil_div(out.rows, 128) * ceil_div(out.cols, 128);
  const int wanted = std::clamp(2 * queue_.card.multiprocessors / tiles, 1, std::max(ceil_div(in.rows, 256), 1));
  const Matrix parts = take_matrix(arena, wanted, out.rows * out.cols);
  if (arena.dry()) return;
  const int run = std::max(ceil_div(ceil_div(in.rows, wanted), 32), 1) * 32;
  const int runs = in.rows / run, whole = runs * run, left = in.rows - whole;
  if (runs) blas_.multiply_runs(parts.slab(0, runs), in.slab(0, whole), gradient.slab(0, whole), full_precision);
  if (left) blas_.multiply_runs(parts.slab(runs, 1), in.slab(whole, left), gradient.slab(whole, left), full_precision);
  add_parts(queue_, out, parts.slab(0, runs + (left > 0)));
}

}  // namespace polder::cuda
