// A growing string of bytes, in the encodings that wave files use.
#ifndef SIM_WAVES_BYTES_H
#define SIM_WAVES_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Zeroed, it is empty. Running out of memory is remembered in `failed`, so append freely and look once.
typedef struct {
  uint8_t *data;
  size_t size, room;
  bool failed;
} bytes;

// Appends `size` bytes for the caller to fill. NULL without memory.
uint8_t *bytes_extend(bytes *b, size_t size);

void bytes_append(bytes *b, const void *data, size_t size);
void bytes_append_text(bytes *b, const char *text);
void bytes_append_byte(bytes *b, uint8_t byte);
void bytes_append_varint(bytes *b, uint64_t value);
void bytes_append_big_endian(bytes *b, uint64_t value);
void bytes_free(bytes *b);

#endif
