#include "driver/api/heap.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// Nothing lies in the first page, so that an address that was never set is caught.
enum { ALIGNMENT = WEFT_ALIGNMENT, FIRST_ADDRESS = 4096 };

static uint64_t extent_of(uint64_t bytes) {
  return bytes ? (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
}

uint64_t heap_extent(const heap_block *block) { return extent_of(block->bytes); }

static weft_status grow(heap *h) {
  if (h->count < h->room) return WEFT_OK;
  size_t room = h->room ? 2 * h->room : 16;
  heap_block *blocks = realloc(h->blocks, room * sizeof *blocks);
  if (!blocks) return WEFT_OUT_OF_MEMORY();
  h->blocks = blocks;
  h->room = room;
  return WEFT_OK;
}

weft_status heap_allocate(heap *h, size_t bytes, bool is_code, weft_address *address) {
  uint64_t start = h->base > FIRST_ADDRESS ? h->base : FIRST_ADDRESS, extent = extent_of(bytes);
  size_t at = 0;
  for (; at < h->count && h->blocks[at].address - start < extent; at++) {
    start = h->blocks[at].address + heap_extent(&h->blocks[at]);
  }
  if (bytes > h->capacity || start + extent > h->base + h->capacity) {
    return WEFT_FAIL(WEFT_NO_MEMORY,
                     "out of device memory: no room for %zu bytes, with %" PRIu64 " of %" PRIu64 " in use", bytes,
                     h->allocated, h->capacity);
  }
  WEFT_TRY(grow(h));
  memmove(h->blocks + at + 1, h->blocks + at, (h->count++ - at) * sizeof *h->blocks);
  h->blocks[at] = (heap_block){(weft_address)start, (uint32_t)bytes, is_code};
  h->allocated += extent;
  *address = (weft_address)start;
  return WEFT_OK;
}

const heap_block *heap_find(const heap *h, weft_address address) {
  size_t low = 0, high = h->count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (h->blocks[middle].address <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low ? &h->blocks[low - 1] : NULL;
}

void heap_release(heap *h, const heap_block *block) {
  size_t at = (size_t)(block - h->blocks);
  h->allocated -= heap_extent(block);
  memmove(h->blocks + at, h->blocks + at + 1, (--h->count - at) * sizeof *h->blocks);
}

void heap_destroy(heap *h) {
  free(h->blocks);
  *h = (heap){0};
}
