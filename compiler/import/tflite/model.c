// Walks the operators of one subgraph of a TFLite file, and of those that it calls.
#include <stdio.h>
#include <string.h>

#include "compiler/import/import.h"
#include "compiler/import/tflite/signatures.h"
#include "compiler/import/tflite/survey.h"
#include "compiler/import/tflite/tensors.h"
#include "compiler/passes/rewrites.h"

enum { MAX_CALL_DEPTH = 32, BASE_BUDGET = 64 << 20, BUDGET_PER_FILE_BYTE = 16 };

static const char quantize_advice[] =
    "This model computes in float, and Weft runs int8. Convert it again with full integer quantisation:\n"
    "  converter.optimizations = [tf.lite.Optimize.DEFAULT]\n"
    "  converter.representative_dataset = lambda: ([sample] for sample in samples)\n"
    "  converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]";

typedef struct {
  tflite_value *values;  // once it has been entered
  bool is_open;
} subgraph_notes;

typedef struct {
  builder b;
  tflite_session session;
  const import_options *options;
  flat_file file;
  flat_table model, signature;
  flat_vector subgraphs;
  subgraph_notes *notes;
  tflite_scope scope;
  int depth;
  import_refusals refusals;
  tflite_callees callees;
  bool is_float;  // so the refusal says how to quantise
  pool memory;
} importer;

// The array that the user has for the input at this position, by either of its names; or NULL.
static const weft_type *find_offer(const importer *im, int position, int64_t index, const char *name) {
  for (int i = 0; i < im->options->offered_count; i++) {
    const import_constant *offer = &im->options->offered[i];
    if (offer->name ? strcmp(offer->name, name) == 0 || tflite_names_input(im->signature, offer->name, index)
                    : i == position)
      return &offer->value.type;
  }
  return NULL;
}

// An open axis takes the offer's size, but for axis 0: an offer may be a stack of samples, or lack that axis.
static void close_shape(flat_table tensor, const weft_type *offer, weft_type *type) {
  flat_vector open = flat_list(tensor, TENSOR_OPEN_SHAPE, sizeof(int32_t));
  int missing = offer ? type->rank - offer->rank : -1;
  for (int i = 1; (missing == 0 || missing == 1) && open.count == type->rank && i < type->rank; i++) {
    if (flat_integer_at(open, i) < 0) type->shape[i] = offer->shape[i - missing];
  }
}

// `position` is GRAPH_NONE for a stand-in.
static weft_status import_input(importer *im, int position, int64_t index) {
  tflite_value value;
  WEFT_TRY(tflite_describe(&im->scope, index, &value));
  const weft_type *offer = find_offer(im, position, index, value.name);
  if (offer && im->options->part) value.type = *offer;
  close_shape(flat_table_at(im->scope.tensors, index), offer, &value.type);
  OP_REQUIRE(!tflite_is_defined(&im->scope, index), "'%s' is listed twice", value.name);
  return tflite_define(&im->scope, index, value, builder_input(&im->b, NULL, value.type));
}

static weft_status adopt(importer *im, int64_t index, tflite_value declared, int result) {
  builder *b = &im->b;
  OP_REQUIRE(!tflite_is_defined(&im->scope, index), "writes '%s', which already has a value", declared.name);
  OP_REQUIRE(result != BUILDER_FAILED, "has too many outputs");
  OP_REQUIRE(builder_dtype(b, result) == declared.type.dtype, "output: expected %s, got %s",
             weft_dtype_name(builder_dtype(b, result)), weft_dtype_name(declared.type.dtype));
  // An operator that changes nothing gives back a tensor that has a name already.
  if (*b->g->tensors[result].name)
    result = builder_node(b, (graph_node){.op = GRAPH_RESHAPE, GRAPH_INPUTS(result)}, builder_type(b, result));
  return tflite_define(&im->scope, index, declared, result);
}

static weft_status read_inputs(importer *im, flat_vector reads, const tflite_operator *row, tflite_op *op) {
  int slots = reads.count > TFLITE_INPUT_SLOTS ? reads.count : TFLITE_INPUT_SLOTS;
  int most = row->required_inputs + row->optional_inputs;
  OP_SUPPORTS(reads.count <= most, "has more than %d inputs", most);
  tflite_value *inputs = pool_alloc(op->memory, slots, sizeof *inputs);
  if (!inputs) return WEFT_NO_MEMORY;
  for (int i = 0; i < slots; i++) {
    // An operator that takes a list of parts, unlike one with optional inputs, may leave none out.
    bool needed = i < row->required_inputs || (most == TFLITE_MAX_PARTS && i < reads.count);
    inputs[i].index = GRAPH_NONE;
    if (i < reads.count && flat_integer_at(reads, i) != -1)
      WEFT_TRY(tflite_find_value(&im->scope, flat_integer_at(reads, i), &inputs[i]));
    OP_REQUIRE(inputs[i].index != GRAPH_NONE || !needed, "input %d is missing", i);
  }
  op->inputs = inputs, op->input_count = reads.count;
  return WEFT_OK;
}

