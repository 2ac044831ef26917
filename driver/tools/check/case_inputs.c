// Values for a graph's inputs, and the arguments that run them.
#include "compiler/graph/graph.h"
#include "compiler/verify/memo.h"
#include "driver/base/kernels/cell.h"
#include "driver/tools/check/case.h"

// Floats matter over the range that the model's first quantiser tells apart.
static void float_range(const graph *g, double *least, double *span) {
  *least = -1;
  *span = 2;
  for (const graph_node *node = g->nodes; node < g->nodes + g->node_count; node++) {
    if (node->op != GRAPH_QUANTIZE || !op_is_8bit(op_output(g, node)->dtype)) continue;
    double scale = graph_scale(&node->output_quant, 0);
    *least = scale * (op_lowest(op_output(g, node)->dtype) - graph_zero(&node->output_quant, 0));
    *span = scale * UINT8_MAX;
    return;
  }
}

static int64_t random_whole(weft_dtype dtype, uint64_t bits, bool extreme) {
  if (dtype == WEFT_BOOL) return (int64_t)(bits & 1);
  if (op_is_8bit(dtype) && extreme) return bits & 1 ? op_highest(dtype) : op_lowest(dtype);
  return array_convert(WEFT_INT16, dtype, (array_cell){.whole = (int16_t)bits}).whole;
}

weft_status case_random_inputs(const graph *g, uint64_t seed, pool *memory, const void **inputs) {
  double least, span;
  float_range(g, &least, &span);
  for (int i = 0; i < g->input_count; i++) {
    const weft_type *type = &g->tensors[g->inputs[i]].type;
    void *data = pool_alloc(memory, weft_type_bytes(type), 1);
    if (!(inputs[i] = data)) return WEFT_NO_MEMORY;
    uint64_t stream = hash_step(hash_step(seed, 1), i);
    for (int64_t at = weft_type_elements(type); at--;) {
      uint64_t bits = hash_step(stream, at);
      array_cell value = {.real = least + span * 0x1p-53 * (double)(bits >> 11)};
      if (!array_is_float(type->dtype)) value.whole = random_whole(type->dtype, bits, seed % 3 == 1);
      array_store(type->dtype, data, at, value);
    }
  }
  return WEFT_OK;
}

void case_first_state(const graph *g, const void **inputs) {
  for (int i = 1; i <= g->state_count; i++)
    inputs[g->input_count - i] = g->tensors[g->outputs[g->output_count - i]].data;
}

weft_status case_arguments(const graph *g, const void *const *inputs, pool *memory, weft_argument **arguments) {
  weft_argument *all = *arguments = pool_alloc(memory, (size_t)g->input_count + g->output_count, sizeof *all);
  if (!all) return WEFT_NO_MEMORY;
  for (int i = 0; i < g->input_count; i++)
    all[i].tensor = (weft_tensor){g->tensors[g->inputs[i]].type, (void *)inputs[i]};
  for (int i = 0; i < g->output_count; i++) {
    weft_tensor *output = &all[g->input_count + i].tensor;
    output->type = g->tensors[g->outputs[i]].type;
    if (!(output->data = pool_alloc(memory, weft_type_bytes(&output->type), 1))) return WEFT_NO_MEMORY;
  }
  return WEFT_OK;
}
