// Functions of one 8-bit tensor, as tables.
#ifndef COMPILER_OPS_TABLE_H
#define COMPILER_OPS_TABLE_H

#include "compiler/graph/builder.h"

// `entries` has a value of `dtype` for each byte of x, read as unsigned.
int builder_table(builder *b, int x, weft_dtype dtype, const uint8_t entries[256]);

// If the 8-bit y depends on just one 8-bit tensor and single constants, returns one table of that tensor; else y.
// It looks back through element-wise nodes and tables, but stops at the 8-bit result of another layer that is no table.
// The layers that it passes become merged into the current one.
int builder_tabulate(builder *b, int y);

#endif
