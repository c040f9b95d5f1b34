// The network's forward pass, for inference and for training.
#pragma once

#include <vector>

#include "batch_norm.h"
#include "layout.h"

namespace polder {

// What the backward pass needs of one layer.
struct Trace {
  explicit Trace(BatchNorm batch_norm) : norm(std::move(batch_norm)) {}

  BatchNorm norm;
  Matrix in = {}, y = {};  // y is before batch norm and after any max
  Activation activation = {};
  Edges edges = {};  // in an EdgeConv's last layer
  uint8_t* winning_slot = nullptr;
  int32_t* winning_row = nullptr;  // in the embedding
};

class Forward {
 public:
  // With `traces`, one a layer, the pass trains: the weights are not folded, and its buffers outlive it.
  Forward(Session&, const std::vector<Layer>&, float* packed, Blocks, Trace* traces = nullptr,
          uint32_t dropout_seed = 0);

  // Returns the logits.
  Matrix run(const Layout&, const polder_batch&, const BlockList&);
  // Layers [first, first + depth), then the max over each row's edges.
  void edge_conv(Matrix out, Matrix in, Graph, int first, int depth);

  Matrix local, pooled;
  Graph query_graph;
  const float* query_shares = nullptr;

 private:
  // Only the head's first layer has these: the embedding's share of it, which is one bias a block.
  struct BlockBias {
    Matrix rows;
    const int32_t* block_of_row;
  };

  void edge_convs(const Layout&, const polder_batch&, Matrix features);
  BlockBias embed(const Layout&, const BlockList&);
  void perceptron(const Layout&, Matrix out, Matrix in, int first, int end, BlockBias);
  void dense(Matrix out, Matrix in, int layer, BlockBias, float dropout);
  Matrix query_inputs(const Layout&, const polder_batch&, Matrix point_features);
  Activation normalise(int layer, int64_t count);

  Session& session_;
  Stream& stream_;
  const std::vector<Layer>& layers_;
  float* packed_;
  Blocks blocks_;
  Trace* traces_;
  uint32_t dropout_seed_;
};

}  // namespace polder
