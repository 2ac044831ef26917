#include "compiler/verify/words.h"

#include "compiler/verify/memo.h"
#include "driver/base/arithmetic.h"
#include "driver/base/kernels/recipe.h"

static uint64_t identity_of(word w) { return w.variable + w.offset; }

// The top bit keeps it apart from constants and sums.
static word hashed(uint64_t hash) { return (word){hash | UINT64_C(1) << 63, 0}; }

// Every NaN result is the same one, so these hold bit for bit.
static bool commutes(weft_function_code function) {
#define BIT(name) (UINT64_C(1) << WEFT_FUNCTION_##name)
  const uint64_t functions = BIT(FMA) | BIT(ADD) | BIT(MULTIPLY) | BIT(MAXIMUM) | BIT(MINIMUM) | BIT(EQUAL) |
                             BIT(INT_ADD) | BIT(INT_MULTIPLY) | BIT(INT_MAXIMUM) | BIT(INT_MINIMUM) | BIT(INT_EQUAL) |
                             BIT(FIXED_PRODUCT) | BIT(AND) | BIT(OR) | BIT(XOR);
#undef BIT
  return functions >> function & 1;
}

static word of_constants(weft_function_code function, uint32_t a, uint32_t b, uint32_t c) {
  uint32_t result;
  recipe_evaluate(NULL, &(recipe_step){.kind = RECIPE_APPLY, .function = function}, (const uint32_t *[]){&a, &b, &c},
                  &result, 1);
  return word_constant(result);
}

word word_apply(uint64_t seed, weft_function_code function, word a, word b, word c) {
  if (function == WEFT_FUNCTION_COPY) return a;
  if (function == WEFT_FUNCTION_SELECT && !a.variable) return a.offset ? b : c;
  int uses = weft_function_uses(function);
  if (!(uses & WEFT_USES_B)) b = word_constant(0);
  if (!(uses & WEFT_USES_C)) c = word_constant(0);
  if (!(a.variable | b.variable | c.variable)) return of_constants(function, a.offset, b.offset, c.offset);
  if (function == WEFT_FUNCTION_INT_SUBTRACT && !b.variable) return (word){a.variable, a.offset - b.offset};
  if (function == WEFT_FUNCTION_INT_ADD && !(a.variable && b.variable)) {
    return (word){a.variable | b.variable, a.offset + b.offset};
  }
  bool adds = function == WEFT_FUNCTION_ADD;
  uint64_t first = identity_of(a), second = identity_of(adds ? c : b), third = identity_of(adds ? b : c);
  uint64_t exchange = commutes(function) && first > second ? first ^ second : 0;
  return hashed(hash_step(hash_step(hash_step(hash_step(seed, function), first ^ exchange), second ^ exchange), third));
}

static word with_constant(uint64_t seed, weft_function_code function, word w, int64_t value) {
  return word_apply(seed, function, w, word_constant((uint32_t)value), w);
}

word word_narrow(uint64_t seed, word w, int32_t zero, int32_t low, int32_t high) {
  int64_t floor = (int64_t)low - zero, ceiling = (int64_t)high - zero;
  if (floor > INT32_MAX || ceiling < INT32_MIN) return word_constant(floor > INT32_MAX ? least(low, high) : high);
  w = with_constant(seed, WEFT_FUNCTION_INT_MAXIMUM, w, most(floor, INT32_MIN));
  w = with_constant(seed, WEFT_FUNCTION_INT_MINIMUM, w, least(ceiling, INT32_MAX));
  return with_constant(seed, WEFT_FUNCTION_INT_ADD, w, zero);
}

sum word_as_sum(uint64_t seed, word w) {
  if (!w.variable) return sum_constant((int32_t)w.offset);
  return (sum){hash_step(seed, identity_of(w)) % FIELD_PRIME, -0.5, 0x1p31 - 0.5};
}

void word_table_seal(uint64_t seed, word_table *table) {
  table->hash = hash_step(seed, WEFT_FUNCTION_LOOKUP);
  for (int i = 0; i < WORD_TABLE_ENTRIES; i++) table->hash = hash_step(table->hash, identity_of(table->entries[i]));
}

word word_look_up(const word_table *table, word index) {
  if (!index.variable) return table->entries[index.offset % WORD_TABLE_ENTRIES];
  return hashed(hash_step(table->hash, identity_of(index)));
}
