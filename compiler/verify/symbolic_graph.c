// The graph's operators on terms, as driver/base/kernels defines them.
#include "compiler/graph/graph.h"
#include "compiler/graph/interpret.h"
#include "compiler/verify/symbolic.h"
#include "driver/base/kernels/numerics.h"

typedef struct {
  const symbolic_graph *s;
  const graph *g;
  const graph_node *node;
  terms *t;
  term *output;
  const weft_type *x, *y;  // of the first input and the output
  pool memory;
} node_run;

static term input_byte(const node_run *r, int input, size_t at) {
  return symbolic_byte(r->s, r->node->inputs[input], at);
}

static reading input_reading(const node_run *r, int input, int64_t channel) {
  return (reading){op_input(r->g, r->node, input)->dtype == WEFT_UINT8,
                   graph_zero(&r->node->input_quant[input], channel)};
}

static uint32_t oracle_rescale(const node_run *r, numerics_scale scale) {
  return terms_number_rescale(r->t,
                              &(rescale){.formula = RESCALE_ORACLE,
                                         .rule = scale.rule == GRAPH_RULE_ONNX ? WEFT_RULE_FLOAT : WEFT_RULE_FIXED,
                                         .multiplier = scale.multiplier,
                                         .shift = scale.shift,
                                         .zero = graph_zero(&r->node->output_quant, 0),
                                         .low = r->node->low,
                                         .high = r->node->high});
}

// ---- Convolutions and matrix products

// One weight matrix and the rows that it multiplies: a group of a convolution, or one product of a batch.
typedef struct {
  int64_t first_channel, channels, depth, first_weight;
  int64_t first_row, rows;  // of the output
  int64_t first_input;      // a convolution's channel, or a matrix product's element
} block;

static int64_t output_channels(const node_run *r) { return r->y->shape[r->y->rank - 1]; }

static weft_status gather_weights(const node_run *r, const block *b, product *p) {
  for (int64_t c = 0, channel = b->first_channel; c < b->channels; c++, channel++) {
    reading how = input_reading(r, 1, channel);
    for (int64_t k = 0; k < b->depth; k++) {
      int64_t at = r->node->channels_last ? k * output_channels(r) + channel : channel * b->depth + k;
      WEFT_TRY(product_set_weight(p, c, k, term_operand(r->t, input_byte(r, 1, b->first_weight + at), how)));
    }
  }
  return WEFT_OK;
}

static void gather_row(const node_run *r, const block *b, int64_t row, sum *operands) {
  reading how = input_reading(r, 0, 0);
  if (r->node->op == GRAPH_MATMUL) {
    for (int64_t k = 0; k < b->depth; k++) {
      operands[k] = term_operand(r->t, input_byte(r, 0, b->first_input + row * b->depth + k), how);
    }
    return;
  }
  const graph_window *window = &r->node->window;
  op_corner corner = op_window_corner(window, r->y, row);
  int64_t width = r->x->shape[3] / r->node->groups;
  for (int ky = 0; ky < window->kernel[0]; ky++) {
    for (int kx = 0; kx < window->kernel[1]; kx++) {
      int64_t cell = op_window_cell(window, r->x, corner, ky, kx), first = cell * r->x->shape[3] + b->first_input;
      for (int64_t i = 0; i < width; i++) {
        *operands++ = cell < 0 ? sum_constant(0) : term_operand(r->t, input_byte(r, 0, first + i), how);
      }
    }
  }
}

typedef struct {
  sum bias;
  uint32_t rescale;
} channel_setup;

static void store_row(const node_run *r, const block *b, const channel_setup *setups, int64_t row, const sum *sums) {
  for (int64_t c = 0; c < b->channels; c++) terms_prefetch(r->t, sum_add(sums[c], setups[b->first_channel + c].bias));
  for (int64_t c = 0, channel = b->first_channel; c < b->channels; c++, channel++) {
    sum total = sum_add(sums[c], setups[channel].bias);
    int64_t at = (b->first_row + row) * output_channels(r) + channel;
    if (r->y->dtype == WEFT_INT32) {
      term_bytes_of(r->t, total, &r->output[at * weft_dtype_bytes(r->y->dtype)]);
    } else {
      r->output[at] = term_rescale(r->t, total, setups[channel].rescale);
    }
  }
}

