#include "compiler/import/tflite/flatbuffer.h"

#include <string.h>

static bool holds(flat_file *file, size_t at, size_t bytes) {
  if (at <= file->size && bytes <= file->size - at) return true;
  file->broken = true;
  return false;
}

static uint64_t read_unsigned(flat_file *file, size_t at, size_t bytes) {
  uint64_t value = 0;
  if (!holds(file, at, bytes)) return 0;
  for (size_t i = 0; i < bytes; i++) value |= (uint64_t)file->bytes[at + i] << 8 * i;
  return value;
}

static int64_t read_signed(flat_file *file, size_t at, size_t bytes) {
  uint64_t sign = UINT64_C(1) << (8 * bytes - 1);
  return (int64_t)((read_unsigned(file, at, bytes) ^ sign) - sign);
}

static float as_float(int64_t integer) {
  uint32_t bits = (uint32_t)integer;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// Tables and vectors both start with four bytes.
static size_t follow(flat_file *file, size_t at) {
  size_t target = at + read_unsigned(file, at, FLAT_OFFSET_BYTES);
  return holds(file, target, FLAT_OFFSET_BYTES) ? target : 0;
}

// Where a field lies, or 0. A table starts with the distance back to its vtable, which holds its own size, the table's
// size, and then each field's offset.
static size_t locate(flat_table table, int field) {
  if (!table.at) return 0;
  size_t vtable = table.at - (size_t)read_signed(table.file, table.at, FLAT_OFFSET_BYTES), entry = 4 + 2 * field;
  if (entry + 2 > read_unsigned(table.file, vtable, 2)) return 0;
  size_t offset = read_unsigned(table.file, vtable + entry, 2);
  return offset ? table.at + offset : 0;
}

flat_table flat_root(flat_file *file) { return (flat_table){file, follow(file, 0)}; }

int64_t flat_integer(flat_table table, int field, size_t bytes, int64_t absent) {
  size_t at = locate(table, field);
  return at ? read_signed(table.file, at, bytes) : absent;
}

float flat_float(flat_table table, int field) { return as_float(flat_integer(table, field, sizeof(float), 0)); }

flat_table flat_child(flat_table table, int field) {
  size_t at = locate(table, field);
  return (flat_table){table.file, at ? follow(table.file, at) : 0};
}

flat_vector flat_list(flat_table table, int field, size_t element_bytes) {
  flat_vector vector = {.file = table.file, .element_bytes = element_bytes};
  size_t at = flat_child(table, field).at;
  if (!at) return vector;
  uint64_t count = read_unsigned(table.file, at, FLAT_OFFSET_BYTES);
  if (count > INT32_MAX) table.file->broken = true;
  if (count <= INT32_MAX && holds(table.file, at + FLAT_OFFSET_BYTES, count * element_bytes)) {
    vector.at = at + FLAT_OFFSET_BYTES;
    vector.count = (int)count;
  }
  return vector;
}

static size_t element(flat_vector vector, int64_t index) {
  if (index >= 0 && index < vector.count) return vector.at + index * vector.element_bytes;
  vector.file->broken = true;
  return 0;
}

int64_t flat_integer_at(flat_vector vector, int64_t index) {
  size_t at = element(vector, index);
  return at ? read_signed(vector.file, at, vector.element_bytes) : 0;
}

float flat_float_at(flat_vector vector, int64_t index) { return as_float(flat_integer_at(vector, index)); }

flat_table flat_table_at(flat_vector vector, int64_t index) {
  size_t at = element(vector, index);
  return (flat_table){vector.file, at ? follow(vector.file, at) : 0};
}

bool flat_is_text(flat_vector bytes, const char *text) {
  return (size_t)bytes.count == strlen(text) && memcmp(flat_bytes(bytes), text, bytes.count) == 0;
}

enum { FLEX_INT = 1, FLEX_UINT, FLEX_FLOAT, FLEX_MAP = 9, FLEX_BOOL = 26 };

static bool is_width(uint64_t bytes) { return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8; }

// FlexBuffers' offsets point backwards.
static size_t follow_back(flat_file *file, size_t at, size_t width) { return at - read_unsigned(file, at, width); }

static double flex_value(flat_file *file, size_t at, size_t width, uint64_t type, double absent) {
  uint64_t bits = read_unsigned(file, at, width);
  double wide;
  memcpy(&wide, &bits, sizeof wide);
  if (type == FLEX_FLOAT) return width == sizeof wide ? wide : as_float((int64_t)bits);
  if (type == FLEX_INT) return (double)read_signed(file, at, width);
  return type == FLEX_UINT || type == FLEX_BOOL ? (double)bits : absent;
}

// The bytes end with the root, its type and its width. Before a map's values stand the place and width of its keys, and
// their count; after them their types.
double flex_number(flat_vector bytes, const char *key, double absent) {
  flat_file file = {(const uint8_t *)flat_bytes(bytes), bytes.count, false};
  size_t root_width = read_unsigned(&file, file.size - 1, 1), type = read_unsigned(&file, file.size - 2, 1);
  if (!is_width(root_width) || type >> 2 != FLEX_MAP) return absent;
  size_t map = follow_back(&file, file.size - 2 - root_width, root_width), width = 1U << (type & 3);
  size_t keys = follow_back(&file, map - 3 * width, width), key_width = read_unsigned(&file, map - 2 * width, width);
  size_t count = read_unsigned(&file, map - width, width);
  for (size_t i = 0; i < count && is_width(key_width) && !file.broken; i++) {
    size_t text = follow_back(&file, keys + i * key_width, key_width);
    if (text >= file.size || file.size - text <= strlen(key) || memcmp(file.bytes + text, key, strlen(key) + 1) != 0)
      continue;
    double value =
        flex_value(&file, map + i * width, width, read_unsigned(&file, map + count * width + i, 1) >> 2, absent);
    return file.broken ? absent : value;
  }
  return absent;
}
