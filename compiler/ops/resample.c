#include "compiler/ops/resample.h"

#include <math.h>
#include <stdlib.h>

// Such a constant is not the model's own, so it spends the allowance for folding and earns none.
static int tabulate(builder *b, const resampling *r, position_function *function, weft_type type, bool is_index) {
  if (r->size <= 0 || r->new_size <= 0) return BUILDER_FAIL(b, WEFT_BAD_INPUT, "axis %d is empty", r->axis);
  if (b->status != WEFT_OK || r->new_size > b->fold_bytes / (int64_t)weft_dtype_bytes(type.dtype))
    return BUILDER_FAIL(b, WEFT_UNSUPPORTED, "axis %d becomes too long", r->axis);
  int64_t left = b->fold_bytes - (int64_t)weft_type_bytes(&type);
  void *values = malloc(weft_type_bytes(&type));
  if (!values) return BUILDER_FAIL(b, WEFT_NO_MEMORY, "out of host memory for the positions of axis %d", r->axis);
  for (int64_t at = 0; at < r->new_size; at++) {
    double value = is_index ? fmax(fmin(function(r, at), (double)r->size - 1), 0) : function(r, at);
    array_store(type.dtype, values, at, array_convert(WEFT_FLOAT64, type.dtype, (array_cell){.real = value}));
  }
  int constant = builder_constant(b, type, values);
  free(values);
  b->fold_bytes = left;
  return constant;
}

int builder_positions(builder *b, const resampling *r, position_function *function, weft_dtype dtype) {
  return tabulate(b, r, function, (weft_type){dtype, 1, {r->new_size}}, false);
}

int builder_resample(builder *b, int x, const resampling *r, position_function *source) {
  return builder_gather(b, x, r->axis, tabulate(b, r, source, (weft_type){WEFT_INT32, 1, {r->new_size}}, true));
}

static double repeated_source(const resampling *r, int64_t at) { return (double)(at % r->size); }

int builder_tile(builder *b, int x, int axis, int64_t times) {
  if (times > INT32_MAX) return BUILDER_FAIL(b, WEFT_UNSUPPORTED, "axis %d becomes too long", axis);
  int64_t size = builder_type(b, x).shape[axis];
  return times == 1 ? x : builder_resample(b, x, &(resampling){axis, size, .new_size = size * times}, repeated_source);
}

static double mirrored_source(const resampling *r, int64_t at) {
  int64_t edge = *(const bool *)r->context;
  at -= r->before;
  return (double)(at < 0 ? -at - edge : at < r->size ? at : 2 * (r->size - 1) - at + edge);
}

int builder_mirror(builder *b, int x, int axis, int64_t before, int64_t after, bool symmetric) {
  int64_t size = builder_type(b, x).shape[axis];
  if (before < 0 || after < 0 || before > size || after > size)
    return BUILDER_FAIL(b, WEFT_BAD_INPUT, "axis %d is too short to mirror", axis);
  resampling r = {axis, size, before + size + after, before, .context = &symmetric};
  return before || after ? builder_resample(b, x, &r, mirrored_source) : x;
}
