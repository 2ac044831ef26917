#include "sim/waves/bytes.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

uint8_t *bytes_extend(bytes *b, size_t size) {
  if (!b->data || b->size + size > b->room) {
    size_t room = 2 * (b->size + size) + 16;
    uint8_t *data = realloc(b->data, room);
    b->failed |= !data;
    if (!data) return NULL;
    b->data = data;
    b->room = room;
  }
  b->size += size;
  return b->data + b->size - size;
}

void bytes_append(bytes *b, const void *data, size_t size) {
  uint8_t *to = size ? bytes_extend(b, size) : NULL;
  if (to) memcpy(to, data, size);
}

void bytes_append_text(bytes *b, const char *text) { bytes_append(b, text, strlen(text)); }

void bytes_append_byte(bytes *b, uint8_t byte) { bytes_append(b, &byte, 1); }

void bytes_append_varint(bytes *b, uint64_t value) {
  for (; value >> 7; value >>= 7) bytes_append_byte(b, (uint8_t)value | 0x80);
  bytes_append_byte(b, (uint8_t)value);
}

void bytes_append_big_endian(bytes *b, uint64_t value) { bytes_append(b, &(uint64_t){htobe64(value)}, sizeof value); }

void bytes_free(bytes *b) {
  free(b->data);
  *b = (bytes){0};
}
