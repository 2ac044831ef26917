// Reads a TFLite file's tensors and walks the operators of one subgraph.
#include <stdio.h>
#include <string.h>

#include "compiler/import/import.h"
#include "compiler/import/tflite/convert.h"
#include "compiler/import/tflite/signatures.h"
#include "compiler/passes/rewrites.h"
#include "driver/base/kernels/numerics.h"

enum { MAX_NAME_BYTES = 4096, BASE_BUDGET = 64 << 20, BUDGET_PER_FILE_BYTE = 16 };

static const char quantize_advice[] =
    "This model computes in float, and Weft runs int8. Convert it again with full integer quantisation:\n"
    "  converter.optimizations = [tf.lite.Optimize.DEFAULT]\n"
    "  converter.representative_dataset = lambda: ([sample] for sample in samples)\n"
    "  converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]";

typedef struct {
  builder b;
  tflite_session session;
  const import_options *options;
  flat_file file;
  flat_table signature;
  flat_vector codes, buffers, tensors;
  tflite_value *values;  // by the file's index; one with no name has not been met yet
  import_refusals refusals;
  pool memory;
} importer;

static weft_status check_intact(const importer *im) {
  OP_REQUIRE(!im->file.broken, "the TFLite file is truncated or corrupt: it points outside its %zu bytes",
             im->file.size);
  return WEFT_OK;
}

static weft_status read_dtype(flat_table tensor, weft_dtype *dtype) {
  static const char *const names[] = {"float32", "float16",   "int32",  "uint8",   "int64",      "string", "bool",
                                      "int16",   "complex64", "int8",   "float64", "complex128", "uint64", "resource",
                                      "variant", "uint32",    "uint16", "int4",    "bfloat16"};
  uint8_t code = (uint8_t)flat_integer(tensor, TENSOR_TYPE, 1, 0);
  OP_SUPPORTS(code < sizeof names / sizeof names[0], "has a tensor of the unknown type %d", code);
  for (*dtype = 0; *dtype < WEFT_DTYPE_COUNT; ++*dtype) {
    if (strcmp(weft_dtype_name(*dtype), names[code]) == 0) return WEFT_OK;
  }
  return WEFT_FAIL(WEFT_UNSUPPORTED, "has a tensor of %s", names[code]);
}

static weft_status read_type(flat_table tensor, weft_type *type) {
  flat_vector shape = flat_list(tensor, TENSOR_SHAPE, sizeof(int32_t));
  *type = (weft_type){.rank = shape.count};
  WEFT_TRY(read_dtype(tensor, &type->dtype));
  for (int i = 0; i < shape.count && i < WEFT_MAX_RANK; i++) type->shape[i] = flat_integer_at(shape, i);
  return weft_type_check(type);
}

static weft_status read_quant(importer *im, flat_table table, tflite_value *value) {
  flat_vector scales = flat_list(table, QUANT_SCALES, sizeof(float)),
              zeros = flat_list(table, QUANT_ZEROS, sizeof(int64_t));
  if (scales.count == 0) return WEFT_OK;
  OP_REQUIRE(zeros.count <= 1 || zeros.count == scales.count, "'%s' has %d scales and %d zero points", value->name,
             scales.count, zeros.count);
  WEFT_TRY(tflite_spend(&im->session, scales.count * INT64_C(8)));
  float *scale = pool_alloc(&im->b.g->memory, scales.count, sizeof *scale);
  int32_t *zero = pool_alloc(&im->b.g->memory, scales.count, sizeof *zero);
  if (!scale || !zero) return WEFT_NO_MEMORY;
  for (int i = 0; i < scales.count; i++) {
    scale[i] = flat_float_at(scales, i);
    if (zeros.count) zero[i] = numerics_clamp(flat_integer_at(zeros, zeros.count > 1 ? i : 0), INT32_MIN, INT32_MAX);
  }
  value->quant = (graph_quant){scales.count, scale, zero};
  value->quant_axis = (int)flat_integer(table, QUANT_AXIS, sizeof(int32_t), 0);
  return WEFT_OK;
}

static weft_status read_name(importer *im, int64_t index, const char **name) {
  OP_REQUIRE(index >= 0 && index < im->tensors.count, "tensor %lld does not exist", (long long)index);
  flat_vector text = flat_list(flat_table_at(im->tensors, index), TENSOR_NAME, 1);
  int length = (int)strnlen(flat_bytes(text), text.count < MAX_NAME_BYTES ? text.count : MAX_NAME_BYTES);
  WEFT_TRY(tflite_spend(&im->session, length));
  pool *memory = &im->b.g->memory;
  *name = length ? pool_format(memory, "%.*s", length, flat_bytes(text)) : pool_format(memory, "tensor_%d", (int)index);
  return *name ? WEFT_OK : WEFT_NO_MEMORY;
}

