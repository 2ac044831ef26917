// Reports for the terminal.
#ifndef DRIVER_CLI_TABLE_H
#define DRIVER_CLI_TABLE_H

#include "driver/api/ledger.h"
#include "driver/tools/report/table_cells.h"

enum { TABLE_NAME_WIDTH = 40 };

// A printable name of TABLE_NAME_WIDTH bytes at most. A longer one keeps its end, which is what tells layers apart.
const char *table_name(const char *name);

// Of the column that names each layer's operator.
int table_op_width(const ledger *l);

// One row for each layer, then the totals.
void table_print(const weft_model *model);

#endif
