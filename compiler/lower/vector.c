// The rows of the operators that the vector unit runs.
#include "compiler/lower/lowering.h"

const char *vector_obstacle(const lowering *l) {
  vector_job j;
  return vector_job_make(l->graph, &l->node, 1, GRAPH_NONE, l->config, &j);
}

weft_status lower_vector(lowering *l) {
  task *t = l->task;
  vector_job *j = t->vector = pool_alloc(l->context->memory, 1, sizeof *j);
  if (!j) return WEFT_NO_MEMORY;
  const char *obstacle =
      vector_job_make(l->graph, t->members, t->member_count, t->series ? l->node->output : GRAPH_NONE, l->config, j);
  if (obstacle) return WEFT_FAIL(WEFT_INTERNAL, "its nodes were fused, but %s", obstacle);
  for (vector_operand *input = j->inputs; input < j->inputs + j->input_count; input++) {
    input->at = input->tensor == GRAPH_NONE
                    ? lower_shared_constant(l->context, input->words, j->shape[0] * sizeof(uint32_t))
                    : lower_tensor(l, input->tensor);
  }
  j->output.at = location_of_tensor(t->output);
  if (j->has_table) j->table_at = lower_shared_constant(l->context, j->table, sizeof j->table);
  return WEFT_OK;
}

// A bank must hold a row of sums and as many factors.
const char *float_product_obstacle(const lowering *l) {
  if (!l->config->vector_lanes) return "the core has no vector unit";
  bool fits = vector_bank_words(l->config) >= 2 * most(l->config->array_size, WEFT_VECTOR_WIDTH);
  return fits ? NULL : "one row does not fit the accumulators";
}

weft_status lower_float_product(lowering *l) {
  float_product *p = l->task->floats = pool_alloc(l->context->memory, 1, sizeof *p);
  if (!p) return WEFT_NO_MEMORY;
  const int tensors[FLOAT_OPERANDS] = {l->node->inputs[0], l->node->inputs[1], l->node->output};
  for (int k = 0; k < FLOAT_OPERANDS; k++) {
    p->at[k] = lower_tensor(l, tensors[k]);
    p->batches[k] = l->graph->tensors[tensors[k]].type;
    p->batches[k].rank -= 2;
  }
  const weft_type *a = &p->batches[FLOAT_A], *y = &p->batches[FLOAT_RESULT];
  p->rows = a->shape[a->rank], p->depth = a->shape[a->rank + 1], p->columns = y->shape[y->rank + 1];
  p->by_row = l->node->channels_last;
  // If b has no batches, those of a are just more rows.
  if (weft_type_elements(&p->batches[FLOAT_B]) > 1) return WEFT_OK;
  p->rows *= weft_type_elements(a);
  for (int k = 0; k < FLOAT_OPERANDS; k++) p->batches[k].rank = 0;
  return WEFT_OK;
}
