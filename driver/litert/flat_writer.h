// Writes FlatBuffers from the root down, for the importer alone: each field takes a word, and only words are aligned.
#ifndef DRIVER_LITERT_FLAT_WRITER_H
#define DRIVER_LITERT_FLAT_WRITER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Starts zeroed, and the caller frees `bytes`. Running out of memory is remembered, so check `failed` once at the end.
// Tables and lists are known by their positions.
typedef struct {
  uint8_t *bytes;
  size_t size, capacity;
  bool failed;
} flat_writer;

size_t flat_start(flat_writer *w, const char identifier[4], int field_count);

void flat_set(flat_writer *w, size_t table, int field, int32_t value);
size_t flat_set_table(flat_writer *w, size_t table, int field, int field_count);

// Returns the position of the elements, which are zeros if `items` is NULL. Bytes also serve as a string.
size_t flat_set_vector(flat_writer *w, size_t table, int field, const void *items, size_t count, size_t item_bytes);
void flat_put(flat_writer *w, size_t at, const void *bytes, size_t size);

// A vector of tables, and then each of them.
size_t flat_set_list(flat_writer *w, size_t table, int field, int count);
size_t flat_add_table(flat_writer *w, size_t list, int index, int field_count);

#endif
