// Allocations that are freed together.
#ifndef DRIVER_BASE_HOSTED_POOL_H
#define DRIVER_BASE_HOSTED_POOL_H

#include <stddef.h>

#include "weft_status.h"

// A zeroed pool is empty. Every function that allocates returns NULL, with the error set, when memory runs out.
typedef struct {
  struct pool_block *blocks;
} pool;

void *pool_alloc(pool *owner, size_t count, size_t size);  // zeroed
void *pool_copy(pool *owner, const void *bytes, size_t size);
char *pool_format(pool *owner, const char *format, ...) WEFT_PRINTF(2);

// Returns `items`, or a larger copy, with room for one more. The array must have grown by this call alone, from NULL.
void *pool_grow(pool *owner, void *items, size_t count, size_t size);

void pool_free(pool *owner);

#endif
