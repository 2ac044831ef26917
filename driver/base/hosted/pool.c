#include "driver/base/hosted/pool.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// One block for each allocation, so that the sanitisers see every overrun.
struct pool_block {
  struct pool_block *next;
  max_align_t bytes[];
};

void *pool_alloc(pool *owner, size_t count, size_t size) {
  struct pool_block *block = NULL;
  if (size == 0 || count <= (PTRDIFF_MAX - sizeof *block) / size) block = calloc(1, sizeof *block + count * size);
  if (!block) {
    weft_set_error("out of host memory for %zu items of %zu bytes", count, size);
    return NULL;
  }
  block->next = owner->blocks;
  owner->blocks = block;
  return block->bytes;
}

void *pool_copy(pool *owner, const void *bytes, size_t size) {
  void *copy = pool_alloc(owner, size, 1);
  if (copy && size) memcpy(copy, bytes, size);
  return copy;
}

char *pool_format(pool *owner, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  char *text = pool_alloc(owner, (size_t)(length < 0 ? 0 : length) + 1, 1);
  if (!text || length < 0) return text;
  va_start(arguments, format);
  vsnprintf(text, (size_t)length + 1, format, arguments);
  va_end(arguments);
  return text;
}

void *pool_grow(pool *owner, void *items, size_t count, size_t size) {
  // The capacity is implied: it doubles whenever the count reaches a power of two.
  if ((count & (count - 1)) != 0) return items;
  void *larger = pool_alloc(owner, count ? 2 * count : 1, size);
  if (larger && count) memcpy(larger, items, count * size);
  return larger;
}

void pool_free(pool *owner) {
  while (owner->blocks) {
    struct pool_block *block = owner->blocks;
    owner->blocks = block->next;
    free(block);
  }
}
