#include "compiler/program/upgrade.h"

#include <stdlib.h>
#include <string.h>

// ---- The encoding. Version 1 has the same fields in the same order, and these are the ones that were narrower.

static int old_bits(const weft_field_info *field) {
  static const struct {
    const char *name;
    int bits;
  } narrower[] = {{"opcode", 4}, {"take", 3},   {"give", 3}, {"sram", 3},
                  {"target", 1}, {"output", 2}, {"rule", 1}, {"add_rule", 1}};
  for (size_t i = 0; i < sizeof narrower / sizeof *narrower; i++) {
    if (strcmp(field->name, narrower[i].name) == 0) return narrower[i].bits;
  }
  return field->bits;
}

static bool bit_at(const uint8_t *bytes, int bit) { return bytes[bit / 8] >> bit % 8 & 1; }

static void move_fields(const weft_field_info *field, const uint8_t *old, int *from, uint8_t *moved) {
  for (; field->name; field++) {
    for (int to = field->lowest_bit, end = to + old_bits(field); to < end; to++) {
      moved[to / 8] |= bit_at(old, (*from)++) << to % 8;
    }
  }
}

// These were the last codes of their fields, and the only ones that had room for another.
static bool existed(const weft_instr *instr) {
  return instr->header.opcode == WEFT_OP_LOAD ? instr->load.sram <= WEFT_SRAM_TABLE
                                              : instr->header.opcode <= WEFT_OP_DRAIN;
}

void upgrade_encoding(uint8_t bytes[WEFT_INSTR_BYTES]) {
  uint8_t moved[WEFT_INSTR_BYTES] = {0};
  int from = 0;
  move_fields(weft_header_format, bytes, &from, moved);
  const weft_opcode_info *info = weft_opcode_find(moved[0]);
  if (info) move_fields(info->format, bytes, &from, moved);
  weft_instr instr;
  bool legal = weft_decode(moved, &instr) == WEFT_OK && existed(&instr) && upgrade_check_tokens(&instr) == WEFT_OK;
  while (from < 8 * WEFT_INSTR_BYTES) legal &= !bit_at(bytes, from++);
  if (!legal) moved[0] = 0;
  memcpy(bytes, moved, sizeof moved);
}

// ---- Tokens

static int old_queue(int queue) { return queue == WEFT_QUEUE_DEPTHWISE ? WEFT_QUEUE_COMPUTE : queue; }

weft_status upgrade_check_tokens(const weft_instr *instr) {
  const weft_opcode_info *info = weft_opcode_find(instr->header.opcode);
  int64_t peers = instr->header.take | instr->header.give;
  if (!(peers >> WEFT_QUEUE_DEPTHWISE) && !(peers >> old_queue(info->queue) & 1)) return WEFT_OK;
  return WEFT_FAIL(WEFT_BAD_INPUT,
                   "%s: version 1 has no token for an instruction's own queue, and its compute queue runs depthwise "
                   "work too; for a later queue, start the text with `weft 2`",
                   info->name);
}

typedef struct {
  int queue;
  int64_t take, give;
  int64_t untaken;  // the old queues that have yet to take its token
} tokens;

static void pass(tokens *giver, tokens *taker) {
  giver->give |= 1 << taker->queue;
  taker->take |= 1 << giver->queue;
}

// Finds the give that a take waited for, from `*next` on, and names each one's new queue in the other. A take that has
// none stays a deadlock.
static void pair_up(tokens *taker, int from, tokens **next) {
  int to = old_queue(taker->queue);
  while (*next < taker && !(old_queue((*next)->queue) == from && ((*next)->untaken >> to & 1))) ++*next;
  if (*next == taker) return;
  (*next)->untaken &= ~(1 << to);
  (*next)->give &= ~(1 << to);
  taker->take &= ~(1 << from);
  pass(*next, taker);
}

static void reroute(tokens *first, tokens *end) {
  tokens *next[WEFT_QUEUE_COUNT][WEFT_QUEUE_COUNT], *computed = NULL;
  for (int i = 0; i < WEFT_QUEUE_COUNT * WEFT_QUEUE_COUNT; i++)
    next[i / WEFT_QUEUE_COUNT][i % WEFT_QUEUE_COUNT] = first;
  for (tokens *at = first; at < end; at++) {
    int64_t takes = at->take;
    for (int from = 0; from < WEFT_QUEUE_COUNT; from++) {
      if (takes >> from & 1) pair_up(at, from, &next[from][old_queue(at->queue)]);
    }
    if (old_queue(at->queue) != WEFT_QUEUE_COMPUTE) continue;
    if (computed && computed->queue != at->queue) pass(computed, at);
    computed = at;
  }
}

// The core stops at an illegal instruction, so what follows one is left alone.
static weft_status upgrade_step(uint8_t (*code)[WEFT_INSTR_BYTES], uint32_t most, tokens *all) {
  weft_instr instr;
  uint32_t count = 0;
  for (; count < most && weft_decode(code[count], &instr) == WEFT_OK; count++) {
    const weft_header_fields *header = &instr.header;
    all[count] = (tokens){weft_opcode_find(header->opcode)->queue, header->take, header->give, header->give};
  }
  reroute(all, all + count);
  for (uint32_t i = 0; i < count; i++) {
    WEFT_TRY(weft_decode(code[i], &instr));
    instr.header.take = all[i].take;
    instr.header.give = all[i].give;
    WEFT_TRY(weft_encode(&instr, code[i]));
  }
  return WEFT_OK;
}

weft_status upgrade_tokens(const program *p, uint8_t *code) {
  tokens *all = calloc((size_t)p->instr_count + 1, sizeof *all);
  weft_status status = all ? WEFT_OK : WEFT_OUT_OF_MEMORY();
  for (const program_step *step = p->steps; status == WEFT_OK && step < p->steps + p->step_count; step++) {
    if (step->instr_count)
      status = upgrade_step((uint8_t(*)[WEFT_INSTR_BYTES])code + step->first_instr, step->instr_count, all);
  }
  free(all);
  return status;
}
