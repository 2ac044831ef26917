// A table for the terminal, whose columns are as wide as their widest cells.
#ifndef DRIVER_CLI_COLUMNS_H
#define DRIVER_CLI_COLUMNS_H

#include "driver/cli/cli.h"

typedef struct {
  int count;
  uint32_t on_left;  // a bit for each column that is aligned on the left
  cli_list cells;    // row by row
  bool failed;       // for want of memory
} columns;

// Appends the next cell.
void columns_add(columns *table, const char *format, ...) WEFT_PRINTF(2);

// Appends "1,234", or "-" for a count that is not positive.
void columns_add_count(columns *table, int64_t count);

WEFT_CHECKED weft_status columns_print(const columns *table);

#endif
