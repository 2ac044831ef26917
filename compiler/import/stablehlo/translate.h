// What the importer's files share. As in builder.h, a failure is recorded in the builder and need not be checked at
// once: the attribute readers then give zeros and empty lists.
#ifndef COMPILER_IMPORT_STABLEHLO_TRANSLATE_H
#define COMPILER_IMPORT_STABLEHLO_TRANSLATE_H

#include "compiler/import/stablehlo/attributes.h"
#include "compiler/ops/array.h"

// One operation, about to be translated.
typedef struct {
  builder *b;
  mlir_module *module;
  const mlir_op *op;
  int *values;     // the tensor of each of the module's values
  weft_type type;  // of the first result
  int function;    // from its row of the table
} operation;

enum { ANY_OPERANDS = -1 };

// `translate` returns the first result, and stores any others in `values`.
typedef struct {
  const char *name;
  int operands;
  int (*translate)(const operation *o);
  int function;
} translation;

// Each ends with a NULL name.
extern const translation arithmetic_translations[], shape_translations[], reduction_translations[], sort_translations[];
// For the composite "chlo.top_k", whose decomposition sorts whole rows.
extern const translation top_k_translation;

// Whether it is the first version of that operator. Weft reads no other.
bool is_vhlo(const mlir_op *op, const char *name);

// The table's row for an operation, or NULL.
const translation *find_translation(const translation *table, const mlir_op *op);

static inline int operand(const operation *o, int i) { return o->values[o->op->operands[i]]; }

int64_t attribute_int(const operation *o, int position);
// `count` is the length that the list must have, or -1.
vhlo_ints attribute_list(const operation *o, int position, int count);
// A list of axes, as a bit for each.
unsigned attribute_axes(const operation *o, int position);

// The array_binary that the operation's body applies to its two arguments, or -1.
int body_binary(const mlir_op *op);

// Integers that are ordered as these floats are in IEEE's total order. Any other x stays as it is.
int total_order(builder *b, int x);
// x as this comparison orders it.
int comparable(const operation *comparison, int x);

// For the table's ARRAY_* rows.
int translate_binary(const operation *o);

#endif
