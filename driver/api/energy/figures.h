// The figures of an energy estimate, as reports give them.
#ifndef DRIVER_API_ENERGY_FIGURES_H
#define DRIVER_API_ENERGY_FIGURES_H

#include "weft_model.h"

// The core's is that of its logic and its SRAMs.
enum { ENERGY_CORE, ENERGY_LOGIC, ENERGY_SRAM, ENERGY_MEMORY, ENERGY_FIGURES };
enum { ENERGY_TEXT_BYTES = 32 };
extern const char *const energy_keys[ENERGY_FIGURES];

int64_t energy_rounded_nj(const weft_energy *energy, int figure);

// Writes the exact nanojoules, as in "1234.567", and returns `text`.
const char *energy_nj(const weft_energy *energy, int figure, char text[ENERGY_TEXT_BYTES]);
#define ENERGY_NJ(energy, figure) energy_nj(energy, figure, (char[ENERGY_TEXT_BYTES]){0})

#endif