static bool is_int16(const tflite_value *x) { return x->type.dtype == WEFT_INT16 && x->quant.count; }

static weft_status read_intermediates(importer *im, flat_table table, tflite_op *op) {
  flat_vector intermediates = flat_list(table, OPERATOR_INTERMEDIATES, sizeof(int32_t));
  for (int i = 0; intermediates.count == TFLITE_INTERMEDIATES && i < intermediates.count; i++) {
    tflite_value value;
    WEFT_TRY(tflite_describe(&im->scope, flat_integer_at(intermediates, i), &value));
    op->intermediates[i] = value.quant;
  }
  return WEFT_OK;
}

static weft_status convert_operator(importer *im, flat_table table, tflite_op op) {
  OP_SUPPORTS(op.code != TFLITE_CODE_COUNT, "unsupported operator");
  const tflite_operator *row = &tflite_operators[op.code];
  flat_vector reads = flat_list(table, OPERATOR_INPUTS, sizeof(int32_t)),
              writes = flat_list(table, OPERATOR_OUTPUTS, sizeof(int32_t));
  OP_REQUIRE(writes.count > 0 || row->may_write_nothing, "has no output");
  WEFT_TRY(tflite_spend(&im->session, ((int64_t)reads.count + writes.count) * (int64_t)sizeof(tflite_value)));
  WEFT_TRY(read_inputs(im, reads, row, &op));
  tflite_value *declared = pool_alloc(op.memory, writes.count, sizeof *declared);
  op.outputs = pool_alloc(op.memory, writes.count, sizeof *op.outputs);
  if (!declared || !op.outputs) return WEFT_NO_MEMORY;
  for (int i = 0; i < writes.count; i++)
    WEFT_TRY(tflite_describe(&im->scope, flat_integer_at(writes, i), &declared[i]));
  op.declared = declared, op.output_count = writes.count, op.function = row->function;
  op.is_int16 = row->int16 && (is_int16(op.inputs) || is_int16(declared));
  if (op.code == TFLITE_UNIDIRECTIONAL_SEQUENCE_LSTM) WEFT_TRY(read_intermediates(im, table, &op));
  WEFT_TRY((op.is_int16 ? row->int16 : row->convert)(&op));
  WEFT_TRY(tflite_check_rule(&op, row->rule));
  for (int i = 0; i < writes.count; i++) WEFT_TRY(adopt(im, flat_integer_at(writes, i), declared[i], op.outputs[i]));
  if (writes.count && !im->depth)
    im->b.g->layers[im->b.layer].output = im->scope.values[flat_integer_at(writes, 0)].index;
  return WEFT_OK;
}

// Loads the constants of an operator that failed and stands in for its outputs, so that later ones can be examined.
static weft_status skip_operator(importer *im, flat_table table) {
  flat_vector reads = flat_list(table, OPERATOR_INPUTS, sizeof(int32_t)),
              writes = flat_list(table, OPERATOR_OUTPUTS, sizeof(int32_t));
  WEFT_TRY(tflite_spend(&im->session, ((int64_t)reads.count + writes.count) * (int64_t)sizeof(tflite_value)));
  for (int i = 0; i < reads.count; i++) {
    im->b.status = WEFT_OK;
    if (tflite_find_value(&im->scope, flat_integer_at(reads, i), &(tflite_value){0}) == WEFT_NO_MEMORY)
      return WEFT_NO_MEMORY;
  }
  for (int i = 0; i < writes.count; i++) {
    im->b.status = WEFT_OK;
    if (import_input(im, GRAPH_NONE, flat_integer_at(writes, i)) == WEFT_NO_MEMORY) return WEFT_NO_MEMORY;
  }
  im->b.status = WEFT_OK;
  return WEFT_OK;
}

