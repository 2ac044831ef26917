// Cells that the terminal's tables and the page's have in common.
#ifndef DRIVER_TOOLS_REPORT_TABLE_CELLS_H
#define DRIVER_TOOLS_REPORT_TABLE_CELLS_H

#include "weft_model.h"

enum { TABLE_NUMBER_BYTES = 32 };

// Writes "1,234,567" and returns `text`.
const char *table_number(int64_t value, char text[TABLE_NUMBER_BYTES]);
#define TABLE_NUMBER(value) table_number(value, (char[TABLE_NUMBER_BYTES]){0})

// "device", "host", "both", "folded", or "in 4" for a layer that is merged into layer 4.
const char *table_where(const weft_layer_report *layer, char text[TABLE_NUMBER_BYTES]);

#endif
