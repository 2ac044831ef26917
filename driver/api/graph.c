// The public face of the graph builder.
#include <stdlib.h>
#include <string.h>

#include "compiler/graph/attribute.h"
#include "compiler/lower/lower.h"
#include "compiler/passes/rewrites.h"
#include "driver/api/arguments.h"
#include "driver/api/build.h"
#include "weft_graph.h"
#include "weft_sim.h"

struct weft_graph {
  builder b;
};

weft_status weft_graph_create(weft_graph **created) {
  REQUIRE(created);
  if (!(*created = malloc(sizeof **created))) return WEFT_OUT_OF_MEMORY();
  weft_status status = builder_start(&(*created)->b);
  if (status != WEFT_OK) free(*created), *created = NULL;
  return status;
}

void weft_graph_destroy(weft_graph *g) {
  if (g) graph_destroy(g->b.g);
  free(g);
}

// Returns the builder's failure, if any, and lets it go on.
static weft_status give(weft_graph *g, int t, weft_value *value) {
  weft_status status = g->b.status;
  g->b.status = WEFT_OK;
  *value = status == WEFT_OK ? t : WEFT_NO_VALUE;
  return status;
}

static weft_status check_value(const weft_graph *g, weft_value value) {
  REQUIRE(g);
  OP_REQUIRE(value > BUILDER_FAILED && value < g->b.g->tensor_count, "%d is not a value of this graph", value);
  return WEFT_OK;
}

weft_status weft_graph_input(weft_graph *g, const char *name, const weft_type *type, weft_value *value) {
  REQUIRE(g);
  REQUIRE(name);
  REQUIRE(type);
  REQUIRE(value);
  return give(g, builder_input(&g->b, name, *type), value);
}

weft_status weft_graph_constant(weft_graph *g, const weft_tensor *tensor, weft_value *value) {
  REQUIRE(g);
  REQUIRE(tensor);
  REQUIRE(tensor->data);
  REQUIRE(value);
  return give(g, builder_constant(&g->b, tensor->type, tensor->data), value);
}

static weft_status set_choice(graph_node *node, const op_attribute *attribute, const char *given) {
  const char *word;
  for (int choice = 0; given && (word = op_choice_word(attribute, choice)); choice++) {
    if (strcspn(word, " ") != strlen(given) || strncmp(word, given, strlen(given)) != 0) continue;
    op_set(node, attribute, 0, choice);
    return WEFT_OK;
  }
  char choices[ATTRIBUTE_TEXT_BYTES];
  return WEFT_FAIL(WEFT_BAD_INPUT, "%s: expected a word, %s", attribute->name, attribute_choices(attribute, choices));
}

static weft_status set_attribute(graph_node *node, const weft_attribute *given) {
  const op_attribute *attribute = op_descriptors[node->op]->attributes;
  REQUIRE(given->name);
  while (attribute->name && strcmp(attribute->name, given->name) != 0) attribute++;
  OP_REQUIRE(attribute->name, "there is no attribute \"%.80s\"", given->name);
  switch (attribute->kind) {
    case OP_IS_CHOICE: return set_choice(node, attribute, given->word);
    case OP_IS_REAL:
      OP_REQUIRE(!given->count && !given->word, "%s: expected a real", given->name);
      *(double *)op_member(node, attribute) = given->real;
      return WEFT_OK;
    case OP_IS_QUANT:
      OP_REQUIRE(given->count > 0 && given->scales && given->zero_points, "%s: expected scales and zero points",
                 given->name);
      *(graph_quant *)op_member(node, attribute) = (graph_quant){given->count, given->scales, given->zero_points};
      return WEFT_OK;
    case OP_IS_FLAG:
    case OP_IS_INTEGER:
    case OP_IS_SET: break;
  }
  OP_REQUIRE(given->count >= 0 && given->integers, "%s: expected integers", given->name);
  return attribute_set_integers(node, attribute, given->integers, given->count);
}

