#include "driver/base/digits.h"
#include "weft_tensor.h"

static const struct {
  const char *name;
  size_t bytes;
} dtypes[WEFT_DTYPE_COUNT] = {
    [WEFT_INT8] = {"int8", 1},       [WEFT_UINT8] = {"uint8", 1},   [WEFT_INT16] = {"int16", 2},
    [WEFT_UINT16] = {"uint16", 2},   [WEFT_INT32] = {"int32", 4},   [WEFT_UINT32] = {"uint32", 4},
    [WEFT_INT64] = {"int64", 8},     [WEFT_UINT64] = {"uint64", 8}, [WEFT_FLOAT32] = {"float32", 4},
    [WEFT_FLOAT64] = {"float64", 8}, [WEFT_BOOL] = {"bool", 1},
};

static bool is_known(weft_dtype dtype) { return (unsigned)dtype < WEFT_DTYPE_COUNT; }

const char *weft_dtype_name(weft_dtype dtype) { return is_known(dtype) ? dtypes[dtype].name : "unknown"; }

size_t weft_dtype_bytes(weft_dtype dtype) { return is_known(dtype) ? dtypes[dtype].bytes : 0; }

weft_status weft_type_check(const weft_type *type) {
  if (!is_known(type->dtype)) return WEFT_FAIL(WEFT_BAD_INPUT, "unknown dtype %d", (int)type->dtype);
  if (type->rank < 0) return WEFT_FAIL(WEFT_BAD_INPUT, "negative rank %d", type->rank);
  if (type->rank > WEFT_MAX_RANK) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "rank %d is past the limit of %d", type->rank, WEFT_MAX_RANK);
  }
  // Empty axes count as 1, so that every product of some of the extents is in range too.
  char text[WEFT_TYPE_TEXT_BYTES];
  int32_t room = INT32_MAX / (int32_t)dtypes[type->dtype].bytes;
  for (int axis = 0; axis < type->rank; axis++) {
    int64_t extent = type->shape[axis];
    if (extent < 0) return WEFT_FAIL(WEFT_BAD_INPUT, "%s has a negative extent", weft_type_text(type, text));
    if (extent > room) return WEFT_FAIL(WEFT_UNSUPPORTED, "%s is past the limit of 2 GiB", weft_type_text(type, text));
    if (extent > 0) room /= (int32_t)extent;
  }
  return WEFT_OK;
}

int64_t weft_type_elements(const weft_type *type) {
  int64_t elements = 1;
  for (int axis = 0; axis < type->rank; axis++) elements *= type->shape[axis];
  return elements;
}

size_t weft_type_bytes(const weft_type *type) {
  return (size_t)weft_type_elements(type) * weft_dtype_bytes(type->dtype);
}

bool weft_type_equal(const weft_type *a, const weft_type *b) {
  if (a->dtype != b->dtype || a->rank != b->rank) return false;
  for (int axis = 0; axis < a->rank; axis++) {
    if (a->shape[axis] != b->shape[axis]) return false;
  }
  return true;
}

static char *append(char *end, const char *text) {
  while ((*end = *text++)) end++;
  return end;
}

const char *weft_type_text(const weft_type *type, char text[WEFT_TYPE_TEXT_BYTES]) {
  char room[DIGITS_BYTES], *end = append(append(text, weft_dtype_name(type->dtype)), " of shape (");
  for (int axis = 0; axis < type->rank && axis < WEFT_MAX_RANK; axis++) {
    end = append(append(end, axis ? ", " : ""), digits_of_signed(type->shape[axis], room));
  }
  append(end, ")");
  return text;
}
