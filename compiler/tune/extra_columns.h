// The cells of a topology that are none of a layer's sizes. They are passed over only if they cannot change the work.
#ifndef COMPILER_TUNE_EXTRA_COLUMNS_H
#define COMPILER_TUNE_EXTRA_COLUMNS_H

#include <ctype.h>
#include <stdbool.h>

#include "weft_status.h"

static inline bool cell_is_number(const char *cell) {
  return isdigit((unsigned char)cell[*cell == '-' || *cell == '+']);
}

// `heading` is "" where the header has none, and NULL in a file without a header. Cells count from 0.
WEFT_CHECKED weft_status extra_cell_check(const char *heading, const char *cell, int index);

#endif
