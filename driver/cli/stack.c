#include "driver/cli/stack.h"

#include <string.h>

#include "driver/base/kernels/cell.h"

weft_status stack_allocate(const weft_type *type, int64_t samples, stack *s) {
  *s = (stack){*type, samples, pool_alloc(&cli_memory, (size_t)samples, weft_type_bytes(type))};
  return s->data ? WEFT_OK : WEFT_NO_MEMORY;
}

void *stack_sample(const stack *s, int64_t sample) {
  return s->data + (s->samples == 1 ? 0 : (size_t)sample * weft_type_bytes(&s->type));
}

weft_tensor stack_tensor(const stack *s) {
  weft_tensor tensor = {s->type, s->data};
  if (s->type.rank == 0 && s->samples != 1) tensor.type = (weft_type){s->type.dtype, 1, {1}};
  tensor.type.shape[0] *= s->samples;
  return tensor;
}

double element_as_real(const weft_tensor *array, int64_t index) {
  weft_dtype dtype = array->type.dtype;
  return array_convert(dtype, WEFT_FLOAT64, array_load(dtype, array->data, index)).real;
}

// The axes from `first` on that are not of length 1.
static weft_type squeezed(const weft_type *type, int first) {
  weft_type result = {0};
  for (int i = first; i < type->rank; i++) {
    if (type->shape[i] != 1) result.shape[result.rank++] = type->shape[i];
  }
  return result;
}

static bool same_axes(const weft_type *a, int first_of_a, const weft_type *b, int first_of_b) {
  weft_type x = squeezed(a, first_of_a), y = squeezed(b, first_of_b);
  return weft_type_equal(&x, &y);
}

// 0 if the shape is not that of any number of samples.
static int64_t count_samples(const weft_type *type, const weft_type *given) {
  if (same_axes(type, 0, given, 0)) return 1;
  if (given->rank == 0) return 0;
  if (same_axes(type, 0, given, 1)) return given->shape[0];
  bool whole_batches = type->rank && type->shape[0] && given->shape[0] % type->shape[0] == 0;
  return whole_batches && same_axes(type, 1, given, 1) ? given->shape[0] / type->shape[0] : 0;
}

// Whether the array would fit with the axis at `from` of its last three moved to `to`.
static bool fits_with_axis_moved(const weft_type *type, weft_type given, int from, int to) {
  if (given.rank < 3) return false;
  int64_t *last = given.shape + given.rank - 3, moved = last[from];
  memmove(last + (to < from), last + (to > from), 2 * sizeof *last);
  last[to] = moved;
  return count_samples(type, &given) != 0;
}

static const char *shape_advice(const weft_type *type, const weft_type *given) {
  if (given->rank && given->shape[0] == 0) return "; the array has no samples";
  if (fits_with_axis_moved(type, *given, 0, 2)) {
    return "; the array looks like NCHW, but the model has NHWC: use numpy.moveaxis(x, -3, -1)";
  }
  if (fits_with_axis_moved(type, *given, 2, 0)) {
    return "; the array looks like NHWC, but the model has NCHW: use numpy.moveaxis(x, -1, -3)";
  }
  return type->rank && given->rank && same_axes(type, 1, given, 1) ? "; axis 0 is not a whole number of batches" : "";
}

static weft_status narrow_to_float32(const weft_tensor *array, stack *s) {
  WEFT_TRY(stack_allocate(&s->type, s->samples, s));
  int64_t count = weft_type_elements(&array->type);
  for (int64_t i = 0; i < count; i++) ((float *)s->data)[i] = (float)((const double *)array->data)[i];
  return WEFT_OK;
}

weft_status stack_from_array(const weft_type *type, const weft_tensor *array, stack *s) {
  *s = (stack){*type, count_samples(type, &array->type), array->data};
  if (s->samples && array->type.dtype == type->dtype) return WEFT_OK;
  if (s->samples && array->type.dtype == WEFT_FLOAT64 && type->dtype == WEFT_FLOAT32) {
    return narrow_to_float32(array, s);
  }
  char expected[WEFT_TYPE_TEXT_BYTES], got[WEFT_TYPE_TEXT_BYTES];
  return WEFT_FAIL(WEFT_BAD_INPUT, "expected %s, got %s%s", weft_type_text(type, expected),
                   weft_type_text(&array->type, got), s->samples ? "" : shape_advice(type, &array->type));
}
