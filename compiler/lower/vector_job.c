#include "compiler/lower/vector_job.h"

#include <string.h>

#include "driver/base/arithmetic.h"

enum { MAX_NODE_INPUTS = 3, LONGEST_CHOSEN_ROW = 512 };

typedef struct {
  const graph *g;
  const graph_node *const *nodes;
  int count;
  vector_job *j;
  recipe fused;
  int values[VECTOR_MAX_NODES];  // of each node's output
  recipe_step last;              // the last node's last step, on values of `fused`
  weft_type domain;
  bool shaped;  // some node needs the domain to have this shape, and not just this many elements
  bool clashes;
} fuser;

static void require_shape(fuser *f, weft_type shape) {
  shape.dtype = f->domain.dtype;
  f->clashes |= f->shaped && !weft_type_equal(&shape, &f->domain);
  f->domain = shape, f->shaped = true;
}

static const weft_type *domain_of(const graph *g, const graph_node *node) {
  return node->op == GRAPH_REDUCE ? op_input(g, node, 0) : op_output(g, node);
}

static int add_input(fuser *f, vector_operand operand) {
  vector_job *j = f->j;
  int i = 0;
  while (i < j->input_count && (j->inputs[i].tensor != operand.tensor || j->inputs[i].words != operand.words)) i++;
  if ((f->fused.failed |= i == BODY_MAX_INPUTS)) return RECIPE_NONE;
  if (i == j->input_count) j->inputs[j->input_count++] = operand;
  return recipe_add_step(&f->fused,
                         (recipe_step){RECIPE_INPUT, .operands = {RECIPE_NONE, RECIPE_NONE, RECIPE_NONE}, i});
}

static int read_tensor(fuser *f, const graph_node *reader, int tensor) {
  for (int n = 0; f->nodes[n] != reader; n++)
    if (f->nodes[n]->output == tensor) return f->values[n];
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
static int add_node(fuser *f, const graph_node *node) {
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
    f->last = own.steps[n];
    for (int16_t *v = f->last.operands; v < f->last.operands + 3; v++)
      *v = (int16_t)(*v == RECIPE_NONE ? *v : values[*v]);
    values[n] = add_step(f, node, &own, &f->last);
  }
  return values[result];
}

// The drains narrow an 8-bit output, so the body can stop short of that.
static int leave_to_drains(fuser *f) {
  vector_job *j = f->j;
  int result = f->values[f->count - 1];
  j->low = op_lowest(j->output.dtype), j->high = op_highest(j->output.dtype);
  if (weft_dtype_bytes(j->output.dtype) != 1 || f->last.kind != RECIPE_NARROW || (int32_t)f->last.bits < -256 ||
      (int32_t)f->last.bits > 255)
    return result;
  j->zero = (int32_t)f->last.bits;
  j->low = (int32_t)f->fused.steps[f->last.operands[1]].bits,
  j->high = (int32_t)f->fused.steps[f->last.operands[2]].bits;
  return f->last.operands[0];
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
  bool for_each_row = operand == &f->j->output && elements != all;
  if (elements == all || for_each_row) type = *domain;
  if (for_each_row) type.shape[type.rank - 1] = 1;
  for (int axis = 0; axis < domain->rank && elements > 1; axis++) {
    int own = type.rank - 1 - axis;
    operand->stride[axis] = own >= 0 && type.shape[own] > 1 ? op_volume(&type, own + 1, type.rank) : 0;
  }
  if (domain->shape[domain->rank - 1] == 1) operand->stride[0] = 1;
}

static bool follows_on(const vector_job *j, int inner, int outer) {
  for (int i = 0; i <= j->input_count; i++) {
    const int64_t *stride = i < j->input_count ? j->inputs[i].stride : j->output.stride;
    if (stride[outer] != stride[inner] * j->shape[inner]) return false;
  }
  return true;
}

// Joins the axes outside the columns wherever every operand allows it.
static void set_axes(fuser *f) {
  vector_job *j = f->j;
  for (int i = 0; i <= j->input_count; i++) set_strides(f, i < j->input_count ? &j->inputs[i] : &j->output);
  j->rank = 2, j->shape[0] = f->domain.shape[f->domain.rank - 1], j->shape[1] = 1;
  for (int axis = 1; axis < f->domain.rank; axis++) {
    int64_t extent = f->domain.shape[f->domain.rank - 1 - axis];
    if (extent == 1) continue;
    bool is_first = j->shape[j->rank - 1] == 1, joins = !is_first && follows_on(j, j->rank - 1, axis);
    if (!is_first && !joins) j->shape[j->rank++] = 1;
    j->shape[j->rank - 1] *= extent;
    for (int i = 0; i <= j->input_count && !joins; i++) {
      int64_t *stride = i < j->input_count ? j->inputs[i].stride : j->output.stride;
      stride[j->rank - 1] = stride[axis];
    }
  }
}

