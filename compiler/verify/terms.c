#include "compiler/verify/terms.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Tables under BYTE_VALUES give that constant.
enum { IDENTITY_TABLE = BYTE_VALUES };

static bool succeeds(terms *t, weft_status status) {
  if (t->status == WEFT_OK) t->status = status;
  return t->status == WEFT_OK;
}

static uint32_t number_in(terms *t, memo *m, const void *key) {
  uint32_t number = 0;
  return t->status == WEFT_OK && succeeds(t, memo_find(m, key, &number, NULL)) ? number : 0;
}

uint32_t terms_number_rescale(terms *t, const rescale *f) { return number_in(t, &t->rescales, f); }
uint32_t terms_number_table(terms *t, const uint8_t table[BYTE_VALUES]) { return number_in(t, &t->tables, table); }
uint32_t terms_number_pair_table(terms *t, const uint8_t table[BYTE_PAIRS]) {
  return number_in(t, &t->pair_tables, table);
}

// ---- Finding and adding

void terms_set_supplier(terms *t, term_supplier *supplier, void *context) {
  t->supplier = supplier;
  t->supplier_context = context;
  t->supplied = t->store.count;
}

bool terms_supply(terms *t) {
  term_supplier *supplier = t->supplier;
  if (!supplier || t->status != WEFT_OK) return false;
  bool added = false;
  t->supplier = NULL;
  succeeds(t, supplier(t->supplier_context, &added));
  t->supplier = supplier;
  if (added) t->supplied = t->store.count;
  return added && t->status == WEFT_OK;
}

void terms_prefetch(const terms *t, sum value) {
  if (t->status == WEFT_OK) store_prefetch(&t->store, TERM_RESCALE, value.field);
}

static term record_found(terms *t, term found) {
  if (t->supplier) store_mark_matched(&t->store, found);
  return found;
}

static term add_term(terms *t, term_record record) {
  while (terms_supply(t)) continue;
  return t->status == WEFT_OK && succeeds(t, store_add(&t->store, &record)) ? t->store.count - 1 : 0;
}

// Returns 0 if neither the store nor the supplier has it.
static term find(terms *t, term_record record) {
  do {
    size_t probes = 0;
    for (term found; t->status == WEFT_OK && (found = store_next(&t->store, record.kind, record.key, &probes));) {
      term_form known = store_record(&t->store, found).form;
      if (known.function == record.form.function && known.centre == record.form.centre) return record_found(t, found);
    }
  } while (terms_supply(t));
  return 0;
}

static term find_or_add(terms *t, term_record record) {
  term found = find(t, record);
  return found ? found : add_term(t, record);
}

term term_unknown(terms *t) { return add_term(t, (term_record){.kind = TERM_UNKNOWN}); }

// A table made from others. The members are table numbers, or for a rescale its number and its sum's bits.
typedef struct {
  enum { OF_RESCALE, OF_TABLE, OF_PAIR, OF_SWAPPED_PAIR, OF_DIAGONAL } kind;
  uint32_t outer, first, second;
} derivation;

typedef struct {
  uint32_t f, g;
  int64_t offset;
} evidence_key;

void terms_create(terms *t, uint64_t seed, size_t expected) {
  *t = (terms){.seed = hash_step(seed, 1),
               .rescales = {.key_bytes = sizeof(rescale)},
               .tables = {.key_bytes = BYTE_VALUES},
               .pair_tables = {.key_bytes = BYTE_PAIRS},
               .derived_tables = {.key_bytes = sizeof(derivation), .value_bytes = sizeof(uint64_t)},
               .evidence = {.key_bytes = sizeof(evidence_key), .value_bytes = sizeof(rescale_evidence)}};
  succeeds(t, store_reserve(&t->store, expected));
  uint8_t table[BYTE_VALUES];
  for (int value = 0; value < BYTE_VALUES; value++) {
    term_unknown(t);
    terms_number_table(t, memset(table, value, sizeof table));
  }
  for (int value = 0; value < BYTE_VALUES; value++) table[value] = value;
  terms_number_table(t, table);
}

void terms_destroy(terms *t) {
  store_free(&t->store);
  memo *memos[] = {&t->rescales, &t->tables, &t->pair_tables, &t->derived_tables, &t->evidence, NULL};
  for (size_t i = 0; memos[i]; i++) memo_free(memos[i]);
}

