// Builds a graph in memory, says what the device takes of it, and compiles it. docs/reference/graph.md lists the
// operators. One thread at a time may use a graph. A call that fails leaves it as it was. Calls copy all that they are
// given.
#ifndef WEFT_GRAPH_H
#define WEFT_GRAPH_H

#include "weft_program.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_graph weft_graph;

// A tensor of one graph: an input, a constant, or the output of a node.
typedef int weft_value;
enum { WEFT_NO_VALUE = -1 };

// Set the name, and the members for the attribute's kind. A flag is one integer.
typedef struct {
  const char *name;
  int count;  // of the integers, or of the scales and of the zero points
  const int64_t *integers;
  const float *scales;
  const int32_t *zero_points;
  const char *word;
  double real;
} weft_attribute;

// Initialisers for C.
#define WEFT_INTEGERS(name_, ...)                                                                           \
  {                                                                                                         \
    .name = (name_), .count = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), .integers = (int64_t[]) { \
      __VA_ARGS__                                                                                           \
    }                                                                                                       \
  }
#define WEFT_QUANT(name_, scale, zero_point)                                                           \
  {                                                                                                    \
    .name = (name_), .count = 1, .scales = (float[]){scale}, .zero_points = (int32_t[]) { zero_point } \
  }
#define WEFT_WORD(name_, word_) \
  { .name = (name_), .word = (word_) }
#define WEFT_REAL(name_, real_) \
  { .name = (name_), .real = (real_) }

// Set `size` to the struct's sizeof, and leave zero what you do not need.
typedef struct {
  size_t size;
  const char *op;
  const char *name;          // of its output, and of its layer in reports
  const weft_value *inputs;  // WEFT_NO_VALUE for an optional one that is absent
  // One that is left out is 0, except that strides, dilations, `groups` and `beta` are 1, and `low` and `high` are the
  // ends of the output's range.
  const weft_attribute *attributes;
  int input_count, attribute_count;
  // The output's dtype, where the operator leaves that free, and its shape, where it leaves that free too. NULL stands
  // for the first input's dtype.
  const weft_type *type;
} weft_node;

WEFT_CHECKED weft_status weft_graph_create(weft_graph **created);
void weft_graph_destroy(weft_graph *graph);  // takes NULL too

WEFT_CHECKED weft_status weft_graph_input(weft_graph *graph, const char *name, const weft_type *type,
                                          weft_value *value);
WEFT_CHECKED weft_status weft_graph_constant(weft_graph *graph, const weft_tensor *tensor, weft_value *value);

// Checks the node and works out its output's type. A node that no output needs is not compiled.
WEFT_CHECKED weft_status weft_graph_add(weft_graph *graph, const weft_node *node, weft_value *value);
WEFT_CHECKED weft_status weft_graph_output(weft_graph *graph, weft_value value);

// What weft_port says of an input or output. It changes no result.
WEFT_CHECKED weft_status weft_graph_set_scale(weft_graph *graph, weft_value value, float scale, int32_t zero_point);

WEFT_CHECKED weft_status weft_graph_type(const weft_graph *graph, weft_value value, weft_type *type);

// Sets `*reason` to NULL if the device can compute the node that makes this value, and else to why not, in static text.
// A reshape or slice still runs on the host if its neighbours do. A NULL `config` is weft_config_built().
WEFT_CHECKED weft_status weft_graph_why_not(const weft_graph *graph, weft_value value, const weft_config *config,
                                            const char **reason);

// The graph is left as it is, so it can grow, or be compiled for another core.
WEFT_CHECKED weft_status weft_graph_compile(const weft_graph *graph, const weft_compile_options *options,
                                            weft_program **compiled);

#ifdef __cplusplus
}
#endif
#endif
