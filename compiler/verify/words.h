// The vector unit's 32-bit words as functions of a step's inputs. A word is a hash of the expression that makes it, so
// it needs no store, and the graph and the program compute one word if they arrive at one hash.
#ifndef COMPILER_VERIFY_WORDS_H
#define COMPILER_VERIFY_WORDS_H

#include "compiler/verify/sums.h"
#include "weft_isa.h"

// An unknown integer plus `offset`, modulo 2^32. `variable` names it: 0 for a constant, a sum's field element, or a
// hash.
typedef struct {
  uint64_t variable;
  uint32_t offset;
} word;

static inline word word_constant(uint32_t bits) { return (word){0, bits}; }

// Flipping the sign bit is adding it.
static inline word word_negated(word w, bool flips) { return (word){w.variable, w.offset + ((uint32_t)flips << 31)}; }

// Any function but `swap` and `lookup`. Operands that it does not use may be anything.
word word_apply(uint64_t seed, weft_function_code function, word a, word b, word c);

// w + zero, clamped, with nothing wrapping.
word word_narrow(uint64_t seed, word w, int32_t zero, int32_t low, int32_t high);

// What the array and the drain's arithmetic see: a variable that can be any int32.
sum word_as_sum(uint64_t seed, word w);

enum { WORD_TABLE_ENTRIES = WEFT_TABLE_BYTES / sizeof(uint32_t) };
typedef struct {
  word entries[WORD_TABLE_ENTRIES];
  uint64_t hash;
} word_table;

// Call it once the entries are set.
void word_table_seal(uint64_t seed, word_table *table);
word word_look_up(const word_table *table, word index);

#endif
