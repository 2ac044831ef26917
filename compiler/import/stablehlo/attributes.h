// Decodes the VHLO dialect's types and attributes. An operation's attributes have no names in the file: `position`
// counts them in the alphabetical order of their names.
#ifndef COMPILER_IMPORT_STABLEHLO_ATTRIBUTES_H
#define COMPILER_IMPORT_STABLEHLO_ATTRIBUTES_H

#include "compiler/import/stablehlo/bytecode.h"
#include "weft_tensor.h"

enum { VHLO_MAX_INTS = 2 * WEFT_MAX_RANK, VHLO_PLACE_BYTES = 320 };

typedef struct {
  int count;
  int64_t at[VHLO_MAX_INTS];
} vhlo_ints;

WEFT_CHECKED weft_status vhlo_type(const mlir_module *m, uint64_t index, weft_type *type);

// An integer, a boolean or an enum. Integers, here and in lists, are refused past 2^31 either way.
WEFT_CHECKED weft_status vhlo_int(const mlir_module *m, const mlir_op *op, int position, int64_t *value);
// A tensor of integers or booleans, flattened.
WEFT_CHECKED weft_status vhlo_list(const mlir_module *m, const mlir_op *op, int position, vhlo_ints *list);
WEFT_CHECKED weft_status vhlo_string(const mlir_module *m, const mlir_op *op, int position, const char **text);

bool vhlo_is_highest_precision(const mlir_module *m, const mlir_op *op, int position);
// Sets the flag of each argument whose memory the caller gives up.
void vhlo_find_donations(const mlir_module *m, const mlir_op *function, bool *donated, int count);

// If `splat` is set, `data` holds one element that stands for all. It lives as long as the module, and is unaligned.
typedef struct {
  weft_type type;
  bool splat;
  const void *data;
} vhlo_literal;
WEFT_CHECKED weft_status vhlo_tensor(mlir_module *m, const mlir_op *op, int position, vhlo_literal *literal);

// The name of a builtin.module operation, or "main".
const char *vhlo_module_name(const mlir_module *m, const mlir_op *op);

// Writes " at FILE:LINE" for the source of the operation, or nothing if the file does not say. Returns `text`.
const char *vhlo_place(const mlir_module *m, const mlir_op *op, char text[VHLO_PLACE_BYTES]);

#endif
