// Bytes as functions of a step's inputs. Every function here returns the existing term if it can show that the new one
// is equal to it for all inputs. So the graph and the program compute one byte if they arrive at one number.
#ifndef COMPILER_VERIFY_TERMS_H
#define COMPILER_VERIFY_TERMS_H

#include "compiler/verify/memo.h"
#include "compiler/verify/rescale.h"
#include "compiler/verify/store.h"
#include "compiler/verify/words.h"

// Terms under BYTE_VALUES are those constants.
enum { BYTE_VALUES = 256, BYTE_PAIRS = BYTE_VALUES * BYTE_VALUES };

// Adds some of the graph's terms, or clears `*added` if it has no more.
typedef weft_status term_supplier(void *context, bool *added);

// After a failure `status` stays set, and the functions return terms that are valid and meaningless.
typedef struct {
  weft_status status;
  uint64_t seed;
  term_store store;
  term_supplier *supplier;  // NULL while it runs
  void *supplier_context;
  term supplied;  // terms under this are the inputs' and the supplier's
  memo rescales, tables, pair_tables, derived_tables, evidence;
} terms;

// Destroy it whatever its status. `expected` is a guess at the number of terms.
void terms_create(terms *t, uint64_t seed, size_t expected);
void terms_destroy(terms *t);

// From now on a term is only added once the supplier has been asked for all that it has.
void terms_set_supplier(terms *t, term_supplier *supplier, void *context);
bool terms_supply(terms *t);

// Equal functions get equal numbers. A pair table is indexed by first byte x 256 + second byte.
uint32_t terms_number_rescale(terms *t, const rescale *f);
uint32_t terms_number_table(terms *t, const uint8_t table[BYTE_VALUES]);
uint32_t terms_number_pair_table(terms *t, const uint8_t table[BYTE_PAIRS]);

// How a byte becomes an operand.
typedef struct {
  bool is_unsigned;
  int zero;
} reading;

static inline int byte_value(term constant, bool is_unsigned) { return is_unsigned ? (int)constant : (int8_t)constant; }

// Whether some byte less the zero point is outside 9 signed bits.
static inline bool reading_wraps(reading how) {
  return how.is_unsigned ? how.zero < 0 || how.zero > 256 : how.zero < -128 || how.zero > 128;
}

// The byte less the zero point, kept to 9 signed bits.
sum term_operand(const terms *t, term byte, reading how);

// Four bytes, low first, as an int32. The result is right modulo 2^32.
sum term_int32(const terms *t, const term bytes[4]);

// The word that 1, 2 or 4 bytes extend to, and the word that a sum wraps to.
word term_word(const terms *t, const term *bytes, int count, bool is_unsigned);
word term_word_of_sum(const terms *t, sum value);

// The low 1, 2 or 4 bytes of a word, which has been clamped to `range`.
void term_bytes_of_word(terms *t, word value, interval range, int count, term *bytes);

// The index is far larger than the caches, so announce a run of sums before rescaling them.
void terms_prefetch(const terms *t, sum value);

term term_unknown(terms *t);
void term_bytes_of(terms *t, sum value, term bytes[4]);
term term_rescale(terms *t, sum value, uint32_t function);
term term_look_up(terms *t, term byte, uint32_t table);
term term_look_up_pair(terms *t, term first, term second, uint32_t pair_table);

// The greatest of one or more bytes, which it reorders.
term term_maximum(terms *t, term *bytes, size_t count, bool is_unsigned);

// Looks among the terms under `limit` for one with the same operands as `stray`. Returns it, and says in `text` how
// their functions differ, or returns 0.
term term_find_twin(terms *t, term stray, term limit, char *text, size_t size);

#endif
