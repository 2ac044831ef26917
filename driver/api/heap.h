// Keeps track of which device addresses are allocated. It never touches the memory itself.
#ifndef DRIVER_API_HEAP_H
#define DRIVER_API_HEAP_H

#include "weft_device.h"

typedef struct {
  weft_address address;
  uint32_t bytes;  // as asked for
  bool is_code;
} heap_block;

// Set `base` and `capacity`, and zero the rest.
typedef struct {
  uint64_t base, capacity, allocated;
  heap_block *blocks;  // in order of address
  size_t count, room;
} heap;

WEFT_CHECKED weft_status heap_allocate(heap *h, size_t bytes, bool is_code, weft_address *address);

// The block that starts at or last before `address`, or NULL. Valid until the heap changes.
const heap_block *heap_find(const heap *h, weft_address address);

// The bytes that a block keeps from others: its own, filled out to the alignment.
uint64_t heap_extent(const heap_block *block);

void heap_release(heap *h, const heap_block *block);
void heap_destroy(heap *h);

#endif
