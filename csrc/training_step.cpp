#include "training_step.h"

#include "forward.h"

namespace polder {
namespace {

// Between a layer and its max, batch norm's gradient is offset + tilt * y, with y = x * W. That is affine in
// x, so it needs no y at all: x receives x * mix + shift, and W receives gram(x) * tilted + sum(x) * offset.
struct AffineShare {
  Matrix tilted, mix, shift;
};

class Backward {
 public:
  Backward(Session& session, const Layout& layout, const Forward& forward, Blocks blocks, float* packed,
           std::vector<Trace>& traces)
      : session_(session),
        stream_(session.stream()),
        layout_(layout),
        forward_(forward),
        blocks_(blocks),
        packed_(packed),
        packed_gradient_(session.arena().take<float>(layout.floats)),
        traces_(traces),
        input_totals_(traces.size()) {}

  void run(Matrix gradient) {
    const polder_architecture& shape = layout_.shape;
    for (int layer = int(traces_.size()) - 1; layer > layout_.head; --layer) {
      gradient = dense(layer, gradient);
      if (layer == layout_.tail && shape.point_layers) gradient = interpolate(gradient);
    }
    const Matrix local_gradient = dense(layout_.head, gradient);
    if (shape.embedding_layers) embed(local_gradient, gradient);

    for (int e = shape.edge_convs - 1, end = layout_.embedding, column = local_gradient.cols; e >= 0; --e) {
      const int first = end - shape.edge_depths[e], width = layout_.layers[end - 1].width;
      const int in_width = layout_.layers[first].rows;
      column -= width;
      edge_conv(e ? local_gradient.columns(column - in_width, in_width) : Matrix{},
                local_gradient.columns(column, width), first, end - 1);
      end = first;
    }
  }

  void collect(float* gradient, std::vector<float>& staging) {
    session_.download(staging.data(), packed_gradient_, layout_.floats);
    for (size_t index = 0; index < traces_.size(); ++index) {
      const Layer& layer = layout_.layers[index];
      const BatchNorm& norm = traces_[index].norm;
      if (input_totals_[index]) {
        std::vector<double> total(layer.rows);
        session_.download(total.data(), input_totals_[index], total.size());
        for (int r = 0; r < layer.rows; ++r) {
          float* row = layer.weights(staging.data()).row(r);
          for (int c = 0; c < layer.width; ++c) row[c] = float(row[c] + total[r] * norm.offset()[c]);
        }
      }
      layer.unpack_gradient(gradient + layer.parameters, staging.data(), norm.signs().data());
    }
    session_.lap("copy");
  }

 private:
  Matrix weights(int layer) const { return layout_.layers[layer].weights(packed_); }
  Matrix weight_gradient(int layer) const { return layout_.layers[layer].weights(packed_gradient_); }

  // out (+)= gradient * weights^T
  void pass_back(Matrix out, Matrix gradient, Matrix weights, bool accumulate = false, bool precise = false) {
    stream_.dense({out, gradient, weights, true, accumulate, precise});
  }

  NormGradient deactivate(int layer, Matrix gradient) {
    Trace& trace = traces_[layer];
    stream_.activate_backward(gradient, trace.norm.sums(), trace.y, trace.activation);
    return trace.norm.backward();
  }

  // Leaves the gradient at the layer's y in `gradient`, and returns that at its input.
  Matrix dense(int layer, Matrix gradient) {
    const Trace& trace = traces_[layer];
    if (layout_.layers[layer].normed()) {
      stream_.norm_backward(gradient, trace.y, deactivate(layer, gradient));
      session_.lap("norm_backward");
    }
    const int first_row = layout_.layers[layer].rows - trace.in.cols;
    stream_.weight_gradient(weight_gradient(layer).slab(first_row, trace.in.cols), trace.in, gradient, false);
    session_.lap("weight_gradient");
    // Nothing reads a hidden activation after this, so its gradient takes its place. The EdgeConvs' outputs
    // are still needed.
    const Matrix in_gradient = layer == layout_.head ? session_.matrix(trace.in.rows, trace.in.cols) : trace.in;
    pass_back(in_gradient, gradient, weights(layer).slab(first_row, trace.in.cols));
    session_.lap("dense_backward");
    return in_gradient;
  }

  Matrix interpolate(Matrix gradient) {
    const Matrix out = session_.matrix(forward_.local.rows, layout_.layers[layout_.tail - 1].width);
    const Arena::Scope scope(session_.arena());
    stream_.interpolate_backward(out, gradient.columns(0, out.cols), forward_.query_graph,
                                 session_.reverse(forward_.query_graph, out.rows), forward_.query_shares);
    session_.lap("interpolate");
    return out;
  }

  // Also scales `gradient`, the sparse share, in place.
  AffineShare affine_share(int layer, Matrix gradient) {
    const NormGradient norm = deactivate(layer, gradient);
    stream_.activate(gradient, gradient, {norm.scale});
    const Matrix w = weights(layer);
    const AffineShare share = {session_.matrix(w.rows, w.cols), session_.matrix(w.rows, w.rows),
                               session_.matrix(1, w.rows)};
    stream_.activate(share.tilted, w, {norm.tilt});
    pass_back(share.mix, share.tilted, w, false, true);
    pass_back(share.shift, {const_cast<float*>(norm.offset), 1, w.cols, w.cols}, w, false, true);
    session_.lap("norm_backward");
    return share;
  }

