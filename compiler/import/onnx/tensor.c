// A TensorProto's values, from raw bytes, typed fields or an external file.
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler/import/import.h"
#include "compiler/import/onnx/file.h"
#include "driver/base/hosted/file_claims.h"

weft_status onnx_dtype(int64_t code, weft_dtype *dtype) {
  const char *name = onnx_type_name(code);
  OP_SUPPORTS(name, "data type %lld is newer than Weft", (long long)code);
  OP_SUPPORTS(import_find_dtype(name, dtype), "%s is not supported", name);
  return WEFT_OK;
}

static const char *external_entry(const Onnx__TensorProto *proto, const char *key) {
  for (size_t i = 0; i < proto->n_external_data; i++)
    if (strcmp(onnx_text(proto->external_data[i]->key), key) == 0) return onnx_text(proto->external_data[i]->value);
  return NULL;
}

// Leaves `*number` alone if the entry is absent.
static weft_status external_number(const Onnx__TensorProto *proto, const char *key, uint64_t *number) {
  const char *text = external_entry(proto, key);
  if (!text) return WEFT_OK;
  size_t digits = strspn(text, "0123456789");
  if (digits == 0 || digits > 18 || text[digits])
    return WEFT_FAIL(WEFT_BAD_INPUT, "its %s \"%s\" is not a number of bytes", key, text);
  *number = strtoull(text, NULL, 10);
  return WEFT_OK;
}

static bool lies_under(const char *file, const char *folder) {
  size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
  return strncmp(file, folder, length) == 0 && file[length] == '/';
}

static bool climbs(const char *location) {
  for (const char *dots = location; (dots = strstr(dots, "..")); dots += 2)
    if ((dots == location || dots[-1] == '/') && (dots[2] == '/' || !dots[2])) return true;
  return false;
}

// Links are followed before the check, so neither ".." nor a link leads out. If the model is itself a link, as in a
// model hub's cache, a link to its data may also lead to the folder where the model really lies.
static weft_status resolve_location(const char *model, const char *location, char resolved[PATH_MAX]) {
  char folder[PATH_MAX], joined[PATH_MAX], real_model[PATH_MAX];
  snprintf(joined, sizeof joined, "%s", model);
  if (!realpath(dirname(joined), folder) || !realpath(model, real_model))
    return WEFT_FAIL(WEFT_IO, "%s", strerror(errno));
  if (snprintf(joined, sizeof joined, "%s/%s", folder, location) >= (int)sizeof joined)
    return WEFT_FAIL(WEFT_BAD_INPUT, "the path is too long");
  if (location[0] != '/') {
    if (!realpath(joined, resolved)) return WEFT_FAIL(WEFT_IO, "%s", strerror(errno));
    if (lies_under(resolved, folder) || (!climbs(location) && lies_under(resolved, dirname(real_model))))
      return WEFT_OK;
  }
  return WEFT_FAIL(WEFT_BAD_INPUT, "it must be a relative path to a file inside the model's folder");
}

static weft_status allocate(weft_tensor *tensor) {
  tensor->data = malloc(weft_type_bytes(&tensor->type) + 1);
  return tensor->data ? WEFT_OK : WEFT_OUT_OF_MEMORY();
}

static weft_status read_range(int file, uint64_t offset, weft_tensor *tensor) {
  size_t size = weft_type_bytes(&tensor->type);
  struct stat about;
  if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode)) return WEFT_FAIL(WEFT_BAD_INPUT, "not a regular file");
  if (offset + size > (uint64_t)about.st_size)
    return WEFT_FAIL(WEFT_BAD_INPUT, "it has %lld bytes, too few for %zu at offset %llu", (long long)about.st_size,
                     size, (unsigned long long)offset);
  WEFT_TRY(allocate(tensor));
  for (size_t done = 0; done < size;) {
    ssize_t got = pread(file, (char *)tensor->data + done, size - done, (off_t)(offset + done));
    if (got <= 0) return WEFT_FAIL(WEFT_IO, "%s", got ? strerror(errno) : "it ends early");
    done += got;
  }
  return WEFT_OK;
}

