// Reports for the terminal.
#ifndef DRIVER_CLI_TABLE_H
#define DRIVER_CLI_TABLE_H

#include "weft_model.h"

enum { TABLE_NUMBER_BYTES = 32, TABLE_NAME_WIDTH = 40 };

// Writes "1,234,567" and returns `text`.
const char *table_number(int64_t value, char text[TABLE_NUMBER_BYTES]);

// A printable name of TABLE_NAME_WIDTH bytes at most. A longer one keeps its end, which is what tells layers apart.
const char *table_name(const char *name);

// "device", "host", "both", "folded", or "in 4" for a layer that is merged into layer 4.
const char *table_where(const weft_layer_report *layer);

// One row for each layer, then the totals.
void table_print(const weft_model *model);

#endif
