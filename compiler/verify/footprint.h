// The addresses that an instruction uses, as docs/reference/isa.md defines them.
#ifndef COMPILER_VERIFY_FOOTPRINT_H
#define COMPILER_VERIFY_FOOTPRINT_H

#include "compiler/verify/verify.h"

enum { TABLE_ENTRIES = 256, ONE_TABLE_BYTES = WEFT_TABLE_BYTES / 2 };

// Operand i of a tap lies at activation byte `address` + i if first <= i < end, and is padding otherwise.
typedef struct {
  uint32_t address, first, end;
} window_tap;

// Pixels and taps count in row-major order.
window_tap window_tap_at(const weft_compute_fields *c, uint32_t pixel, uint32_t tap, uint32_t operands);

// Where a load's row starts on each side. Rows count through all planes.
uint32_t load_source(const weft_load_fields *load, uint32_t row);
uint32_t load_target(const weft_load_fields *load, uint32_t row);

// Where a drain's pixel goes.
uint32_t drain_address(const weft_drain_fields *drain, uint32_t pixel);
int drain_space(const weft_drain_fields *drain);
uint32_t drain_result_bytes(const weft_drain_fields *drain);

// Accumulator rows for each pixel.
static inline uint32_t acc_blocks(const weft_config *config, int64_t channels) {
  return (uint32_t)((channels + config->array_size - 1) / config->array_size);
}

static inline uint32_t acc_row_bytes(const weft_config *config) { return config->array_size * sizeof(uint32_t); }

// Visits runs of bytes, which may overlap and may lie out of range. A place is read before it is written. Of a vector
// instruction it visits only the body, since the rest depends on what that holds.
typedef void footprint_visitor(void *context, int space, bool writes, uint64_t first, uint64_t count);
void footprint_walk(const weft_config *config, const weft_instr *instr, footprint_visitor *visit, void *context);

// About the nanoseconds that verifying the instruction takes.
double footprint_work(const weft_config *config, const weft_instr *instr);

#endif
