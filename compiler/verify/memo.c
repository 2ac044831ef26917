#include "compiler/verify/memo.h"

#include <stdlib.h>
#include <string.h>

enum { MEMO_MIB_LIMIT = 1024 };

static uint32_t *slot_of(const memo *m, const uint8_t *key) {
  uint64_t hash = 0;
  for (size_t at = 0; at < m->key_bytes; at += sizeof hash) {
    uint64_t word;
    memcpy(&word, key + at, sizeof word);
    hash = hash_step(hash, word);
  }
  for (;; hash++) {
    uint32_t *slot = &m->slots[hash & (m->slot_count - 1)];
    if (!*slot || memcmp(m->entries[*slot - 1], key, m->key_bytes) == 0) return slot;
  }
}

static weft_status grow(memo *m) {
  uint32_t slot_count = m->slot_count ? 2 * m->slot_count : 64;
  if (slot_count / 2 * (m->key_bytes + m->value_bytes) > (size_t)MEMO_MIB_LIMIT << 20) {
    return WEFT_FAIL(WEFT_UNSUPPORTED, "the program has more than %d MiB of distinct tables or rescales",
                     MEMO_MIB_LIMIT);
  }
  uint8_t **entries = realloc(m->entries, slot_count / 2 * sizeof *entries);
  if (!entries) return WEFT_OUT_OF_MEMORY();
  m->entries = entries;
  uint32_t *slots = calloc(slot_count, sizeof *slots);
  if (!slots) return WEFT_OUT_OF_MEMORY();
  free(m->slots);
  m->slots = slots;
  m->slot_count = slot_count;
  for (uint32_t number = 0; number < m->count; number++) *slot_of(m, m->entries[number]) = number + 1;
  return WEFT_OK;
}

weft_status memo_find(memo *m, const void *key, uint32_t *number, bool *fresh) {
  if (m->count == m->slot_count / 2) WEFT_TRY(grow(m));
  uint32_t *slot = slot_of(m, key);
  if (fresh) *fresh = !*slot;
  if (!*slot) {
    uint8_t *entry = pool_alloc(&m->memory, 1, m->key_bytes + m->value_bytes);
    if (!entry) return WEFT_NO_MEMORY;
    m->entries[m->count] = memcpy(entry, key, m->key_bytes);
    *slot = ++m->count;
  }
  *number = *slot - 1;
  return WEFT_OK;
}

void memo_free(memo *m) {
  free(m->slots);
  free(m->entries);
  pool_free(&m->memory);
}
