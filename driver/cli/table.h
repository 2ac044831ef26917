// Reports for the terminal.
#ifndef DRIVER_CLI_TABLE_H
#define DRIVER_CLI_TABLE_H

#include "driver/api/ledger.h"
#include "driver/cli/columns.h"
#include "driver/tools/report/table_cells.h"

enum { TABLE_NAME_WIDTH = 40 };

// --all-layers.
extern const cli_option table_options[];

// A printable name of TABLE_NAME_WIDTH bytes at most. A longer one keeps its end, which is what tells layers apart.
const char *table_name(const char *name);

// The columns between a layer's operator and its name, which are all aligned on the right.
enum { TABLE_MAX_FIGURES = 8, TABLE_TOTAL = -1 };
typedef struct {
  const char *titles[TABLE_MAX_FIGURES];
  void (*add)(columns *table, const void *context, int layer);  // a cell for each title; `layer` may be TABLE_TOTAL
  const void *context;
} table_figures;

// A row for each layer that does work, and then the totals.
WEFT_CHECKED weft_status table_print_layers(const ledger *l, const table_figures *figures);

// What `run` and `gemm` print: those rows, a summary, and the layers that cost most.
WEFT_CHECKED weft_status table_print(const weft_model *model);

#endif