static weft_status read_node(const weft_graph *g, const weft_node *given, graph_node *node, weft_type *type) {
  graph_op op = 0;
  while (strcmp(graph_op_name(op), given->op) != 0) OP_SUPPORTS(++op < GRAPH_OP_COUNT, "there is no such operator");
  OP_REQUIRE(given->input_count >= 0 && (!given->input_count || given->inputs) && given->attribute_count >= 0 &&
                 (!given->attribute_count || given->attributes),
             "a count is negative, or its array is NULL");
  *node = graph_blank_node(op);
  node->inputs = (int *)given->inputs, node->input_count = given->input_count;
  for (int i = 0; i < node->input_count; i++)
    if (op_has_input(node, i)) WEFT_TRY(check_value(g, node->inputs[i]));
  OP_REQUIRE(given->type || op_has_input(node, 0), "it needs an input or a type");
  *type = given->type ? *given->type : (weft_type){.dtype = builder_dtype(&g->b, node->inputs[0])};
  node->low = op_lowest(type->dtype), node->high = op_highest(type->dtype);
  for (int i = 0; i < given->attribute_count; i++) WEFT_TRY(set_attribute(node, &given->attributes[i]));
  WEFT_TRY(graph_infer(g->b.g, node, type));
  char want[WEFT_TYPE_TEXT_BYTES], got[WEFT_TYPE_TEXT_BYTES];
  OP_REQUIRE(
      !given->type || (given->type->rank ? weft_type_equal(given->type, type) : given->type->dtype == type->dtype),
      "the output is %s, not %s", weft_type_text(type, want), weft_type_text(given->type, got));
  return WEFT_OK;
}

weft_status weft_graph_add(weft_graph *g, const weft_node *described, weft_value *value) {
  REQUIRE(g);
  REQUIRE(described);
  REQUIRE(value);
  weft_node given;
  WEFT_TRY(arguments_take_struct(&given, sizeof given, described, "weft_node"));
  REQUIRE(given.op);
  graph_node node = {0};
  weft_type type = {0};
  int t = BUILDER_FAILED;
  if (builder_try(&g->b, read_node(g, &given, &node, &type))) {
    g->b.source = graph_op_name(node.op);
    t = builder_node(&g->b, node, type);
  }
  if (given.name) builder_name(&g->b, t, given.name);
  return weft_error_at(give(g, t, value), "node '%s' (%s)", given.name ? given.name : "", given.op);
}

weft_status weft_graph_output(weft_graph *g, weft_value value) {
  WEFT_TRY(check_value(g, value));
  builder_output(&g->b, value);
  return give(g, value, &value);
}

weft_status weft_graph_set_scale(weft_graph *g, weft_value value, float scale, int32_t zero_point) {
  WEFT_TRY(check_value(g, value));
  graph_quant quant = {1, &scale, &zero_point}, copy;
  WEFT_TRY(op_check_quant(&quant, builder_dtype(&g->b, value), 1, "the value"));
  WEFT_TRY(graph_copy_quant(g->b.g, &quant, &copy));
  g->b.g->tensors[value].quant = copy;
  return WEFT_OK;
}

weft_status weft_graph_type(const weft_graph *g, weft_value value, weft_type *type) {
  WEFT_TRY(check_value(g, value));
  REQUIRE(type);
  *type = builder_type(&g->b, value);
  return WEFT_OK;
}

weft_status weft_graph_why_not(const weft_graph *g, weft_value value, const weft_config *config, const char **reason) {
  WEFT_TRY(check_value(g, value));
  REQUIRE(reason);
  weft_config core = config ? *config : weft_config_built();
  WEFT_TRY(weft_config_check(&core));
  const graph_node *node = builder_producer(&g->b, value);
  *reason = node ? lower_obstacle(g->b.g, node, &core) : "it is an input or a constant";
  return WEFT_OK;
}

weft_status weft_graph_compile(const weft_graph *g, const weft_compile_options *options, weft_program **compiled) {
  REQUIRE(g);
  REQUIRE(compiled);
  *compiled = NULL;
  OP_REQUIRE(g->b.g->output_count > 0, "the graph has no outputs");
  builder copy;
  graph *built;
  WEFT_TRY(builder_clone(&g->b, &copy));
  recognize_operators(&copy);
  split_rescales(&copy);
  WEFT_TRY(builder_finish(&copy, &built));
  weft_status status = build_program(built, options, NULL, compiled);
  graph_destroy(built);
  return status;
}
