// polder.h: single operators.
#include "api.h"
#include "forward.h"

using namespace polder;

namespace {

Graph upload_graph(Session& session, const polder_graph& graph) {
  return {session.uploaded(graph.neighbours, size_t(graph.rows) * graph.k), graph.rows, graph.k};
}

Matrix upload_matrix(Session& session, const float* host, int rows, int cols) {
  return {session.uploaded(host, size_t(rows) * cols), rows, cols, cols};
}

}  // namespace

int64_t polder_knn(polder_status* status, polder_session* session, int32_t dry, polder_batch batch, int32_t dim,
                   int32_t k, int32_t* index, float* distances) {
  return perform(status, session, dry, [&] {
    const BlockList blocks(*session, batch.sizes, batch.blocks);
    const size_t edges = size_t(blocks.rows()) * k;
    const Matrix points = upload_matrix(*session, batch.features, blocks.rows(), dim);
    const Graph graph = session->graph(points.rows, k);
    float* found = distances ? session->arena().take<float>(edges) : nullptr;
    session->lap("copy");
    session->stream().knn(graph, found, points, blocks);
    session->lap("knn");
    session->download(index, graph.index, edges);
    if (distances) session->download(distances, found, edges);
    session->lap("copy");
  });
}

int64_t polder_edge_features(polder_status* status, polder_session* session, int32_t dry, polder_graph graph,
                             float* out) {
  return perform(status, session, dry, [&] {
    const Matrix in = upload_matrix(*session, graph.features, graph.rows, graph.dim);
    const Matrix edges = session->matrix(graph.rows * graph.k, 2 * graph.dim);
    session->stream().edge_features(edges, in, upload_graph(*session, graph));
    session->lap("edge_features");
    session->download(out, edges.data, size_t(edges.rows) * edges.cols);
  });
}

int64_t polder_edge_features_backward(polder_status* status, polder_session* session, int32_t dry, polder_graph graph,
                                      float* out) {
  return perform(status, session, dry, [&] {
    const Matrix gradient = upload_matrix(*session, graph.features, graph.rows * graph.k, 2 * graph.dim);
    const Matrix in_gradient = session->matrix(graph.rows, graph.dim);
    const Graph edges = upload_graph(*session, graph);
    session->stream().edge_features_backward(in_gradient, gradient, edges, session->reverse(edges, graph.rows));
    session->lap("edge_features_backward");
    session->download(out, in_gradient.data, size_t(graph.rows) * graph.dim);
  });
}

int64_t polder_run_edge_conv(polder_status* status, polder_session* session, int32_t dry, polder_graph graph,
                             polder_edge_conv conv, float* out) {
  return perform(status, session, dry, [&] {
    std::vector<Layer> layers;
    std::vector<float> packed;
    for (int d = 0, inputs = graph.dim; d < conv.depth; inputs = conv.widths[d++]) {
      const int outputs = conv.widths[d];
      packed.resize(append_layer(layers, {d ? inputs : 2 * inputs, outputs, 0, -1}, {inputs}, d == 0));
      layers[d].pack(packed.data(), conv.weights[d], std::vector<float>(outputs, 1.0f).data());
      if (conv.biases[d]) std::copy_n(conv.biases[d], outputs, layers[d].bias(packed.data()).data);
    }
    const Matrix in = session->matrix(graph.rows, padded(graph.dim));
    const Matrix result = session->matrix(graph.rows, layers.back().width);
    session->upload_rows(in, graph.features, graph.dim);
    const BlockList whole(*session, &graph.rows, 1);
    const Graph edges = upload_graph(*session, graph);
    Forward forward(*session, layers, session->uploaded(packed.data(), packed.size()), whole);
    session->lap("copy");
    forward.edge_conv(result, in, edges, 0, conv.depth);
    session->download_rows(out, result, layers.back().outputs);
    session->lap("copy");
  });
}
