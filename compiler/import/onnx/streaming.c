// Finds the state of a model that is to run as a stream. ONNX has none of its own, so exporters make it an input and an
// output, or leave it out.
#include <string.h>

#include "compiler/import/onnx/importer.h"
#include "compiler/import/onnx/operators.h"

enum { FIRST_STATE_INPUT = 5, FIRST_STATE_OUTPUT = 1 };

// The input of the graph that a value is a part of, and the one whose next value it is a part of.
typedef struct {
  const onnx_name *origin, *successor_of;
} lineage;

static bool passes_values_on(const onnx_node *node) {
  static const char *const others[] = {"Split", "Gather", "Concat", "Identity", "QuantizeLinear", "DequantizeLinear"};
  for (size_t i = 0; i < sizeof others / sizeof *others; i++)
    if (onnx_is(node, others[i])) return true;
  return onnx_has_trait(node, ONNX_PROPAGATES) && !onnx_is(node, "MaxPool");
}

static const onnx_name *origin_of(const onnx_importer *im, const lineage *all, const onnx_node *node, size_t input) {
  const onnx_name *name = input < node->proto->n_input ? node->inputs[input] : NULL;
  return !name ? NULL : name->input && !name->initializer ? name : all[name - im->names].origin;
}

// Returns whether the node is recurrent, and starts from an input of the graph.
static bool trace(const onnx_importer *im, const onnx_node *node, lineage *all) {
  bool recurs = node->op && node->op->import == onnx_import_recurrent;
  for (size_t i = 0; i < node->proto->n_output; i++) {
    lineage *result = node->outputs[i] ? &all[node->outputs[i] - im->names] : &(lineage){0};
    if (recurs && i >= FIRST_STATE_OUTPUT)
      result->successor_of = origin_of(im, all, node, FIRST_STATE_INPUT + i - FIRST_STATE_OUTPUT);
    if (passes_values_on(node) && onnx_input(node, 0))
      *result = (lineage){origin_of(im, all, node, 0), all[node->inputs[0] - im->names].successor_of};
  }
  return recurs && origin_of(im, all, node, FIRST_STATE_INPUT);
}

static bool is_paired(const onnx_importer *im, const onnx_name *input) {
  for (int i = 0; i < im->pair_count; i++)
    if (strcmp(im->pairs[i].input, input->text) == 0) return true;
  return false;
}

static weft_status add_pair(onnx_importer *im, const onnx_name *input, const onnx_name *output) {
  pool *memory = &im->b->g->memory;
  OP_SUPPORTS(im->pair_count < GRAPH_MAX_STATES, "the model has more than %d states", GRAPH_MAX_STATES);
  import_state pair = {pool_format(memory, "%s", input->text), pool_format(memory, "%s", output->text)};
  if (!pair.input || !pair.output || !(im->pairs = pool_grow(memory, im->pairs, im->pair_count, sizeof pair)))
    return WEFT_NO_MEMORY;
  im->pairs[im->pair_count++] = pair;
  return WEFT_OK;
}

weft_status onnx_plan_stream(onnx_importer *im, const Onnx__GraphProto *proto) {
  if (!im->options->streams || im->options->state_count) return WEFT_OK;
  lineage *all = pool_alloc(&im->context.memory, im->name_count, sizeof *all);
  if (!all) return WEFT_NO_MEMORY;
  bool is_fed = false;
  for (int i = 0; i < im->node_count; i++) is_fed |= trace(im, im->order[i], all);
  for (size_t i = 0; i < proto->n_output; i++) {
    const onnx_name *output = onnx_find_name(im, onnx_text(proto->output[i]->name));
    const onnx_name *input = all[output - im->names].successor_of;
    if (input && !is_paired(im, input)) WEFT_TRY(add_pair(im, input, output));
  }
  im->context.carries = !is_fed;
  return WEFT_OK;
}

weft_status onnx_finish_stream(onnx_importer *im) {
  const onnx_context *c = &im->context;
  for (int i = 0; i < c->carried_count; i++) builder_output(im->b, c->carried[i].next);
  for (int i = 0; i < c->carried_count; i++) builder_output(im->b, c->carried[i].first);
  im->b->g->state_count = c->carried_count;
  OP_REQUIRE(
      !im->options->streams || im->options->state_count || im->pair_count || c->carried_count,
      "no state to stream was found, such as that of a forward RNN, GRU or LSTM node. If the model has its state "
      "as inputs and outputs, name them: --state INPUT=OUTPUT");
  return im->b->status;
}