  double* take_input_total(int layer) {
    return input_totals_[layer] = session_.arena().take<double>(2 * weights(layer).rows);
  }

  void embed(Matrix local_gradient, Matrix head_gradient) {
    const int layer = layout_.embedding;
    const Matrix local = forward_.local, pooled = forward_.pooled;
    double* total = take_input_total(layer);
    const Arena::Scope scope(session_.arena());

    const Matrix bias_gradient = session_.matrix(pooled.rows, head_gradient.cols);
    stream_.block_sums(bias_gradient, head_gradient, blocks_);
    stream_.weight_gradient(weight_gradient(layout_.head).slab(0, pooled.cols), pooled, bias_gradient, true);
    const Matrix gradient = session_.matrix(pooled.rows, pooled.cols);
    pass_back(gradient, bias_gradient, weights(layout_.head).slab(0, pooled.cols));
    session_.lap("dense_max_backward");

    const AffineShare share = affine_share(layer, gradient);
    stream_.dense({local_gradient, local, share.mix, false, true, false, share.shift});
    const Matrix gram = session_.matrix(local.cols, local.cols);
    stream_.weight_gradient(gram, local, local, true);
    stream_.column_products(total, local, local);
    stream_.dense({weight_gradient(layer), gram, share.tilted, false, false, true});
    stream_.dense_max_backward(local_gradient, weight_gradient(layer), gradient, traces_[layer].winning_row, local,
                               weights(layer));
    session_.lap("dense_max_backward");
  }

  // Adds to `in_gradient`, if there is one.
  void edge_conv(Matrix in_gradient, Matrix gradient, int first, int last) {
    const Edges& edges = traces_[last].edges;
    EdgeWeightSums weight_sums;
    if (first != last) weight_sums.total = take_input_total(last);
    const Arena::Scope scope(session_.arena());
    const ReverseGraph reverse = session_.reverse(edges.graph, edges.graph.rows);
    const Matrix sums = session_.matrix(edges.projected.rows, edges.projected.cols);
    const uint8_t* winner = traces_[last].winning_slot;

    NormGradient norm;
    if (first == last) {
      norm = deactivate(last, gradient);
      stream_.edge_max_backward(sums, weight_sums, {gradient, winner}, edges, reverse);
    } else {
      const AffineShare share = affine_share(last, gradient);
      weight_sums.sparse = weight_gradient(last);
      weight_sums.gram = session_.matrix(share.mix.rows, share.mix.cols);
      stream_.edge_max_backward(sums, weight_sums, {gradient, winner, share.mix, share.shift.data}, edges, reverse);
      stream_.dense({weight_sums.sparse, weight_sums.gram, share.tilted, false, true, true});
      stream_.column_products(traces_[first].norm.sums(), sums, edges.projected);
      norm = traces_[first].norm.backward(true);
    }
    session_.lap("edge_max_backward");
    stream_.edge_norm_backward(sums, edges.projected, edges.graph, reverse, norm);
    session_.lap("edge_norm_backward");
    stream_.weight_gradient(weight_gradient(first), traces_[first].in, sums, true);
    if (in_gradient.data) pass_back(in_gradient, sums, weights(first), true);
    session_.lap("edge_projection");
  }

  Session& session_;
  Stream& stream_;
  const Layout& layout_;
  const Forward& forward_;
  Blocks blocks_;
  float *packed_, *packed_gradient_;
  std::vector<Trace>& traces_;
  std::vector<double*> input_totals_;  // of the layers that have an AffineShare
};

// The loss is the mean over the labelled rows, each counted by its class's weight.
float loss_scale(const polder_target& target, int rows) {
  double weight = 0;
  for (int r = 0; r < rows; ++r) {
    if (target.labels[r] >= 0) weight += target.class_weights[target.labels[r]];
  }
  return weight > 0 ? float(1 / weight) : 0;
}

}  // namespace

double training_step(Session& session, const Layout& layout, const float* parameters, float* statistics,
                     const polder_batch& batch, const polder_target& target, float* gradient,
                     std::vector<float>& staging) {
  std::vector<Trace> traces;
  if (!session.dry()) staging.assign(layout.floats, 0.0f);
  for (const Layer& layer : layout.layers) {
    traces.emplace_back(BatchNorm(session, layer, parameters, statistics, gradient));
    if (!session.dry()) layer.pack(staging.data(), parameters + layer.parameters, traces.back().norm.signs().data());
  }
  float* packed = session.uploaded(staging.data(), layout.floats);
  const BlockList blocks(session, batch.sizes, batch.blocks);
  Forward forward(session, layout.layers, packed, blocks, traces.data(), target.dropout_seed);
  const Matrix logits = forward.run(layout, batch, blocks);

  const Matrix logit_gradient = session.matrix(logits.rows, logits.cols);
  double* total = session.arena().take<double>(1);
  const Loss loss = {session.uploaded(target.labels, logits.rows),
                     session.uploaded(target.class_weights, layout.classes()), layout.classes(), target.smoothing,
                     session.dry() ? 0 : loss_scale(target, logits.rows)};
  session.stream().loss(total, logit_gradient, logits, loss);
  session.lap("loss");

  Backward backward(session, layout, forward, blocks, packed, traces);
  backward.run(logit_gradient);
  if (session.dry()) return 0;
  backward.collect(gradient, staging);
  double value = 0;
  session.download(&value, total, 1);
  return value;
}

}  // namespace polder
