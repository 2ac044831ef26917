// Builds graphs for tests, with weights, scales and zero points from test_random. Each call that adds a node gives it a
// layer and returns its output tensor. A failure ends the test.
#ifndef TESTS_UNIT_RANDOM_GRAPH_H
#define TESTS_UNIT_RANDOM_GRAPH_H

#include "compiler/graph/graph.h"
#include "weft_isa.h"

#define NET_TYPE(dtype, ...) ((weft_type){dtype, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})

// A zeroed kernel, stride, dilation or group count stands for 1.
typedef struct {
  int64_t channels;
  graph_window window;
  int groups;
  graph_rule rule;
  weft_dtype weight_dtype, output_dtype;
  bool channels_last, runtime_weights, runtime_bias, no_bias, per_channel, weight_zeros;
} net_product;

graph *net_create(void);
int net_input(graph *g, weft_type type);
int net_constant(graph *g, weft_type type);
graph *net_finish(graph *g, int output);

int net_conv(graph *g, int x, net_product product);
int net_dense(graph *g, int x, net_product product);
int net_matmul(graph *g, int a, int b, net_product product);
int net_add(graph *g, graph_op op, graph_rule rule, int a, int b);
int net_pool(graph *g, graph_op op, graph_rule rule, int x, graph_window window);
int net_mean(graph *g, graph_rule rule, int x);
int net_table(graph *g, int x);
int net_pad(graph *g, int x, const int64_t *cells, int32_t value);
int net_concat(graph *g, const int *inputs, int count, int axis);
int net_reshape(graph *g, int x, weft_type type);
int net_transpose(graph *g, int x, const int64_t *order);
int net_reverse(graph *g, int x);  // along every axis, on the host

graph_node *net_last_node(graph *g);

// About `nodes` random operators, with branches and several outputs. No image side or channel count goes far past
// `size`.
graph *random_graph(int nodes, int size);

bool one_in(int64_t n);
void random_order(int64_t *order, int count);

// Any legal configuration, most often with SRAMs so small that every axis is tiled.
weft_config random_config(void);

// `count`, times WEFT_SEED_FACTOR if `make random-layers` has set that.
uint64_t random_seeds(uint64_t count);

#endif
