#include "compiler/verify/store.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_TERMS = 1 << STORE_PAGE_BITS, TERM_BITS_LIMIT = 31 };

// Records and slots are packed, since they are most of the verifier's memory. A memo has fewer than 2^28 entries.
typedef struct __attribute__((packed)) stored_record {
  uint64_t key;
  uint32_t kind : 3, matched : 1, form : 28;
} stored_record;

// Open addressing. With a byte of the key's hash in each slot, a probe seldom reads a record in vain.
typedef struct __attribute__((packed)) store_slot {
  term which;
  uint8_t hash;
} store_slot;

static stored_record *stored(const term_store *s, term which) {
  stored_record *page = s->pages[which >> STORE_PAGE_BITS];
  return page ? &page[which % PAGE_TERMS] : NULL;
}

term_kind store_kind(const term_store *s, term which) {
  const stored_record *record = stored(s, which);
  return record ? record->kind : TERM_UNKNOWN;
}

term_record store_record(const term_store *s, term which) {
  if (store_kind(s, which) == TERM_UNKNOWN) return (term_record){.kind = TERM_UNKNOWN};
  const stored_record *record = stored(s, which);
  return (term_record){record->kind, record->key, *(const term_form *)memo_key(&s->forms, record->form)};
}

// ---- The index

static store_slot *slot_at(const term_store *s, uint64_t hash, size_t probes) {
  size_t at = (size_t)((hash >> 32) * s->index_size >> 32) + probes;
  return &s->index[at < s->index_size ? at : at - s->index_size];
}

static void index_add(term_store *s, term which) {
  const stored_record *record = stored(s, which);
  uint64_t hash = hash_step(record->kind, record->key);
  size_t probes = 0;
  while (slot_at(s, hash, probes)->which) probes++;
  *slot_at(s, hash, probes) = (store_slot){which, (uint8_t)hash};
}

term store_next(const term_store *s, term_kind kind, uint64_t key, size_t *probes) {
  uint64_t hash = hash_step(kind, key);
  for (store_slot slot; (slot = *slot_at(s, hash, (*probes)++)).which;) {
    const stored_record *record = slot.hash == (uint8_t)hash ? stored(s, slot.which) : NULL;
    if (record && record->kind == kind && record->key == key) return slot.which;
  }
  return 0;
}

void store_prefetch(const term_store *s, term_kind kind, uint64_t key) {
  __builtin_prefetch(slot_at(s, hash_step(kind, key), 0));
}

// Probes land anywhere in it, so with small pages most of their time goes on finding the page.
static store_slot *allocate_index(size_t size) {
  enum { HUGE_PAGE = 2 << 20 };
  size_t bytes = size * sizeof(store_slot);
  if (bytes < HUGE_PAGE) return calloc(size, sizeof(store_slot));
  void *index = aligned_alloc(HUGE_PAGE, (bytes / HUGE_PAGE + 1) * HUGE_PAGE);
  if (!index) return NULL;
  madvise(index, bytes, MADV_HUGEPAGE);
  return memset(index, 0, bytes);
}

bool store_has_room(const term_store *s, size_t more) { return s->held + more < s->index_size / 4 * 3; }

static weft_status too_many_terms(void) {
  return WEFT_FAIL(WEFT_UNSUPPORTED, "a step computes more than 2^%d distinct bytes", TERM_BITS_LIMIT);
}

// The room to spare makes a rebuild rare.
static weft_status rebuild_index(term_store *s, size_t more) {
  if ((s->held + more) >> TERM_BITS_LIMIT) return too_many_terms();
  free(s->index);
  s->index_size = (s->held + s->held / 4 + more) / 3 * 4 + PAGE_TERMS;
  if (!(s->index = allocate_index(s->index_size))) return WEFT_OUT_OF_MEMORY();
  for (term which = 0; which < s->count; which++) {
    if (!stored(s, which)) which |= PAGE_TERMS - 1;
    if (store_kind(s, which) != TERM_UNKNOWN) index_add(s, which);
  }
  return WEFT_OK;
}

weft_status store_reserve(term_store *s, size_t more) {
  return store_has_room(s, more) ? WEFT_OK : rebuild_index(s, more);
}

// ---- Pages

static weft_status grow_pages(term_store *s) {
  size_t capacity = s->page_capacity ? 2 * s->page_capacity : 1;
  stored_record **pages = realloc(s->pages, capacity * sizeof(stored_record *));
  if (!pages) return WEFT_OUT_OF_MEMORY();
  while (s->page_capacity < capacity) pages[s->page_capacity++] = NULL;
  s->pages = pages;
  return WEFT_OK;
}

static weft_status keep_record(term_store *s, const term_record *record) {
  if (!store_has_room(s, 1)) WEFT_TRY(rebuild_index(s, s->held / 2));
  stored_record **page = &s->pages[s->count >> STORE_PAGE_BITS];
  if (!*page && !(*page = calloc(PAGE_TERMS, sizeof **page))) return WEFT_OUT_OF_MEMORY();
  uint32_t form;
  s->forms.key_bytes = sizeof record->form;
  WEFT_TRY(memo_find(&s->forms, &record->form, &form, NULL));
  *stored(s, s->count) = (stored_record){.key = record->key, .kind = record->kind, .form = form};
  index_add(s, s->count);
  if (++s->held > s->most_held) s->most_held = s->held;
  return WEFT_OK;
}

weft_status store_add(term_store *s, const term_record *record) {
  if (s->count >> TERM_BITS_LIMIT) return too_many_terms();
  if (s->count >> STORE_PAGE_BITS == s->page_capacity) WEFT_TRY(grow_pages(s));
  if (record->kind != TERM_UNKNOWN) WEFT_TRY(keep_record(s, record));
  s->count++;
  return WEFT_OK;
}

void store_mark_matched(term_store *s, term which) { stored(s, which)->matched = true; }

term store_first_unmatched(const term_store *s, term first, term end) {
  while (first < end && (store_kind(s, first) == TERM_UNKNOWN || stored(s, first)->matched)) first++;
  return first;
}

weft_status store_forget(term_store *s, const bool *keep, size_t more) {
  for (size_t page = 0; page < s->count >> STORE_PAGE_BITS; page++) {
    if (keep[page] || !s->pages[page]) continue;
    for (int i = 0; i < PAGE_TERMS; i++) s->held -= s->pages[page][i].kind != TERM_UNKNOWN;
    free(s->pages[page]);
    s->pages[page] = NULL;
  }
  return rebuild_index(s, more);
}

void store_free(term_store *s) {
  for (size_t page = 0; page < s->page_capacity; page++) free(s->pages[page]);
  free(s->pages);
  free(s->index);
  memo_free(&s->forms);
}