// ---- Bytes as variables

// A keyed permutation of 60 bits gives each byte's place in the random point. Its inverse tells when a sum is one byte.
#define MASK_60 ((UINT64_C(1) << 60) - 1)
static const uint64_t MIX[3] = {0x0f58476d1ce4e5b9, 0x04d049bb133111eb, 0x06e8feb86659fd93};
static const uint64_t UNMIX[3] = {0x06de1b173f119089, 0x019642b2d24d8ec3, 0x0fee444d8b59a89b};

static uint64_t scramble(uint64_t seed, uint64_t x) {
  for (int round = 0; round < 3; round++) {
    x = (x ^ seed >> round) * MIX[round] & MASK_60;
    x ^= x >> 30;
  }
  return x;
}

static uint64_t unscramble(uint64_t seed, uint64_t x) {
  for (int round = 2; round >= 0; round--) x = ((x ^ x >> 30) * UNMIX[round] ^ seed >> round) & MASK_60;
  return x;
}

static double middle(bool is_unsigned) { return is_unsigned ? 127.5 : -0.5; }

sum term_operand(const terms *t, term byte, reading how) {
  if (byte < BYTE_VALUES) return sum_constant(((byte_value(byte, how.is_unsigned) - how.zero + 256) & 511) - 256);
  sum operand = {scramble(t->seed, (uint64_t)byte << 1 | how.is_unsigned), middle(how.is_unsigned) - how.zero, 127.5};
  if (!reading_wraps(how)) return operand;
  // It wraps for some bytes, so it is a variable of its own.
  return (sum){hash_step(operand.field, (uint64_t)how.zero) & MASK_60, -0.5, 255.5};
}

sum term_int32(const terms *t, const term bytes[4]) {
  if ((bytes[0] | bytes[1] | bytes[2] | bytes[3]) < BYTE_VALUES) {
    return sum_constant((int32_t)(bytes[0] | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24));
  }
  term_record low = store_record(&t->store, bytes[0]);
  if (low.kind == TERM_INT32 && bytes[1] == bytes[0] + 1 && bytes[2] == bytes[0] + 2 && bytes[3] == bytes[0] + 3) {
    return (sum){low.key, low.form.centre, low.form.radius};
  }
  uint64_t hash = t->seed;
  for (int i = 0; i < 4; i++) hash = hash_step(hash, bytes[i]);
  return (sum){hash & MASK_60, -0.5, 0x1p31 - 0.5};
}

static term_record record_of_sum(term_kind kind, sum value, uint32_t function) {
  float radius = (float)value.radius;
  if (radius < value.radius) radius = nextafterf(radius, INFINITY);
  return (term_record){kind, value.field, {value.centre, radius, function}};
}

// Rounding would make different centres equal.
static bool is_exact(sum value) { return fabs(value.centre) + value.radius < SUM_EXACT_LIMIT; }

// The bytes of one value have consecutive numbers, and the low one has the record.
static void find_or_add_bytes(terms *t, term_record record, int count, term *bytes) {
  term low = record.kind == TERM_UNKNOWN ? 0 : find(t, record);
  if (!low) {
    low = add_term(t, record);
    for (int i = 1; i < count; i++) term_unknown(t);
  }
  for (int i = 0; i < count; i++) bytes[i] = t->status == WEFT_OK ? low + i : 0;
}

void term_bytes_of(terms *t, sum value, term bytes[4]) {
  if (value.field == 0 && is_exact(value)) {
    for (int i = 0; i < 4; i++) bytes[i] = (uint8_t)((int64_t)value.centre >> 8 * i);
    return;
  }
  term_record record = is_exact(value) ? record_of_sum(TERM_INT32, value, 0) : (term_record){.kind = TERM_UNKNOWN};
  find_or_add_bytes(t, record, 4, bytes);
}

// ---- Words

// A TERM_WORD's centre is the word's offset. Its function is its count of bytes, and how they extend to the word again.
enum { WORD_BYTES_MASK = 7, EXTENDS_SIGNED = 8, EXTENDS_UNSIGNED = 16 };

static bool lies_within(interval range, int64_t least, int64_t count) {
  return range.least >= least && range.least <= range.most && range.most < least + count;
}

