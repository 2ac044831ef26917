#include "tests/validation/mutation.h"

#include <stdio.h>
#include <string.h>

#include "compiler/verify/memo.h"

static uint64_t below(uint64_t *state, uint64_t limit) { return (*state = hash_step(*state, 1)) % limit; }

static bool is_one_of(const char *name, const char *words) {
  char word[MUTATION_NAME_BYTES];
  snprintf(word, sizeof word, " %s ", name);
  return strstr(words, word);
}

static mutation_group group_of(const weft_field_info *field) {
  const char *name = field->name;
  if (is_one_of(name, " take give ")) return MUTATE_TOKENS;
  if (is_one_of(name, " sram address region offset act weight acc y_start x_start target param side body "))
    return MUTATE_ADDRESSES;
  if (strstr(name, "_stride") || strstr(name, "_pitch") || strstr(name, "_step")) return MUTATE_STRIDES;
  return field->kind == WEFT_FIELD_COUNT || strstr(name, "_limit") ? MUTATE_COUNTS : MUTATE_SETTINGS;
}

// Mostly near misses, since wild values are the easy ones to catch.
static int64_t nearby(uint64_t *state, int64_t value, int bits) {
  switch (below(state, 4)) {
    case 0: return value + (below(state, 2) ? 1 : -1);
    case 1: return value + (int64_t)below(state, 65) - 32;
    case 2: return below(state, 2) ? 2 * value : value / 2;
    default: return value ^ INT64_C(1) << below(state, bits);
  }
}

static const weft_field_info *random_field(uint64_t *state, const weft_opcode_info *info) {
  enum { HEADER_FIELDS = 3 };  // all but the layer tag, which the core ignores
  int count = 0;
  while (info->format[count].name) count++;
  int pick = (int)below(state, HEADER_FIELDS + count);
  return pick < HEADER_FIELDS ? &weft_header_format[pick] : &info->format[pick - HEADER_FIELDS];
}

// Leaves a legal encoding that differs in one field of the group. Returns false if this try found none.
static bool mutate_field(uint8_t *bytes, mutation_group wanted, char *name, uint64_t *state) {
  weft_instr instr;
  if (weft_decode(bytes, &instr) != WEFT_OK) return false;
  const weft_opcode_info *info = weft_opcode_find(instr.header.opcode);
  const weft_field_info *field = random_field(state, info);
  int64_t old = weft_field_get(&instr, field), value = nearby(state, old, field->bits);
  weft_field_set(&instr, field, value);
  if (group_of(field) != wanted || value == old) return false;
  const weft_opcode_info *now = weft_opcode_find(instr.header.opcode);
  snprintf(name, MUTATION_NAME_BYTES, "%s.%s", info->name, field->name);
  return now && now->queue == info->queue && weft_encode(&instr, bytes) == WEFT_OK;
}

static bool loads_body(const program *p, uint32_t index, weft_instr *instr) {
  return weft_decode(p->code + (size_t)index * WEFT_INSTR_BYTES, instr) == WEFT_OK &&
         instr->header.opcode == WEFT_OP_LOAD && instr->load.sram == WEFT_SRAM_BODY;
}

// The same for a step.
static bool mutate_step_field(uint8_t *bytes, char *name, uint64_t *state) {
  weft_instr record;
  if (weft_step_decode(bytes, &record.step) != WEFT_OK) return false;
  int count = 1;
  while (weft_step_format[count].name) count++;
  const weft_field_info *field = &weft_step_format[below(state, count)];
  int64_t old = weft_field_get(&record, field), value = nearby(state, old, field->bits);
  weft_field_set(&record, field, value);
  snprintf(name, MUTATION_NAME_BYTES, "step.%s", field->name);
  return value != old && weft_step_encode(&record.step, bytes) == WEFT_OK;
}

static mutation mutate_step(program *p, uint64_t *state) {
  mutation m = {.size = WEFT_STEP_BYTES};
  do {
    weft_instr instr;
    while (!loads_body(p, below(state, p->instr_count), &instr)) continue;
    m.place = instr.load.offset + below(state, instr.load.bytes / WEFT_STEP_BYTES) * WEFT_STEP_BYTES;
    m.bytes = p->constants + m.place;
    memcpy(m.saved, m.bytes, m.size);
  } while (!mutate_step_field(m.bytes, m.name, state));
  return m;
}

bool mutation_applies(const program *p, mutation_group group) {
  if (group != MUTATE_STEPS)
    return group == MUTATE_CONSTANTS ? p->region_bytes[PROGRAM_CONSTANT_REGION] : p->instr_count;
  weft_instr instr;
  for (uint32_t i = 0; i < p->instr_count; i++) {
    if (loads_body(p, i, &instr)) return true;
  }
  return false;
}

mutation mutation_make(program *p, mutation_group group, uint64_t *state) {
  if (group == MUTATE_STEPS) return mutate_step(p, state);
  bool constant = group == MUTATE_CONSTANTS;
  mutation m = {.name = "constant byte", .size = constant ? 1 : WEFT_INSTR_BYTES};
  do {
    m.place = below(state, constant ? p->region_bytes[PROGRAM_CONSTANT_REGION] : p->instr_count);
    m.bytes = (constant ? p->constants : p->code) + m.place * m.size;
    memcpy(m.saved, m.bytes, m.size);
    if (constant) *m.bytes = nearby(state, *m.bytes, 8);
  } while (constant ? *m.bytes == *m.saved : !mutate_field(m.bytes, group, m.name, state));
  return m;
}

void mutation_undo(const mutation *m) { memcpy(m->bytes, m->saved, m->size); }
