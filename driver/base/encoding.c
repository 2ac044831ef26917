#include <inttypes.h>
#include <string.h>

#include "weft_isa.h"

const weft_opcode_info *weft_opcode_find(int64_t opcode) {
  for (const weft_opcode_info *info = weft_opcodes; info->name; info++) {
    if (info->opcode == opcode) return info;
  }
  return NULL;
}

int64_t weft_field_get(const weft_instr *instr, const weft_field_info *field) {
  int64_t value;
  memcpy(&value, (const char *)instr + field->offset, sizeof value);
  return value;
}

void weft_field_set(weft_instr *instr, const weft_field_info *field, int64_t value) {
  memcpy((char *)instr + field->offset, &value, sizeof value);
}

static weft_status check_fields(const weft_instr *instr, const char *mnemonic, const weft_field_info *field) {
  for (; field->name; field++) {
    int64_t span = INT64_C(1) << field->bits;
    int64_t least = field->kind == WEFT_FIELD_SIGNED ? -span / 2 : field->kind == WEFT_FIELD_COUNT;
    int64_t most = (field->kind == WEFT_FIELD_SIGNED ? span / 2 : field->choices ? field->choice_count : span) - 1;
    if (field->most) most = field->most;
    int64_t value = weft_field_get(instr, field);
    if (value < least || value > most) {
      return WEFT_FAIL(WEFT_BAD_INPUT, "%s: %s is %" PRId64 ", outside %" PRId64 " to %" PRId64, mnemonic, field->name,
                       value, least, most);
    }
  }
  return WEFT_OK;
}

static weft_status check(const weft_instr *instr, const weft_opcode_info *info) {
  if (!info) return WEFT_FAIL(WEFT_BAD_INPUT, "unknown opcode %" PRId64, instr->header.opcode);
  WEFT_TRY(check_fields(instr, info->name, weft_header_format));
  if ((instr->header.take | instr->header.give) >> info->queue & 1) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s: takes or gives a token of its own queue", info->name);
  }
  return check_fields(instr, info->name, info->format);
}

static void pack(const weft_instr *instr, const weft_field_info *field, uint8_t *bytes) {
  for (; field->name; field++) {
    uint64_t bits = (uint64_t)weft_field_get(instr, field) & ((UINT64_C(1) << field->bits) - 1);
    bits <<= field->lowest_bit % 8;
    for (int at = field->lowest_bit / 8; bits; at++, bits >>= 8) bytes[at] |= (uint8_t)bits;
  }
}

static void unpack(const uint8_t *bytes, const weft_field_info *field, weft_instr *instr) {
  for (; field->name; field++) {
    uint64_t bits = 0;
    for (int at = (field->lowest_bit + field->bits - 1) / 8; at >= field->lowest_bit / 8; at--) {
      bits = bits << 8 | bytes[at];
    }
    int64_t span = INT64_C(1) << field->bits;
    int64_t value = (int64_t)(bits >> field->lowest_bit % 8) & (span - 1);
    weft_field_set(instr, field, field->kind == WEFT_FIELD_SIGNED && value >= span / 2 ? value - span : value);
  }
}

weft_status weft_encode(const weft_instr *instr, uint8_t bytes[WEFT_INSTR_BYTES]) {
  const weft_opcode_info *info = weft_opcode_find(instr->header.opcode);
  WEFT_TRY(check(instr, info));
  memset(bytes, 0, WEFT_INSTR_BYTES);
  pack(instr, weft_header_format, bytes);
  pack(instr, info->format, bytes);
  return WEFT_OK;
}

weft_status weft_decode(const uint8_t bytes[WEFT_INSTR_BYTES], weft_instr *instr) {
  memset(instr, 0, sizeof *instr);
  unpack(bytes, weft_header_format, instr);
  const weft_opcode_info *info = weft_opcode_find(instr->header.opcode);
  if (!info) return check(instr, info);
  unpack(bytes, info->format, instr);
  uint8_t again[WEFT_INSTR_BYTES];
  WEFT_TRY(weft_encode(instr, again));
  if (memcmp(again, bytes, sizeof again) != 0)
    return WEFT_FAIL(WEFT_BAD_INPUT, "%s: a reserved bit is set", info->name);
  return WEFT_OK;
}

weft_status weft_step_encode(const weft_step_fields *step, uint8_t bytes[WEFT_STEP_BYTES]) {
  const weft_instr record = {.step = *step};
  WEFT_TRY(check_fields(&record, "step", weft_step_format));
  if (step->function == WEFT_FUNCTION_SWAP && step->a >= WEFT_VECTOR_REGISTERS) {
    return WEFT_FAIL(WEFT_BAD_INPUT, "step: the a of a swap is not a register");
  }
  memset(bytes, 0, WEFT_STEP_BYTES);
  pack(&record, weft_step_format, bytes);
  return WEFT_OK;
}

weft_status weft_step_decode(const uint8_t bytes[WEFT_STEP_BYTES], weft_step_fields *step) {
  weft_instr record = {0};
  unpack(bytes, weft_step_format, &record);
  *step = record.step;
  uint8_t again[WEFT_STEP_BYTES];
  WEFT_TRY(weft_step_encode(step, again));
  if (memcmp(again, bytes, sizeof again) != 0) return WEFT_FAIL(WEFT_BAD_INPUT, "step: a reserved bit is set");
  return WEFT_OK;
}

int weft_function_uses(int64_t function) {
  switch (function) {
    case WEFT_FUNCTION_FMA:
    case WEFT_FUNCTION_SELECT: return WEFT_USES_A | WEFT_USES_B | WEFT_USES_C;
    case WEFT_FUNCTION_ADD: return WEFT_USES_A | WEFT_USES_C;
    case WEFT_FUNCTION_TO_INT:
    case WEFT_FUNCTION_TRUNCATE:
    case WEFT_FUNCTION_TO_FLOAT:
    case WEFT_FUNCTION_LEADING_ZEROS:
    case WEFT_FUNCTION_COPY:
    case WEFT_FUNCTION_SWAP:
    case WEFT_FUNCTION_LOOKUP: return WEFT_USES_A;
    default: return WEFT_USES_A | WEFT_USES_B;
  }
}

bool weft_step_reads(const weft_step_fields *step) {
  int uses = weft_function_uses(step->function);
  return step->a == WEFT_OPERAND_MEMORY || (step->b == WEFT_OPERAND_MEMORY && (uses & WEFT_USES_B)) ||
         (step->c == WEFT_OPERAND_MEMORY && (uses & WEFT_USES_C));
}
