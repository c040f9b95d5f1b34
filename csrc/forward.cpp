#include "forward.h"

#include <optional>

namespace polder {
namespace {

// Inference gives its buffers back; training keeps them for the backward pass.
std::optional<Arena::Scope> unless_kept(bool kept, Arena& arena) {
  return kept ? std::nullopt : std::optional<Arena::Scope>(std::in_place, arena);
}

}  // namespace

Forward::Forward(Session& session, const std::vector<Layer>& layers, float* packed, Blocks blocks, Trace* traces,
                 uint32_t dropout_seed)
    : session_(session),
      stream_(session.stream()),
      layers_(layers),
      packed_(packed),
      blocks_(blocks),
      traces_(traces),
      dropout_seed_(dropout_seed) {}

Matrix Forward::run(const Layout& layout, const polder_batch& batch, const BlockList& blocks) {
  const polder_architecture& shape = layout.shape;
  const int rows = blocks.rows(), end = int(layers_.size());
  const Matrix features = session_.matrix(rows, padded(shape.features));
  session_.upload_rows(features, batch.features, shape.features);
  session_.lap("copy");

  local = session_.matrix(rows, layout.local_width);
  edge_convs(layout, batch, features);
  const BlockBias bias = shape.embedding_layers ? embed(layout, blocks) : BlockBias{};

  const Matrix logits = session_.matrix(shape.point_layers ? batch.queries : rows, layers_.back().width);
  if (!shape.point_layers) {
    perceptron(layout, logits, local, layout.head, end, bias);
    return logits;
  }
  const Matrix point_features = session_.matrix(rows, layers_[layout.tail - 1].width);
  perceptron(layout, point_features, local, layout.head, layout.tail, bias);
  perceptron(layout, logits, query_inputs(layout, batch, point_features), layout.tail, end, {});
  return logits;
}

void Forward::edge_convs(const Layout& layout, const polder_batch& batch, Matrix in) {
  const polder_architecture& shape = layout.shape;
  const size_t edges = size_t(in.rows) * shape.k;
  Matrix space = in.columns(shape.graph_first, shape.graph_dims);
  Graph graph;
  for (int e = 0, first = 0, column = 0; e < shape.edge_convs; first += shape.edge_depths[e++]) {
    if (e == 0 || e > shape.static_graphs) {
      if (e == 0 || traces_) graph = session_.graph(in.rows, shape.k);
      if (batch.graphs) {
        session_.upload(graph.index, batch.graphs + e * edges, edges);
      } else {
        stream_.knn(graph, nullptr, space, blocks_);
      }
      session_.lap(e == 0 ? "knn_inputs" : "knn_features");
    }
    const Matrix out = local.columns(column, layers_[first + shape.edge_depths[e] - 1].width);
    edge_conv(out, in, graph, first, shape.edge_depths[e]);
    column += out.cols;
    space = in = out;
  }
}

void Forward::edge_conv(Matrix out, Matrix in, Graph graph, int first, int depth) {
  const auto scope = unless_kept(traces_, session_.arena());
  const int last = first + depth - 1;
  const int64_t count = int64_t(graph.rows) * graph.k;
  Edges edges = {session_.matrix(in.rows, layers_[first].cols()), graph, blocks_};
  // P + Q cancels the centre's large coordinates, so these products need every bit.
  Dense projection = {edges.projected, in, layers_[first].weights(packed_)};
  projection.full_precision = true;
  stream_.dense(projection);
  session_.lap("edge_projection");

  if (depth == 2) {
    if (traces_) {
      stream_.edge_moments(traces_[first].norm.sums(), edges.projected, graph);
      session_.lap("edge_moments");
    }
    edges.inner = normalise(first, count);
    edges.weights = layers_[last].weights(packed_);
  }
  Matrix largest = out;
  if (traces_) {
    Trace& trace = traces_[last];
    traces_[first].in = in;
    trace.edges = edges;
    trace.y = largest = session_.matrix(out.rows, out.cols);
    trace.winning_slot = session_.arena().take<uint8_t>(size_t(out.rows) * out.cols);
    stream_.edge_max(largest, trace.winning_slot, trace.norm.sums(), edges);
  } else {
    stream_.edge_max(largest, nullptr, nullptr, edges);
  }
  session_.lap("edge_max");
  stream_.activate(out, largest, normalise(last, count));
  session_.lap("activate");
}

Forward::BlockBias Forward::embed(const Layout& layout, const BlockList& blocks) {
  const Layer &layer = layers_[layout.embedding], &head = layers_[layout.head];
  Matrix largest = pooled = session_.matrix(blocks.count(), layer.width);
  if (traces_) {
    Trace& trace = traces_[layout.embedding];
    trace.y = largest = session_.matrix(pooled.rows, pooled.cols);
    trace.winning_row = session_.arena().take<int32_t>(size_t(pooled.rows) * pooled.cols);
    stream_.dense_max(largest, trace.winning_row, trace.norm.sums(), local, layer.weights(packed_), blocks_);
  } else {
    stream_.dense_max(largest, nullptr, nullptr, local, layer.weights(packed_), blocks_);
  }
  stream_.activate(pooled, largest, normalise(layout.embedding, local.rows));

  Dense share = {session_.matrix(pooled.rows, head.width), pooled, head.weights(packed_).slab(0, pooled.cols)};
  if (!traces_) share.bias = head.bias(packed_);
  stream_.dense(share);
  const int32_t* block_of_row =
      session_.uploaded(session_.dry() ? nullptr : blocks.block_of_each_row().data(), local.rows);
  session_.lap("dense_max");
  return {share.out, block_of_row};
}

void Forward::perceptron(const Layout& layout, Matrix out, Matrix in, int first, int end, BlockBias bias) {
  // Batch norm needs all rows at once. Inference does not, and so never holds the wide layers whole.
  const int step = traces_ ? in.rows : session_.slab_rows;
  for (int row = 0; row < in.rows; row += step) {
    const auto scope = unless_kept(traces_, session_.arena());
    Matrix x = in.slab(row, std::min(step, in.rows - row));
    for (int layer = first; layer < end; ++layer) {
      const Matrix h = layer + 1 == end ? out.slab(row, x.rows) : session_.matrix(x.rows, layers_[layer].width);
      const bool biased = layer == first && bias.block_of_row;
      dense(h, x, layer, biased ? BlockBias{bias.rows, bias.block_of_row + row} : BlockBias{},
            layer + 1 == layout.tail ? layout.shape.dropout : 0);
      x = h;
    }
  }
}

void Forward::dense(Matrix out, Matrix in, int index, BlockBias bias, float dropout) {
  const Layer& layer = layers_[index];
  Dense product = {out, in, layer.weights(packed_).slab(layer.rows - in.cols, in.cols)};
  product.bias = bias.rows;
  product.bias_row = bias.block_of_row;
  if (layer.normed() && traces_) {
    product.out = session_.matrix(out.rows, out.cols);
    product.moments = traces_[index].norm.sums();
  } else if (layer.normed()) {
    if (!bias.block_of_row) product.bias = layer.bias(packed_);
    product.slope = kLeakySlope;
  }
  stream_.dense(product);
  session_.lap("dense");
  if (!traces_) return;

  Trace& trace = traces_[index];
  trace.in = in;
  trace.y = product.out;
  if (!layer.normed()) return;
  normalise(index, in.rows);
  trace.activation.dropout = dropout;
  trace.activation.seed = dropout_seed_;
  stream_.activate(out, trace.y, trace.activation);
  session_.lap("activate");
}

Matrix Forward::query_inputs(const Layout& layout, const polder_batch& batch, Matrix point_features) {
  const polder_architecture& shape = layout.shape;
  const size_t slots = size_t(batch.queries) * shape.query_neighbours;
  query_graph = {session_.uploaded(batch.query_points, slots), batch.queries, shape.query_neighbours};
  query_shares = session_.uploaded(batch.query_shares, slots);
  const Matrix inputs = session_.matrix(batch.queries, layers_[layout.tail].rows);
  session_.upload_rows(inputs.columns(point_features.cols, padded(shape.query_features)), batch.query_features,
                       shape.query_features);
  session_.lap("copy");
  stream_.interpolate(inputs.columns(0, point_features.cols), point_features, query_graph, query_shares);
  session_.lap("interpolate");
  return inputs;
}

Activation Forward::normalise(int layer, int64_t count) {
  if (!traces_) return {nullptr, layers_[layer].bias(packed_).data, kLeakySlope};
  traces_[layer].norm.fit(count);
  return traces_[layer].activation = traces_[layer].norm.activation();
}

}  // namespace polder
