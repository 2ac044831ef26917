#include "compiler/import/stablehlo/attributes.h"

#include <stdio.h>
#include <string.h>

enum { ARRAY = 1, BOOLEAN = 2, COMPARISON_DIRECTION = 3, COMPARISON_TYPE = 4, DICTIONARY = 6, INTEGER = 9 };
enum { PRECISION = 11, STRING = 14, TENSOR = 15 };
enum { RANKED_TENSOR = 20, TOKEN = 22 };
enum { BUILTIN_STRING = 2, CALL_SITE = 10, FILE_LINE = 11, FUSED = 12, NAMED = 14, FILE_RANGE = 22 };

static const struct {
  unsigned code;
  weft_dtype dtype;
} element_types[] = {
    {0, WEFT_BOOL},   {4, WEFT_FLOAT32}, {5, WEFT_FLOAT64}, {11, WEFT_INT8},   {12, WEFT_INT16},  {13, WEFT_INT32},
    {14, WEFT_INT64}, {16, WEFT_UINT8},  {17, WEFT_UINT16}, {18, WEFT_UINT32}, {19, WEFT_UINT64},
};

static const char *const refused_types[] = {
    [1] = "complex", [2] = "bfloat16", [3] = "float16", [6] = "float8",
    [7] = "float8",  [10] = "int4",    [15] = "uint4",  [24] = "quant.uniform",
};

static weft_status malformed(int position) {
  return WEFT_FAIL(WEFT_BAD_INPUT, "attribute %d is missing or malformed", position);
}

static mlir_cursor open_entry(const mlir_entry *entries, int count, uint64_t index, const char *dialect) {
  if (index >= (uint64_t)count || strcmp(entries[index].dialect, dialect) != 0) return (mlir_cursor){.broken = true};
  return entries[index].bytes;
}

static mlir_cursor open_attribute(const mlir_module *m, const mlir_op *op, int position) {
  mlir_cursor properties = op->properties;
  uint64_t index = 0;
  for (int i = 0; i <= position; i++) index = mlir_varint(&properties);
  return properties.broken ? properties : open_entry(m->attributes, m->attribute_count, index, "vhlo");
}

static const char *read_string(const mlir_module *m, mlir_cursor *c) {
  uint64_t index = mlir_varint(c);
  return c->broken || index >= (uint64_t)m->string_count ? NULL : m->strings[index];
}

static weft_status element_type(const mlir_module *m, uint64_t index, weft_dtype *dtype) {
  mlir_cursor c = open_entry(m->types, m->type_count, index, "vhlo");
  uint64_t code = mlir_varint(&c);
  if (c.broken) return WEFT_FAIL(WEFT_BAD_INPUT, "an element type is malformed");
  for (size_t i = 0; i < sizeof element_types / sizeof *element_types; i++) {
    *dtype = element_types[i].dtype;
    if (element_types[i].code == code) return WEFT_OK;
  }
  const char *name = code < sizeof refused_types / sizeof *refused_types ? refused_types[code] : NULL;
  return WEFT_FAIL(WEFT_UNSUPPORTED, "Weft has no %s elements; use bool, float32, float64 or integers of 8 to 64 bits",
                   name ? name : "such");
}

weft_status vhlo_type(const mlir_module *m, uint64_t index, weft_type *type) {
  mlir_cursor c = open_entry(m->types, m->type_count, index, "vhlo");
  uint64_t code = mlir_varint(&c);
  if (code == TOKEN)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "Weft has no tokens; move callbacks and other effects out of the function");
  if (code != RANKED_TENSOR) return WEFT_FAIL(WEFT_UNSUPPORTED, "a value is not a tensor of static shape");
  uint64_t rank = mlir_varint(&c);
  if (rank > WEFT_MAX_RANK)
    return WEFT_FAIL(WEFT_UNSUPPORTED, "a tensor has more axes than the limit of %d; merge some", WEFT_MAX_RANK);
  *type = (weft_type){.rank = (int)rank};
  for (int axis = 0; axis < type->rank; axis++) {
    type->shape[axis] = mlir_signed_varint(&c);
    if (type->shape[axis] < 0) return WEFT_FAIL(WEFT_UNSUPPORTED, "a shape is dynamic; compile for fixed shapes");
    if (type->shape[axis] > INT32_MAX) return WEFT_FAIL(WEFT_UNSUPPORTED, "an axis is longer than 2^31 - 1");
  }
  uint64_t element = mlir_varint(&c);
  if (c.broken) return WEFT_FAIL(WEFT_BAD_INPUT, "a tensor type is malformed");
  WEFT_TRY(element_type(m, element, &type->dtype));
  return weft_type_check(type);
}