void term_bytes_of_word(terms *t, word value, interval range, int count, term *bytes) {
  for (int i = 0; !value.variable && i < count; i++) bytes[i] = (uint8_t)(value.offset >> 8 * i);
  if (!value.variable) return;
  int64_t values = INT64_C(1) << 8 * count;
  uint32_t function = count;
  if (count == 4 || lies_within(range, -values / 2, values)) function |= EXTENDS_SIGNED;
  if (count == 4 || lies_within(range, 0, values)) function |= EXTENDS_UNSIGNED;
  find_or_add_bytes(t, (term_record){TERM_WORD, value.variable, {value.offset, 0, function}}, count, bytes);
}

// Finds the word that these bytes were cut from, if they give all of it back.
static bool recall_word(const terms *t, const term *bytes, int count, bool is_unsigned, word *value) {
  if (store_kind(&t->store, bytes[0]) != TERM_WORD) return false;
  term_record low = store_record(&t->store, bytes[0]);
  bool whole = (int)(low.form.function & WORD_BYTES_MASK) == count;
  for (int i = 1; i < count; i++) whole &= bytes[i] == bytes[0] + i;
  *value = (word){low.key, (uint32_t)low.form.centre};
  return whole && low.form.function & (is_unsigned ? EXTENDS_UNSIGNED : EXTENDS_SIGNED);
}

// Whether the sum is one byte plus a constant. `*variable` is then twice its term, plus 1 if it is read as unsigned.
static bool is_one_byte(const terms *t, sum value, uint64_t *variable) {
  *variable = unscramble(t->seed, value.field);
  return value.field <= MASK_60 && *variable >> 1 >= BYTE_VALUES && *variable >> 1 < t->store.count;
}

word term_word_of_sum(const terms *t, sum value) {
  uint64_t variable;
  word known;
  if (is_one_byte(t, value, &variable) && recall_word(t, &(term){variable >> 1}, 1, variable & 1, &known)) {
    return (word){known.variable, known.offset + (uint32_t)(int64_t)(value.centre - middle(variable & 1))};
  }
  return (word){value.field, (uint32_t)(int64_t)floor(value.centre)};
}

word term_word(const terms *t, const term *bytes, int count, bool is_unsigned) {
  word known;
  if (recall_word(t, bytes, count, is_unsigned, &known)) return known;
  if (count == 4) return term_word_of_sum(t, term_int32(t, bytes));
  sum value = term_operand(t, bytes[count - 1], (reading){is_unsigned, 0});
  if (count == 2) {
    value = sum_add(sum_multiply(value, sum_constant(BYTE_VALUES)), term_operand(t, bytes[0], (reading){true, 0}));
  }
  return term_word_of_sum(t, value);
}

// ---- Functions of one or two bytes

enum { NO_TABLE = -1 };

static int64_t tabulate_rescale(terms *t, derivation d) {
  uint8_t table[BYTE_VALUES];
  for (int byte = 0; byte < BYTE_VALUES; byte++) {
    int32_t result = rescale_apply(memo_key(&t->rescales, d.outer), (int32_t)(byte_value(byte, d.first) + d.second));
    if (result == RESCALE_UNDECIDED) return NO_TABLE;
    table[byte] = result;
  }
  return terms_number_table(t, table);
}

static int64_t tabulate(terms *t, derivation d) {
  if (d.kind == OF_RESCALE) return tabulate_rescale(t, d);
  const uint8_t *outer = memo_key(d.kind == OF_TABLE ? &t->tables : &t->pair_tables, d.outer);
  const uint8_t *first = memo_key(&t->tables, d.first), *second = memo_key(&t->tables, d.second);
  uint8_t table[BYTE_PAIRS];
  if (d.kind == OF_TABLE || d.kind == OF_DIAGONAL) {
    for (int i = 0; i < BYTE_VALUES; i++) table[i] = outer[d.kind == OF_TABLE ? first[i] : first[i] << 8 | second[i]];
    return terms_number_table(t, table);
  }
  for (int a = 0; a < BYTE_VALUES; a++) {
    for (int b = 0; b < BYTE_VALUES; b++) {
      table[d.kind == OF_PAIR ? a << 8 | b : b << 8 | a] = outer[first[a] << 8 | second[b]];
    }
  }
  return terms_number_pair_table(t, table);
}

static int64_t derive(terms *t, derivation d) {
  uint32_t number;
  bool fresh;
  if (t->status != WEFT_OK || !succeeds(t, memo_find(&t->derived_tables, &d, &number, &fresh))) return 0;
  int64_t *table = memo_value(&t->derived_tables, number);
  if (fresh) *table = tabulate(t, d);
  return *table;
}

