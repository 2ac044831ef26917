#include "compiler/tune/workload.h"

#include <math.h>

#include "compiler/graph/graph.h"
#include "driver/base/random.h"

// A product of two random bytes has a deviation of about 74 x 74. Results then have one of about 40.
static const double scale_for_one_product = 40.0 / (74 * 74);
enum { BIAS_RANGE = 4096 };
// Not 0, so that a mishandled zero point shows.
enum { DATA_ZERO_OFFSET = 3 };

workload workload_gemm(int64_t m, int64_t n, int64_t k, bool biased) {
  return (workload){.op = GRAPH_MATMUL,
                    .operand_count = WORKLOAD_BIAS + biased,
                    .operands = {{WEFT_INT8, 2, {m, k}}, {WEFT_INT8, 2, {n, k}}, {WEFT_INT32, 1, {n}}},
                    .result = {WEFT_INT32, 2, {m, n}}};
}

workload workload_of_node(const graph *g, const graph_node *node) {
  workload w = {.op = node->op,
                .operand_count = WORKLOAD_BIAS + op_has_input(node, WORKLOAD_BIAS),
                .result = g->tensors[node->output].type,
                .window = node->window,
                .groups = node->groups,
                .channels_last = node->channels_last,
                .per_channel = node->input_quant[WORKLOAD_WEIGHTS].count > 1,
                .rule = node->rule == GRAPH_RULE_ONNX ? GRAPH_RULE_ONNX : GRAPH_RULE_TFLITE};
  for (int i = 0; i < w.operand_count; i++) {
    w.operands[i] = g->tensors[node->inputs[i]].type;
    w.constant[i] = g->tensors[node->inputs[i]].data != NULL;
  }
  return w;
}

static weft_status add_operand(graph *g, const workload *w, int operand, pool *scratch, int *tensor) {
  static const char *const names[WORKLOAD_OPERANDS] = {"a", "b", "bias"};
  const weft_type *type = &w->operands[operand];
  WEFT_TRY(weft_type_check(type));
  void *data = NULL;
  if (w->constant[operand]) {
    data = pool_alloc(scratch, weft_type_bytes(type), 1);
    if (!data) return WEFT_NO_MEMORY;
    random_fill(&(uint64_t){(uint64_t)operand}, data, weft_type_bytes(type));
    for (int64_t i = 0; type->dtype == WEFT_INT32 && i < weft_type_elements(type); i++)
      ((int32_t *)data)[i] %= BIAS_RANGE;
  }
  WEFT_TRY(graph_add_tensor(g, names[operand], type, data, tensor));
  return data ? WEFT_OK : graph_add_input(g, *tensor);
}

// Scales vary from channel to channel, so that a mixed-up channel shows.
static weft_status make_quant(weft_dtype dtype, int64_t count, double scale, int zero_offset, pool *scratch,
                              graph_quant *quant) {
  float *scales = pool_alloc(scratch, (size_t)count, sizeof *scales);
  int32_t *zeros = pool_alloc(scratch, (size_t)count, sizeof *zeros);
  if (!scales || !zeros) return WEFT_NO_MEMORY;
  for (int64_t i = 0; i < count; i++) {
    scales[i] = (float)(scale * (1 + (double)(i % 7) / 16));
    zeros[i] = (dtype == WEFT_UINT8 ? 128 : 0) + zero_offset;
  }
  *quant = (graph_quant){(int)count, scales, zeros};
  return WEFT_OK;
}

static weft_status set_scales(const workload *w, pool *scratch, graph_node *node) {
  if (w->result.dtype == WEFT_INT32 && !w->per_channel) return WEFT_OK;
  const weft_type *data = &w->operands[WORKLOAD_DATA], *weights = &w->operands[WORKLOAD_WEIGHTS];
  if (!data->rank || !w->result.rank || !weft_type_elements(&w->result))
    return WEFT_FAIL(WEFT_BAD_INPUT, "the operator is empty");
  int64_t channels = w->result.shape[w->result.rank - 1];
  int64_t depth = w->op == GRAPH_CONV ? weft_type_elements(weights) / channels : data->shape[data->rank - 1];
  WEFT_TRY(make_quant(data->dtype, 1, 1, DATA_ZERO_OFFSET, scratch, &node->input_quant[WORKLOAD_DATA]));
  WEFT_TRY(make_quant(weights->dtype, w->per_channel ? channels : 1, scale_for_one_product / sqrt((double)depth + 1), 0,
                      scratch, &node->input_quant[WORKLOAD_WEIGHTS]));
  if (w->result.dtype == WEFT_INT32) return WEFT_OK;
  node->low = w->result.dtype == WEFT_UINT8 ? 0 : INT8_MIN;
  node->high = node->low + UINT8_MAX;
  return make_quant(w->result.dtype, 1, 1, 0, scratch, &node->output_quant);
}

static weft_status fill(graph *g, const workload *w, const char *name, pool *scratch) {
  int inputs[WORKLOAD_OPERANDS];
  graph_node node = {.op = w->op,
                     .input_count = w->operand_count,
                     .inputs = inputs,
                     .rule = w->rule,
                     .window = w->window,
                     .groups = w->groups,
                     .channels_last = w->channels_last};
  WEFT_TRY(weft_type_check(&w->result));
  for (int i = 0; i < w->operand_count; i++) WEFT_TRY(add_operand(g, w, i, scratch, &inputs[i]));
  WEFT_TRY(set_scales(w, scratch, &node));
  WEFT_TRY(graph_add_tensor(g, "y", &w->result, NULL, &node.output));
  WEFT_TRY(graph_add_output(g, node.output));
  WEFT_TRY(graph_add_layer(g, name, w->op == GRAPH_CONV ? "CONV" : "GEMM", &node.layer));
  g->layers[node.layer].output = node.output;
  WEFT_TRY(graph_add_node(g, &node));
  return graph_check(g);
}

weft_status workload_build(const workload *w, const char *name, graph **built) {
  WEFT_TRY(graph_create(built));
  pool scratch = {0};
  weft_status status = fill(*built, w, name, &scratch);
  pool_free(&scratch);
  if (status != WEFT_OK) {
    graph_destroy(*built);
    *built = NULL;
  }
  return status;
}