static bool is_small(int64_t value) { return value >= -INT32_MAX && value <= INT32_MAX; }

weft_status vhlo_int(const mlir_module *m, const mlir_op *op, int position, int64_t *value) {
  mlir_cursor c = open_attribute(m, op, position);
  uint64_t code = mlir_varint(&c);
  *value = (int64_t)mlir_varint(&c);  // for an integer, its type
  if (code == INTEGER) *value = mlir_signed_varint(&c);
  bool known = code == INTEGER || code == BOOLEAN || code == COMPARISON_DIRECTION || code == COMPARISON_TYPE;
  return known && !c.broken && is_small(*value) ? WEFT_OK : malformed(position);
}

weft_status vhlo_string(const mlir_module *m, const mlir_op *op, int position, const char **text) {
  mlir_cursor c = open_attribute(m, op, position);
  *text = mlir_varint(&c) == STRING ? read_string(m, &c) : NULL;
  return *text ? WEFT_OK : malformed(position);
}

// The attribute that an array or a dictionary names next. It is broken unless it is of this kind.
static mlir_cursor next_item(const mlir_module *m, mlir_cursor *c, uint64_t kind) {
  uint64_t index = mlir_varint(c);
  mlir_cursor item = c->broken ? *c : open_entry(m->attributes, m->attribute_count, index, "vhlo");
  item.broken |= mlir_varint(&item) != kind;
  return item;
}

// Leaves the cursor at its first item.
static uint64_t open_array(const mlir_module *m, const mlir_op *op, int position, mlir_cursor *c) {
  *c = open_attribute(m, op, position);
  return mlir_varint(c) == ARRAY ? mlir_varint(c) : 0;
}

bool vhlo_is_highest_precision(const mlir_module *m, const mlir_op *op, int position) {
  enum { HIGHEST = 2 };
  mlir_cursor c;
  bool highest = open_array(m, op, position, &c) == 2;
  for (int side = 0; side < 2; side++) {
    mlir_cursor precision = next_item(m, &c, PRECISION);
    highest &= !precision.broken && mlir_varint(&precision) == HIGHEST;
  }
  return highest;
}

static bool marks_donation(const mlir_module *m, mlir_cursor dictionary) {
  enum { MOST_KEYS = 64 };
  for (uint64_t i = 0, count = mlir_varint(&dictionary); i < count && i < MOST_KEYS; i++, mlir_varint(&dictionary)) {
    mlir_cursor key = next_item(m, &dictionary, STRING);
    const char *name = read_string(m, &key);
    if (name && (strcmp(name, "tf.aliasing_output") == 0 || strcmp(name, "jax.buffer_donor") == 0)) return true;
  }
  return false;
}

void vhlo_find_donations(const mlir_module *m, const mlir_op *function, bool *donated, int count) {
  enum { ARGUMENT_ATTRIBUTES };
  mlir_cursor c;
  if (open_array(m, function, ARGUMENT_ATTRIBUTES, &c) != (uint64_t)count) return;
  for (int i = 0; i < count; i++) donated[i] = marks_donation(m, next_item(m, &c, DICTIONARY));
}

// Booleans come a bit each, or from some writers a byte each.
typedef struct {
  weft_type type;
  bool splat, packed;
  const uint8_t *bytes;
} stored_tensor;

