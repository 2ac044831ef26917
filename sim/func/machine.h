// The instruction set in plain C, one instruction at a time, as docs/reference/isa.md defines it. The `func` back end,
// lockstep and the cycle model all execute through this.
#ifndef SIM_FUNC_MACHINE_H
#define SIM_FUNC_MACHINE_H

#include "sim/memory.h"

#ifdef __cplusplus
extern "C" {
#endif

// The region registers.
typedef struct {
  uint64_t base[WEFT_REGIONS];
  uint32_t size[WEFT_REGIONS], writable;
} func_regions;

typedef struct {
  weft_config config;
  uint8_t *sram[WEFT_SRAM_COUNT];
  uint32_t *acc;  // rows of N sums: the `acc` SRAM as words
  int16_t *scratch;
  const sim_memory *memory;  // what loads read
  uint8_t *output;           // what drains write: its bytes, unless the caller wants them kept apart
  func_regions regions;
} func_machine;

// The SRAMs start as zeros, or random if `power_on_seed` is not 0. Destroy the machine even if this fails.
WEFT_CHECKED weft_status func_create(func_machine *machine, const weft_config *config, const sim_memory *memory,
                                     uint64_t power_on_seed);
void func_destroy(func_machine *machine);

// Tokens given and not yet taken, in program order, as [from][to].
typedef struct {
  int held[WEFT_QUEUE_COUNT][WEFT_QUEUE_COUNT];
} func_tokens;

// For a legal instruction.
static inline weft_unit_code func_unit(const weft_instr *instr) { return weft_opcode_find(instr->header.opcode)->unit; }

// Fetches and decodes the next instruction, and counts its tokens. Returns a WEFT_FAULT_*.
int func_dispatch(const weft_config *config, const sim_memory *memory, uint64_t address, func_tokens *tokens,
                  weft_instr *instr);

// The WEFT_FAULT_* that a legal instruction would meet. It moves no data, and reads none but a vector's body.
int func_check(const func_machine *machine, const weft_instr *instr);

// Only for an instruction that passed func_check.
void func_execute(func_machine *machine, const weft_instr *instr);

// What an instruction adds to the counters, and a lower bound on the cycles for which it holds its queue.
typedef struct {
  uint64_t macs, bytes_loaded, bytes_stored, least_cycles;
} func_work;

func_work func_work_of(const func_machine *machine, const weft_instr *instr);

// What the bus carries of an address.
static inline uint64_t func_on_bus(const weft_config *config, uint64_t address) {
  return address & UINT64_MAX >> (64 - config->address_bits);
}
static inline uint64_t func_address(const func_machine *machine, int64_t region, uint32_t offset) {
  return func_on_bus(&machine->config, machine->regions.base[region] + offset);
}

// Accumulator rows of one pixel.
static inline uint32_t func_blocks(const weft_config *config, int64_t channels) {
  return ((uint32_t)channels + config->array_size - 1) / config->array_size;
}

// Where row `r` of plane `p` of a load starts, and where a drain puts a pixel. These wrap at 32 bits.
static inline uint32_t func_load_source(const weft_load_fields *load, int64_t p, int64_t r) {
  return (uint32_t)(load->offset + p * load->plane_stride + r * load->row_stride);
}
static inline uint32_t func_load_target(const weft_load_fields *load, int64_t p, int64_t r) {
  return (uint32_t)(load->address + p * load->plane_pitch + r * load->row_pitch);
}
static inline bool func_load_misaligned(const weft_config *config, const weft_load_fields *load, uint64_t address,
                                        uint64_t target) {
  return (address & (weft_load_source_alignment(config, load->sram) - 1)) ||
         ((target | (uint64_t)load->bytes) & (weft_load_alignment(config, load->sram) - 1));
}
static inline uint32_t func_drain_target(const weft_drain_fields *drain, int64_t y, int64_t x) {
  return (uint32_t)(drain->offset + y * drain->y_stride + x * drain->x_stride);
}
static inline uint32_t func_result_bytes(const weft_drain_fields *drain) {
  return drain->output == WEFT_OUTPUT_INT32 ? 4 : 1;
}

#ifdef __cplusplus
}
#endif
#endif
