#include "compiler/lower/vector_job.h"

#include <string.h>

#include "driver/base/arithmetic.h"

enum { MAX_NODE_INPUTS = 3, LONGEST_CHOSEN_ROW = 512 };

// What a step's `offset` and `row_step` can reach.
enum { MAX_WORDS = 1 << 16, MAX_ROW_STEP = (1 << 14) - 1 };

typedef struct {
  const graph *g;
  const vector_group *group;
  vector_job *j;
  recipe fused;
  int values[VECTOR_MAX_NODES];         // of each node's output
  recipe_step lasts[VECTOR_MAX_NODES];  // each node's last step, on values of `fused`
  weft_type domain;
  bool shaped;  // some node needs the domain to have this shape, and not just this many elements
  bool clashes;
} fuser;

static void require_shape(fuser *f, weft_type shape) {
  shape.dtype = f->domain.dtype;
  f->clashes |= f->shaped && !weft_type_equal(&shape, &f->domain);
  f->domain = shape, f->shaped = true;
}

static bool has_one_result_a_row(const graph_node *node) {
  return node->op == GRAPH_REDUCE || node->op == GRAPH_ARGMAX;
}

static const weft_type *domain_of(const graph *g, const graph_node *node) {
  return has_one_result_a_row(node) ? op_input(g, node, 0) : op_output(g, node);
}

static int add_input(fuser *f, vector_operand operand) {
  vector_job *j = f->j;
  int i = 0;
  while (i < j->input_count && (j->operands[i].tensor != operand.tensor || j->operands[i].words != operand.words)) i++;
  if ((f->fused.failed |= i == BODY_MAX_INPUTS)) return RECIPE_NONE;
  if (i == j->input_count) j->operands[j->input_count++] = operand;
  return recipe_add_step(&f->fused,
                         (recipe_step){RECIPE_INPUT, .operands = {RECIPE_NONE, RECIPE_NONE, RECIPE_NONE}, i});
}

static int read_tensor(fuser *f, const graph_node *reader, int tensor) {
  for (int n = 0; f->group->nodes[n] != reader; n++) {
    if (f->group->nodes[n]->output != tensor) continue;
    f->clashes |= has_one_result_a_row(f->group->nodes[n]);
    return f->values[n];
  }
  const weft_type *type = &f->g->tensors[tensor].type;
  int64_t elements = weft_type_elements(type);
  if (elements != 1 && elements != weft_type_elements(&f->domain)) require_shape(f, *domain_of(f->g, reader));
  return add_input(f, (vector_operand){tensor, .dtype = type->dtype});
}

static int add_step(fuser *f, const graph_node *node, const recipe *own, const recipe_step *step) {
  recipe *r = &f->fused;
  if (step->kind == RECIPE_COLUMNS || step->kind == RECIPE_REDUCE) require_shape(f, *domain_of(f->g, node));
  f->j->whole_rows |= step->kind == RECIPE_REDUCE;
  if (step->kind == RECIPE_INPUT) return read_tensor(f, node, node->inputs[step->bits]);
  if (step->kind == RECIPE_COLUMNS)
    return add_input(f, (vector_operand){GRAPH_NONE, own->arrays[step->bits], .dtype = WEFT_INT32});
  if (step->kind != RECIPE_NARROW || r->failed) return recipe_add_step(r, *step);
  return recipe_narrow_by_steps(r, step->operands[0], (int32_t)step->bits, (int32_t)r->steps[step->operands[1]].bits,
                                (int32_t)r->steps[step->operands[2]].bits);
}

// Appends the node's own recipe to the fused one, and returns its result there.
static int add_node(fuser *f, const graph_node *node, recipe_step *last) {
  if (node->op == GRAPH_RESHAPE) return read_tensor(f, node, node->inputs[0]);
  weft_tensor x[MAX_NODE_INPUTS] = {0};
  for (int i = 0; i < node->input_count && i < MAX_NODE_INPUTS; i++)
    if (op_has_input(node, i))
      x[i] = (weft_tensor){*op_input(f->g, node, i), (void *)f->g->tensors[node->inputs[i]].data};
  recipe own;
  int values[RECIPE_MAX_STEPS], result = recipe_write(op_find_recipe(node->op), &own, node, x, op_output(f->g, node));
  if ((f->fused.failed |= result == RECIPE_NONE || (own.has_table && f->j->has_table))) return RECIPE_NONE;
  if (own.has_table) f->j->has_table = true, memcpy(f->j->table, own.table, sizeof own.table);
  for (int n = 0; n <= result; n++) {
    *last = own.steps[n];
    for (int16_t *v = last->operands; v < last->operands + 3; v++) *v = (int16_t)(*v == RECIPE_NONE ? *v : values[*v]);
    values[n] = add_step(f, node, &own, last);
  }
  return values[result];
}