static weft_status open_tensor(const mlir_module *m, const mlir_op *op, int position, stored_tensor *t) {
  mlir_cursor c = open_attribute(m, op, position);
  if (mlir_varint(&c) != TENSOR) return malformed(position);
  WEFT_TRY(vhlo_type(m, mlir_varint(&c), &t->type));
  mlir_cursor data = mlir_take(&c, mlir_varint(&c));
  if (data.broken) return malformed(position);
  size_t size = data.end - data.at, whole = weft_type_bytes(&t->type);
  t->bytes = data.at;
  t->packed = t->type.dtype == WEFT_BOOL && size != whole && size == (whole + 7) / 8;
  t->splat = !t->packed && size != whole;
  return t->splat && size != weft_dtype_bytes(t->type.dtype) ? malformed(position) : WEFT_OK;
}

static bool boolean_at(const stored_tensor *t, int64_t i) {
  return t->packed ? t->bytes[i / 8] >> i % 8 & 1 : t->bytes[t->splat ? 0 : i] != 0;
}

weft_status vhlo_list(const mlir_module *m, const mlir_op *op, int position, vhlo_ints *list) {
  stored_tensor t;
  WEFT_TRY(open_tensor(m, op, position, &t));
  if (weft_type_elements(&t.type) > VHLO_MAX_INTS || (t.type.dtype != WEFT_INT64 && t.type.dtype != WEFT_BOOL))
    return malformed(position);
  *list = (vhlo_ints){.count = (int)weft_type_elements(&t.type)};
  for (int i = 0; i < list->count; i++) {
    if (t.type.dtype == WEFT_BOOL)
      list->at[i] = boolean_at(&t, i);
    else
      memcpy(&list->at[i], t.bytes + (t.splat ? 0 : i * sizeof(int64_t)), sizeof(int64_t));
    if (!is_small(list->at[i])) return malformed(position);
  }
  return WEFT_OK;
}

weft_status vhlo_tensor(mlir_module *m, const mlir_op *op, int position, vhlo_literal *literal) {
  stored_tensor t;
  WEFT_TRY(open_tensor(m, op, position, &t));
  *literal = (vhlo_literal){t.type, t.splat, t.bytes};
  if (t.type.dtype != WEFT_BOOL) return WEFT_OK;
  int64_t count = t.splat ? 1 : weft_type_elements(&t.type);
  uint8_t *booleans = pool_alloc(&m->memory, count, 1);
  if (!booleans) return WEFT_NO_MEMORY;
  for (int64_t i = 0; i < count; i++) booleans[i] = boolean_at(&t, i);
  literal->data = booleans;
  return WEFT_OK;
}

static const char *builtin_string(const mlir_module *m, uint64_t index) {
  mlir_cursor c = open_entry(m->attributes, m->attribute_count, index, "builtin");
  return mlir_varint(&c) == BUILTIN_STRING ? read_string(m, &c) : NULL;
}

const char *vhlo_module_name(const mlir_module *m, const mlir_op *op) {
  mlir_cursor properties = op->properties;
  uint64_t optional = mlir_varint(&properties);
  const char *name = optional & 1 ? builtin_string(m, optional >> 1) : NULL;
  return name ? name : "main";
}

const char *vhlo_place(const mlir_module *m, const mlir_op *op, char text[VHLO_PLACE_BYTES]) {
  text[0] = 0;
  uint64_t location = op->location;
  for (int depth = 0; depth < MLIR_MAX_NESTING; depth++) {
    mlir_cursor c = open_entry(m->attributes, m->attribute_count, location, "builtin");
    uint64_t code = mlir_varint(&c);
    if (code == FILE_LINE || code == FILE_RANGE) {
      const char *file = builtin_string(m, mlir_varint(&c));
      if (code == FILE_RANGE) mlir_varint(&c);  // how many numbers follow
      unsigned long long line = mlir_varint(&c);
      if (file && !c.broken) snprintf(text, VHLO_PLACE_BYTES, " at %s:%llu", file, line);
    }
    if (code != CALL_SITE && code != FUSED && code != NAMED) break;
    if (code != CALL_SITE) mlir_varint(&c);  // the name, or how many are fused
    location = mlir_varint(&c);
  }
  return text;
}
