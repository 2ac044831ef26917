// The numbered algorithms, the nodes that each can schedule, and the names by which files refer to nodes.
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "compiler/compile.h"
#include "compiler/graph/graph.h"
#include "compiler/lower/lower.h"

const compile_algorithm compile_algorithms[] = {
    {ALGORITHM_ARRAY_CHANNELS_OUTER, "array-channels",
     "On the array. The weights of some output channels stay while the pixels pass."},
    {ALGORITHM_ARRAY_PIXELS_OUTER, "array-pixels", "On the array. Some pixels stay while the weights pass."},
    {ALGORITHM_PACKED_CHANNELS_OUTER, "packed-channels", "As array-channels, with each row of the kernel as one tap."},
    {ALGORITHM_PACKED_PIXELS_OUTER, "packed-pixels", "As array-pixels, with each row of the kernel as one tap."},
    {ALGORITHM_DEPTHWISE_CHANNELS_OUTER, "vector-channels",
     "Depthwise on the depthwise unit, some channels at a time."},
    {ALGORITHM_DEPTHWISE_PIXELS_OUTER, "vector-pixels", "Depthwise on the depthwise unit, some pixels at a time."},
    {ALGORITHM_DEPTHWISE_FOLDED, "vector-folded",
     "Depthwise on the depthwise unit, with neighbouring pixels filling its lanes."},
    {ALGORITHM_MERGED_GROUPS, "merged-groups", "Narrow groups side by side on the array, with zeros between them."},
    {0, NULL, NULL},
};

int compile_candidates(const graph *g, int node, const weft_config *config, int ids[COMPILE_MAX_ALGORITHMS]) {
  algorithm_set set = lower_algorithms(g, &g->nodes[node], config);
  int count = 0;
  for (const compile_algorithm *a = compile_algorithms; a->id; a++) {
    if (set >> a->id & 1) ids[count++] = a->id;
  }
  return count;
}

// It needs no memory, since a fingerprint that was cut short would slip past a denylist.
WEFT_PRINTF(2) static void append(char *name, const char *format, ...) {
  size_t length = strlen(name);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(name + length, COMPILE_FINGERPRINT_BYTES - length, format, arguments);
  va_end(arguments);
}

static void append_tensor(char *name, const graph_tensor *tensor) {
  append(name, "-%s%s", tensor->data ? "const_" : "", weft_dtype_name(tensor->type.dtype));
  for (int i = 0; i < tensor->type.rank; i++) append(name, "%c%" PRId64, i ? 'x' : '_', tensor->type.shape[i]);
}

const char *compile_fingerprint(const graph *g, int node, char name[COMPILE_FINGERPRINT_BYTES]) {
  const graph_node *n = &g->nodes[node];
  const graph_window *w = &n->window;
  *name = 0;
  append(name, "%s", graph_op_name(n->op));
  for (int i = 0; i < n->input_count && i < 2; i++) {
    if (op_has_input(n, i)) append_tensor(name, &g->tensors[n->inputs[i]]);
  }
  append(name, "%s%s-%s", n->channels_last ? "_last" : "", op_has_input(n, 2) ? "-bias" : "",
         weft_dtype_name(op_output(g, n)->dtype));
  if (n->op == GRAPH_CONV) {
    append(name, "-s%dx%d-d%dx%d-p%d.%d.%d.%d-g%d", w->stride[0], w->stride[1], w->dilation[0], w->dilation[1],
           w->pad_before[0], w->pad_before[1], w->pad_after[0], w->pad_after[1], n->groups);
  }
  if (n->input_quant[1].count > 1) append(name, "-per_channel");
  return name;
}
