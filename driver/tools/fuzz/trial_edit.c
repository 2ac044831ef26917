#include "driver/tools/fuzz/trial_edit.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/verify/verify.h"

bool trial_memory_fields(weft_instr *instr, int64_t **region, int64_t **offset) {
  bool loads = instr->header.opcode == WEFT_OP_LOAD;
  *region = loads ? &instr->load.region : &instr->drain.region;
  *offset = loads ? &instr->load.offset : &instr->drain.offset;
  return loads || (instr->header.opcode == WEFT_OP_DRAIN && instr->drain.target == WEFT_TARGET_MEMORY);
}

int trial_constant_region(const trial *t) {
  int found = -1;
  for (int r = 0; r < WEFT_REGIONS; r++) {
    if (!t->regions[r].writable && (found < 0 || (t->regions[r].bytes && !t->regions[found].bytes))) found = r;
  }
  return found < 0 ? 0 : found;
}

void trial_swap_regions(trial *t, int a, int b) {
  weft_region first = t->regions[a];
  t->regions[a] = t->regions[b];
  t->regions[b] = first;
  int64_t *region, *offset;
  for (weft_instr *instr = t->instrs; instr < t->instrs + t->count; instr++) {
    if (trial_memory_fields(instr, &region, &offset)) *region = *region == a ? b : *region == b ? a : *region;
  }
}

static void move_offsets(trial *t, int of_region, uint32_t distance) {
  int64_t *region, *offset;
  for (weft_instr *instr = t->instrs; instr < t->instrs + t->count; instr++) {
    if (trial_memory_fields(instr, &region, &offset) && *region == of_region) *offset = (uint32_t)(*offset + distance);
  }
}

void trial_drop_reach(trial *t) {
  for (int r = 0; r < WEFT_REGIONS; r++) move_offsets(t, r, -t->reach);
  t->reach = 0;
}

static void settle_flip(trial *t) {
  uint32_t index = (t->flipped_bit - 1) / (8 * WEFT_INSTR_BYTES);
  uint8_t bytes[WEFT_INSTR_BYTES];
  if (!t->flipped_bit || trial_encode(t, index, bytes) != WEFT_OK) return;
  t->flipped_bit = 0;
  trial_decode(t, index, bytes);
}

void trial_tidy(trial *t) {
  settle_flip(t);
  const weft_region *constants = &t->regions[trial_constant_region(t)];
  t->image_bytes = 0;
  for (const weft_region *r = t->regions; r < t->regions + WEFT_REGIONS; r++) {
    if (r->base + r->bytes + TRIAL_GUARD_BYTES > t->image_bytes)
      t->image_bytes = r->base + r->bytes + TRIAL_GUARD_BYTES;
  }
  memset(t->image, TRIAL_GUARD, constants->base);
  memset(t->image + constants->base + constants->bytes, TRIAL_GUARD,
         t->image_bytes - constants->base - constants->bytes);
}

// ---- As a program

// The verifier takes regions to start on a bus word, as a model's do, and finds bodies only in region 0.
static void conform(trial *t) {
  trial_drop_reach(t);
  trial_swap_regions(t, trial_constant_region(t), PROGRAM_CONSTANT_REGION);
  for (int r = 0; r < WEFT_REGIONS; r++) {
    uint32_t skew = t->regions[r].base % t->config.bus_bytes;
    t->regions[r].base -= skew;
    t->regions[r].bytes += skew;
    move_offsets(t, r, skew);
  }
}

static weft_status add_input(program *p, int region) {
  program_placement *input = &p->steps->inputs[p->steps->input_count++];
  input->region = region;
  WEFT_TRY(graph_add_tensor(p->graph, "region", &(weft_type){WEFT_UINT8, 1, {p->region_bytes[region]}}, NULL,
                            &input->tensor));
  return graph_add_input(p->graph, input->tensor);
}

static weft_status fill_program(trial *t, program *p) {
  WEFT_TRY(graph_create(&p->graph));
  p->code = pool_alloc(&p->memory, t->count, WEFT_INSTR_BYTES);
  program_placement *inputs = pool_alloc(&p->memory, WEFT_REGIONS, sizeof *inputs);
  if (!p->code || !inputs || !(p->steps = pool_alloc(&p->memory, 1, sizeof *p->steps))) return WEFT_NO_MEMORY;
  *p->steps = (program_step){.on_device = true, .instr_count = p->instr_count = t->count, .inputs = inputs};
  p->step_count = 1;
  p->constants = &t->image[t->regions[PROGRAM_CONSTANT_REGION].base];
  for (uint32_t i = 0; i < t->count; i++) WEFT_TRY(trial_encode(t, i, &p->code[i * WEFT_INSTR_BYTES]));
  for (int r = 0; r < WEFT_REGIONS; r++) {
    p->region_bytes[r] = t->regions[r].bytes;
    p->writable_regions |= (uint32_t)t->regions[r].writable << r;
    if (r != PROGRAM_CONSTANT_REGION) WEFT_TRY(add_input(p, r));
  }
  return WEFT_OK;
}

static weft_status find(const program *p, unsigned *findings) {
  verify_report report;
  weft_status status = verify_program(p, NULL, 0, &report);
  *findings = 0;
  for (int i = 0; i < report.finding_count; i++) *findings |= 1u << report.findings[i].kind;
  // At its limit the search has stopped, so sums that wrap may hide something else.
  if (report.finding_count < VERIFY_FINDING_LIMIT) *findings &= ~(1u << VERIFY_OVERFLOW);
  verify_report_free(&report);
  return status == WEFT_MISMATCH ? WEFT_OK : status;
}

weft_status trial_verify(const trial *t, unsigned *findings) {
  trial *copy = malloc(sizeof *copy);
  program *p = NULL;
  if (!copy) return WEFT_OUT_OF_MEMORY();
  *copy = *t;
  settle_flip(copy);
  conform(copy);
  weft_status status = program_create(&t->config, &p);
  if (status == WEFT_OK) status = fill_program(copy, p);
  if (status == WEFT_OK) status = find(p, findings);
  program_destroy(p);
  free(copy);
  return status;
}
