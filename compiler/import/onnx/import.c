// The ONNX importer's main line: inputs and constants, then each node, then the outputs.
#include <string.h>

#include "compiler/import/onnx/fusion.h"
#include "compiler/import/onnx/importer.h"
#include "compiler/import/onnx/operators.h"
#include "compiler/import/onnx/quant.h"
#include "compiler/import/onnx/runtime_layout.h"
#include "compiler/passes/rewrites.h"

enum { OLDEST_OPSET = 10, MAX_BRANCHES = 256 };

static const char quantize_advice[] =
    "This is a float model, and Weft runs 8-bit ones. Quantise it with ONNX Runtime first:\n"
    "  onnxruntime.quantization.quantize_static(\"float.onnx\", \"int8.onnx\", calibration_reader, per_channel=True)";

static lazy first_result(builder *b, onnx_node *node) {
  if (onnx_has_late_quant(b, node)) return onnx_late_quant(b, node);
  LAZY_TRY(b, onnx_read_operands(b, node));
  lazy x = node->op->required ? node->operands[0] : lazy_of(b, BUILDER_FAILED);
  if (x.type.dtype == WEFT_FLOAT32 && !onnx_input(node, 2) && onnx_is_dropped(b, node)) return x;
  if (!node->op->result) node->result = onnx_find_quantizer(b, node);
  LAZY_STOP_IF_FAILED(b);
  lazy y = node->op->import(b, node, x);
  if (!node->result.values.count) return y;
  if (node->op->result) return lazy_quantize(b, y, node->result);
  bool is_table = onnx_has_trait(node, ONNX_TABULATES) && y.table != GRAPH_NONE && y.type.dtype == WEFT_FLOAT32;
  return is_table ? lazy_dequantize(b, lazy_quantize(b, y, node->result), node->result) : y;
}

// What can be judged without the inputs' values.
static weft_status check_kind(const onnx_node *node) {
  OP_SUPPORTS(node->op, "no such operator in Weft");
  for (size_t i = 0; i < node->proto->n_input; i++) {
    const onnx_name *name = node->inputs[i];
    if (!name) continue;
    OP_SUPPORTS(!name->refusal, "%s", name->refusal);
    OP_SUPPORTS(!name->half || onnx_is(node, "QLinearMatMul"), "float16 is not supported");
  }
  OP_SUPPORTS(!node->context->is_float || node->op->import != onnx_import_product, "it is not quantised");
  return WEFT_OK;
}

static weft_status import_node(onnx_importer *im, onnx_node *node) {
  const Onnx__NodeProto *proto = node->proto;
  im->b->layer = node->layer;
  onnx_define(node, 0, first_result(im->b, node));
  onnx_publish_results(im, node);
  WEFT_TRY(im->b->status);
  for (size_t i = 0; i < proto->n_output; i++) {
    onnx_name *name = node->outputs[i];
    if (!name) continue;
    OP_SUPPORTS(name->defined || (!name->is_output && !name->consumer_count), "output %zu is not supported", i);
    name->channels_last = lazy_is_channels_last(&name->value) && onnx_runs_channels_last(node, &name->value.type);
  }
  return WEFT_OK;
}

// A stand-in's open dimensions are guesses, so a clash of shapes after one says nothing about the file.
static weft_status import_or_refuse(onnx_importer *im, onnx_node *node, import_refusals *refusals) {
  char op[ONNX_OP_NAME_BYTES];
  if (im->context.decision.branch) return WEFT_OK;
  bool is_ready = true, doubtful = false;
  for (onnx_name **name = node->inputs; name < node->inputs + node->proto->n_input; name++)
    if (*name) is_ready &= (*name)->defined, doubtful |= (*name)->doubtful;
  weft_status status = check_kind(node);
  if (status == WEFT_OK && is_ready) status = import_node(im, node);
  status = import_tell(im->options, im->b->g, node->layer, status);
  bool unchecked = status == WEFT_OK ? !is_ready : status == WEFT_BAD_INPUT && doubtful;
  if (status == WEFT_UNSUPPORTED)
    WEFT_TRY(import_refuse(refusals, onnx_node_name(node), onnx_op_name(node->proto, op)));
  else if (!unchecked)
    WEFT_TRY(weft_error_at(status, "node '%s' (%s)", onnx_node_name(node), onnx_text(node->proto->op_type)));
  refusals->unchecked += unchecked;
  im->b->status = WEFT_OK;
  for (onnx_name **name = node->outputs; name < node->outputs + node->proto->n_output; name++) {
    if (*name) (*name)->doubtful = doubtful;
    if (*name && (status != WEFT_OK || unchecked)) onnx_stand_in(im, *name);
  }
  return WEFT_OK;
}

// Passes on to the node's outputs whether it depends on an input of the graph.
static bool varies(const onnx_node *node) {
  bool any = false;
  for (size_t i = 0; i < node->proto->n_input; i++) any |= node->inputs[i] && node->inputs[i]->varies;
  for (size_t i = 0; i < node->proto->n_output; i++)
    if (node->outputs[i]) node->outputs[i]->varies = any;
  return any;
}

