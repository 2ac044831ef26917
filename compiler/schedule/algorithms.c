// The numbered algorithms, the nodes that each can schedule, and the names by which files refer to nodes.
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "compiler/compile.h"
#include "compiler/graph/operator.h"
#include "compiler/schedule/tile.h"

const compile_algorithm compile_algorithms[] = {
    {ALGORITHM_ARRAY_CHANNELS_OUTER, "array-channels",
     "On the array. The weights of some output channels stay while the pixels pass."},
    {ALGORITHM_ARRAY_PIXELS_OUTER, "array-pixels", "On the array. Some pixels stay while the weights pass."},
    {ALGORITHM_PACKED_CHANNELS_OUTER, "packed-channels", "As array-channels, with each row of the kernel as one tap."},
    {ALGORITHM_PACKED_PIXELS_OUTER, "packed-pixels", "As array-pixels, with each row of the kernel as one tap."},
    {ALGORITHM_VECTOR_CHANNELS_OUTER, "vector-channels", "Depthwise on the vector unit, some channels at a time."},
    {ALGORITHM_VECTOR_PIXELS_OUTER, "vector-pixels", "Depthwise on the vector unit, some pixels at a time."},
    {ALGORITHM_VECTOR_FOLDED, "vector-folded",
     "Depthwise on the vector unit, with neighbouring pixels filling its lanes."},
    {ALGORITHM_MERGED_GROUPS, "merged-groups", "Narrow groups side by side on the array, with zeros between them."},
    {0, NULL, NULL},
};

// Each algorithm is offered only if its smallest tile fits, whatever else is on chip.
static algorithm_set conv_algorithms(const graph *g, const graph_node *node, const weft_config *config) {
  const graph_window *w = &node->window;
  int64_t n = config->array_size, inputs = op_input(g, node, 0)->shape[3], depth = inputs / node->groups;
  int64_t staging = weft_sram_bytes(config, WEFT_SRAM_ACT) / 4, weights = weft_sram_bytes(config, WEFT_SRAM_WEIGHT);
  algorithm_set set = ALGORITHMS_ARRAY;
  if (node->groups == 1) {
    bool packs = w->kernel[1] > 1 && w->dilation[1] == 1 && depth % n != 0;
    return packs && depth <= staging && depth * n <= weights && depth <= UINT16_MAX ? set | ALGORITHMS_PACKED : set;
  }
  if (2 * depth <= n && g->tensors[node->inputs[1]].data) set |= 1 << ALGORITHM_MERGED_GROUPS;
  if (depth > 1 || op_output(g, node)->shape[3] != inputs) return set;
  set |= 1 << ALGORITHM_VECTOR_CHANNELS_OUTER | 1 << ALGORITHM_VECTOR_PIXELS_OUTER;
  int64_t fold = fold_factor(config, inputs), lanes = fold * inputs;
  bool fits = 2 * lanes <= n * weft_acc_rows(config) && lanes <= staging && lanes <= weights && lanes <= UINT16_MAX &&
              lanes <= weft_sram_bytes(config, WEFT_SRAM_SIDE) && inputs <= config->param_channels;
  return fold > 1 && w->stride[1] == 1 && fits ? set | 1 << ALGORITHM_VECTOR_FOLDED : set;
}

int compile_candidates(const graph *g, int node, const weft_config *config, int ids[COMPILE_MAX_ALGORITHMS]) {
  const graph_node *n = &g->nodes[node];
  if ((n->op != GRAPH_CONV && n->op != GRAPH_MATMUL) || graph_node_macs(g, n) == 0) return 0;
  if (weft_type_elements(op_input(g, n, 0)) == 0) return 0;
  algorithm_set set = n->op == GRAPH_CONV ? conv_algorithms(g, n, config) : ALGORITHMS_ARRAY;
  int count = 0;
  for (const compile_algorithm *a = compile_algorithms; a->id; a++) {
    if (set >> a->id & 1) ids[count++] = a->id;
  }
  return count;
}

WEFT_PRINTF(2) static void append(char text[COMPILE_FINGERPRINT_BYTES], const char *format, ...) {
  size_t used = strlen(text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text + used, COMPILE_FINGERPRINT_BYTES - used, format, arguments);
  va_end(arguments);
}

static void append_tensor(char text[COMPILE_FINGERPRINT_BYTES], const graph_tensor *tensor) {
  append(text, "-%s%s", tensor->data ? "const_" : "", weft_dtype_name(tensor->type.dtype));
  for (int i = 0; i < tensor->type.rank; i++) append(text, "%c%" PRId64, i ? 'x' : '_', tensor->type.shape[i]);
}

const char *compile_fingerprint(const graph *g, int node, char text[COMPILE_FINGERPRINT_BYTES]) {
  const graph_node *n = &g->nodes[node];
  const graph_window *w = &n->window;
  text[0] = '\0';
  append(text, "%s", graph_op_name(n->op));
  for (int i = 0; i < n->input_count && i < 2; i++) {
    if (op_has_input(n, i)) append_tensor(text, &g->tensors[n->inputs[i]]);
  }
  append(text, "%s%s-%s", n->channels_last ? "_last" : "", op_has_input(n, 2) ? "-bias" : "",
         weft_dtype_name(op_output(g, n)->dtype));
  if (n->op == GRAPH_CONV) {
    append(text, "-s%dx%d-d%dx%d-p%d.%d.%d.%d-g%d", w->stride[0], w->stride[1], w->dilation[0], w->dilation[1],
           w->pad_before[0], w->pad_before[1], w->pad_after[0], w->pad_after[1], n->groups);
  }
  if (n->input_quant[1].count > 1) append(text, "-per_channel");
  return text;
}
