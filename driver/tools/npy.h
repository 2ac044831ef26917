// NumPy's .npy and .npz files.
#ifndef DRIVER_TOOLS_NPY_H
#define DRIVER_TOOLS_NPY_H

#include "driver/base/hosted/pool.h"
#include "driver/base/hosted/text.h"
#include "weft_tensor.h"

// Reads versions 1 to 3, either byte order and Fortran order; float16 becomes float32. The data is copied to `memory`.
WEFT_CHECKED weft_status npy_parse(const uint8_t *bytes, size_t size, pool *memory, weft_tensor *tensor);

// Appends the bytes of a .npy file that come before its data.
void npy_header(const weft_type *type, text_buffer *header);

WEFT_CHECKED weft_status npy_write(const char *path, const weft_tensor *tensor);

typedef struct {
  const char *name;  // without ".npy"; "" for a plain .npy file
  weft_tensor tensor;
} npz_entry;

// These tell .npz, compressed or not, from .npy by content; a .npy file gives one entry.
WEFT_CHECKED weft_status npz_parse(const uint8_t *bytes, size_t size, pool *memory, npz_entry **entries, int *count);
WEFT_CHECKED weft_status npz_read(const char *path, pool *memory, npz_entry **entries, int *count);
WEFT_CHECKED weft_status npz_write(const char *path, const npz_entry *entries, int count);

// A .npy file, or a .npz file of one array.
WEFT_CHECKED weft_status npy_read(const char *path, pool *memory, weft_tensor *tensor);

#endif