// Constants go first, because fusing a node needs the scale of a QuantizeLinear that comes later.
static weft_status import_nodes(onnx_importer *im, import_refusals *refusals) {
  onnx_node **end = im->order + im->node_count;
  for (onnx_node **node = im->order; node < end; node++)
    if (!varies(*node)) WEFT_TRY(import_or_refuse(im, *node, refusals));
  for (onnx_node **node = im->order; node < end; node++)
    if (varies(*node) && onnx_is(*node, "QuantizeLinear"))
      WEFT_TRY(weft_error_at(onnx_merge_pairs(im->b, *node), "node '%s'", onnx_node_name(*node)));
  for (onnx_node **node = im->order; node < end; node++)
    if (varies(*node)) WEFT_TRY(import_or_refuse(im, *node, refusals));
  return WEFT_OK;
}

static bool is_float_model(const onnx_importer *im) {
  bool multiplies = false;
  for (const onnx_node *node = im->nodes; node < im->nodes + im->node_count; node++) {
    if (node->op && (node->op->dequantized || node->op->result || onnx_has_trait(node, ONNX_INTEGER))) return false;
    multiplies |= node->op && node->op->import == onnx_import_product;
  }
  return multiplies;
}

static weft_status read_opset(const Onnx__ModelProto *model, int64_t *opset) {
  for (size_t i = 0; i < model->n_opset_import; i++) {
    const char *domain = onnx_text(model->opset_import[i]->domain);
    if (!*domain || strcmp(domain, "ai.onnx") == 0) *opset = model->opset_import[i]->version;
  }
  if (*opset == 0) *opset = OLDEST_OPSET;
  OP_SUPPORTS(*opset >= OLDEST_OPSET,
              "opset %lld has no quantised operators: convert the model to opset %d or later.\n%s", (long long)*opset,
              OLDEST_OPSET, quantize_advice);
  return WEFT_OK;
}

static weft_status import_graph(onnx_importer *im, const Onnx__ModelProto *model) {
  import_refusals refusals = {0};
  WEFT_TRY(read_opset(model, &im->context.opset));
  WEFT_TRY(onnx_link(im, model->graph));
  im->context.is_float = is_float_model(im);
  for (int i = im->node_count - 1; i >= 0; i--) onnx_survey_layout(im->order[i]);
  WEFT_TRY(onnx_plan_stream(im, model->graph));
  WEFT_TRY(onnx_load_sources(im, model->graph));
  WEFT_TRY(
      import_finish_refusals(&refusals, import_nodes(im, &refusals), im->context.is_float ? quantize_advice : NULL));
  WEFT_TRY(onnx_publish_outputs(im, model->graph));
  return onnx_finish_stream(im);
}

// Sets `*decision` instead if it meets an If.
static weft_status import_model_once(const Onnx__ModelProto *model, const import_options *options,
                                     onnx_decision *decision, graph **imported) {
  builder b;
  WEFT_TRY(builder_start(&b));
  b.rule = GRAPH_RULE_ONNX;
  onnx_importer im = {&b, options, .context = {.path = options->path, .is_part = options->part},
                      .last_public = GRAPH_NONE};
  b.status = import_graph(&im, model);
  if (b.status == WEFT_BAD_INPUT && im.guessed)
    weft_set_error("%s; the open dimensions of '%s' were taken as 1, since no --input gave them", weft_last_error(),
                   im.guessed);
  *decision = im.context.decision;
  pool_free(&im.context.memory);
  recognize_operators(&b);
  shorten_chains(&b);
  widen_halves(&b);
  WEFT_TRY(builder_finish(&b, imported));
  return import_keep_states(options, im.pairs, im.pair_count, imported);
}

static weft_status import_branches(Onnx__ModelProto model, const import_options *options, pool *memory,
                                   graph **imported) {
  if (!(model.graph = pool_copy(memory, model.graph, sizeof *model.graph))) return WEFT_NO_MEMORY;
  for (int taken = 0;; taken++) {
    onnx_decision decision = {0};
    weft_status status = import_model_once(&model, options, &decision, imported);
    if (status == WEFT_OK || !decision.branch) return status;
    OP_SUPPORTS(taken < MAX_BRANCHES, "the graph is past the limit of %d If nodes", MAX_BRANCHES);
    WEFT_TRY(onnx_take_branch(memory, model.graph, decision));
  }
}

weft_status import_onnx(const void *bytes, size_t size, const import_options *options, graph **imported) {
  Onnx__ModelProto *model;
  WEFT_TRY(onnx_parse(bytes, size, &model));
  pool memory = {0};
  weft_status status = import_branches(*model, options, &memory, imported);
  pool_free(&memory);
  onnx__model_proto__free_unpacked(model, NULL);
  return status;
}
