#include "compiler/import/tflite/survey.h"

#include <stdio.h>

#include "compiler/import/tflite/signatures.h"

enum { NAME_BYTES = 300, MAX_SHOWN_AXES = 64 };

tflite_code tflite_identify(flat_table model, flat_table op, char kind[TFLITE_KIND_BYTES]) {
#define TFLITE_NAME(name) #name,
  static const char *const names[] = {TFLITE_OPERATORS(TFLITE_NAME)};
  flat_table code = flat_table_at(flat_list(model, MODEL_CODES, FLAT_OFFSET_BYTES),
                                  flat_integer(op, OPERATOR_CODE, sizeof(uint32_t), 0));
  // Codes outgrew their byte, so a file may have either field or both.
  int64_t old = flat_integer(code, CODE_OLD_BUILTIN, 1, 0), wide = flat_integer(code, CODE_BUILTIN, sizeof(int32_t), 0);
  int number = (int)(old > wide ? old : wide);
  flat_vector custom = flat_list(code, CODE_CUSTOM_NAME, 1);
  if (number == TFLITE_CUSTOM) {
    snprintf(kind, TFLITE_KIND_BYTES, "CUSTOM %.*s", custom.count < 64 ? custom.count : 64, flat_bytes(custom));
    return flat_is_text(custom, "TFLite_Detection_PostProcess") ? TFLITE_CUSTOM : TFLITE_CODE_COUNT;
  }
  bool is_named = number >= 0 && number < TFLITE_CODE_COUNT;
  is_named ? snprintf(kind, TFLITE_KIND_BYTES, "%s", names[number])
           : snprintf(kind, TFLITE_KIND_BYTES, "builtin %d", number);
  return is_named && tflite_operators[number].convert ? number : TFLITE_CODE_COUNT;
}

flat_table tflite_options_of(flat_table op) {
  flat_table options = flat_child(op, OPERATOR_OPTIONS);
  return options.at ? options : flat_child(op, OPERATOR_NEWER_OPTIONS);
}

const char *tflite_type_name(flat_table tensor) {
  static const char *const names[] = {"float32",  "float16",  "int32",     "uint8",         "int64",      "string",
                                      "bool",     "int16",    "complex64", "int8",          "float64",    "complex128",
                                      "uint64",   "resource", "variant",   "uint32",        "uint16",     "int4",
                                      "bfloat16", "int2",     "uint4",     "float8_e4m3fn", "float8_e5m2"};
  uint8_t code = (uint8_t)flat_integer(tensor, TENSOR_TYPE, 1, 0);
  return code < sizeof names / sizeof names[0] ? names[code] : NULL;
}

static flat_vector scales_of(flat_table tensor) {
  return flat_list(flat_child(tensor, TENSOR_QUANT), QUANT_SCALES, sizeof(float));
}

bool tflite_has_scales(flat_vector tensors) {
  for (int i = 0; i < tensors.count; i++)
    if (scales_of(flat_table_at(tensors, i)).count) return true;
  return false;
}

static flat_table subgraph_at(flat_table model, int64_t index) {
  return flat_table_at(flat_list(model, MODEL_SUBGRAPHS, FLAT_OFFSET_BYTES), index);
}

static flat_table tensor_at(flat_table subgraph, flat_vector indices, int i) {
  return flat_table_at(flat_list(subgraph, SUBGRAPH_TENSORS, FLAT_OFFSET_BYTES), flat_integer_at(indices, i));
}

static const char *name_of(flat_table tensor, char name[NAME_BYTES]) {
  flat_vector text = flat_list(tensor, TENSOR_NAME, 1);
  snprintf(name, NAME_BYTES, "%.*s", text.count < NAME_BYTES ? text.count : NAME_BYTES, flat_bytes(text));
  return name;
}

static void note_callees(tflite_callees *c, flat_table op, tflite_code code) {
  bool has_two = code == TFLITE_IF || code == TFLITE_WHILE;
  int subgraphs = flat_list(c->model, MODEL_SUBGRAPHS, FLAT_OFFSET_BYTES).count;
  for (int field = 0; field < 2; field++) {
    if (!has_two && code != (field == ONCE_SUBGRAPH ? TFLITE_CALL_ONCE : TFLITE_STABLEHLO_COMPOSITE)) continue;
    int64_t index = flat_integer(tflite_options_of(op), field, sizeof(int32_t), 0);
    if (index >= 0 && index < subgraphs && !c->seen[index]) c->seen[index] = true, c->pending[c->count++] = (int)index;
  }
}

