#include "driver/api/energy/figures.h"

#include <inttypes.h>
#include <stdio.h>

const char *const energy_keys[ENERGY_FIGURES] = {"energy_nj", "logic_nj", "sram_nj", "memory_nj"};

static uint64_t picojoules(const weft_energy *energy, int figure) {
  uint64_t logic = (uint64_t)energy->logic_pj, sram = (uint64_t)energy->sram_pj;
  return (uint64_t[ENERGY_FIGURES]){logic + sram, logic, sram, (uint64_t)energy->memory_pj}[figure];
}

int64_t energy_rounded_nj(const weft_energy *energy, int figure) {
  return (int64_t)((picojoules(energy, figure) + 500) / 1000);
}

const char *energy_nj(const weft_energy *energy, int figure, char text[ENERGY_TEXT_BYTES]) {
  uint64_t pj = picojoules(energy, figure);
  snprintf(text, ENERGY_TEXT_BYTES, "%" PRIu64 ".%03" PRIu64, pj / 1000, pj % 1000);
  return text;
}
