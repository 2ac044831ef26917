#include "driver/litert/flat_writer.h"

#include <stdlib.h>
#include <string.h>

enum { WORD = 4, HALF = 2 };

// Appends zeros, up to the end of a word, and returns their position.
static size_t extend(flat_writer *w, size_t size) {
  size_t at = w->size, end = at + (size + WORD - 1) / WORD * WORD;
  if (!w->failed && end > w->capacity) {
    uint8_t *grown = end <= INT32_MAX ? realloc(w->bytes, 2 * end) : NULL;
    if (grown) w->bytes = grown, w->capacity = 2 * end;
    w->failed = !grown;
  }
  if (!w->failed) memset(w->bytes + at, 0, (w->size = end) - at);
  return at;
}

void flat_put(flat_writer *w, size_t at, const void *bytes, size_t size) {
  if (!w->failed && bytes && size) memcpy(w->bytes + at, bytes, size);
}

static void put_word(flat_writer *w, size_t at, int32_t value) { flat_put(w, at, &value, WORD); }
static void put_half(flat_writer *w, size_t at, int value) { flat_put(w, at, &(uint16_t){(uint16_t)value}, HALF); }

// Its list of fields follows it. The offset at `from` is made to point at it.
static size_t append_table(flat_writer *w, size_t from, int field_count) {
  int table_bytes = WORD * (1 + field_count), list_bytes = HALF * (2 + field_count);
  size_t table = extend(w, (size_t)table_bytes), fields = extend(w, (size_t)list_bytes);
  put_word(w, from, (int32_t)(table - from));
  put_word(w, table, -table_bytes);
  put_half(w, fields, list_bytes), put_half(w, fields + HALF, table_bytes);
  return table;
}

// Marks the field as present, and returns its position.
static size_t open_field(flat_writer *w, size_t table, int field) {
  int32_t back = 0;
  if (!w->failed) memcpy(&back, w->bytes + table, WORD);
  put_half(w, table - back + HALF * (2 + field), WORD * (1 + field));
  return table + WORD * (1 + field);
}

size_t flat_start(flat_writer *w, const char identifier[4], int field_count) {
  size_t root = extend(w, 2 * WORD);
  flat_put(w, root + WORD, identifier, WORD);
  return append_table(w, root, field_count);
}

void flat_set(flat_writer *w, size_t table, int field, int32_t value) {
  put_word(w, open_field(w, table, field), value);
}

size_t flat_set_table(flat_writer *w, size_t table, int field, int field_count) {
  return append_table(w, open_field(w, table, field), field_count);
}

size_t flat_set_vector(flat_writer *w, size_t table, int field, const void *items, size_t count, size_t item_bytes) {
  size_t from = open_field(w, table, field), vector = extend(w, WORD + count * item_bytes + 1);
  put_word(w, from, (int32_t)(vector - from));
  put_word(w, vector, (int32_t)count);
  flat_put(w, vector + WORD, items, count * item_bytes);
  return vector + WORD;
}

size_t flat_set_list(flat_writer *w, size_t table, int field, int count) {
  return flat_set_vector(w, table, field, NULL, (size_t)count, WORD);
}

size_t flat_add_table(flat_writer *w, size_t list, int index, int field_count) {
  return append_table(w, list + WORD * index, field_count);
}
