// The table of operations on CUDA. Each is defined beside its kernels.
#pragma once

#include "blas.cuh"
#include "staging.cuh"

namespace polder::cuda {

class CudaStream final : public Stream {
 public:
  explicit CudaStream(const Card& card) : queue_(card), staging_(queue_), blas_(queue_) {}
  ~CudaStream() override;

  void copy(Direction, void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t bytes,
            size_t rows) override;
  void zero(Matrix) override;
  void wait() override;

  void knn(Graph out, float* distances, Matrix points, Blocks) override;
  void reverse_graph(ReverseGraph out, Graph, int targets) override;

  void dense(const Dense&) override;
  void weight_gradient(Matrix out, Matrix in, Matrix gradient, bool full_precision) override;
  void block_sums(Matrix out, Matrix in, Blocks) override;
  void column_products(double* sums, Matrix a, Matrix b) override;

  void activate(Matrix out, Matrix in, const Activation&) override;
  void activate_backward(Matrix gradient, double* sums, Matrix y, const Activation&) override;
  void norm_backward(Matrix gradient, Matrix y, NormGradient) override;

  void dense_max(Matrix out, int32_t* winner, double* moments, Matrix in, Matrix weights, Blocks) override;
  void dense_max_backward(Matrix in_gradient, Matrix weight_gradient, Matrix gradient, const int32_t* winner, Matrix in,
                          Matrix weights) override;

  void edge_moments(double* moments, Matrix projected, Graph) override;
  void edge_max(Matrix out, uint8_t* winner, double* moments, const Edges&) override;
  void edge_max_backward(Matrix sums, EdgeWeightSums, const EdgeGradient&, const Edges&, ReverseGraph) override;
  void edge_norm_backward(Matrix sums, Matrix projected, Graph, ReverseGraph, NormGradient) override;

  void edge_features(Matrix out, Matrix in, Graph) override;
  void edge_features_backward(Matrix in_gradient, Matrix out_gradient, Graph, ReverseGraph) override;
  void interpolate(Matrix out, Matrix in, Graph, const float* shares) override;
  void interpolate_backward(Matrix in_gradient, Matrix out_gradient, Graph, ReverseGraph, const float* shares) override;

  void loss(double* total, Matrix gradient, Matrix logits, const Loss&) override;

 private:
  // edge_max and its backward pass for edges with weights.
  void edge_layer(Matrix out, uint8_t* winner, double* moments, const Edges&);
  void edge_layer_backward(Matrix sums, EdgeWeightSums, const EdgeGradient&, const Edges&, ReverseGraph);
  void plain_dense(const Dense&);
  // The copy stays in the arena until the caller's scope ends.
  Matrix transposed(Matrix);

  Queue queue_;
  Staging staging_;
  Blas blas_;
};

}  // namespace polder::cuda