// The drains narrow an 8-bit output, so the body can stop short of that.
static int leave_to_drains(const fuser *f, vector_operand *output) {
  int n = 0;
  while (f->group->nodes[n]->output != output->tensor) n++;
  const recipe_step *last = &f->lasts[n];
  int32_t zero = (int32_t)last->bits;
  if (weft_dtype_bytes(output->dtype) != 1) return f->values[n];
  output->low = op_lowest(output->dtype), output->high = op_highest(output->dtype);
  if (last->kind != RECIPE_NARROW || zero < -256 || zero > 255) return f->values[n];
  output->zero = zero;
  output->low = (int32_t)f->fused.steps[last->operands[1]].bits;
  output->high = (int32_t)f->fused.steps[last->operands[2]].bits;
  return last->operands[0];
}

// Where the shape is free, rows are best a multiple of the lanes long, and a multiple of the unit's rows in number.
static int64_t choose_row_length(int64_t elements) {
  int64_t best = elements, least_work = round_up(elements, WEFT_VECTOR_WIDTH) * WEFT_VECTOR_ROWS;
  for (int64_t length = 1; length <= least(elements, LONGEST_CHOSEN_ROW); length++) {
    if (elements % length) continue;
    // A row costs about one more turn of its loop.
    int64_t work =
        (round_up(length, WEFT_VECTOR_WIDTH) + WEFT_VECTOR_WIDTH) * round_up(elements / length, WEFT_VECTOR_ROWS);
    if (work < least_work) best = length, least_work = work;
  }
  return best;
}

static void set_strides(const fuser *f, vector_operand *operand) {
  const weft_type *domain = &f->domain, words = {.rank = 1, .shape = {domain->shape[domain->rank - 1]}};
  weft_type type = operand->tensor == GRAPH_NONE ? words : f->g->tensors[operand->tensor].type;
  int64_t elements = weft_type_elements(&type), all = weft_type_elements(domain);
  bool for_each_row = operand >= f->j->operands + f->j->input_count && elements != all;
  if (elements == all || for_each_row) type = *domain;
  if (for_each_row) type.shape[type.rank - 1] = 1;
  for (int axis = 0; axis < domain->rank && elements > 1; axis++) {
    int own = type.rank - 1 - axis;
    operand->stride[axis] = own >= 0 && type.shape[own] > 1 ? op_volume(&type, own + 1, type.rank) : 0;
  }
  if (domain->shape[domain->rank - 1] == 1) operand->stride[0] = 1;
}

static bool follows_on(const vector_job *j, int inner, int outer) {
  for (const vector_operand *x = j->operands; x < j->operands + vector_operand_count(j); x++)
    if (x->stride[outer] != x->stride[inner] * j->shape[inner]) return false;
  return true;
}

// Joins the axes outside the columns wherever every operand allows it.
static void set_axes(fuser *f) {
  vector_job *j = f->j;
  for (int i = 0; i < vector_operand_count(j); i++) set_strides(f, &j->operands[i]);
  j->rank = 2, j->shape[0] = f->domain.shape[f->domain.rank - 1], j->shape[1] = 1;
  for (int axis = 1; axis < f->domain.rank; axis++) {
    int64_t extent = f->domain.shape[f->domain.rank - 1 - axis];
    if (extent == 1) continue;
    bool is_first = j->shape[j->rank - 1] == 1, joins = !is_first && follows_on(j, j->rank - 1, axis);
    if (!is_first && !joins) j->shape[j->rank++] = 1;
    j->shape[j->rank - 1] *= extent;
    for (vector_operand *x = j->operands; x < j->operands + vector_operand_count(j) && !joins; x++)
      x->stride[j->rank - 1] = x->stride[axis];
  }
}

static bool is_storable(weft_dtype dtype) {
  return weft_dtype_bytes(dtype) == 1 || weft_dtype_bytes(dtype) == sizeof(uint32_t);
}

// Returns false if the body does not read one of them.
static bool find_sums(const vector_group *group, vector_job *j) {
  for (int p = 0; p < group->product_count; p++) {
    while (j->sums[p] < j->input_count && j->operands[j->sums[p]].tensor != group->products[p]->output) j->sums[p]++;
    if (j->sums[p] == j->input_count) return false;
    j->operands[j->sums[p]].is_sums = true;
  }
  return true;
}