// What the file says of a tensor, without its data.
static weft_status describe(importer *im, int64_t index, tflite_value *value) {
  *value = (tflite_value){.index = GRAPH_NONE};
  WEFT_TRY(read_name(im, index, &value->name));
  flat_table tensor = flat_table_at(im->tensors, index);
  WEFT_TRY(read_type(tensor, &value->type));
  return read_quant(im, flat_child(tensor, TENSOR_QUANT), value);
}

// Gives a tensor of the graph the name and quantisation that the file has for it.
static weft_status define(importer *im, int64_t index, tflite_value value, int tensor) {
  WEFT_TRY(im->b.status);
  graph_tensor *made = &im->b.g->tensors[tensor];
  made->name = value.name, made->quant = value.quant;
  value.index = tensor, value.type = made->type, value.data = made->data;
  im->values[index] = value;
  return WEFT_OK;
}

static weft_status load_constant(importer *im, int64_t index) {
  tflite_value value;
  WEFT_TRY(describe(im, index, &value));
  flat_table tensor = flat_table_at(im->tensors, index);
  OP_SUPPORTS(!flat_child(tensor, TENSOR_SPARSITY).at, "has a sparse tensor");
  OP_SUPPORTS(!flat_integer(tensor, TENSOR_IS_VARIABLE, 1, 0), "has a tensor that keeps state between runs");
  flat_table buffer = flat_table_at(im->buffers, flat_integer(tensor, TENSOR_BUFFER, sizeof(uint32_t), 0));
  flat_vector inside = flat_list(buffer, BUFFER_DATA, 1);
  // Newer converters may put the data after the flatbuffer.
  size_t at = flat_integer(buffer, BUFFER_OFFSET, sizeof(uint64_t), 0),
         size = flat_integer(buffer, BUFFER_SIZE, sizeof(uint64_t), 0);
  if (at <= 1) {
    at = inside.at;
    size = inside.count;
  }
  if (at > im->file.size || size > im->file.size - at) im->file.broken = true;
  WEFT_TRY(check_intact(im));
  size_t needed = weft_type_bytes(&value.type);
  OP_REQUIRE(size > 0 || needed == 0, "nothing writes '%s' before it is read", value.name);
  OP_REQUIRE(size >= needed, "'%s' needs %zu bytes and has %zu", value.name, needed, size);
  WEFT_TRY(tflite_spend(&im->session, (int64_t)needed));
  return define(im, index, value, builder_constant(&im->b, value.type, im->file.bytes + at));
}

static bool is_defined(const importer *im, int64_t index) {
  return index >= 0 && index < im->tensors.count && im->values[index].name;
}

static weft_status find_value(importer *im, int64_t index, tflite_value *value) {
  if (!is_defined(im, index)) WEFT_TRY(load_constant(im, index));
  *value = im->values[index];
  return WEFT_OK;
}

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
  WEFT_TRY(describe(im, index, &value));
  close_shape(flat_table_at(im->tensors, index), find_offer(im, position, index, value.name), &value.type);
  OP_REQUIRE(!is_defined(im, index), "'%s' is listed twice", value.name);
  return define(im, index, value, builder_input(&im->b, NULL, value.type));
}

static weft_status adopt(importer *im, int64_t index, tflite_value declared, int result) {
  builder *b = &im->b;
  OP_REQUIRE(!is_defined(im, index), "writes '%s', which already has a value", declared.name);
  OP_REQUIRE(result != BUILDER_FAILED, "has too many outputs");
  OP_REQUIRE(builder_dtype(b, result) == declared.type.dtype, "output: expected %s, got %s",
             weft_dtype_name(builder_dtype(b, result)), weft_dtype_name(declared.type.dtype));
  // An operator that changes nothing gives back a tensor that has a name already.
  if (*b->g->tensors[result].name)
    result = builder_node(b, (graph_node){.op = GRAPH_RESHAPE, GRAPH_INPUTS(result)}, builder_type(b, result));
  return define(im, index, declared, result);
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
      WEFT_TRY(find_value(im, flat_integer_at(reads, i), &inputs[i]));
    OP_REQUIRE(inputs[i].index != GRAPH_NONE || !needed, "input %d is missing", i);
  }
  op->inputs = inputs, op->input_count = reads.count;
  return WEFT_OK;
}