static bool is_storable(weft_dtype dtype) {
  return weft_dtype_bytes(dtype) == 1 || weft_dtype_bytes(dtype) == sizeof(uint32_t);
}

static const char *compile_job(fuser *f, int product, const weft_config *config) {
  vector_job *j = f->j;
  bool storable = is_storable(j->output.dtype);
  j->body.array_count = j->input_count;
  for (int i = 0; i < j->input_count; i++) {
    const vector_operand *input = &j->inputs[i];
    if (product != GRAPH_NONE && input->tensor == product) j->sums = i;
    bool by_row = input->stride[1] || (j->shape[1] == 1 && input->stride[0] && input->tensor != GRAPH_NONE);
    j->body.arrays[i] = (input->stride[0] ? SPREAD_COLUMNS : 0) | (by_row || j->sums == i ? SPREAD_ROWS : 0);
    storable &= is_storable(input->dtype);
  }
  if (!storable) return "the device stores only 8-bit and 32-bit elements";
  if (!body_compile(&f->fused, leave_to_drains(f), !j->output.stride[0], &j->body)) return "its body is too long";
  int64_t columns = j->whole_rows ? j->shape[0] : least(j->shape[0], WEFT_VECTOR_WIDTH);
  return vector_most_rows(config, j, columns, WEFT_ACC_BANKS) ? NULL : "one row does not fit the accumulators";
}

const char *vector_job_make(const graph *g, const graph_node *const *nodes, int count, int product,
                            const weft_config *config, vector_job *j) {
  if (!config->vector_lanes) return "the core has no vector unit";
  const graph_node *last = nodes[count - 1];
  fuser f = {g, nodes, count, j, .domain = *domain_of(g, last)};
  *j = (vector_job){.output = {last->output, .dtype = op_output(g, last)->dtype}, .sums = GRAPH_NONE};
  int64_t elements = weft_type_elements(&f.domain);
  if (product != GRAPH_NONE) require_shape(&f, g->tensors[product].type);
  for (int n = 0; n < count && !f.fused.failed; n++) {
    f.clashes |=
        weft_type_elements(domain_of(g, nodes[n])) != elements || (nodes[n]->op == GRAPH_REDUCE && n < count - 1);
    f.values[n] = add_node(&f, nodes[n]);
  }
  if (f.fused.failed) return "the vector unit cannot give the host's bits for it";
  if (f.clashes || weft_type_elements(&f.domain) != elements) return "their shapes differ";
  if (!f.shaped || f.domain.rank == 0) {
    int64_t length = choose_row_length(elements);
    f.domain = (weft_type){.rank = 2, .shape = {elements / length, length}};
  }
  set_axes(&f);
  return compile_job(&f, product, config);
}

int64_t vector_array_words(const weft_config *config, body_spread spread, int64_t rows, int64_t columns) {
  int64_t length = spread == SPREAD_LANES ? WEFT_VECTOR_WIDTH : spread & SPREAD_COLUMNS ? columns : 1;
  return round_up(length, config->array_size) * (spread == SPREAD_LANES || spread & SPREAD_ROWS ? rows : 1);
}

int64_t vector_window_words(const weft_config *config, const vector_job *j, int64_t rows, int64_t columns) {
  int64_t words = 0;
  for (int i = 0; i < j->body.array_count; i++) words += vector_array_words(config, j->body.arrays[i], rows, columns);
  return words;
}

int64_t vector_bank_words(const weft_config *config) {
  return least(weft_acc_rows(config) * config->array_size, VECTOR_MAX_WORDS) / WEFT_ACC_BANKS;
}

// Bytes pass through the activation SRAM on their way in.
int64_t vector_most_rows(const weft_config *config, const vector_job *j, int64_t columns, int banks) {
  int64_t fixed = vector_window_words(config, j, 0, columns), each = vector_window_words(config, j, 1, columns) - fixed;
  if (round_up(columns, config->array_size) > VECTOR_MAX_STEP) return 0;
  int64_t rows = most(0, (banks * vector_bank_words(config) - fixed) / most(each, 1));
  for (int i = 0; i < j->input_count; i++)
    if (weft_dtype_bytes(j->inputs[i].dtype) == 1)
      rows = least(rows, weft_sram_bytes(config, WEFT_SRAM_ACT) / 2 / columns);
  return rows;
}
