#include <string.h>

#include "compiler/graph/attribute.h"
#include "compiler/graph/text.h"
#include "compiler/graph/text_scan.h"
#include "compiler/graph/text_version1.h"

typedef struct {
  scanner s;
  graph *g;
  int32_t version;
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

static weft_status parse_choice(parser *p, graph_node *node, const op_attribute *attribute) {
  const char *word;
  char text[ATTRIBUTE_TEXT_BYTES];
  for (int choice = 0; (word = op_choice_word(attribute, choice)); choice++) {
    snprintf(text, sizeof text, "%.*s", (int)strcspn(word, " "), word);
    if (!scan_accept(&p->s, text)) continue;
    op_set(node, attribute, 0, choice);
    return WEFT_OK;
  }
  return SCAN_FAIL(&p->s, attribute_choices(attribute, text));
}

static weft_status parse_value(parser *p, graph_node *node, const op_attribute *attribute) {
  int64_t one = 1;
  void *items = &one;
  int count = 1;
  switch (attribute->kind) {
    case OP_IS_QUANT: return parse_quant(p, op_member(node, attribute));
    case OP_IS_REAL: return parse_double(p, op_member(node, attribute));
    case OP_IS_CHOICE: return parse_choice(p, node, attribute);
    case OP_IS_FLAG: break;
    case OP_IS_SET:
    case OP_IS_INTEGER:
      WEFT_TRY(attribute->kind == OP_IS_INTEGER && attribute->count == 1
                   ? parse_int64(p, &one)
                   : parse_list(p, parse_int64, sizeof(int64_t), &items, &count));
  }
  return attribute_set_integers(node, attribute, items, count);
}

// Reads one of these attributes, if it comes next.
static weft_status parse_attribute(parser *p, graph_node *node, const op_attribute *attribute, bool *found) {
  while (attribute->name && !scan_accept(&p->s, attribute->name)) attribute++;
  *found = attribute->name;
  return *found ? parse_value(p, node, attribute) : WEFT_OK;
}

static weft_status parse_operands(parser *p, graph_node *node) {
  void *inputs;
  WEFT_TRY(parse_list(p, parse_reference, sizeof(int), &inputs, &node->input_count));
  node->inputs = inputs;
  WEFT_TRY(scan_expect(&p->s, "layer"));
  return scan_int32(&p->s, &node->layer);
}

static weft_status parse_operation(parser *p, graph_node *node) {
  graph_op op = 0;
  while (!scan_accept(&p->s, graph_op_name(op)))
    if (++op == GRAPH_OP_COUNT) return SCAN_FAIL(&p->s, "an operator");
  *node = graph_blank_node(op);
  WEFT_TRY(parse_operands(p, node));
  for (bool found = true; found;) WEFT_TRY(parse_attribute(p, node, op_descriptors[op]->attributes, &found));
  return WEFT_OK;
}

// In version 1 any node could have a convolution's attributes, and its own were positions in two lists.
static weft_status parse_version1_operation(parser *p, graph_node *node) {
  const version1_operator *op = version1_operators;
  while (!scan_accept(&p->s, op->name))
    if (!(++op)->name) return SCAN_FAIL(&p->s, "an operator");
  *node = graph_blank_node(op->op);
  WEFT_TRY(parse_operands(p, node));
  void *ints = NULL, *reals = NULL;
  int int_count = 0, real_count = 0;
  for (bool found = true; found;) {
    if (scan_accept(&p->s, "onnx")) {
      node->rule = GRAPH_RULE_ONNX;
    } else if (scan_accept(&p->s, "ints")) {
      WEFT_TRY(parse_list(p, parse_int64, sizeof(int64_t), &ints, &int_count));
    } else if (scan_accept(&p->s, "reals")) {
      WEFT_TRY(parse_list(p, parse_double, sizeof(double), &reals, &real_count));
    } else {
      WEFT_TRY(parse_attribute(p, node, op_of_conv.attributes, &found));
    }
  }
  int rank = op_has_input(node, 0) ? op_input(p->g, node, 0)->rank : 0;
  return version1_migrate(op, rank, ints, int_count, real_count ? reals : NULL, node);
}

static weft_status parse_node(parser *p) {
  graph_node node;
  int line = p->s.line, output;
  WEFT_TRY(parse_reference(p, &output));
  WEFT_TRY(scan_expect(&p->s, "="));
  WEFT_TRY((p->version == 1 ? parse_version1_operation : parse_operation)(p, &node));
  node.output = output;
  // Looking for attributes has moved on to the next statement. If that is not one, a misspelt attribute is the cause.
  scanner next = p->s;
  if (!scan_accept(&next, "node") && !scan_accept(&next, "outputs"))
    return SCAN_FAIL(&p->s, "an attribute of this operator, 'node' or 'outputs'");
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
  WEFT_TRY(scan_expect(&p->s, "graph"));
  WEFT_TRY(scan_int32(&p->s, &p->version));
  OP_SUPPORTS(p->version >= 1 && p->version <= GRAPH_TEXT_VERSION,
              "the graph has version %d, and this build reads 1 to %d", p->version, GRAPH_TEXT_VERSION);
  WEFT_TRY(parse_each(p, "tensor", parse_tensor));
  WEFT_TRY(parse_each(p, "layer", parse_layer));
  WEFT_TRY(parse_ports(p, "inputs", graph_add_input, graph_inputs));
  WEFT_TRY(parse_each(p, "node", parse_node));
  WEFT_TRY(parse_ports(p, "outputs", graph_add_output, graph_outputs));
  if (scan_accept(&p->s, "state")) WEFT_TRY(scan_int32(&p->s, &p->g->state_count));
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