// The greatest doubt about any of an operator's inputs, and whether all would have been constants.
static tflite_doubt doubt_of_inputs(importer *im, flat_table table, bool *all_constant) {
  flat_vector reads = flat_list(table, OPERATOR_INPUTS, sizeof(int32_t));
  tflite_doubt doubt = TFLITE_CERTAIN;
  *all_constant = true;
  for (int i = 0; i < reads.count && i < TFLITE_MAX_PARTS; i++) {
    if (!tflite_is_defined(&im->scope, flat_integer_at(reads, i))) {
      *all_constant &= flat_integer_at(reads, i) == -1;
      continue;
    }
    const tflite_value *x = &im->scope.values[flat_integer_at(reads, i)];
    if (x->doubt > doubt) doubt = x->doubt;
    *all_constant &= x->data || x->doubt == TFLITE_VALUE_IS_MISSING;
  }
  return doubt;
}

static void pass_doubt_on(importer *im, flat_table table, bool failed) {
  flat_vector writes = flat_list(table, OPERATOR_OUTPUTS, sizeof(int32_t));
  bool all_constant;
  if (doubt_of_inputs(im, table, &all_constant) == TFLITE_CERTAIN && !failed) return;
  for (int i = 0; i < writes.count; i++) {
    if (!tflite_is_defined(&im->scope, flat_integer_at(writes, i))) continue;
    tflite_value *y = &im->scope.values[flat_integer_at(writes, i)];
    y->doubt = all_constant && !y->data ? TFLITE_VALUE_IS_MISSING : TFLITE_SHAPE_IS_GUESSED;
  }
}

// A failure that may only follow from an earlier refusal says nothing about the file.
static weft_status refuse_operator(importer *im, flat_table table, tflite_code code, weft_status status) {
  const graph_layer *layer = &im->b.g->layers[im->b.layer];
  bool goes_on = status == WEFT_UNSUPPORTED || (status == WEFT_BAD_INPUT && im->refusals.count), all_constant;
  if (!goes_on || im->session.budget < 0)
    return weft_error_at(status, "node %d '%s' (%s)", im->b.layer, layer->name, layer->op);
  tflite_doubt excuse = status == WEFT_BAD_INPUT ? TFLITE_SHAPE_IS_GUESSED : TFLITE_VALUE_IS_MISSING;
  if (code != TFLITE_CODE_COUNT && doubt_of_inputs(im, table, &all_constant) >= excuse)
    im->refusals.unchecked++;
  else
    WEFT_TRY(import_refuse(&im->refusals, layer->name, layer->op));
  WEFT_TRY(tflite_refuse_callees(&im->callees, table, &im->session, &im->refusals));
  return skip_operator(im, table);
}

// An operator has no name of its own, so its layer takes that of its first output.
static weft_status start_layer(importer *im, flat_table table, const char *kind) {
  flat_vector writes = flat_list(table, OPERATOR_OUTPUTS, sizeof(int32_t));
  char place[32];
  snprintf(place, sizeof place, "operator_%d", im->b.g->layer_count);
  const char *name = place;
  if (writes.count) WEFT_TRY(tflite_read_name(&im->scope, flat_integer_at(writes, 0), &name));
  builder_layer(&im->b, name, kind);
  return im->b.status;
}

static weft_status import_operator(importer *im, flat_table table) {
  char kind[TFLITE_KIND_BYTES];
  pool memory = {0};
  tflite_op op = {&im->b, &im->session, &memory, tflite_identify(im->model, table, kind),
                  .options = tflite_options_of(table)};
  if (op.code == TFLITE_CUSTOM) op.custom_options = flat_list(table, OPERATOR_CUSTOM_OPTIONS, 1);
  if (!im->depth) WEFT_TRY(start_layer(im, table, kind));
  weft_status status = convert_operator(im, table, op);
  pool_free(&memory);
  WEFT_TRY(tflite_check_intact(&im->file));
  if (im->depth) return weft_error_at(status, "%s", kind);
  status = import_tell(im->options, im->b.g, im->b.layer, status);
  if (status != WEFT_OK) WEFT_TRY(refuse_operator(im, table, op.code, status));
  if (im->refusals.count) pass_doubt_on(im, table, status != WEFT_OK);
  return WEFT_OK;
}

