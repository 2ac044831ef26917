#include "compiler/graph/operator.h"
#include "compiler/graph/text.h"
#include "compiler/graph/text_fields.h"
#include "compiler/graph/text_scan.h"

typedef struct {
  scanner s;
  graph *g;
  pool scratch;  // for one statement
} parser;

typedef weft_status item_parser(parser *p, void *item);

// Items in brackets, each `size` bytes.
static weft_status parse_list(parser *p, item_parser *parse_item, size_t size, void **items, int *count) {
  WEFT_TRY(scan_expect(&p->s, "("));
  *items = NULL;
  for (*count = 0; !scan_accept(&p->s, ")"); ++*count) {
    OP_REQUIRE(*count < INT32_MAX / 2, "the list is too long");
    *items = pool_grow(&p->scratch, *items, *count, size);
    if (!*items) return WEFT_NO_MEMORY;
    WEFT_TRY(parse_item(p, (char *)*items + *count * size));
  }
  return WEFT_OK;
}

static weft_status parse_reference(parser *p, void *tensor) {
  int64_t index = GRAPH_NONE;
  if (!scan_accept(&p->s, "_")) {
    if (!scan_accept(&p->s, "%")) return SCAN_FAIL(&p->s, "a tensor such as %3");
    WEFT_TRY(scan_integer(&p->s, 0, INT32_MAX, &index));
    OP_REQUIRE(index < p->g->tensor_count, "tensor %%%d has not been declared", (int)index);
  }
  *(int *)tensor = (int)index;
  return WEFT_OK;
}

static weft_status parse_int64(parser *p, void *value) { return scan_integer(&p->s, INT64_MIN, INT64_MAX, value); }

static weft_status parse_double(parser *p, void *value) { return scan_real(&p->s, sizeof(double), value); }

typedef struct {
  float scale;
  int32_t zero;
} quant_entry;

static weft_status parse_quant_entry(parser *p, void *item) {
  quant_entry *entry = item;
  WEFT_TRY(scan_real(&p->s, sizeof(float), &entry->scale));
  WEFT_TRY(scan_expect(&p->s, ":"));
  return scan_int32(&p->s, &entry->zero);
}

static weft_status parse_quant(parser *p, graph_quant *quant) {
  void *items;
  int count;
  WEFT_TRY(parse_list(p, parse_quant_entry, sizeof(quant_entry), &items, &count));
  const quant_entry *entries = items;
  float *scales = pool_alloc(&p->scratch, count, sizeof *scales);
  int32_t *zeros = pool_alloc(&p->scratch, count, sizeof *zeros);
  if (!scales || !zeros) return WEFT_NO_MEMORY;
  for (int i = 0; i < count; i++) {
    scales[i] = entries[i].scale;
    zeros[i] = entries[i].zero;
  }
  *quant = (graph_quant){count, scales, zeros};
  return WEFT_OK;
}

static weft_status parse_type(parser *p, weft_type *type) {
  *type = (weft_type){0};
  while (!scan_accept(&p->s, weft_dtype_name(type->dtype))) {
    if (++type->dtype == WEFT_DTYPE_COUNT) return SCAN_FAIL(&p->s, "a dtype such as int8");
  }
  void *extents;
  WEFT_TRY(parse_list(p, parse_int64, sizeof(int64_t), &extents, &type->rank));
  for (int i = 0; i < type->rank && i < WEFT_MAX_RANK; i++) type->shape[i] = ((int64_t *)extents)[i];
  return weft_type_check(type);
}

static weft_status parse_own_number(parser *p, const char *what, int expected) {
  int32_t number;
  WEFT_TRY(scan_int32(&p->s, &number));
  OP_REQUIRE(number == expected, "expected %s %d next, got %d", what, expected, number);
  return WEFT_OK;
}

static weft_status parse_tensor(parser *p) {
  graph_tensor tensor = {0};
  WEFT_TRY(scan_expect(&p->s, "%"));
  WEFT_TRY(parse_own_number(p, "tensor", p->g->tensor_count));
  WEFT_TRY(scan_string(&p->s, &p->scratch, &tensor.name));
  WEFT_TRY(parse_type(p, &tensor.type));
  if (scan_accept(&p->s, "quant")) WEFT_TRY(parse_quant(p, &tensor.quant));
  if (scan_accept(&p->s, "data"))
    WEFT_TRY(scan_data(&p->s, &p->g->memory, weft_type_bytes(&tensor.type), &tensor.data));
  int index;
  WEFT_TRY(graph_add_tensor(p->g, tensor.name, &tensor.type, NULL, &index));
  p->g->tensors[index].data = tensor.data;
  return graph_copy_quant(p->g, &tensor.quant, &p->g->tensors[index].quant);
}

static weft_status parse_layer(parser *p) {
  const char *name, *op;
  int index;
  WEFT_TRY(parse_own_number(p, "layer", p->g->layer_count));
  WEFT_TRY(scan_string(&p->s, &p->scratch, &name));
  WEFT_TRY(scan_string(&p->s, &p->scratch, &op));
  WEFT_TRY(graph_add_layer(p->g, name, op, &index));
  WEFT_TRY(parse_reference(p, &p->g->layers[index].output));
  p->g->layers[index].channels_first = scan_accept(&p->s, "channels_first");
  return scan_accept(&p->s, "merged_into") ? scan_int32(&p->s, &p->g->layers[index].merged_into) : WEFT_OK;
}