static body_spread spread_of(const vector_job *j, const vector_operand *input) {
  bool by_row = input->stride[1] || (j->shape[1] == 1 && input->stride[0] && input->tensor != GRAPH_NONE);
  return (input->stride[0] ? SPREAD_COLUMNS : 0) | (by_row || input->is_sums ? SPREAD_ROWS : 0);
}

static const char *compile_job(fuser *f, const weft_config *config) {
  vector_job *j = f->j;
  for (int i = 0; i < vector_operand_count(j); i++)
    if (!is_storable(j->operands[i].dtype)) return "the device stores only 8-bit and 32-bit elements";
  if (!find_sums(f->group, j)) return "they do not read a product";
  j->body.array_count = j->input_count;
  for (int i = 0; i < j->input_count; i++) j->body.arrays[i] = spread_of(j, &j->operands[i]);
  body_results results = {j->output_count, {0}, {false}};
  for (int i = 0; i < j->output_count; i++) {
    vector_operand *output = &j->operands[j->input_count + i];
    results.values[i] = leave_to_drains(f, output), results.varies[i] = output->stride[0];
  }
  if (!body_compile(&f->fused, &results, &j->body)) return "its body is too long";
  int64_t columns = j->whole_rows ? j->shape[0] : least(j->shape[0], WEFT_VECTOR_WIDTH);
  return vector_most_rows(config, j, columns, WEFT_ACC_BANKS) ? NULL : "one row does not fit the accumulators";
}

vector_group vector_group_of(const graph_node *node) {
  return (vector_group){.count = 1, .nodes = {node}, .output_count = 1, .outputs = {node->output}};
}

const char *vector_job_make(const graph *g, const vector_group *group, const weft_config *config, vector_job *j) {
  if (!config->vector_lanes) return "the core has no vector unit";
  fuser f = {g, group, j, .domain = *domain_of(g, group->nodes[group->count - 1])};
  *j = (vector_job){0};
  int64_t elements = weft_type_elements(&f.domain);
  for (int p = 0; p < group->product_count; p++) require_shape(&f, *op_output(g, group->products[p]));
  for (int n = 0; n < group->count && !f.fused.failed; n++) {
    f.clashes |= weft_type_elements(domain_of(g, group->nodes[n])) != elements;
    f.values[n] = add_node(&f, group->nodes[n], &f.lasts[n]);
  }
  if (f.fused.failed) return "the vector unit cannot give the host's bits for it";
  if (f.clashes || weft_type_elements(&f.domain) != elements) return "their shapes differ";
  for (const int *t = group->outputs; t < group->outputs + group->output_count; t++)
    j->operands[j->input_count + j->output_count++] = (vector_operand){*t, .dtype = g->tensors[*t].type.dtype};
  if (!f.shaped || f.domain.rank == 0) {
    int64_t length = choose_row_length(elements);
    f.domain = (weft_type){.rank = 2, .shape = {elements / length, length}};
  }
  set_axes(&f);
  return compile_job(&f, config);
}

int64_t vector_array_words(const weft_config *config, body_spread spread, int64_t rows, int64_t columns) {
  int64_t length = spread == SPREAD_LANES ? WEFT_VECTOR_WIDTH : spread & SPREAD_COLUMNS ? columns : 1;
  return round_up(length, config->array_size) * (spread == SPREAD_LANES || spread & SPREAD_ROWS ? rows : 1);
}

static int64_t window_words(const weft_config *config, const vector_job *j, int64_t rows, int64_t columns) {
  int64_t words = 0;
  for (int i = 0; i < j->body.array_count; i++) words += vector_array_words(config, j->body.arrays[i], rows, columns);
  return words;
}

int64_t vector_bank_words(const weft_config *config) {
  return least(weft_acc_rows(config) * config->array_size, MAX_WORDS) / WEFT_ACC_BANKS;
}

// Bytes pass through the activation SRAM on their way in.
int64_t vector_most_rows(const weft_config *config, const vector_job *j, int64_t columns, int banks) {
  int64_t fixed = window_words(config, j, 0, columns), each = window_words(config, j, 1, columns) - fixed;
  if (round_up(columns, config->array_size) > MAX_ROW_STEP) return 0;
  int64_t rows = most(0, (banks * vector_bank_words(config) - fixed) / most(each, 1));
  for (int i = 0; i < j->input_count; i++)
    if (weft_dtype_bytes(j->operands[i].dtype) == 1)
      rows = least(rows, weft_sram_bytes(config, WEFT_SRAM_ACT) / 2 / columns);
  return rows;
}
