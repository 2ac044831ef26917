// What an instruction reads and writes, rounded outwards, and whether two instructions can race.
#ifndef COMPILER_SCHEDULE_FOOTPRINT_H
#define COMPILER_SCHEDULE_FOOTPRINT_H

#include "weft_isa.h"

// Spaces below SPACE_SRAM are the memory regions. SPACE_SRAM + WEFT_SRAM_* is an SRAM.
enum { SPACE_SRAM = WEFT_REGIONS, SPACE_ACT = SPACE_SRAM + WEFT_SRAM_ACT, SPACE_ACC = SPACE_SRAM + WEFT_SRAM_ACC };

enum { FOOTPRINT_MAX_RANGES = 7 };

// The places from `begin` up to `end` whose distance from `phase`, modulo `period`, is under `width`. That tells apart
// the channel slices of an image. A period of 1 stands for every place.
typedef struct {
  int space;
  bool written;
  uint32_t begin, end, period, phase, width;
} footprint_range;

typedef struct {
  uint32_t spaces, written_spaces;  // a bit for each
  uint32_t act_halves;              // a bit for each that a window walk reads
  int count;
  footprint_range ranges[FOOTPRINT_MAX_RANGES];
} footprint;

void footprint_of(const weft_config *config, const weft_instr *instr, footprint *result);

// Adds `count` places from `first`: bytes, or rows of the accumulators.
void footprint_add(footprint *f, const weft_config *config, int space, bool written, int64_t first, int64_t count);

// True if they may touch one place and one of them writes it.
bool footprints_conflict(const footprint *a, const footprint *b);

#endif
