// Numbers terms, and finds one by its arguments. A number is never reused, so a term whose record is forgotten is
// merely an unknown byte: forgetting can lose a proof, but cannot make a false one.
#ifndef COMPILER_VERIFY_STORE_H
#define COMPILER_VERIFY_STORE_H

#include "compiler/verify/memo.h"

typedef uint32_t term;

typedef enum {
  TERM_UNKNOWN,
  TERM_RESCALE,  // key: the sum's field element
  TERM_INT32,    // the same, for its low byte; three TERM_UNKNOWN follow for the others
  TERM_LOOK_UP,  // key: the byte, which is no look-up itself
  TERM_PAIR,     // key: two such bytes, the earlier in the high half
  TERM_MAXIMUM,  // key: a hash of the set and of its signedness
  TERM_WORD,     // key: a word's variable, for its low byte; a TERM_UNKNOWN follows for each other byte that is kept
} term_kind;

// Millions of terms share a few of these. It has no padding, so it can be a key.
typedef struct {
  double centre;
  float radius;  // rounded up
  uint32_t function;
} term_form;

typedef struct {
  term_kind kind;
  uint64_t key;
  term_form form;
} term_record;

// Records are kept and forgotten by the page.
enum { STORE_PAGE_BITS = 12 };

// Zeroed, it is empty, and needs store_reserve.
typedef struct {
  term count;
  size_t held, most_held;  // records, which a TERM_UNKNOWN does not need
  struct stored_record **pages;
  size_t page_capacity;
  struct store_slot *index;
  size_t index_size;
  memo forms;
} term_store;

// After a failure of either, only store_free may follow.
WEFT_CHECKED weft_status store_reserve(term_store *s, size_t more);
WEFT_CHECKED weft_status store_add(term_store *s, const term_record *record);
bool store_has_room(const term_store *s, size_t more);
void store_free(term_store *s);

term_kind store_kind(const term_store *s, term which);
term_record store_record(const term_store *s, term which);

// Gives the terms of one kind and key, oldest first, and then 0. `*probes` starts at 0.
term store_next(const term_store *s, term_kind kind, uint64_t key, size_t *probes);
void store_prefetch(const term_store *s, term_kind kind, uint64_t key);

// Marks a term that the program has arrived at, and finds the first in a range that it has not, or else `end`.
void store_mark_matched(term_store *s, term which);
term store_first_unmatched(const term_store *s, term first, term end);

// Forgets each full page whose flag is not set, and then reserves.
WEFT_CHECKED weft_status store_forget(term_store *s, const bool *keep, size_t more);

#endif
