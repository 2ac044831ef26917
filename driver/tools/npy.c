// The .npy format. npz.c has the archives of such files.
#include "driver/tools/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "driver/base/hosted/file.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, HEADER_LIMIT = 1 << 16, ALIGNMENT = 64 };

static const char *const type_codes[WEFT_DTYPE_COUNT] = {
    [WEFT_INT8] = "i1",    [WEFT_UINT8] = "u1",   [WEFT_INT16] = "i2", [WEFT_UINT16] = "u2",
    [WEFT_INT32] = "i4",   [WEFT_UINT32] = "u4",  [WEFT_INT64] = "i8", [WEFT_UINT64] = "u8",
    [WEFT_FLOAT32] = "f4", [WEFT_FLOAT64] = "f8", [WEFT_BOOL] = "b1"};

typedef struct {
  weft_type type;
  bool big_endian, fortran_order, half;
} layout;

// The text after "'key':" in the header's dictionary, or NULL.
static const char *value_of(const char *header, const char *key) {
  const char *at = strstr(header, key);
  if (!at) return NULL;
  at += strlen(key);
  return at + strspn(at, "'\": ");
}

static weft_status parse_descriptor(const char *text, layout *found) {
  int length = (int)strcspn(text, "'\"");
  if (*text == '[') return WEFT_FAIL(WEFT_UNSUPPORTED, "holds a structured array; save one field of it");
  found->big_endian = *text == '>';
  const char *code = text + (*text && strchr("<>|=", *text));
  if (*code == 'O') return WEFT_FAIL(WEFT_UNSUPPORTED, "holds pickled Python objects, not an array of numbers");
  found->half = strncmp(code, "f2", 2) == 0;
  for (int dtype = 0; dtype < WEFT_DTYPE_COUNT && text + length == code + 2; dtype++) {
    found->type.dtype = (weft_dtype)dtype;
    if (strncmp(found->half ? "f4" : code, type_codes[dtype], 2) == 0) return WEFT_OK;
  }
  return WEFT_FAIL(WEFT_UNSUPPORTED, "has dtype '%.*s', which is not an integer, float or bool type",
                   length < 16 ? length : 16, text);
}

static weft_status parse_shape(const char *text, weft_type *type) {
  if (*text++ != '(') return WEFT_FAIL(WEFT_BAD_INPUT, "the header's shape is not a tuple");
  while (*(text += strspn(text, " ,L")) != ')') {
    if (!isdigit((unsigned char)*text)) return WEFT_FAIL(WEFT_BAD_INPUT, "the header's shape is malformed");
    if (type->rank == WEFT_MAX_RANK) return WEFT_FAIL(WEFT_UNSUPPORTED, "has more than %d axes", WEFT_MAX_RANK);
    char *end;
    type->shape[type->rank++] = strtoll(text, &end, 10);
    text = end;
  }
  return weft_type_check(type);
}

static weft_status parse_header(const char *header, layout *found) {
  const char *descriptor = value_of(header, "descr"), *shape = value_of(header, "shape");
  const char *order = value_of(header, "fortran_order");
  if (!descriptor || !shape || !order)
    return WEFT_FAIL(WEFT_BAD_INPUT, "the header lacks descr, fortran_order or shape");
  found->fortran_order = strncmp(order, "True", 4) == 0;
  if (!found->fortran_order && strncmp(order, "False", 5) != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "the header's fortran_order is neither True nor False");
  }
  WEFT_TRY(parse_descriptor(descriptor, found));
  return parse_shape(shape, &found->type);
}

static float widen_half(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float value = exponent == 31 ? (fraction ? NAN : INFINITY)
                : exponent     ? ldexpf((float)(fraction + 1024), exponent - 25)
                               : ldexpf((float)fraction, -24);
  return bits >> 15 ? -value : value;
}

static void copy_element(const layout *found, const uint8_t *from, size_t stored_bytes, uint8_t *to) {
  for (size_t i = 0; i < stored_bytes; i++) to[i] = from[found->big_endian ? stored_bytes - 1 - i : i];
  if (found->half) {
    float value = widen_half((uint16_t)(to[0] | to[1] << 8));
    memcpy(to, &value, sizeof value);
  }
  if (found->type.dtype == WEFT_BOOL) *to = *to != 0;
}

// Where the element at a row-major index lies in column-major order.
static int64_t fortran_index(const weft_type *type, int64_t index) {
  int64_t stored = 0;
  for (int axis = type->rank - 1; axis >= 0; axis--) {
    stored = stored * type->shape[axis] + index % type->shape[axis];
    index /= type->shape[axis];
  }
  return stored;
}

