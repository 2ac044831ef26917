// The bytes that an instruction may write, in a form that answers for any address in a few steps.
#ifndef SIM_RTL_WRITE_SET_H
#define SIM_RTL_WRITE_SET_H

#include "sim/func/machine.h"

// A space is a WEFT_SRAM_*, or this.
enum { SPACE_MEMORY = WEFT_SRAM_COUNT, SPACE_NONE };

typedef struct {
  int64_t count, step;
} grid_axis;

// Pieces of `size` bytes at start + i x outer.step + j x inner.step, wrapped at 32 bits. No step is negative.
typedef struct {
  uint32_t start;
  int64_t size, inner_extent, extent;
  grid_axis outer, inner;
} write_grid;

typedef struct {
  int space;
  uint64_t base, limit;  // grids count from `base`, and end at `limit` at the latest
  int count, latest;     // `latest` is the grid that answered last
  write_grid grids[2 * WEFT_BODY_STEPS];
} write_set;

// For a legal instruction. Of the machine it reads the configuration, the regions and the body SRAM.
void write_set_of(const func_machine *machine, const weft_instr *instr, write_set *set);

// How many bytes from `address` on lie in one piece of the set; 0 if that byte does not.
int64_t write_set_covers(write_set *set, uint64_t address);

#endif