static weft_status read_external(const Onnx__TensorProto *proto, const char *model, const char *location,
                                 weft_tensor *tensor) {
  if (!model) return WEFT_FAIL(WEFT_UNSUPPORTED, "a model given as bytes has no folder to find it in");
  uint64_t offset = 0, size = weft_type_bytes(&tensor->type), length = size;
  WEFT_TRY(external_number(proto, "offset", &offset));
  WEFT_TRY(external_number(proto, "length", &length));
  if (length != size && length != 0)
    return WEFT_FAIL(WEFT_BAD_INPUT, "its length is %llu, but the shape needs %llu bytes", (unsigned long long)length,
                     (unsigned long long)size);
  char path[PATH_MAX];
  WEFT_TRY(resolve_location(model, location, path));
  WEFT_TRY(file_claim_input(path));
  int file = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);  // a pipe must not block
  if (file < 0) return WEFT_FAIL(WEFT_IO, "%s", strerror(errno));
  weft_status status = read_range(file, offset, tensor);
  close(file);
  return status;
}

typedef struct {
  const void *items;
  size_t count, stride;
} typed_field;

static typed_field field_of(const Onnx__TensorProto *proto, weft_dtype dtype) {
  switch (dtype) {
    case WEFT_FLOAT32: return (typed_field){proto->float_data, proto->n_float_data, 4};
    case WEFT_FLOAT64: return (typed_field){proto->double_data, proto->n_double_data, 8};
    case WEFT_INT64: return (typed_field){proto->int64_data, proto->n_int64_data, 8};
    case WEFT_UINT32:
    case WEFT_UINT64: return (typed_field){proto->uint64_data, proto->n_uint64_data, 8};
    default: return (typed_field){proto->int32_data, proto->n_int32_data, 4};
  }
}

static weft_status read_inline(const Onnx__TensorProto *proto, weft_tensor *tensor) {
  size_t size = weft_type_bytes(&tensor->type), width = weft_dtype_bytes(tensor->type.dtype);
  typed_field field = field_of(proto, tensor->type.dtype);
  size_t given = proto->has_raw_data ? proto->raw_data.len : field.count * width;
  if (given != size) return WEFT_FAIL(WEFT_BAD_INPUT, "it has %zu bytes of data, but its shape needs %zu", given, size);
  WEFT_TRY(allocate(tensor));
  if (proto->has_raw_data && size) memcpy(tensor->data, proto->raw_data.data, size);
  // A narrow value is the first bytes of its wider field, on the little-endian hosts that raw data needs anyway.
  for (size_t i = 0; !proto->has_raw_data && i < field.count; i++)
    memcpy((char *)tensor->data + i * width, (const char *)field.items + i * field.stride, width);
  return WEFT_OK;
}

static weft_status read_values(const Onnx__TensorProto *proto, const char *model, weft_tensor *tensor) {
  if (proto->data_location != ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL) return read_inline(proto, tensor);
  const char *location = onnx_text(external_entry(proto, "location"));
  return weft_error_at(read_external(proto, model, location, tensor), "external data \"%s\"", location);
}

static weft_status widen_float16(weft_tensor *tensor) {
  uint16_t *halves = tensor->data;
  tensor->type.dtype = WEFT_FLOAT32;
  WEFT_TRY(weft_type_check(&tensor->type));
  weft_status status = allocate(tensor);
  for (int64_t i = 0; status == WEFT_OK && i < weft_type_elements(&tensor->type); i++)
    ((float *)tensor->data)[i] = import_widen_half(halves[i]);
  free(halves);
  return status;
}

weft_status onnx_read_tensor(const Onnx__TensorProto *proto, const char *model, weft_tensor *tensor) {
  bool half = proto->data_type == ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT16;
  *tensor = (weft_tensor){.type.dtype = WEFT_UINT16};
  if (!half) WEFT_TRY(onnx_dtype(proto->data_type, &tensor->type.dtype));
  if (proto->n_dims > WEFT_MAX_RANK) return WEFT_FAIL(WEFT_UNSUPPORTED, "more than %d axes", WEFT_MAX_RANK);
  for (size_t i = 0; i < proto->n_dims; i++) tensor->type.shape[tensor->type.rank++] = proto->dims[i];
  WEFT_TRY(weft_type_check(&tensor->type));
  weft_status status = read_values(proto, model, tensor);
  if (status == WEFT_OK && half) status = widen_float16(tensor);
  if (status != WEFT_OK) {
    free(tensor->data);
    tensor->data = NULL;
    return status;
  }
  uint8_t *flags = tensor->data;
  for (size_t i = 0; tensor->type.dtype == WEFT_BOOL && i < weft_type_bytes(&tensor->type); i++) flags[i] = !!flags[i];
  return WEFT_OK;
}
