// The rows of the operators that the vector unit runs.
#include "compiler/lower/lowering.h"

const char *vector_obstacle(const lowering *l) {
  vector_job j;
  vector_group alone = vector_group_of(l->node);
  return vector_job_make(l->graph, &alone, l->config, &j);
}

static weft_status lower_columns(lowering *l, vector_operand *input, int64_t count) {
  uint32_t *words = pool_alloc(&l->temporary, count, sizeof *words);
  if (!words) return WEFT_NO_MEMORY;
  for (int64_t column = 0; column < count; column++) words[column] = recipe_column_word(input->words, column);
  input->at = lower_shared_constant(l->context, words, count * sizeof *words);
  return WEFT_OK;
}

weft_status lower_vector(lowering *l) {
  vector_job *j = l->task->vector = pool_alloc(l->context->memory, 1, sizeof *j);
  if (!j) return WEFT_NO_MEMORY;
  const char *obstacle = vector_job_make(l->graph, l->task->group, l->config, j);
  if (obstacle) return WEFT_FAIL(WEFT_INTERNAL, "its nodes were fused, but %s", obstacle);
  for (vector_operand *x = j->operands; x < j->operands + vector_operand_count(j); x++) {
    if (x->tensor != GRAPH_NONE) x->at = lower_tensor(l, x->tensor);
    if (x->tensor == GRAPH_NONE) WEFT_TRY(lower_columns(l, x, j->shape[0]));
  }
  if (j->has_table) j->table_at = lower_shared_constant(l->context, j->table, sizeof j->table);
  return WEFT_OK;
}

// A bank must hold a row of sums and two of factors.
const char *float_product_obstacle(const lowering *l) {
  if (!l->config->vector_lanes) return "the core has no vector unit";
  bool fits = vector_bank_words(l->config) >= 3 * most(l->config->array_size, WEFT_VECTOR_WIDTH);
  return fits ? NULL : "one row does not fit the accumulators";
}

weft_status lower_float_product(lowering *l) {
  float_product *p = l->task->floats = pool_alloc(l->context->memory, 1, sizeof *p);
  if (!p) return WEFT_NO_MEMORY;
  const int tensors[FLOAT_OPERANDS] = {l->node->inputs[0], l->node->inputs[1], l->node->output};
  const weft_type *a = op_input(l->graph, l->node, 0), *y = op_output(l->graph, l->node);
  *p = (float_product){y->shape[y->rank - 2], a->shape[a->rank - 1], y->shape[y->rank - 1], .batches = *y};
  p->batches.rank -= 2;
  for (int k = 0; k < FLOAT_OPERANDS; k++) {
    p->operands[k].at = k == FLOAT_RESULT ? location_of_tensor(l->task->output) : lower_tensor(l, tensors[k]);
    for (int axis = 0; axis < y->rank; axis++) {
      bool swaps = k == FLOAT_B && !l->node->channels_last && axis < 2;
      p->operands[k].stride[axis] = product_stride(l, tensors[k], 1 + (axis ^ swaps)) / (int64_t)sizeof(float);
    }
  }
  if (product_has_batches(l)) return WEFT_OK;
  p->rows *= weft_type_elements(&p->batches), p->batches.rank = 0;
  p->operands[FLOAT_A].stride[1] = p->depth, p->operands[FLOAT_RESULT].stride[1] = p->columns;
  return WEFT_OK;
}