// Any byte is a table's entry for a byte that is no look-up. A constant has root 0.
typedef struct {
  term root;
  uint32_t table;
} look_up;

static look_up as_look_up(const terms *t, term byte) {
  if (byte < BYTE_VALUES) return (look_up){0, byte};
  if (store_kind(&t->store, byte) != TERM_LOOK_UP) return (look_up){byte, IDENTITY_TABLE};
  term_record record = store_record(&t->store, byte);
  return (look_up){(term)record.key, record.form.function};
}

static term of_look_up(terms *t, term root, uint32_t table) {
  if (table <= IDENTITY_TABLE) return table == IDENTITY_TABLE ? root : table;
  return find_or_add(t, (term_record){.kind = TERM_LOOK_UP, .key = root, .form.function = table});
}

term term_look_up(terms *t, term byte, uint32_t table) {
  if (table == IDENTITY_TABLE) return byte;
  look_up inner = as_look_up(t, byte);
  return of_look_up(t, inner.root, derive(t, (derivation){OF_TABLE, table, inner.table, 0}));
}

term term_look_up_pair(terms *t, term first, term second, uint32_t pair_table) {
  look_up a = as_look_up(t, first), b = as_look_up(t, second);
  if (!a.root || !b.root || a.root == b.root) {
    return of_look_up(t, a.root | b.root, derive(t, (derivation){OF_DIAGONAL, pair_table, a.table, b.table}));
  }
  bool swapped = a.root > b.root;
  uint64_t key = swapped ? (uint64_t)b.root << 32 | a.root : (uint64_t)a.root << 32 | b.root;
  uint32_t table = derive(t, (derivation){swapped ? OF_SWAPPED_PAIR : OF_PAIR, pair_table, a.table, b.table});
  return find_or_add(t, (term_record){.kind = TERM_PAIR, .key = key, .form.function = table});
}

// ---- Rescales and maxima

// Compares a term with the same function of a sum that differs only by a constant, wherever that sum can go.
static bool rescales_agree(terms *t, sum value, uint32_t function, term_form known, rescale_evidence **found) {
  evidence_key key = {function, known.function, (int64_t)(known.centre - value.centre)};
  uint32_t number = number_in(t, &t->evidence, &key);
  if (t->status != WEFT_OK) return false;
  *found = memo_value(&t->evidence, number);
  double radius = value.radius < known.radius ? value.radius : known.radius;
  interval range = {(int64_t)ceil(value.centre - radius), (int64_t)floor(value.centre + radius)};
  return rescale_agree(memo_key(&t->rescales, key.f), memo_key(&t->rescales, key.g), key.offset, range, *found);
}

// Returns 0 if no term agrees. `*known_sum` says whether any has the same operands.
static term find_rescale(terms *t, sum value, uint32_t function, bool *known_sum) {
  size_t probes = 0;
  for (term found; (found = store_next(&t->store, TERM_RESCALE, value.field, &probes)); *known_sum = true) {
    rescale_evidence *evidence;
    if (rescales_agree(t, value, function, store_record(&t->store, found).form, &evidence))
      return record_found(t, found);
  }
  return 0;
}

// The sum is one variable plus a constant.
static term rescale_byte(terms *t, sum value, uint32_t function, uint64_t variable) {
  bool is_unsigned = variable & 1;
  uint32_t addend = (uint32_t)(int64_t)(value.centre - middle(is_unsigned));
  int64_t table = derive(t, (derivation){OF_RESCALE, function, is_unsigned, addend});
  return table == NO_TABLE ? term_unknown(t) : term_look_up(t, (term)(variable >> 1), (uint32_t)table);
}

term term_rescale(terms *t, sum value, uint32_t function) {
  if (t->status != WEFT_OK || !is_exact(value)) return term_unknown(t);
  if (value.field == 0) {
    int32_t result = rescale_apply(memo_key(&t->rescales, function), (int32_t)(int64_t)value.centre);
    return result == RESCALE_UNDECIDED ? term_unknown(t) : (uint8_t)result;
  }
  do {
    bool known_sum = false;
    term found = find_rescale(t, value, function, &known_sum);
    if (found) return found;
    uint64_t variable;
    if (!known_sum && is_one_byte(t, value, &variable)) return rescale_byte(t, value, function, variable);
  } while (terms_supply(t));
  return add_term(t, record_of_sum(TERM_RESCALE, value, function));
}

