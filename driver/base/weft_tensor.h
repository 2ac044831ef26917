// Tensor types and tensors in host memory.
#ifndef WEFT_TENSOR_H
#define WEFT_TENSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft_status.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  WEFT_INT8,
  WEFT_UINT8,
  WEFT_INT16,
  WEFT_UINT16,
  WEFT_INT32,
  WEFT_UINT32,
  WEFT_INT64,
  WEFT_UINT64,
  WEFT_FLOAT32,
  WEFT_FLOAT64,
  WEFT_BOOL,
  WEFT_DTYPE_COUNT,
} weft_dtype;

enum { WEFT_MAX_RANK = 8, WEFT_TYPE_TEXT_BYTES = 224 };

typedef struct {
  weft_dtype dtype;
  int rank;
  int64_t shape[WEFT_MAX_RANK];
} weft_type;

// Dense, row-major and in the host's byte order. The tensor does not own `data`.
typedef struct {
  weft_type type;
  void *data;
} weft_tensor;

const char *weft_dtype_name(weft_dtype dtype);  // as NumPy spells it
size_t weft_dtype_bytes(weft_dtype dtype);

// Refuses an unknown dtype, a bad rank, a negative extent, and a size past 2 GiB. The functions below assume it passed.
WEFT_CHECKED weft_status weft_type_check(const weft_type *type);
int64_t weft_type_elements(const weft_type *type);
size_t weft_type_bytes(const weft_type *type);
bool weft_type_equal(const weft_type *a, const weft_type *b);

// Writes "int32 of shape (64, 3)" and returns `text`.
const char *weft_type_text(const weft_type *type, char text[WEFT_TYPE_TEXT_BYTES]);

#ifdef __cplusplus
}
#endif
#endif