static weft_status convert_operator(importer *im, flat_table table, tflite_op op) {
  OP_SUPPORTS((unsigned)op.code < TFLITE_CODE_COUNT && tflite_operators[op.code].convert, "unsupported operator");
  const tflite_operator *row = &tflite_operators[op.code];
  flat_vector reads = flat_list(table, OPERATOR_INPUTS, sizeof(int32_t)),
              writes = flat_list(table, OPERATOR_OUTPUTS, sizeof(int32_t));
  OP_REQUIRE(writes.count > 0, "has no output");
  WEFT_TRY(tflite_spend(&im->session, ((int64_t)reads.count + writes.count) * (int64_t)sizeof(tflite_value)));
  WEFT_TRY(read_inputs(im, reads, row, &op));
  tflite_value *declared = pool_alloc(op.memory, writes.count, sizeof *declared);
  op.outputs = pool_alloc(op.memory, writes.count, sizeof *op.outputs);
  if (!declared || !op.outputs) return WEFT_NO_MEMORY;
  for (int i = 0; i < writes.count; i++) WEFT_TRY(describe(im, flat_integer_at(writes, i), &declared[i]));
  op.declared = declared, op.output_count = writes.count, op.function = row->function;
  WEFT_TRY(row->convert(&op));
  WEFT_TRY(tflite_check_rule(&op, row->rule));
  for (int i = 0; i < writes.count; i++) WEFT_TRY(adopt(im, flat_integer_at(writes, i), declared[i], op.outputs[i]));
  im->b.g->layers[im->b.layer].output = im->values[flat_integer_at(writes, 0)].index;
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

// An operator has no name of its own, so its layer takes that of its first output.
static weft_status start_layer(importer *im, flat_table table, tflite_op *op) {
#define TFLITE_NAME(name) #name,
  static const char *const names[] = {TFLITE_OPERATORS(TFLITE_NAME)};
  flat_table code = flat_table_at(im->codes, flat_integer(table, OPERATOR_CODE, sizeof(uint32_t), 0));
  // Codes outgrew their byte, so a file may have either field or both.
  int64_t old = flat_integer(code, CODE_OLD_BUILTIN, 1, 0), wide = flat_integer(code, CODE_BUILTIN, sizeof(int32_t), 0);
  int number = (int)(old > wide ? old : wide);
  *op = (tflite_op){&im->b, &im->session, .code = number, .options = flat_child(table, OPERATOR_OPTIONS)};
  char kind[80];
  flat_vector custom = flat_list(code, CODE_CUSTOM_NAME, 1),
              writes = flat_list(table, OPERATOR_OUTPUTS, sizeof(int32_t));
  if (number == TFLITE_CUSTOM) {
    snprintf(kind, sizeof kind, "CUSTOM %.*s", custom.count < 64 ? custom.count : 64, flat_bytes(custom));
    if (strcmp(kind, "CUSTOM TFLite_Detection_PostProcess") != 0) op->code = TFLITE_CODE_COUNT;
    op->custom_options = flat_list(table, OPERATOR_CUSTOM_OPTIONS, 1);
  } else if (number >= 0 && number < TFLITE_CODE_COUNT) {
    snprintf(kind, sizeof kind, "%s", names[number]);
  } else {
    snprintf(kind, sizeof kind, "builtin %d", number);
  }
  char place[32];
  snprintf(place, sizeof place, "operator_%d", im->b.g->layer_count);
  const char *name = place;
  if (writes.count) WEFT_TRY(read_name(im, flat_integer_at(writes, 0), &name));
  builder_layer(&im->b, name, kind);
  return im->b.status;
}

static weft_status import_operator(importer *im, flat_table table) {
  tflite_op op;
  WEFT_TRY(start_layer(im, table, &op));
  pool memory = {0};
  op.memory = &memory;
  weft_status status = convert_operator(im, table, op);
  pool_free(&memory);
  WEFT_TRY(check_intact(im));
  if (status == WEFT_OK) return status;
  const graph_layer *layer = &im->b.g->layers[im->b.layer];
  if (status == WEFT_UNSUPPORTED && im->session.budget >= 0) {
    WEFT_TRY(import_refuse(&im->refusals, layer->name, layer->op));
  } else if (status != WEFT_BAD_INPUT || im->refusals.count == 0) {
    // After a refusal, shapes are guesses, and a clash between them says nothing about the file.
    return weft_error_at(status, "node %d '%s' (%s)", im->b.layer, layer->name, layer->op);
  }
  return skip_operator(im, table);
}

static weft_status import_subgraph(importer *im, flat_table subgraph) {
  flat_vector inputs = flat_list(subgraph, SUBGRAPH_INPUTS, sizeof(int32_t));
  flat_vector outputs = flat_list(subgraph, SUBGRAPH_OUTPUTS, sizeof(int32_t));
  flat_vector operators = flat_list(subgraph, SUBGRAPH_OPERATORS, FLAT_OFFSET_BYTES);
  im->tensors = flat_list(subgraph, SUBGRAPH_TENSORS, FLAT_OFFSET_BYTES);
  OP_SUPPORTS(im->tensors.count <= BUILDER_MAX_TENSORS && operators.count <= BUILDER_MAX_TENSORS,
              "the model is past the limit of %d tensors or operators", BUILDER_MAX_TENSORS);
  im->values = pool_alloc(&im->memory, im->tensors.count, sizeof *im->values);
  if (!im->values) return WEFT_NO_MEMORY;
  for (int i = 0; i < inputs.count; i++) {
    WEFT_TRY(weft_error_at(import_input(im, i, flat_integer_at(inputs, i)), "input %d", i));
  }
  for (int i = 0; i < operators.count; i++) WEFT_TRY(import_operator(im, flat_table_at(operators, i)));
  OP_REQUIRE(outputs.count > 0, "the model has no output");
  for (int i = 0; i < outputs.count && im->refusals.count == 0; i++) {
    tflite_value value = {0};
    WEFT_TRY(weft_error_at(find_value(im, flat_integer_at(outputs, i), &value), "output %d", i));
    builder_output(&im->b, value.index);
  }
  return im->b.status;
}

static weft_status name_ports(importer *im) {
  int *tensors = pool_alloc(&im->memory, im->tensors.count, sizeof *tensors);
  if (!tensors) return WEFT_NO_MEMORY;
  for (int i = 0; i < im->tensors.count; i++) tensors[i] = is_defined(im, i) ? im->values[i].index : GRAPH_NONE;
  return tflite_name_ports(im->signature, tensors, im->tensors.count, im->b.g);
}

static weft_status import_root(importer *im) {
  flat_table model = flat_root(&im->file);
  int64_t version = flat_integer(model, MODEL_VERSION, sizeof(uint32_t), 0);
  OP_SUPPORTS(version == TFLITE_SCHEMA_VERSION, "the TFLite file has schema version %lld, not %d", (long long)version,
              TFLITE_SCHEMA_VERSION);
  im->codes = flat_list(model, MODEL_CODES, FLAT_OFFSET_BYTES);
  im->buffers = flat_list(model, MODEL_BUFFERS, FLAT_OFFSET_BYTES);
  flat_vector subgraphs = flat_list(model, MODEL_SUBGRAPHS, FLAT_OFFSET_BYTES);
  OP_REQUIRE(subgraphs.count > 0, "the TFLite file has no subgraph");
  WEFT_TRY(tflite_find_signature(model, im->options->signature, &im->signature));
  int64_t subgraph = flat_integer(im->signature, SIGNATURE_SUBGRAPH, sizeof(uint32_t), 0);
  OP_REQUIRE(subgraph >= 0 && subgraph < subgraphs.count, "the signature's subgraph does not exist");
  WEFT_TRY(import_subgraph(im, flat_table_at(subgraphs, subgraph)));
  return im->refusals.count ? WEFT_OK : weft_error_at(name_ports(im), "the signature");
}

weft_status import_tflite(const void *bytes, size_t size, const import_options *options, graph **imported) {
  importer im = {.session.budget = BASE_BUDGET + BUDGET_PER_FILE_BYTE * (int64_t)size,
                 .options = options,
                 .file = {bytes, size, false}};
  WEFT_TRY(builder_start(&im.b));
  weft_status status = import_root(&im);
  // Whatever else went wrong followed from that.
  if (im.file.broken) status = check_intact(&im);
  pool_free(&im.memory);
  im.b.status = import_finish_refusals(&im.refusals, status, im.session.is_float ? quantize_advice : NULL);
  recognize_operators(&im.b);
  return builder_finish(&im.b, imported);
}
