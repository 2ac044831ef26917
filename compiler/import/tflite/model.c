// Walks the operators of one subgraph of a TFLite file, and of those that it calls.
#include <stdio.h>
#include <string.h>

#include "compiler/import/import.h"
#include "compiler/import/tflite/signatures.h"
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
  flat_table signature;
  flat_vector codes, subgraphs;
  subgraph_notes *notes;
  tflite_scope scope;
  int depth;
  import_refusals refusals;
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

static weft_status read_hidden_quant(importer *im, flat_table table, tflite_op *op) {
  enum { HIDDEN = 4 };
  flat_vector intermediates = flat_list(table, OPERATOR_INTERMEDIATES, sizeof(int32_t));
  tflite_value hidden = {0};
  if (intermediates.count == HIDDEN + 1)
    WEFT_TRY(tflite_describe(&im->scope, flat_integer_at(intermediates, HIDDEN), &hidden));
  op->hidden_quant = hidden.quant;
  return WEFT_OK;
}

static weft_status convert_operator(importer *im, flat_table table, tflite_op op) {
  OP_SUPPORTS((unsigned)op.code < TFLITE_CODE_COUNT && tflite_operators[op.code].convert, "unsupported operator");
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
  if (op.code == TFLITE_UNIDIRECTIONAL_SEQUENCE_LSTM) WEFT_TRY(read_hidden_quant(im, table, &op));
  WEFT_TRY((op.is_int16 ? row->int16 : row->convert)(&op));
  WEFT_TRY(tflite_check_rule(&op, row->rule));
  for (int i = 0; i < writes.count; i++) WEFT_TRY(adopt(im, flat_integer_at(writes, i), declared[i], op.outputs[i]));
  if (writes.count && !im->depth)
    im->b.g->layers[im->b.layer].output = im->scope.values[flat_integer_at(writes, 0)].index;
  return WEFT_OK;
}

// Stands in for the outputs of an operator that failed, so that the later ones can still be examined.
static weft_status skip_operator(importer *im, flat_table table) {
  flat_vector writes = flat_list(table, OPERATOR_OUTPUTS, sizeof(int32_t));
  im->b.status = WEFT_OK;
  WEFT_TRY(tflite_spend(&im->session, writes.count * (int64_t)sizeof(tflite_value)));
  for (int i = 0; i < writes.count; i++) (void)import_input(im, GRAPH_NONE, flat_integer_at(writes, i));
  return im->b.status;
}

enum { KIND_BYTES = 80 };

static void identify(importer *im, flat_table table, tflite_op *op, char kind[KIND_BYTES]) {
#define TFLITE_NAME(name) #name,
  static const char *const names[] = {TFLITE_OPERATORS(TFLITE_NAME)};
  flat_table code = flat_table_at(im->codes, flat_integer(table, OPERATOR_CODE, sizeof(uint32_t), 0));
  // Codes outgrew their byte, so a file may have either field or both.
  int64_t old = flat_integer(code, CODE_OLD_BUILTIN, 1, 0), wide = flat_integer(code, CODE_BUILTIN, sizeof(int32_t), 0);
  int number = (int)(old > wide ? old : wide);
  *op = (tflite_op){&im->b, &im->session, .code = number, .options = flat_child(table, OPERATOR_OPTIONS)};
  flat_vector custom = flat_list(code, CODE_CUSTOM_NAME, 1);
  if (number == TFLITE_CUSTOM) {
    snprintf(kind, KIND_BYTES, "CUSTOM %.*s", custom.count < 64 ? custom.count : 64, flat_bytes(custom));
    if (strcmp(kind, "CUSTOM TFLite_Detection_PostProcess") != 0) op->code = TFLITE_CODE_COUNT;
    op->custom_options = flat_list(table, OPERATOR_CUSTOM_OPTIONS, 1);
  } else if (number >= 0 && number < TFLITE_CODE_COUNT) {
    snprintf(kind, KIND_BYTES, "%s", names[number]);
  } else {
    snprintf(kind, KIND_BYTES, "builtin %d", number);
  }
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
  tflite_op op;
  char kind[KIND_BYTES];
  identify(im, table, &op, kind);
  if (!im->depth) WEFT_TRY(start_layer(im, table, kind));
  pool memory = {0};
  op.memory = &memory;
  weft_status status = convert_operator(im, table, op);
  pool_free(&memory);
  WEFT_TRY(tflite_check_intact(&im->file));
  if (!im->depth) status = import_tell(im->options, im->b.g, im->b.layer, status);
  if (status == WEFT_OK || im->depth) return weft_error_at(status, "%s", kind);
  const graph_layer *layer = &im->b.g->layers[im->b.layer];
  if (status == WEFT_UNSUPPORTED && im->session.budget >= 0) {
    WEFT_TRY(import_refuse(&im->refusals, layer->name, layer->op));
  } else if (status != WEFT_BAD_INPUT || im->refusals.count == 0) {
    // After a refusal, shapes are guesses, and a clash between them says nothing about the file.
    return weft_error_at(status, "node %d '%s' (%s)", im->b.layer, layer->name, layer->op);
  }
  return skip_operator(im, table);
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
  for (int i = 0; i < inputs.count; i++) {
    WEFT_TRY(weft_error_at(import_input(im, i, flat_integer_at(inputs, i)), "input %d", i));
  }
  WEFT_TRY(import_operators(im, subgraph));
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
  for (int n = 0; n < g->node_count; n++)
    if (g->nodes[n].op == GRAPH_CONV || g->nodes[n].op == GRAPH_MATMUL) return WEFT_OK;
  for (int n = 0, last = GRAPH_NONE; n < g->node_count; n++) {
    const graph_node *node = &g->nodes[n];
    if ((node->op != GRAPH_FLOAT_CONV && node->op != GRAPH_FLOAT_MATMUL) || node->layer == last) continue;
    last = node->layer, im->session.is_float = true;
    (void)!import_tell(im->options, g, last, WEFT_FAIL(WEFT_UNSUPPORTED, "works on float32, not int8 or uint8"));
    WEFT_TRY(import_refuse(&im->refusals, g->layers[last].name, g->layers[last].op));
  }
  return WEFT_OK;
}

static weft_status import_root(importer *im) {
  flat_table model = flat_root(&im->file);
  int64_t version = flat_integer(model, MODEL_VERSION, sizeof(uint32_t), 0);
  OP_SUPPORTS(version == TFLITE_SCHEMA_VERSION, "the TFLite file has schema version %lld, not %d", (long long)version,
              TFLITE_SCHEMA_VERSION);
  im->codes = flat_list(model, MODEL_CODES, FLAT_OFFSET_BYTES);
  im->scope.buffers = flat_list(model, MODEL_BUFFERS, FLAT_OFFSET_BYTES);
  im->subgraphs = flat_list(model, MODEL_SUBGRAPHS, FLAT_OFFSET_BYTES);
  OP_REQUIRE(im->subgraphs.count > 0, "the TFLite file has no subgraph");
  if (!(im->notes = pool_alloc(&im->memory, im->subgraphs.count, sizeof *im->notes))) return WEFT_NO_MEMORY;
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
  im.b.status = import_finish_refusals(&im.refusals, status, im.session.is_float ? quantize_advice : NULL);
  recognize_operators(&im.b);
  split_rescales(&im.b);
  return builder_finish(&im.b, imported);
}