static weft_status run_block(const node_run *r, const block *b, const channel_setup *setups) {
  product p;
  weft_status status = product_create(&p, b->channels, b->depth);
  if (status == WEFT_OK) status = gather_weights(r, b, &p);
  for (int64_t first = 0; status == WEFT_OK && first < b->rows; first += PRODUCT_BATCH) {
    int count = b->rows - first < PRODUCT_BATCH ? (int)(b->rows - first) : PRODUCT_BATCH;
    for (int i = 0; i < count; i++) gather_row(r, b, first + i, &p.rows[i * b->depth]);
    product_run(&p, count);
    for (int i = 0; i < count; i++) store_row(r, b, setups, first + i, &p.results[i * b->channels]);
    status = r->t->status;
  }
  product_destroy(&p);
  return status;
}

static weft_status run_conv(const node_run *r, const channel_setup *setups) {
  int64_t groups = r->node->groups, channels = output_channels(r);
  for (int64_t group = 0; group < groups; group++) {
    block b = {.first_channel = group * (channels / groups),
               .channels = channels / groups,
               .depth = weft_type_elements(op_input(r->g, r->node, 1)) / channels,
               .rows = op_volume(r->y, 0, 3),
               .first_input = group * (r->x->shape[3] / groups)};
    WEFT_TRY(run_block(r, &b, setups));
  }
  return WEFT_OK;
}

static weft_status run_matmul(const node_run *r, const channel_setup *setups) {
  weft_type batch[3] = {op_batch_axes(r->x), op_batch_axes(op_input(r->g, r->node, 1)), op_batch_axes(r->y)};
  block b = {.channels = output_channels(r), .depth = r->x->shape[r->x->rank - 1], .rows = r->x->shape[r->x->rank - 2]};
  for (int64_t i = 0; i < weft_type_elements(&batch[2]); i++) {
    b.first_input = op_broadcast_index(&batch[0], &batch[2], i) * b.rows * b.depth;
    b.first_weight = op_broadcast_index(&batch[1], &batch[2], i) * b.channels * b.depth;
    b.first_row = i * b.rows;
    WEFT_TRY(run_block(r, &b, setups));
  }
  return WEFT_OK;
}

static uint32_t product_rescale(const node_run *r, int64_t channel) {
  const graph_node *node = r->node;
  if (!numerics_in_float64(node)) return oracle_rescale(r, numerics_product_scale(node, channel));
  return terms_number_rescale(r->t, &(rescale){.formula = RESCALE_LITERT,
                                               .rule = WEFT_RULE_SINGLE,
                                               .zero = graph_zero(&node->output_quant, 0),
                                               .low = node->low,
                                               .high = node->high,
                                               .input_scale = graph_scale(&node->input_quant[0], 0),
                                               .weight_scale = graph_scale(&node->input_quant[1], channel),
                                               .output_scale = graph_scale(&node->output_quant, 0)});
}

static weft_status run_product(node_run *r) {
  channel_setup *setups = pool_alloc(&r->memory, output_channels(r), sizeof *setups);
  if (!setups) return WEFT_NO_MEMORY;
  for (int64_t c = 0; c < output_channels(r); c++) {
    term bias[4] = {0};
    for (int i = 0; i < 4 && op_has_input(r->node, 2); i++) bias[i] = input_byte(r, 2, 4 * c + i);
    setups[c].bias = term_int32(r->t, bias);
    if (r->y->dtype != WEFT_INT32) setups[c].rescale = product_rescale(r, c);
  }
  return r->node->op == GRAPH_CONV ? run_conv(r, setups) : run_matmul(r, setups);
}

// ---- Pools