// Of the values from an earlier call, only constants and variables are kept.
static weft_status enter(importer *im, int64_t index, flat_table *subgraph) {
  OP_REQUIRE(index >= 0 && index < im->subgraphs.count, "subgraph %lld does not exist", (long long)index);
  subgraph_notes *notes = &im->notes[index];
  OP_SUPPORTS(!notes->is_open && im->depth <= MAX_CALL_DEPTH, "subgraphs recurse, or nest over %d deep",
              MAX_CALL_DEPTH);
  *subgraph = flat_table_at(im->subgraphs, index);
  int count = (im->scope.tensors = flat_list(*subgraph, SUBGRAPH_TENSORS, FLAT_OFFSET_BYTES)).count;
  OP_SUPPORTS(count <= BUILDER_MAX_TENSORS, "the model is past the limit of %d tensors", BUILDER_MAX_TENSORS);
  WEFT_TRY(tflite_spend(&im->session, (count + 1) * (int64_t)sizeof(tflite_value)));
  if (!notes->values && !(notes->values = pool_alloc(&im->memory, count, sizeof *notes->values))) return WEFT_NO_MEMORY;
  for (int i = 0; i < count; i++)
    if (!notes->values[i].lasts) notes->values[i].name = NULL;
  im->scope.values = notes->values;
  notes->is_open = true;
  return WEFT_OK;
}

static weft_status import_operators(importer *im, flat_table subgraph) {
  flat_vector operators = flat_list(subgraph, SUBGRAPH_OPERATORS, FLAT_OFFSET_BYTES);
  OP_SUPPORTS(operators.count <= BUILDER_MAX_TENSORS, "the model is past the limit of %d operators",
              BUILDER_MAX_TENSORS);
  for (int i = 0; i < operators.count; i++) WEFT_TRY(import_operator(im, flat_table_at(operators, i)));
  return WEFT_OK;
}

static weft_status pass_input(importer *im, int64_t index, int tensor) {
  tflite_value value;
  WEFT_TRY(tflite_describe(&im->scope, index, &value));
  OP_REQUIRE(builder_dtype(&im->b, tensor) == value.type.dtype, "'%s' is %s, and is given %s", value.name,
             weft_dtype_name(value.type.dtype), weft_dtype_name(builder_dtype(&im->b, tensor)));
  return tflite_define(&im->scope, index, value, tensor);
}

static weft_status run_callee(importer *im, flat_table subgraph, tflite_list given, tflite_list results) {
  flat_vector inputs = flat_list(subgraph, SUBGRAPH_INPUTS, sizeof(int32_t));
  flat_vector outputs = flat_list(subgraph, SUBGRAPH_OUTPUTS, sizeof(int32_t));
  OP_REQUIRE(inputs.count == given.count && outputs.count == results.count,
             "it has %d inputs and %d outputs, and must have %d and %d", inputs.count, outputs.count, given.count,
             results.count);
  WEFT_TRY(tflite_spend(&im->session, ((int64_t)inputs.count + outputs.count) * (int64_t)sizeof(tflite_value)));
  for (int i = 0; i < inputs.count; i++) WEFT_TRY(pass_input(im, flat_integer_at(inputs, i), given.tensors[i]));
  WEFT_TRY(import_operators(im, subgraph));
  for (int i = 0; i < outputs.count; i++) {
    tflite_value value = {0};
    WEFT_TRY(tflite_find_value(&im->scope, flat_integer_at(outputs, i), &value));
    results.tensors[i] = value.index;
  }
  return WEFT_OK;
}

static weft_status call(void *context, int64_t index, tflite_list given, tflite_list results) {
  importer *im = context;
  tflite_scope caller = im->scope;
  flat_table subgraph;
  im->depth++;
  weft_status status = enter(im, index, &subgraph);
  if (status == WEFT_OK) {
    status = weft_error_at(run_callee(im, subgraph, given, results), "subgraph %lld", (long long)index);
    im->notes[index].is_open = false;
  }
  im->depth--, im->scope = caller;
  return status;
}

static weft_status import_subgraph(importer *im, int64_t index) {
  flat_table subgraph;
  WEFT_TRY(enter(im, index, &subgraph));
  flat_vector inputs = flat_list(subgraph, SUBGRAPH_INPUTS, sizeof(int32_t));
  flat_vector outputs = flat_list(subgraph, SUBGRAPH_OUTPUTS, sizeof(int32_t));
  int refused = GRAPH_NONE;  // an input, whose readers are listed in its place
  for (int i = 0; i < inputs.count; i++) {
    weft_status status = import_input(im, i, flat_integer_at(inputs, i));
    if (status == WEFT_UNSUPPORTED && im->b.status == WEFT_OK && im->session.budget >= 0)
      refused = i;
    else
      WEFT_TRY(weft_error_at(status, "input %d", i));
  }
  WEFT_TRY(import_operators(im, subgraph));
  if (refused != GRAPH_NONE && !im->refusals.count) {
    tflite_value value;
    return weft_error_at(tflite_describe(&im->scope, flat_integer_at(inputs, refused), &value), "input %d", refused);
  }
  OP_REQUIRE(outputs.count > 0, "the model has no output");
  for (int i = 0; i < outputs.count && im->refusals.count == 0; i++) {
    tflite_value value = {0};
    WEFT_TRY(weft_error_at(tflite_find_value(&im->scope, flat_integer_at(outputs, i), &value), "output %d", i));
    builder_output(&im->b, value.index);
  }
  return im->b.status;
}

