#include "compiler/import/tflite/tensors.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/import/tflite/survey.h"
#include "driver/base/kernels/numerics.h"

enum { MAX_NAME_BYTES = 4096 };

weft_status tflite_check_intact(const flat_file *file) {
  OP_REQUIRE(!file->broken, "the TFLite file is truncated or corrupt: it points outside its %zu bytes", file->size);
  return WEFT_OK;
}

// The bits of a constant's element in the file, where it is widened when it is loaded; else 0.
static int narrow_bits(flat_table tensor) {
  int64_t code = flat_integer(tensor, TENSOR_TYPE, 1, 0);
  return code == TYPE_FLOAT16 ? 16 : code == TYPE_INT4 ? 4 : code == TYPE_INT2 ? 2 : 0;
}

// A resource is the number of its variable.
static weft_status read_dtype(flat_table tensor, bool is_constant, weft_dtype *dtype) {
  uint8_t code = (uint8_t)flat_integer(tensor, TENSOR_TYPE, 1, 0);
  const char *name = code == TYPE_RESOURCE ? "int32" : tflite_type_name(tensor);
  OP_SUPPORTS(name, "has a tensor of type %d, which is newer than Weft", code);
  if (is_constant && narrow_bits(tensor)) name = code == TYPE_FLOAT16 ? "float32" : "int8";
  OP_SUPPORTS(import_find_dtype(name, dtype), "has a tensor of %s", name);
  return WEFT_OK;
}

static weft_status read_type(flat_table tensor, bool is_constant, weft_type *type) {
  flat_vector shape = flat_list(tensor, TENSOR_SHAPE, sizeof(int32_t));
  *type = (weft_type){.rank = shape.count};
  WEFT_TRY(read_dtype(tensor, is_constant, &type->dtype));
  for (int i = 0; i < shape.count && i < WEFT_MAX_RANK; i++) type->shape[i] = flat_integer_at(shape, i);
  return weft_type_check(type);
}

static weft_status read_quant(const tflite_scope *scope, flat_table table, tflite_value *value) {
  flat_vector scales = flat_list(table, QUANT_SCALES, sizeof(float)),
              zeros = flat_list(table, QUANT_ZEROS, sizeof(int64_t));
  OP_SUPPORTS(flat_integer(table, QUANT_DETAILS_KIND, 1, 0) != DETAILS_BLOCKWISE,
              "has a tensor with a scale for each block");
  if (scales.count == 0) return WEFT_OK;
  OP_REQUIRE(zeros.count <= 1 || zeros.count == scales.count, "'%s' has %d scales and %d zero points", value->name,
             scales.count, zeros.count);
  WEFT_TRY(tflite_spend(scope->session, scales.count * INT64_C(8)));
  float *scale = pool_alloc(&scope->b->g->memory, scales.count, sizeof *scale);
  int32_t *zero = pool_alloc(&scope->b->g->memory, scales.count, sizeof *zero);
  if (!scale || !zero) return WEFT_NO_MEMORY;
  for (int i = 0; i < scales.count; i++) {
    scale[i] = flat_float_at(scales, i);
    if (zeros.count) zero[i] = numerics_clamp(flat_integer_at(zeros, zeros.count > 1 ? i : 0), INT32_MIN, INT32_MAX);
  }
  value->quant = (graph_quant){scales.count, scale, zero};
  value->quant_axis = (int)flat_integer(table, QUANT_AXIS, sizeof(int32_t), 0);
  return WEFT_OK;
}

weft_status tflite_read_name(const tflite_scope *scope, int64_t index, const char **name) {
  OP_REQUIRE(index >= 0 && index < scope->tensors.count, "tensor %lld does not exist", (long long)index);
  flat_vector text = flat_list(flat_table_at(scope->tensors, index), TENSOR_NAME, 1);
  int length = (int)strnlen(flat_bytes(text), text.count < MAX_NAME_BYTES ? text.count : MAX_NAME_BYTES);
  WEFT_TRY(tflite_spend(scope->session, length));
  pool *memory = &scope->b->g->memory;
  *name = length ? pool_format(memory, "%.*s", length, flat_bytes(text)) : pool_format(memory, "tensor_%d", (int)index);
  return *name ? WEFT_OK : WEFT_NO_MEMORY;
}

