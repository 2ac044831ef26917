#include <stdlib.h>
#include <string.h>

#include "driver/base/arithmetic.h"
#include "driver/base/random.h"
#include "sim/func/units.h"

enum { CACHE_LINE_BYTES = 64 };

weft_status func_create(func_machine *machine, const weft_config *config, const sim_memory *memory,
                        uint64_t power_on_seed) {
  *machine = (func_machine){.config = *config, .memory = memory, .output = memory->bytes};
  // A gemm is slower by a tenth if its vector loads straddle cache lines.
  size_t scratch_bytes = FUNC_SCRATCH_VALUES * sizeof *machine->scratch;
  machine->scratch = aligned_alloc(CACHE_LINE_BYTES, scratch_bytes);
  if (!machine->scratch) return WEFT_OUT_OF_MEMORY();
  memset(machine->scratch, 0, scratch_bytes);
  uint64_t random = power_on_seed;
  for (int sram = 0; sram < WEFT_SRAM_COUNT; sram++) {
    machine->sram[sram] = calloc(1, most(weft_sram_bytes(config, sram), 1));
    if (!machine->sram[sram]) return WEFT_OUT_OF_MEMORY();
    if (power_on_seed) random_fill(&random, machine->sram[sram], weft_sram_bytes(config, sram));
  }
  machine->acc = (uint32_t *)machine->sram[WEFT_SRAM_ACC];
  return WEFT_OK;
}

void func_destroy(func_machine *machine) {
  for (int sram = 0; sram < WEFT_SRAM_COUNT; sram++) free(machine->sram[sram]);
  free(machine->scratch);
  *machine = (func_machine){0};
}

int func_dispatch(const weft_config *config, const sim_memory *memory, uint64_t address, func_tokens *tokens,
                  weft_instr *instr) {
  if (sim_memory_fails(memory, address, WEFT_INSTR_BYTES)) return WEFT_FAULT_FETCH_ERROR;
  if (weft_decode(sim_memory_at(memory, address), instr) != WEFT_OK || !weft_config_runs(config, instr))
    return WEFT_FAULT_ILLEGAL;
  int queue = weft_opcode_find(instr->header.opcode)->queue;
  for (int other = 0; other < WEFT_QUEUE_COUNT; other++) {
    if ((instr->header.take >> other & 1) && tokens->held[other][queue]-- == 0) return WEFT_FAULT_DEADLOCK;
  }
  for (int other = 0; other < WEFT_QUEUE_COUNT; other++) {
    if ((instr->header.give >> other & 1) && tokens->held[queue][other]++ == WEFT_TOKEN_LIMIT) {
      return WEFT_FAULT_TOKEN_OVERFLOW;
    }
  }
  return WEFT_FAULT_NONE;
}

int func_check(const func_machine *machine, const weft_instr *instr) {
  switch (func_unit(instr)) {
    case WEFT_UNIT_LOAD: return func_check_load(machine, &instr->load);
    case WEFT_UNIT_MATRIX:
    case WEFT_UNIT_DEPTHWISE: return func_check_window(machine, (weft_opcode)instr->header.opcode, &instr->compute);
    case WEFT_UNIT_DRAIN: return func_check_drain(machine, &instr->drain);
    case WEFT_UNIT_VECTOR: return func_check_vector(machine, &instr->vector);
  }
  return WEFT_FAULT_ILLEGAL;
}

void func_execute(func_machine *machine, const weft_instr *instr) {
  switch (func_unit(instr)) {
    case WEFT_UNIT_LOAD: func_load(machine, &instr->load); break;
    case WEFT_UNIT_MATRIX: func_gemm(machine, &instr->compute); break;
    case WEFT_UNIT_DEPTHWISE: func_depthwise(machine, (weft_opcode)instr->header.opcode, &instr->compute); break;
    case WEFT_UNIT_DRAIN: func_drain(machine, &instr->drain); break;
    case WEFT_UNIT_VECTOR: func_vector(machine, &instr->vector); break;
  }
}

static func_work load_work(const weft_config *config, const weft_load_fields *load) {
  uint64_t rows = (uint64_t)(load->planes * load->rows);
  return (func_work){.bytes_loaded = rows * load->bytes,
                     .least_cycles = rows * divide_up(load->bytes, config->bus_bytes)};
}

static uint64_t taps_of(const weft_compute_fields *f) {
  return (uint64_t)(f->height * f->width) * (f->kernel_height * f->kernel_width);
}

static func_work gemm_work(const weft_config *config, const weft_compute_fields *f) {
  return (func_work){.macs = taps_of(f) * f->channels * f->depth,
                     .least_cycles = taps_of(f) * func_blocks(config, f->channels) * func_blocks(config, f->depth)};
}

static func_work depthwise_work(const weft_config *config, int64_t opcode, const weft_compute_fields *f) {
  return (func_work){.macs = opcode == WEFT_OP_DEPTHWISE ? taps_of(f) * f->channels : 0,
                     .least_cycles = taps_of(f) * divide_up(func_blocks(config, f->channels), WEFT_DEPTHWISE_BLOCKS)};
}

static func_work drain_work(const weft_config *config, const weft_drain_fields *drain) {
  uint64_t pixels = (uint64_t)(drain->height * drain->width), bytes = drain->channels * func_result_bytes(drain);
  return (func_work){.bytes_stored = drain->target == WEFT_TARGET_MEMORY ? pixels * bytes : 0,
                     .least_cycles = pixels * divide_up(drain->channels, weft_drain_chunk(config, drain))};
}

static func_work vector_work(const weft_config *config, const weft_vector_fields *f, uint64_t steps) {
  uint64_t passes = WEFT_VECTOR_WIDTH / weft_vector_lanes(config);
  return (func_work){.least_cycles = divide_up(f->rows, WEFT_VECTOR_ROWS) * WEFT_VECTOR_ROWS * passes * steps};
}

func_work func_work_of(const func_machine *machine, const weft_instr *instr) {
  const weft_config *config = &machine->config;
  switch (func_unit(instr)) {
    case WEFT_UNIT_LOAD: return load_work(config, &instr->load);
    case WEFT_UNIT_MATRIX: return gemm_work(config, &instr->compute);
    case WEFT_UNIT_DEPTHWISE: return depthwise_work(config, instr->header.opcode, &instr->compute);
    case WEFT_UNIT_DRAIN: return drain_work(config, &instr->drain);
    case WEFT_UNIT_VECTOR: return vector_work(config, &instr->vector, func_steps_run(machine, &instr->vector));
  }
  return (func_work){0};
}
