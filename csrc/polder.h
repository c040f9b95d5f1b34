/* The native core as Go sees it. Go checks every argument first, and no pointer is kept after a call returns.
 */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { POLDER_OK, POLDER_FAILED, POLDER_OUT_OF_MEMORY, POLDER_CANCELLED };
enum { POLDER_MAX_LAYERS = 48, POLDER_MAX_EDGE_CONVS = 8, POLDER_MAX_KERNELS = 32 };

/* Goroutines change threads, so the caller owns the error. It starts zeroed. */
typedef struct {
  int32_t code;
  char message[2048];
} polder_status;

typedef struct polder_device polder_device;
typedef struct polder_network polder_network;
typedef struct polder_session polder_session;

typedef struct {
  char name[128], uuid[48];
  int64_t context_bytes, stream_bytes;
  int32_t tf32;
} polder_device_info;

/* A layer's parameters are its weights [inputs, outputs], then batch norm's scale and shift. Its statistics
   are the running mean and variance. Both fields are offsets; `statistics` is -1 without batch norm. */
typedef struct {
  int32_t inputs, outputs, parameters, statistics;
} polder_layer;

/* Layers come in this order: EdgeConvs, the embedding, the head, the point head, the classifier. */
typedef struct {
  int32_t features, graph_first, graph_dims, static_graphs, k;
  int32_t edge_convs, edge_depths[POLDER_MAX_EDGE_CONVS];
  int32_t embedding_layers, head_layers, point_layers;
  int32_t query_features, query_neighbours;
  float dropout;
  polder_layer layers[POLDER_MAX_LAYERS];
} polder_architecture;

typedef struct {
  int32_t blocks, queries;
  const int32_t *sizes, *graphs, *query_points;
  const float *features, *query_features, *query_shares;
} polder_batch;

typedef struct {
  const int32_t* labels;
  const float* class_weights;
  float smoothing;
  uint32_t dropout_seed;
} polder_target;

/* Row i of `features` has edges to neighbours[i * k .. i * k + k). */
typedef struct {
  int32_t rows, dim, k;
  const float* features;
  const int32_t* neighbours;
} polder_graph;

/* The first layer's weights are [2 * dim, widths[0]]. */
typedef struct {
  int32_t depth, widths[2];
  const float *weights[2], *biases[2];
} polder_edge_conv;

typedef struct {
  int32_t count;
  const char* names[POLDER_MAX_KERNELS];
  double seconds[POLDER_MAX_KERNELS];
} polder_profile;

polder_device* polder_open_cpu(polder_status*, const char* instruction_set);
int32_t polder_count_cuda(polder_status*, const char* library);
polder_device* polder_open_cuda(polder_status*, const char* library, int32_t index, int32_t tf32);
void polder_describe(polder_status*, const polder_device*, polder_device_info*);
void polder_memory(polder_status*, const polder_device*, int64_t* free_bytes, int64_t* total_bytes);
/* Returns the number of cases; the failed ones are in the status. */
int32_t polder_run_suite(polder_status*, polder_device*, int32_t threads);
void polder_close_device(polder_device*);
/* Multiply-adds a second that one core sustains in registers. */
double polder_cpu_peak(polder_status*, const char* instruction_set);

int64_t polder_network_bytes(polder_status*, const polder_architecture*);
polder_network* polder_new_network(polder_status*, polder_device*, const polder_architecture*, const float* parameters,
                                   const float* statistics);
void polder_close_network(polder_network*);

polder_session* polder_new_session(polder_status*, polder_device*, int32_t threads);
/* Replaces the session's memory. After a failure it has none. */
void polder_reserve(polder_status*, polder_session*, int64_t bytes);
/* Safe to call while another thread works in the session. */
void polder_set_cancelled(polder_session*, int32_t cancelled);
/* Hands over the times so far, and goes on timing only if `enabled`. */
void polder_take_profile(polder_session*, int32_t enabled, polder_profile*);
void polder_close_session(polder_session*);

/* Each of these returns the bytes that it needs reserved. With `dry` it does only that, and reads only the
 * shapes. */
int64_t polder_predict(polder_status*, polder_session*, int32_t dry, const polder_network*, polder_batch,
                       float* logits);
int64_t polder_gradient(polder_status*, polder_session*, int32_t dry, const polder_architecture*,
                        const float* parameters, float* statistics, polder_batch, polder_target, float* gradient,
                        double* loss);
int64_t polder_knn(polder_status*, polder_session*, int32_t dry, polder_batch, int32_t dim, int32_t k, int32_t* index,
                   float* distances);
int64_t polder_edge_features(polder_status*, polder_session*, int32_t dry, polder_graph, float* out);
/* Here the graph's `features` are the gradient at the edge features. */
int64_t polder_edge_features_backward(polder_status*, polder_session*, int32_t dry, polder_graph, float* out);
int64_t polder_run_edge_conv(polder_status*, polder_session*, int32_t dry, polder_graph, polder_edge_conv, float* out);

#ifdef __cplusplus
}
#endif