static weft_status name_ports(importer *im) {
  int *tensors = pool_alloc(&im->memory, im->scope.tensors.count, sizeof *tensors);
  if (!tensors) return WEFT_NO_MEMORY;
  for (int i = 0; i < im->scope.tensors.count; i++)
    tensors[i] = tflite_is_defined(&im->scope, i) ? im->scope.values[i].index : GRAPH_NONE;
  return tflite_name_ports(im->signature, tensors, im->scope.tensors.count, im->b.g);
}

// A product that was left in float runs, but a model that has no other kind would leave the array idle.
static weft_status refuse_if_wholly_float(importer *im) {
  const graph *g = im->b.g;
  if (im->refusals.count && tflite_has_scales(im->scope.tensors)) return WEFT_OK;  // it may be those that are quantised
  for (int n = 0; n < g->node_count; n++)
    if (g->nodes[n].op == GRAPH_CONV || g->nodes[n].op == GRAPH_MATMUL) return WEFT_OK;
  for (int n = 0, last = GRAPH_NONE; n < g->node_count; n++) {
    const graph_node *node = &g->nodes[n];
    if ((node->op != GRAPH_FLOAT_CONV && node->op != GRAPH_FLOAT_MATMUL) || node->layer == last) continue;
    last = node->layer, im->is_float = true;
    (void)!import_tell(im->options, g, last, WEFT_FAIL(WEFT_UNSUPPORTED, "works on float32, not int8 or uint8"));
    WEFT_TRY(import_refuse(&im->refusals, g->layers[last].name, g->layers[last].op));
  }
  return WEFT_OK;
}

static weft_status import_root(importer *im) {
  flat_table model = im->model = flat_root(&im->file);
  int64_t version = flat_integer(model, MODEL_VERSION, sizeof(uint32_t), 0);
  OP_SUPPORTS(version == TFLITE_SCHEMA_VERSION, "the TFLite file has schema version %lld, not %d", (long long)version,
              TFLITE_SCHEMA_VERSION);
  im->scope.buffers = flat_list(model, MODEL_BUFFERS, FLAT_OFFSET_BYTES);
  im->subgraphs = flat_list(model, MODEL_SUBGRAPHS, FLAT_OFFSET_BYTES);
  OP_REQUIRE(im->subgraphs.count > 0, "the TFLite file has no subgraph");
  im->notes = pool_alloc(&im->memory, im->subgraphs.count, sizeof *im->notes);
  im->callees = (tflite_callees){model, pool_alloc(&im->memory, im->subgraphs.count, sizeof(bool)),
                                 pool_alloc(&im->memory, im->subgraphs.count, sizeof(int)), 0};
  if (!im->notes || !im->callees.seen || !im->callees.pending) return WEFT_NO_MEMORY;
  WEFT_TRY(tflite_find_signature(model, im->options->signature, &im->signature));
  WEFT_TRY(import_subgraph(im, flat_integer(im->signature, SIGNATURE_SUBGRAPH, sizeof(uint32_t), 0)));
  WEFT_TRY(refuse_if_wholly_float(im));
  if (im->refusals.count) return WEFT_OK;
  WEFT_TRY(weft_error_at(name_ports(im), "the signature"));
  return tflite_finish_state(&im->session, &im->b);
}

weft_status import_tflite(const void *bytes, size_t size, const import_options *options, graph **imported) {
  importer im = {.session.budget = BASE_BUDGET + BUDGET_PER_FILE_BYTE * (int64_t)size,
                 .options = options,
                 .file = {bytes, size, false}};
  im.session.is_litert = options->oracle == GRAPH_RULE_LITERT;
  im.session.call = call, im.session.context = &im;
  im.scope = (tflite_scope){.b = &im.b, .session = &im.session};
  WEFT_TRY(builder_start(&im.b));
  weft_status status = import_root(&im);
  // Whatever else went wrong followed from that.
  if (im.file.broken) status = tflite_check_intact(&im.file);
  pool_free(&im.memory);
  im.b.status = import_finish_refusals(&im.refusals, status, im.is_float ? quantize_advice : NULL);
  recognize_operators(&im.b);
  split_rescales(&im.b);
  widen_halves(&im.b);
  return builder_finish(&im.b, imported);
}
