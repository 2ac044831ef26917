// Numbers distinct keys from 0 in order of arrival, and keeps a value for each. Keys are compared byte for byte.
#ifndef COMPILER_VERIFY_MEMO_H
#define COMPILER_VERIFY_MEMO_H

#include <stdbool.h>
#include <stdint.h>

#include "driver/base/hosted/pool.h"

// Set the two sizes, which must be multiples of 8, and leave the rest zero.
typedef struct {
  size_t key_bytes, value_bytes;
  uint32_t count, slot_count;
  uint32_t *slots;  // a number plus one
  uint8_t **entries;
  pool memory;
} memo;

// A new key's value is zeroed. `fresh` may be NULL. Keys and values never move.
WEFT_CHECKED weft_status memo_find(memo *m, const void *key, uint32_t *number, bool *fresh);
void memo_free(memo *m);

static inline const void *memo_key(const memo *m, uint32_t number) { return m->entries[number]; }
static inline void *memo_value(const memo *m, uint32_t number) { return m->entries[number] + m->key_bytes; }

static inline uint64_t hash_step(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
  hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
  return hash ^ hash >> 32;
}

#endif