static int compare_terms(const void *a, const void *b) {
  return (*(const term *)a > *(const term *)b) - (*(const term *)a < *(const term *)b);
}

term term_maximum(terms *t, term *bytes, size_t count, bool is_unsigned) {
  qsort(bytes, count, sizeof *bytes, compare_terms);
  const int lowest = is_unsigned ? 0 : INT8_MIN;
  int floor = lowest;
  size_t at = 0;
  for (; at < count && bytes[at] < BYTE_VALUES; at++) {
    if (byte_value(bytes[at], is_unsigned) > floor) floor = byte_value(bytes[at], is_unsigned);
  }
  if (at == count) return (uint8_t)floor;
  uint64_t hash = hash_step(t->seed, is_unsigned);
  for (size_t i = at; i < count; i++) {
    if (i + 1 == count || bytes[i] != bytes[i + 1]) hash = hash_step(hash, bytes[i]);
  }
  bool several = bytes[at] != bytes[count - 1];
  term greatest = several ? find_or_add(t, (term_record){.kind = TERM_MAXIMUM, .key = hash}) : bytes[at];
  if (floor == lowest) return greatest;
  // As a table, the constant merges with a clamp that follows.
  uint8_t table[BYTE_VALUES];
  for (int byte = 0; byte < BYTE_VALUES; byte++) table[byte] = byte_value(byte, is_unsigned) > floor ? byte : floor;
  return term_look_up(t, greatest, terms_number_table(t, table));
}

// ---- Explanations

static void explain_rescale(terms *t, const term_record *stray, term_form twin, char *text, size_t size) {
  rescale_evidence *evidence = NULL;
  rescales_agree(t, (sum){stray->key, stray->form.centre, stray->form.radius}, stray->form.function, twin, &evidence);
  int64_t offset = (int64_t)(twin.centre - stray->form.centre), at = evidence ? evidence->difference : 0;
  int32_t got = rescale_apply(memo_key(&t->rescales, stray->form.function), (int32_t)at);
  int32_t wanted = rescale_apply(memo_key(&t->rescales, twin.function), (int32_t)(at + offset));
  int used = offset ? snprintf(text, size, "its bias is off by %" PRId64 ", and ", -offset) : 0;
  if (wanted == RESCALE_UNDECIDED) {
    snprintf(text + used, size - used, "for the sum %" PRId64 " the oracle's result depends on the cells", at + offset);
  } else {
    snprintf(text + used, size - used, "for the sum %" PRId64 " it gives %d where the oracle gives %d", at + offset,
             got, wanted);
  }
}

static void explain_table(const memo *tables, const term_record *stray, term_form twin, char *text, size_t size) {
  const uint8_t *got = memo_key(tables, stray->form.function), *wanted = memo_key(tables, twin.function);
  int at = 0;
  while (got[at] == wanted[at]) at++;
  int used = stray->kind == TERM_PAIR ? snprintf(text, size, "for the bytes 0x%02x and 0x%02x", at >> 8, at & UINT8_MAX)
                                      : snprintf(text, size, "for the byte 0x%02x", at);
  snprintf(text + used, size - used, " it gives 0x%02x where the graph gives 0x%02x", got[at], wanted[at]);
}

term term_find_twin(terms *t, term stray, term limit, char *text, size_t size) {
  term_record record = store_record(&t->store, stray);
  size_t probes = 0;
  term twin = store_next(&t->store, record.kind, record.key, &probes);
  if (!twin || twin >= limit) return 0;
  term_record known = store_record(&t->store, twin);
  switch (record.kind) {
    case TERM_RESCALE: explain_rescale(t, &record, known.form, text, size); return twin;
    case TERM_INT32:
      snprintf(text, size, "its bias is off by %.0f", record.form.centre - known.form.centre);
      return twin;
    case TERM_LOOK_UP: explain_table(&t->tables, &record, known.form, text, size); return twin;
    case TERM_PAIR: explain_table(&t->pair_tables, &record, known.form, text, size); return twin;
    case TERM_UNKNOWN:
    case TERM_WORD:
    case TERM_MAXIMUM: break;  // they have no function that could differ
  }
  return 0;
}