static weft_status refuse_unknown(tflite_callees *c, flat_table subgraph, tflite_session *session,
                                  import_refusals *refusals) {
  char kind[TFLITE_KIND_BYTES], name[NAME_BYTES];
  flat_vector operators = flat_list(subgraph, SUBGRAPH_OPERATORS, FLAT_OFFSET_BYTES);
  WEFT_TRY(tflite_spend(session, operators.count * (int64_t)NAME_BYTES));
  for (int i = 0; i < operators.count; i++) {
    flat_table op = flat_table_at(operators, i);
    flat_vector writes = flat_list(op, OPERATOR_OUTPUTS, sizeof(int32_t));
    tflite_code code = tflite_identify(c->model, op, kind);
    note_callees(c, op, code);
    if (code != TFLITE_CODE_COUNT) continue;
    weft_set_error("unsupported operator");
    WEFT_TRY(import_refuse(refusals, writes.count ? name_of(tensor_at(subgraph, writes, 0), name) : "", kind));
  }
  return WEFT_OK;
}

weft_status tflite_refuse_callees(tflite_callees *c, flat_table op, tflite_session *session,
                                  import_refusals *refusals) {
  char kind[TFLITE_KIND_BYTES];
  note_callees(c, op, tflite_identify(c->model, op, kind));
  while (c->count) WEFT_TRY(refuse_unknown(c, subgraph_at(c->model, c->pending[--c->count]), session, refusals));
  return WEFT_OK;
}

static void print_type(text_buffer *text, flat_table tensor) {
  const char *name = tflite_type_name(tensor);
  flat_vector shape = flat_list(tensor, TENSOR_OPEN_SHAPE, sizeof(int32_t)), scales = scales_of(tensor);
  flat_vector zeros = flat_list(flat_child(tensor, TENSOR_QUANT), QUANT_ZEROS, sizeof(int64_t));
  if (!shape.count) shape = flat_list(tensor, TENSOR_SHAPE, sizeof(int32_t));
  text_printf(text, "%s of shape (", name ? name : "an unknown type");
  for (int i = 0; i < shape.count && i < MAX_SHOWN_AXES; i++) {
    int extent = (int)flat_integer_at(shape, i);
    text_printf(text, extent < 0 ? "%s?" : "%s%d", i ? ", " : "", extent);
  }
  text_printf(text, ")");
  if (scales.count == 1 && zeros.count == 1)
    text_printf(text, ", scale %.9g, zero point %d", flat_float_at(scales, 0), (int)flat_integer_at(zeros, 0));
}

static weft_status add_ports(import_outline *outline, flat_table subgraph, int field, const char *kind) {
  flat_vector ports = flat_list(subgraph, field, sizeof(int32_t));
  char name[NAME_BYTES];
  for (int i = 0; i < ports.count; i++) {
    text_buffer type = {0};
    print_type(&type, tensor_at(subgraph, ports, i));
    WEFT_TRY(import_add_port(outline, kind, name_of(tensor_at(subgraph, ports, i), name), &type));
  }
  return WEFT_OK;
}

weft_status import_tflite_outline(const void *bytes, size_t size, const char *signature, import_outline *outline) {
  flat_file file = {bytes, size, false};
  flat_table model = flat_root(&file), chosen;
  char kind[TFLITE_KIND_BYTES];
  WEFT_TRY(tflite_find_signature(model, signature, &chosen));
  flat_table subgraph = subgraph_at(model, flat_integer(chosen, SIGNATURE_SUBGRAPH, sizeof(uint32_t), 0));
  WEFT_TRY(add_ports(outline, subgraph, SUBGRAPH_INPUTS, "input"));
  WEFT_TRY(add_ports(outline, subgraph, SUBGRAPH_OUTPUTS, "output"));
  flat_vector operators = flat_list(subgraph, SUBGRAPH_OPERATORS, FLAT_OFFSET_BYTES);
  for (int i = 0; i < operators.count; i++) {
    tflite_identify(model, flat_table_at(operators, i), kind);
    WEFT_TRY(import_add_op(outline, kind));
  }
  OP_REQUIRE(!file.broken, "the TFLite file is truncated or corrupt");
  return WEFT_OK;
}