static weft_status describe(const tflite_scope *scope, int64_t index, bool is_constant, tflite_value *value) {
  *value = (tflite_value){.index = GRAPH_NONE};
  WEFT_TRY(tflite_read_name(scope, index, &value->name));
  flat_table tensor = flat_table_at(scope->tensors, index);
  WEFT_TRY(read_type(tensor, is_constant, &value->type));
  return read_quant(scope, flat_child(tensor, TENSOR_QUANT), value);
}

weft_status tflite_describe(const tflite_scope *scope, int64_t index, tflite_value *value) {
  return describe(scope, index, false, value);
}

weft_status tflite_define(const tflite_scope *scope, int64_t index, tflite_value value, int tensor) {
  WEFT_TRY(scope->b->status);
  graph_tensor *made = &scope->b->g->tensors[tensor];
  if (!*made->name) made->name = value.name, made->quant = value.quant;
  value.index = tensor, value.type = made->type, value.data = made->data;
  scope->values[index] = value;
  return WEFT_OK;
}

// Integers that share a byte start from its low bits.
static int widen(builder *b, weft_type type, const uint8_t *data, int bits) {
  void *values = malloc(weft_type_bytes(&type) + 1);
  if (!values) return builder_try(b, WEFT_OUT_OF_MEMORY()), BUILDER_FAILED;
  int sign = 1 << (bits - 1);
  for (int64_t i = 0, end = weft_type_elements(&type); i < end; i++) {
    if (type.dtype == WEFT_FLOAT32)
      ((float *)values)[i] = import_widen_half((uint16_t)(data[2 * i] | data[2 * i + 1] << 8));
    else
      ((int8_t *)values)[i] = (int8_t)(((data[i * bits / 8] >> (i * bits % 8) & (2 * sign - 1)) ^ sign) - sign);
  }
  int constant = builder_constant(b, type, values);
  free(values);
  return constant;
}

static weft_status load_constant(const tflite_scope *scope, int64_t index) {
  tflite_value value;
  WEFT_TRY(describe(scope, index, true, &value));
  flat_table tensor = flat_table_at(scope->tensors, index);
  OP_SUPPORTS(!flat_child(tensor, TENSOR_SPARSITY).at, "has a sparse tensor");
  OP_SUPPORTS(!flat_integer(tensor, TENSOR_EXTERNAL_BUFFER, sizeof(uint32_t), 0), "has a tensor in another file");
  value.lasts = true;
  if (flat_integer(tensor, TENSOR_IS_VARIABLE, 1, 0)) {
    WEFT_TRY(tflite_add_variable_tensor(scope->session, scope->b, &value));
    return tflite_define(scope, index, value, value.index);
  }
  flat_file *file = scope->buffers.file;
  flat_table buffer = flat_table_at(scope->buffers, flat_integer(tensor, TENSOR_BUFFER, sizeof(uint32_t), 0));
  flat_vector inside = flat_list(buffer, BUFFER_DATA, 1);
  // Newer converters may put the data after the flatbuffer.
  size_t at = flat_integer(buffer, BUFFER_OFFSET, sizeof(uint64_t), 0),
         size = flat_integer(buffer, BUFFER_SIZE, sizeof(uint64_t), 0);
  if (at <= 1) {
    at = inside.at;
    size = inside.count;
  }
  if (at > file->size || size > file->size - at) file->broken = true;
  WEFT_TRY(tflite_check_intact(file));
  int bits = narrow_bits(tensor);
  size_t needed = bits ? ((size_t)weft_type_elements(&value.type) * bits + 7) / 8 : weft_type_bytes(&value.type);
  OP_SUPPORTS(size > 0 || !bits, "has a tensor of %s", tflite_type_name(tensor));
  OP_REQUIRE(size > 0 || needed == 0, "nothing writes '%s' before it is read", value.name);
  OP_REQUIRE(size >= needed, "'%s' needs %zu bytes and has %zu", value.name, needed, size);
  WEFT_TRY(tflite_spend(scope->session, (int64_t)needed));
  return tflite_define(scope, index, value,
                       bits ? widen(scope->b, value.type, file->bytes + at, bits)
                            : builder_constant(scope->b, value.type, file->bytes + at));
}

bool tflite_is_defined(const tflite_scope *scope, int64_t index) {
  return index >= 0 && index < scope->tensors.count && scope->values[index].name;
}

weft_status tflite_find_value(const tflite_scope *scope, int64_t index, tflite_value *value) {
  if (!tflite_is_defined(scope, index)) WEFT_TRY(load_constant(scope, index));
  *value = scope->values[index];
  if (value->variable) value->index = value->variable->current;
  return WEFT_OK;
}
