// The verifier against `func` on the random programs of the hardware tests, whose addressing no compiler would write.
#include "compiler/verify/verify.h"
#include "driver/tools/fuzz/random_program.h"
#include "tests/unit/test.h"

static trial t;
static trial_outcome outcome;

// The verifier takes regions to start on a bus word, as a model's do.
static void align_regions(void) {
  for (int region = 0; region < WEFT_REGIONS; region++) {
    uint32_t skew = t.regions[region].base % t.config.bus_bytes;
    t.regions[region].base -= skew;
    t.regions[region].bytes += skew;
    for (weft_instr *instr = t.instrs; instr < t.instrs + t.count; instr++) {
      weft_drain_fields *drain = instr->header.opcode == WEFT_OP_DRAIN ? &instr->drain : NULL;
      if (instr->header.opcode == WEFT_OP_LOAD && instr->load.region == region) instr->load.offset += skew;
      if (drain && drain->target == WEFT_TARGET_MEMORY && drain->region == region) drain->offset += skew;
    }
  }
}

static void exchange(int64_t *region, int64_t other) {
  *region = *region == other ? 0 : *region == 0 ? other : *region;
}

// The first load is from the trial's constants, and bodies must be in the program's.
static void move_constants_to_region_0(void) {
  int64_t constants = t.instrs[0].load.region;
  weft_region first = t.regions[0];
  t.regions[0] = t.regions[constants];
  t.regions[constants] = first;
  for (weft_instr *instr = t.instrs; instr < t.instrs + t.count; instr++) {
    if (instr->header.opcode == WEFT_OP_LOAD) exchange(&instr->load.region, constants);
    if (instr->header.opcode == WEFT_OP_DRAIN) exchange(&instr->drain.region, constants);
  }
}

// A program with no graph, whose inputs are the trial's regions.
static program *as_program(void) {
  program *p;
  CHECK_OK(program_create(&t.config, &p));
  CHECK_OK(graph_create(&p->graph));
  p->code = pool_alloc(&p->memory, t.count, WEFT_INSTR_BYTES);
  program_step *step = p->steps = pool_alloc(&p->memory, 1, sizeof *step);
  CHECK(p->code && step);
  *step = (program_step){.on_device = true, .instr_count = p->instr_count = t.count};
  CHECK((step->inputs = pool_alloc(&p->memory, WEFT_REGIONS, sizeof *step->inputs)));
  p->step_count = 1;
  for (uint32_t i = 0; i < t.count; i++) CHECK_OK(weft_encode(&t.instrs[i], &p->code[i * WEFT_INSTR_BYTES]));
  if (t.flipped_bit) p->code[(t.flipped_bit - 1) / 8] ^= 1 << (t.flipped_bit - 1) % 8;
  for (int region = 0; region < WEFT_REGIONS; region++) {
    p->region_bytes[region] = t.regions[region].bytes;
    p->writable_regions |= (uint32_t)t.regions[region].writable << region;
    if (region == PROGRAM_CONSTANT_REGION) continue;
    program_placement *input = &step->inputs[step->input_count++];
    input->region = region;
    CHECK_OK(graph_add_tensor(p->graph, "region", &(weft_type){WEFT_UINT8, 1, {p->region_bytes[region]}}, NULL,
                              &input->tensor));
    CHECK_OK(graph_add_input(p->graph, input->tensor));
  }
  p->constants = &t.image[t.regions[PROGRAM_CONSTANT_REGION].base];
  return p;
}

// A bit for each kind of finding. Random biases overflow, which is not the matter here.
static unsigned findings(void) {
  program *p = as_program();
  verify_report report;
  weft_status status = verify_program(p, NULL, 0, &report);
  CHECK_THAT(status == WEFT_OK || status == WEFT_MISMATCH, "%s", weft_last_error());
  unsigned kinds = 0;
  for (int i = 0; i < report.finding_count; i++) kinds |= 1u << report.findings[i].kind;
  verify_report_free(&report);
  program_destroy(p);
  return kinds & ~(1u << VERIFY_OVERFLOW);
}

TEST(finds_a_fault_exactly_where_func_meets_one) {
  const unsigned faults = 1 << VERIFY_ENCODING | 1 << VERIFY_TOKENS | 1 << VERIFY_RANGE;
  weft_config config = weft_config_reference();
  weft_device *device;
  CHECK_OK(weft_device_open(
      &(weft_device_options){.size = sizeof(weft_device_options), .backend = "func", .config = &config}, &device));
  int faulted = 0;
  FOR_SEEDS(150) {
    random_program(&t, &config, seed, 12);
    align_regions();
    move_constants_to_region_0();
    CHECK_THAT(findings() == 0, "%s", weft_last_error());
    random_damage(&t, seed);
    if (t.error_bytes) continue;
    CHECK_OK(trial_run(&t, device, &outcome));
    if (outcome.status == WEFT_TIMEOUT) continue;
    CHECK_EQUAL((findings() & faults) != 0, outcome.status == WEFT_FAULT);
    faulted += outcome.status == WEFT_FAULT;
  }
  CHECK_THAT(faulted > 20, "only %d faults", faulted);
  weft_device_close(device);
}
