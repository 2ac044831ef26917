#include <stdlib.h>
#include <string.h>

#include "driver/base/arithmetic.h"
#include "driver/base/random.h"
#include "sim/func/units.h"

enum { CACHE_LINE_BYTES = 64 };

weft_status func_create(func_machine *machine, const weft_config *config, const sim_memory *memory,
                        uint64_t power_on_seed) {
  *machine = (func_machine){.config = *config, .memory = memory, .output = memory->bytes};
  size_t acc_bytes = (size_t)config->acc_kib * 1024;
  machine->acc = calloc(1, acc_bytes);
  // A gemm is slower by a tenth if its vector loads straddle cache lines.
  size_t scratch_bytes = FUNC_SCRATCH_VALUES * sizeof *machine->scratch;
  machine->scratch = aligned_alloc(CACHE_LINE_BYTES, scratch_bytes);
  if (!machine->acc || !machine->scratch) return WEFT_OUT_OF_MEMORY();
  memset(machine->scratch, 0, scratch_bytes);
  uint64_t random = power_on_seed;
  if (power_on_seed) random_fill(&random, machine->acc, acc_bytes);
  for (int sram = 0; sram < WEFT_SRAM_COUNT; sram++) {
    machine->sram[sram] = calloc(1, weft_sram_bytes(config, sram));
    if (!machine->sram[sram]) return WEFT_OUT_OF_MEMORY();
    if (power_on_seed) random_fill(&random, machine->sram[sram], weft_sram_bytes(config, sram));
  }
  return WEFT_OK;
}

void func_destroy(func_machine *machine) {
  for (int sram = 0; sram < WEFT_SRAM_COUNT; sram++) free(machine->sram[sram]);
  free(machine->acc);
  free(machine->scratch);
  *machine = (func_machine){0};
}

int func_dispatch(const sim_memory *memory, uint32_t address, func_tokens *tokens, weft_instr *instr) {
  if (sim_memory_fails(memory, address, WEFT_INSTR_BYTES)) return WEFT_FAULT_FETCH_ERROR;
  if (weft_decode(memory->bytes + address, instr) != WEFT_OK) return WEFT_FAULT_ILLEGAL;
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
  switch (instr->header.opcode) {
    case WEFT_OP_LOAD: return func_check_load(machine, &instr->load);
    case WEFT_OP_DRAIN: return func_check_drain(machine, &instr->drain);
    default: return func_check_compute(machine, (int)instr->header.opcode, &instr->compute);
  }
}

void func_execute(func_machine *machine, const weft_instr *instr) {
  switch (instr->header.opcode) {
    case WEFT_OP_LOAD: func_load(machine, &instr->load); break;
    case WEFT_OP_DRAIN: func_drain(machine, &instr->drain); break;
    default: func_compute(machine, (int)instr->header.opcode, &instr->compute);
  }
}

static func_work compute_work(const weft_config *config, int64_t opcode, const weft_compute_fields *compute) {
  uint64_t windows = (uint64_t)(compute->height * compute->width) * (compute->kernel_height * compute->kernel_width);
  uint64_t blocks = func_blocks(config, compute->channels), products = windows * compute->channels;
  if (opcode == WEFT_OP_GEMM) {
    return (func_work){.macs = products * compute->depth,
                       .least_cycles = windows * blocks * func_blocks(config, compute->depth)};
  }
  return (func_work){.macs = opcode == WEFT_OP_DEPTHWISE ? products : 0,
                     .least_cycles = windows * divide_up(blocks, WEFT_VECTOR_BLOCKS)};
}

func_work func_work_of(const weft_config *config, const weft_instr *instr) {
  if (instr->header.opcode == WEFT_OP_LOAD) {
    uint64_t rows = (uint64_t)(instr->load.planes * instr->load.rows);
    return (func_work){.bytes_loaded = rows * instr->load.bytes,
                       .least_cycles = rows * divide_up(instr->load.bytes, config->bus_bytes)};
  }
  if (instr->header.opcode == WEFT_OP_DRAIN) {
    const weft_drain_fields *drain = &instr->drain;
    uint64_t pixels = (uint64_t)(drain->height * drain->width), bytes = drain->channels * func_result_bytes(drain);
    return (func_work){.bytes_stored = drain->target == WEFT_TARGET_MEMORY ? pixels * bytes : 0,
                       .least_cycles = pixels * divide_up(bytes, config->bus_bytes)};
  }
  return compute_work(config, instr->header.opcode, &instr->compute);
}
