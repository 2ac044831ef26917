// A FlatBuffers reader that checks every access against the file's bounds.
// A bad offset sets `broken` and reads as absent, so a caller checks once after a group of reads.
#ifndef COMPILER_IMPORT_TFLITE_FLATBUFFER_H
#define COMPILER_IMPORT_TFLITE_FLATBUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const uint8_t *bytes;
  size_t size;
  bool broken;
} flat_file;

// `at` is 0 for an absent table, whose fields all have their defaults.
typedef struct {
  flat_file *file;
  size_t at;
} flat_table;

// All the elements lie inside the file. An absent vector is empty.
typedef struct {
  flat_file *file;
  size_t at, element_bytes;
  int count;
} flat_vector;

enum { FLAT_OFFSET_BYTES = 4 };

flat_table flat_root(flat_file *file);

// Fields are numbered from 0, in the schema's order. Integers are read as signed.
int64_t flat_integer(flat_table table, int field, size_t bytes, int64_t absent);
float flat_float(flat_table table, int field);
flat_table flat_child(flat_table table, int field);
flat_vector flat_list(flat_table table, int field, size_t element_bytes);

// An index outside the vector breaks the file.
int64_t flat_integer_at(flat_vector vector, int64_t index);
float flat_float_at(flat_vector vector, int64_t index);
flat_table flat_table_at(flat_vector vector, int64_t index);

bool flat_is_text(flat_vector bytes, const char *text);

// The number or bool under a key of the FlexBuffers map in these bytes, or `absent`.
double flex_number(flat_vector bytes, const char *key, double absent);

static inline const char *flat_bytes(flat_vector vector) { return (const char *)vector.file->bytes + vector.at; }

#endif