static uint32_t clamp_table(const node_run *r) {
  uint8_t table[BYTE_VALUES];
  for (int byte = 0; byte < BYTE_VALUES; byte++) {
    table[byte] = numerics_clamp(byte_value(byte, r->y->dtype == WEFT_UINT8), r->node->low, r->node->high);
  }
  return terms_number_table(r->t, table);
}

static term window_average(const node_run *r, const term *cells, int32_t count) {
  const graph_node *node = r->node;
  reading how = input_reading(r, 0, 0);
  rescale f = {.formula = RESCALE_TFLITE_AVERAGE, .low = node->low, .high = node->high, .divisor = count};
  if (node->average_pool.counts_padding) f.divisor = node->window.kernel[0] * node->window.kernel[1];
  if (f.divisor == 0) return (uint8_t)numerics_clamp(graph_zero(&node->output_quant, 0), node->low, node->high);
  sum total = sum_constant(node->rule == GRAPH_RULE_ONNX ? 0 : (int64_t)f.divisor * how.zero);
  for (int32_t i = 0; i < count; i++) total = sum_add(total, term_operand(r->t, cells[i], how));
  if (node->rule == GRAPH_RULE_ONNX) {
    int32_t below = how.zero - op_lowest(r->x->dtype), above = op_highest(r->x->dtype) - how.zero;
    f.formula = RESCALE_ONNX_AVERAGE;
    f.zero = graph_zero(&node->output_quant, 0);
    f.cells = count;
    f.greatest_cell = below > above ? below : above;
    f.input_scale = graph_scale(&node->input_quant[0], 0);
    f.output_scale = graph_scale(&node->output_quant, 0);
  }
  return term_rescale(r->t, total, terms_number_rescale(r->t, &f));
}

static weft_status run_pool(node_run *r) {
  const graph_window *window = &r->node->window;
  term *cells = pool_alloc(&r->memory, (size_t)window->kernel[0] * window->kernel[1] + 1, sizeof *cells);
  if (!cells) return WEFT_NO_MEMORY;
  uint32_t clamp = clamp_table(r);
  int64_t channels = r->y->shape[3], elements = weft_type_elements(r->y);
  for (int64_t at = 0; at < elements; at++) {
    op_corner corner = op_window_corner(window, r->y, at / channels);
    int32_t count = 0;
    for (int ky = 0; ky < window->kernel[0]; ky++) {
      for (int kx = 0; kx < window->kernel[1]; kx++) {
        int64_t cell = op_window_cell(window, r->x, corner, ky, kx);
        if (cell >= 0) cells[count++] = input_byte(r, 0, cell * channels + at % channels);
      }
    }
    if (r->node->op == GRAPH_AVERAGE_POOL) {
      r->output[at] = window_average(r, cells, count);
    } else {
      cells[count++] = (uint8_t)op_lowest(r->x->dtype);
      r->output[at] = term_look_up(r->t, term_maximum(r->t, cells, count, r->x->dtype == WEFT_UINT8), clamp);
    }
  }
  return WEFT_OK;
}

static weft_status run_mean(node_run *r) {
  const graph_node *node = r->node;
  int64_t cells = op_volume(r->x, 1, 3), channels = r->x->shape[3];
  uint32_t function = oracle_rescale(r, numerics_mean_scale(node, cells));
  reading how = input_reading(r, 0, 0);
  for (int64_t at = 0; at < r->x->shape[0] * channels; at++) {
    sum total = sum_constant(0);
    for (int64_t cell = at / channels * cells; cell < (at / channels + 1) * cells; cell++) {
      total = sum_add(total, term_operand(r->t, input_byte(r, 0, cell * channels + at % channels), how));
    }
    r->output[at] = term_rescale(r->t, total, function);
  }
  return WEFT_OK;
}

// ---- Element-wise operators

static term broadcast_byte(const node_run *r, int input, int64_t at, int64_t elements) {
  const weft_type *type = op_input(r->g, r->node, input);
  return input_byte(r, input, weft_type_elements(type) == elements ? at : op_broadcast_index(type, r->y, at));
}