static weft_status copy_data(const layout *found, const uint8_t *data, size_t size, pool *memory, weft_tensor *tensor) {
  size_t element_bytes = weft_dtype_bytes(found->type.dtype), stored_bytes = found->half ? 2 : element_bytes;
  int64_t count = weft_type_elements(&found->type);
  size_t needed = (size_t)count * stored_bytes;
  char text[WEFT_TYPE_TEXT_BYTES];
  if (size != needed) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s: %s needs %zu bytes of data, and the file has %zu",
                     size < needed ? "truncated" : "more than one array, or bytes after the array",
                     weft_type_text(&found->type, text), needed, size);
  }
  uint8_t *copy = pool_alloc(memory, (size_t)count, element_bytes);
  if (!copy) return WEFT_NO_MEMORY;
  *tensor = (weft_tensor){found->type, copy};
  if (!found->fortran_order && !found->big_endian && !found->half && found->type.dtype != WEFT_BOOL) {
    memcpy(copy, data, needed);
    return WEFT_OK;
  }
  for (int64_t i = 0; i < count; i++) {
    int64_t stored = found->fortran_order ? fortran_index(&found->type, i) : i;
    copy_element(found, data + stored * stored_bytes, stored_bytes, copy + i * element_bytes);
  }
  return WEFT_OK;
}

weft_status npy_parse(const uint8_t *bytes, size_t size, pool *memory, weft_tensor *tensor) {
  if (size == 0) return WEFT_FAIL(WEFT_BAD_INPUT, "the file is empty");
  if (memcmp(bytes, magic, size < MAGIC_BYTES ? size : MAGIC_BYTES) != 0) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "not a .npy or .npz file: write it with numpy.save");
  }
  int version = size > MAGIC_BYTES ? bytes[MAGIC_BYTES] : 1;
  if (version < 1 || version > 3) return WEFT_FAIL(WEFT_UNSUPPORTED, ".npy version %d is not 1, 2 or 3", version);
  size_t length_at = MAGIC_BYTES + 2, header_at = length_at + (version == 1 ? 2 : 4), length = 0;
  for (size_t at = header_at; at > length_at && size >= header_at; at--) length = length << 8 | bytes[at - 1];
  if (size < header_at || length > size - header_at) return WEFT_FAIL(WEFT_BAD_INPUT, "truncated in its header");
  if (length > HEADER_LIMIT) return WEFT_FAIL(WEFT_UNSUPPORTED, "the header is longer than %d bytes", HEADER_LIMIT);
  const char *header = pool_format(memory, "%.*s", (int)length, (const char *)bytes + header_at);
  if (!header) return WEFT_NO_MEMORY;
  layout found = {0};
  WEFT_TRY(parse_header(header, &found));
  return copy_data(&found, bytes + header_at + length, size - header_at - length, memory, tensor);
}

void npy_header(const weft_type *type, text_buffer *header) {
  size_t start = header->size, dictionary_at = start + MAGIC_BYTES + 4;
  text_append(header, magic, MAGIC_BYTES);
  text_append(header, "\1\0\0\0", 4);
  text_printf(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
              weft_dtype_bytes(type->dtype) == 1 ? '|' : '<', type_codes[type->dtype]);
  for (int i = 0; i < type->rank; i++) text_printf(header, "%s%" PRId64, i ? ", " : "", type->shape[i]);
  text_printf(header, "%s), }", type->rank == 1 ? "," : "");
  text_printf(header, "%*s\n", (int)(ALIGNMENT - 1 - (header->size - start) % ALIGNMENT), "");
  if (header->failed) return;
  header->bytes[dictionary_at - 2] = (char)((header->size - dictionary_at) & 0xff);
  header->bytes[dictionary_at - 1] = (char)((header->size - dictionary_at) >> 8);
}

weft_status npy_write(const char *path, const weft_tensor *tensor) {
  file_writer writer;
  WEFT_TRY(file_begin(path, &writer));
  text_buffer header = {0};
  npy_header(&tensor->type, &header);
  weft_status status = text_status(&header);
  fwrite(text_string(&header), 1, header.size, writer.stream);
  if (weft_type_bytes(&tensor->type)) fwrite(tensor->data, 1, weft_type_bytes(&tensor->type), writer.stream);
  text_free(&header);
  return file_finish(&writer, status);
}