static weft_status parse_field(parser *p, graph_node *node, bool *found) {
  for (int i = 0; i < GRAPH_TEXT_FIELD_COUNT; i++) {
    if (!scan_accept(&p->s, graph_text_fields[i].name)) continue;
    int32_t *values = (int32_t *)((char *)node + graph_text_fields[i].offset);
    if (graph_text_fields[i].count == 1) return scan_int32(&p->s, values);
    WEFT_TRY(scan_expect(&p->s, "("));
    for (int k = 0; k < graph_text_fields[i].count; k++) WEFT_TRY(scan_int32(&p->s, &values[k]));
    return scan_expect(&p->s, ")");
  }
  *found = false;
  return WEFT_OK;
}

static weft_status parse_attribute(parser *p, graph_node *node, bool *found) {
  void *items;
  if (scan_accept(&p->s, "onnx")) {
    node->rule = GRAPH_RULE_ONNX;
  } else if (scan_accept(&p->s, "channels_last")) {
    node->channels_last = true;
  } else if (scan_accept(&p->s, "ints")) {
    WEFT_TRY(parse_list(p, parse_int64, sizeof(int64_t), &items, &node->int_count));
    node->ints = items;
  } else if (scan_accept(&p->s, "reals")) {
    WEFT_TRY(parse_list(p, parse_double, sizeof(double), &items, &node->real_count));
    node->reals = items;
  } else if (scan_accept(&p->s, "quant_a")) {
    return parse_quant(p, &node->input_quant[0]);
  } else if (scan_accept(&p->s, "quant_b")) {
    return parse_quant(p, &node->input_quant[1]);
  } else if (scan_accept(&p->s, "quant_out")) {
    return parse_quant(p, &node->output_quant);
  } else {
    return parse_field(p, node, found);
  }
  return WEFT_OK;
}

static weft_status parse_node(parser *p) {
  graph_node node = {0};
  int line = p->s.line;
  WEFT_TRY(parse_reference(p, &node.output));
  WEFT_TRY(scan_expect(&p->s, "="));
  while (!scan_accept(&p->s, graph_op_name(node.op))) {
    if (++node.op == GRAPH_OP_COUNT) return SCAN_FAIL(&p->s, "an operator");
  }
  void *inputs;
  WEFT_TRY(parse_list(p, parse_reference, sizeof(int), &inputs, &node.input_count));
  node.inputs = inputs;
  WEFT_TRY(scan_expect(&p->s, "layer"));
  WEFT_TRY(scan_int32(&p->s, &node.layer));
  for (bool found = true; found;) WEFT_TRY(parse_attribute(p, &node, &found));
  // Looking for attributes has moved on to the next statement. If that is not one, a misspelt attribute is the cause.
  scanner next = p->s;
  if (!scan_accept(&next, "node") && !scan_accept(&next, "outputs"))
    return SCAN_FAIL(&p->s, "an attribute, 'node' or 'outputs'");
  weft_status status = graph_error_at_node(graph_check_node(p->g, &node), p->g, &node);
  if (status == WEFT_OK) return graph_add_node(p->g, &node);
  p->s.line = line;
  return status;
}

static weft_status parse_each(parser *p, const char *keyword, weft_status (*parse_statement)(parser *p)) {
  while (scan_accept(&p->s, keyword)) {
    WEFT_TRY(parse_statement(p));
    pool_free(&p->scratch);
  }
  return WEFT_OK;
}

static weft_status parse_ports(parser *p, const char *keyword, weft_status (*add)(graph *g, int tensor),
                               graph_ports (*side)(const graph *g)) {
  WEFT_TRY(scan_expect(&p->s, keyword));
  WEFT_TRY(scan_expect(&p->s, "("));
  for (int port = 0, tensor; !scan_accept(&p->s, ")"); port++) {
    const char *alias = NULL;
    WEFT_TRY(parse_reference(p, &tensor));
    if (scan_accept(&p->s, "as")) WEFT_TRY(scan_string(&p->s, &p->scratch, &alias));
    WEFT_TRY(add(p->g, tensor));
    WEFT_TRY(graph_set_alias(p->g, side(p->g), port, alias));
  }
  return WEFT_OK;
}

static weft_status parse_graph(parser *p) {
  int32_t version;
  WEFT_TRY(scan_expect(&p->s, "graph"));
  WEFT_TRY(scan_int32(&p->s, &version));
  if (version != GRAPH_TEXT_VERSION) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the graph has version %d, and this build reads %d", version,
                     GRAPH_TEXT_VERSION);
  }
  WEFT_TRY(parse_each(p, "tensor", parse_tensor));
  WEFT_TRY(parse_each(p, "layer", parse_layer));
  WEFT_TRY(parse_ports(p, "inputs", graph_add_input, graph_inputs));
  WEFT_TRY(parse_each(p, "node", parse_node));
  WEFT_TRY(parse_ports(p, "outputs", graph_add_output, graph_outputs));
  WEFT_TRY(scan_expect(&p->s, "end"));
  WEFT_TRY(graph_check(p->g));
  return scan_finish_line(&p->s);
}

weft_status graph_parse(const char **cursor, const char *end, int *line, graph **parsed) {
  WEFT_TRY(graph_create(parsed));
  parser p = {.s = {*cursor, end, *line}, .g = *parsed};
  weft_status status = parse_graph(&p);
  pool_free(&p.scratch);
  if (status != WEFT_OK) {
    graph_destroy(*parsed);
    *parsed = NULL;
    return weft_error_at(status, "line %d", p.s.line);
  }
  *cursor = p.s.at;
  *line = p.s.line;
  return WEFT_OK;
}