static weft_status run_multiply(node_run *r) {
  const graph_node *node = r->node;
  rescale onnx = {.formula = RESCALE_ONNX_MULTIPLY,
                  .zero = graph_zero(&node->output_quant, 0),
                  .low = node->low,
                  .high = node->high,
                  .input_scale = (float)numerics_multiply_scale(node)};
  uint32_t function = node->rule == GRAPH_RULE_ONNX
                          ? terms_number_rescale(r->t, &onnx)
                          : oracle_rescale(r, numerics_fixed_scale(numerics_multiply_scale(node)));
  for (int64_t at = 0, elements = weft_type_elements(r->y); at < elements; at++) {
    sum factors[2];
    for (int i = 0; i < 2; i++)
      factors[i] = term_operand(r->t, broadcast_byte(r, i, at, elements), input_reading(r, i, 0));
    r->output[at] = term_rescale(r->t, sum_multiply(factors[0], factors[1]), function);
  }
  return WEFT_OK;
}

static weft_status run_table(node_run *r) {
  uint32_t table = terms_number_table(r->t, r->g->tensors[r->node->inputs[1]].data);
  for (int64_t at = 0, elements = weft_type_elements(r->y); at < elements; at++) {
    r->output[at] = term_look_up(r->t, input_byte(r, 0, at), table);
  }
  return WEFT_OK;
}

// ---- Operators that the interpreter works out

// Runs the node alone, on tensors of these types (the inputs', then the output's) and with these buffers.
static weft_status interpret_alone(node_run *r, const weft_type *types, void *const *buffers) {
  graph_node node = *r->node;
  graph alone = *r->g;
  alone.tensors = pool_alloc(&r->memory, node.input_count + 1, sizeof *alone.tensors);
  node.inputs = pool_alloc(&r->memory, node.input_count + 1, sizeof *node.inputs);
  if (!alone.tensors || !node.inputs) return WEFT_NO_MEMORY;
  for (int i = 0; i <= node.input_count; i++) {
    alone.tensors[i] = (graph_tensor){.name = "", .type = types[i]};
    node.inputs[i] = i;
  }
  node.output = node.input_count;
  return interpret_node(&alone, &node, buffers);
}

// The interpreter gives the result for every pair of bytes.
static weft_status run_pairwise(node_run *r) {
  const weft_type *shapes[3] = {r->x, op_input(r->g, r->node, 1), r->y};
  uint8_t(*bytes)[BYTE_PAIRS] = pool_alloc(&r->memory, 3, BYTE_PAIRS);
  if (!bytes) return WEFT_NO_MEMORY;
  for (int pair = 0; pair < BYTE_PAIRS; pair++) {
    bytes[0][pair] = pair >> 8;
    bytes[1][pair] = pair;
  }
  weft_type types[3];
  for (int i = 0; i < 3; i++) types[i] = (weft_type){shapes[i]->dtype, 1, {BYTE_PAIRS}};
  WEFT_TRY(interpret_alone(r, types, (void *[]){bytes[0], bytes[1], bytes[2]}));
  uint32_t table = terms_number_pair_table(r->t, bytes[2]);
  for (int64_t at = 0, elements = weft_type_elements(r->y); at < elements; at++) {
    r->output[at] =
        term_look_up_pair(r->t, broadcast_byte(r, 0, at, elements), broadcast_byte(r, 1, at, elements), table);
  }
  return WEFT_OK;
}

// The operator only moves bytes, so the interpreter can move the terms' numbers, a byte of each at a time.
static weft_status run_move(node_run *r) {
  int inputs = r->node->input_count;
  weft_type *types = pool_alloc(&r->memory, inputs + 1, sizeof *types);
  void **buffers = pool_alloc(&r->memory, inputs + 1, sizeof *buffers);
  if (!types || !buffers) return WEFT_NO_MEMORY;
  for (int i = 0; i <= inputs; i++) {
    types[i] = i < inputs ? *op_input(r->g, r->node, i) : *r->y;
    if (!(buffers[i] = pool_alloc(&r->memory, weft_type_bytes(&types[i]), 1))) return WEFT_NO_MEMORY;
  }
  int moved = r->node->op == GRAPH_GATHER ? 1 : inputs;
  if (moved < inputs) buffers[1] = (void *)r->g->tensors[r->node->inputs[1]].data;
  for (int shift = 0; shift < 32; shift += 8) {
    for (int i = 0; i < moved; i++) {
      for (size_t at = weft_type_bytes(&types[i]); at--;) ((uint8_t *)buffers[i])[at] = input_byte(r, i, at) >> shift;
    }
    WEFT_TRY(interpret_alone(r, types, buffers));
    for (size_t at = weft_type_bytes(r->y); at--;) r->output[at] |= (term)((uint8_t *)buffers[inputs])[at] << shift;
  }
  return WEFT_OK;
}

static weft_status run_float_matmul(node_run *r) { return symbolic_float_matmul(r->s, r->node, &r->memory); }

// An operator with no row here and no recipe has no proof, so a program that runs it on the device is never passed.
static weft_status (*const forms[GRAPH_OP_COUNT])(node_run *r) = {
    [GRAPH_CONV] = run_product,
    [GRAPH_MATMUL] = run_product,
    [GRAPH_MAX_POOL] = run_pool,
    [GRAPH_AVERAGE_POOL] = run_pool,
    [GRAPH_MEAN] = run_mean,
    [GRAPH_TABLE] = run_table,
    [GRAPH_MULTIPLY] = run_multiply,
    [GRAPH_ADD] = run_pairwise,
    [GRAPH_SUBTRACT] = run_pairwise,
    [GRAPH_RESHAPE] = run_move,
    [GRAPH_REINTERPRET] = run_move,
    [GRAPH_GATHER] = run_move,
    [GRAPH_PAD] = run_move,
    [GRAPH_CONCAT] = run_move,
    [GRAPH_TRANSPOSE] = run_move,
    [GRAPH_SLICE] = run_move,
    [GRAPH_BROADCAST] = run_move,
    [GRAPH_SPREAD] = run_move,
    [GRAPH_FLOAT_MATMUL] = run_float_matmul,
};

bool symbolic_follows(const graph *g, const graph_node *node) {
  return forms[node->op] && (node->op != GRAPH_GATHER || g->tensors[node->inputs[1]].data);
}

static weft_status run(node_run *r) {
  return symbolic_follows(r->g, r->node) ? forms[r->node->op](r) : symbolic_recipe(r->s, r->node, &r->memory);
}

static weft_status allocate_tensor(symbolic_graph *s, int tensor, pool *memory) {
  s->bytes[tensor] = pool_alloc(memory, weft_type_bytes(&s->graph->tensors[tensor].type), sizeof(term));
  return s->bytes[tensor] ? WEFT_OK : WEFT_NO_MEMORY;
}

weft_status symbolic_unknown_tensor(symbolic_graph *s, int tensor, pool *memory) {
  WEFT_TRY(allocate_tensor(s, tensor, memory));
  size_t bytes = weft_type_bytes(&s->graph->tensors[tensor].type);
  for (size_t at = 0; at < bytes && s->terms->status == WEFT_OK; at++) s->bytes[tensor][at] = term_unknown(s->terms);
  return s->terms->status;
}

weft_status symbolic_run_node(symbolic_graph *s, const graph_node *node, pool *memory) {
  WEFT_TRY(allocate_tensor(s, node->output, memory));
  node_run r = {.s = s,
                .g = s->graph,
                .node = node,
                .t = s->terms,
                .output = s->bytes[node->output],
                .x = op_has_input(node, 0) ? op_input(s->graph, node, 0) : &(weft_type){0},
                .y = op_output(s->graph, node)};
  weft_status status = weft_type_elements(r.y) ? run(&r) : WEFT_OK;
  pool_free(&r.memory);
  return graph_error_at_node(status == WEFT_OK ? s->terms->status : status, s->graph, node);
}
